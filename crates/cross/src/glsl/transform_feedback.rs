//! Transform feedback of built-ins, for which GLSL declares `gl_PerVertex` again.

use spirkit_ir::{Decorations, GlobalId, Shader, Space};
use spirkit_spirv::{BuiltIn, Decoration};

use super::capabilities::{Glsl, Need};
use crate::passes::interface::is_arrayed;
use crate::print::Writer;

pub fn is_captured(decorations: &Decorations) -> bool {
    decorations.has(Decoration::XfbBuffer) && decorations.has(Decoration::Offset)
}

/// The members of the output block `gl_PerVertex`, if any of them is captured.
pub fn captured_block(shader: &Shader) -> Vec<GlobalId> {
    let is_member = |&global: &GlobalId| {
        let is_of_vertex = matches!(
            shader.globals[global].built_in,
            Some(BuiltIn::Position | BuiltIn::PointSize | BuiltIn::ClipDistance | BuiltIn::CullDistance)
        );
        is_of_vertex && shader.space(global) == Some(Space::Output) && !is_arrayed(shader, global)
    };
    let members: Vec<_> = shader.globals.handles().filter(is_member).collect();
    if members.iter().any(|&global| is_captured(&shader.globals[global].decorations)) { members } else { Vec::new() }
}

impl Glsl {
    pub fn declare_captured_block(&self, out: &mut Writer) {
        let (shader, members) = (out.shader, captured_block(out.shader));
        let mut captured = members.iter().map(|&it| &shader.globals[it].decorations).filter(|it| is_captured(it));
        let Some(first) = captured.next() else { return };
        if captured.any(|other| other.value(Decoration::XfbBuffer) != first.value(Decoration::XfbBuffer)) {
            return out.refuse("transform feedback of built-ins into several buffers");
        }
        self.need(out, Need::EnhancedLayouts);
        let rows = [
            (Decoration::Stream, "stream"),
            (Decoration::XfbBuffer, "xfb_buffer"),
            (Decoration::XfbStride, "xfb_stride"),
        ];
        let layout: Vec<_> =
            rows.iter().filter_map(|&(it, name)| Some(format!("{name} = {}", first.value(it)?))).collect();
        out.line(format!("layout({}) out gl_PerVertex {{", layout.join(", ")));
        for global in members {
            let offset = shader.globals[global].decorations.value(Decoration::Offset);
            let layout = offset.map(|offset| format!("layout(xfb_offset = {offset}) ")).unwrap_or_default();
            let declarator = out.global_declarator(global, &out.globals[&global].clone());
            out.line(format!("    {layout}{declarator};"));
        }
        out.line("};\n");
    }
}
