//! GLSL's blocks and buffer references.

use rustc_hash::FxHashMap;
use spirkit_ir::{GlobalId, Layout, LayoutId, LayoutShape, Member, Shader, Space, Type, TypeId};
use spirkit_spirv::ExecutionModel;

use super::capabilities::{Glsl, Need};
use crate::passes::globals::{retype, set_resource_type};
use crate::passes::memory::rules::{is_row_major, matrix_order};
use crate::passes::memory::{Access, Rules, SHADER_RECORD};
use crate::passes::resources;
use crate::print::{Dialect, Writer};

/// A block needs no instance name, and so gets one only where Tint has hidden it in the type's.
pub fn name_after_tint(shader: &mut Shader) {
    for global in shader.globals.handles() {
        shader.globals[global].name =
            shader.globals[global].name.take().or_else(|| resources::tint_name(shader, global));
    }
}

/// Where a block's one member has no name of its own, gives it the block's, so that `lights.m0[i]` is `lights[i]`.
pub fn name_lone_members(shader: &mut Shader) {
    let mut changed = Vec::new();
    for global in shader.globals.handles() {
        if let Some((Space::Uniform | Space::Storage, ty)) = shader.pointee_type(shader.globals[global].ty)
            && let Type::Struct { name, members } = shader.types[ty].clone()
            && let ([member], Some(own)) = (&members[..], &shader.globals[global].name)
            && member.name.as_ref().is_none_or(|name| name == own)
        {
            let members = vec![Member { name: shader.globals[global].name.take(), ty: member.ty }];
            set_block_type(shader, global, Type::Struct { name, members });
            changed.push(global);
        }
    }
    retype(shader, changed);
}

/// Gives a block another struct with the same members' types. The functions are yet to be [retyped](retype).
pub fn set_block_type(shader: &mut Shader, global: GlobalId, ty: Type) {
    let Some((space, layout)) = shader.pointee(shader.resource_type(global)) else { return };
    let ty = shader.types.intern(ty);
    let layout = shader.layouts.intern(Layout { ty, ..shader.layouts[layout].clone() });
    set_resource_type(shader, global, Type::Pointer { space, layout });
}

/// Gives the empty name to each block that can do without one, so that its members are globals.
pub fn mark_anonymous(shader: &mut Shader) {
    let block = |shader: &Shader, global| match shader.pointee_type(shader.resource_type(global))? {
        (Space::Uniform | Space::Storage | Space::PushConstant | SHADER_RECORD, ty) => Some(ty),
        _ => None,
    };
    let mut instances: FxHashMap<TypeId, u32> = FxHashMap::default();
    shader
        .globals
        .handles()
        .filter_map(|global| block(shader, global))
        .for_each(|ty| *instances.entry(ty).or_default() += 1);
    for global in shader.globals.handles() {
        if let Some(ty) = block(shader, global)
            && let Type::Struct { members, .. } = &shader.types[ty]
            && members.iter().all(|member| member.name.is_some())
            && instances[&ty] == 1
            && shader.descriptor_count(global).is_none()
        {
            shader.globals[global].name.get_or_insert_default();
        }
    }
}

/// The size and the alignment that the rules give a layout, if they would lay it out just so.
fn natural(shader: &Shader, layout: LayoutId, rules: Rules) -> Option<(u32, u32)> {
    let info = &shader.layouts[layout];
    let repeated = |(size, alignment): (u32, u32), stride: u32, count: u32| {
        let alignment = rules.composite_alignment(alignment);
        let unused = if rules.has_tight_tails() { stride.checked_sub(size)? } else { 0 };
        if size.checked_next_multiple_of(alignment)? == stride {
            Some((stride.checked_mul(count)?.saturating_sub(unused), alignment))
        } else {
            None
        }
    };
    match (&shader.types[info.ty], &info.shape) {
        (&Type::Vector { scalar, size }, _) => Some(rules.vector(u32::from(scalar.bits / 8), size.into())),
        (&Type::Matrix { scalar, columns, rows }, _) => {
            let (in_rows, stride) = matrix_order(shader, layout)?;
            let (count, lanes) = if in_rows { (rows, columns) } else { (columns, rows) };
            repeated(rules.vector(u32::from(scalar.bits / 8), lanes.into()), stride, count.into())
        }
        (_, &LayoutShape::Repeated { element, stride, count }) => {
            repeated(natural(shader, element, rules)?, stride, count.unwrap_or(0))
        }
        (_, LayoutShape::Struct { .. }) => {
            let (moved, end, alignment) = moved_members(shader, layout, rules)?;
            let alignment = rules.composite_alignment(alignment);
            let size = if rules.has_tight_tails() { end } else { end.checked_next_multiple_of(alignment)? };
            if moved.contains(&true) { None } else { Some((size, alignment)) }
        }
        (_, LayoutShape::Leaf) => Some((info.size, info.size)),
    }
}

/// Whether each member of a struct is further on than the rules would put it; then the struct's end and alignment.
fn moved_members(shader: &Shader, layout: LayoutId, rules: Rules) -> Option<(Vec<bool>, u32, u32)> {
    let LayoutShape::Struct { members, .. } = &shader.layouts[layout].shape else { return None };
    let (mut moved, mut end, mut widest) = (Vec::new(), 0u32, 1);
    for member in members {
        let (size, alignment) = natural(shader, member.layout, rules)?;
        if member.offset < end || !member.offset.is_multiple_of(alignment) {
            return None;
        }
        moved.push(member.offset != end.checked_next_multiple_of(alignment)?);
        (end, widest) = (member.offset.checked_add(size)?, widest.max(alignment));
    }
    Some((moved, end, widest))
}

impl Glsl {
    pub fn memory_qualifiers(&self, access: Access) -> String {
        let words = [
            (access.coherent, if self.has_memory_model { "devicecoherent " } else { "coherent " }),
            (access.volatile, "volatile "),
            (access.restrict, "restrict "),
            (!access.writes, "readonly "),
            (!access.reads, "writeonly "),
        ];
        words.into_iter().filter(|(applies, _)| *applies).map(|(_, word)| word).collect()
    }

    /// The qualifier that gives a block its layout, and its text from the opening brace to the closing one.
    fn block_body(&self, out: &mut Writer, space: Space, layout: LayoutId) -> (&'static str, String) {
        let shader = out.shader;
        let fit = |&rules: &Rules| Some((rules, moved_members(shader, layout, rules)?.0));
        let mut fits = self.rules()(space).iter().filter_map(fit);
        let (Some((rules, moved)), LayoutShape::Struct { members, .. }) =
            (fits.find(|(_, moved)| self.is_vulkan() || !moved.contains(&true)), &shader.layouts[layout].shape)
        else {
            return out.refuse("a block with this layout");
        };
        if rules == Rules::Scalar || rules == Rules::Std430 && space == Space::Uniform {
            out.enable("GL_EXT_scalar_block_layout");
        }
        let mut text = String::from("{\n");
        for ((declarator, member), is_moved) in
            out.member_declarators(shader.layouts[layout].ty).into_iter().zip(members).zip(moved)
        {
            let qualifiers = match (is_moved, is_row_major(shader, member.layout)) {
                (true, true) => format!("layout(offset = {}, row_major) ", member.offset),
                (true, false) => format!("layout(offset = {}) ", member.offset),
                (false, true) => "layout(row_major) ".into(),
                (false, false) => String::new(),
            };
            let precision = self.precision(shader, &member.decorations, shader.layouts[member.layout].ty);
            text += &format!("    {qualifiers}{precision}{declarator};\n");
        }
        let packing = match rules {
            Rules::Std140 => "std140",
            Rules::Scalar => "scalar",
            _ => "std430",
        };
        (packing, text + "}")
    }

    pub fn declare_block(&self, out: &mut Writer, global: GlobalId, space: Space, layout: LayoutId) {
        let mut storage = String::from(if space == SHADER_RECORD { "buffer" } else { "uniform" });
        if space == Space::Storage {
            self.need(out, Need::StorageBuffers);
            storage = self.memory_qualifiers(Access::of(&out.shader.globals[global].decorations)) + "buffer";
        }
        // In OpenGL, blocks of one name in two stages must be the same block.
        let unnamed = match self.is_vulkan() || self.stage == ExecutionModel::GLCompute {
            true => "Block".into(),
            false => {
                format!("{}{}", if space == Space::Storage { "Buffer" } else { "Block" }, out.slot(global).binding)
            }
        };
        let block = out.names.of_type(out.shader.struct_name(out.shader.layouts[layout].ty).unwrap_or(&unnamed));
        let (packing, body) = self.block_body(out, space, layout);
        let place = match space {
            Space::PushConstant => Some("push_constant".into()),
            SHADER_RECORD => Some("shaderRecordEXT".into()),
            _ => self.binding(out, global),
        };
        let qualifiers: Vec<_> = place.into_iter().chain([packing.into()]).collect();
        let (brackets, name) = (self.descriptors(out, global), out.globals[&global].clone());
        let instance = if name.is_empty() { String::new() } else { format!(" {name}{brackets}") };
        out.line(format!("layout({}) {storage} {block} {body}{instance};\n", qualifiers.join(", ")));
        if self.links_by_name() {
            out.host_names.insert(global, block);
        } else if let ("", [only]) =
            (name.as_str(), out.members.get(&out.shader.layouts[layout].ty).map_or(&[][..], Vec::as_slice))
        {
            out.host_names.insert(global, only.clone());
        }
    }

    /// The name of a type of device address, which is only announced here.
    pub fn reference_name(&self, out: &mut Writer, pointer: TypeId, layout: LayoutId) -> String {
        if let Some(name) = out.types.get(&pointer) {
            return name.clone();
        }
        self.need(out, Need::Vulkan("GL_EXT_buffer_reference"));
        let name = out.names.of_type(out.shader.struct_name(out.shader.layouts[layout].ty).unwrap_or("Pointer"));
        out.declarations.push(format!("layout(buffer_reference) buffer {name};"));
        out.types.insert(pointer, name.clone());
        out.announced.insert(pointer);
        name
    }

    /// They come after every struct, since they and the structs may hold each other.
    pub fn define_references(&self, out: &mut Writer) {
        while let Some(pointer) = out.announced.pop_first() {
            let Some((space, layout)) = out.shader.pointee(pointer) else { continue };
            let ((packing, body), access) =
                (self.block_body(out, space, layout), Access::of_members(out.shader, layout));
            let place = format!(
                "buffer_reference, buffer_reference_align = {}, {packing}",
                out.shader.layouts[layout].alignment
            );
            let (qualifiers, name) = (self.memory_qualifiers(access), &out.types[&pointer]);
            out.declarations.push(format!("layout({place}) {qualifiers}buffer {name} {body};"));
        }
    }
}
