//! Built-in variables in Vulkan.

use rustc_hash::FxHashMap;
use spirkit_spirv::{
    BuiltIn as B, Capability, Decoration as D, ExecutionMode, Id, Inst, Op, OperandKind, StorageClass as Class,
};

use super::built_in_table::{Row, Vuid, per_primitive, row};
use super::variables;
use crate::model::*;
use crate::report::{Check, Report};
use crate::structure::ids::Uses;

/// A built-in: a variable, a constant, or a member of a structure.
#[derive(Clone, Copy)]
struct BuiltIn<'a> {
    cx: &'a Context<'a>,
    which: B,
    /// The decoration.
    inst: Inst<'a>,
    target: Id,
    member: Option<u32>,
    ty: Ty<'a>,
}

pub fn check<'a>(cx: &'a Context<'a>, uses: &Uses, report: &mut Report<'_>) {
    // By variable, constant or structure.
    let mut built_ins: FxHashMap<Id, Vec<BuiltIn<'a>>> = FxHashMap::default();
    let locals = cx
        .functions
        .iter()
        .filter_map(|function| function.blocks.first())
        .flat_map(|block| cx.insts(block.clone()))
        .filter(|inst| is_variable(inst.op()));
    for def in cx.module.globals().chain(locals.clone()) {
        let Some(target) = def.result() else { continue };
        if report.is_tainted(def) {
            continue;
        }
        let members = (0..if def.op() == Op::TypeStruct { def.operand_count() as u32 } else { 0 }).map(Some);
        for member in members.chain([None]) {
            let (decorated, ty) = match member {
                Some(member) => {
                    (cx.module.member_decoration(target, member, D::BuiltIn), cx.ty(def.id(member as usize)))
                }
                None => (
                    cx.module.decoration(target, D::BuiltIn),
                    if is_variable(def.op()) { cx.contents(def) } else { cx.result_of(def) },
                ),
            };
            if let Some(decorated) = decorated.filter(|it| !report.is_tainted(it.inst)) {
                let built_in = BuiltIn { cx, which: decorated.value(), inst: decorated.inst, target, member, ty };
                report.blame(built_in.inst, built_in.definition(def).map_err(|fault| fault.see(def, "the target")));
                built_ins.entry(target).or_default().push(built_in);
            }
        }
    }
    if !cx.vulkan || built_ins.is_empty() {
        return;
    }
    let within = |def: Inst<'_>| {
        let ids = [def.result().unwrap_or_default(), cx.contents(def).innermost().id];
        // A block with more members than there are built-ins repeats some, which is reported among the first.
        ids.into_iter().filter_map(|id| built_ins.get(&id)).flatten().take(OperandKind::BuiltIn.enumerants().len() + 1)
    };
    for (variable, class) in super::globals(cx).chain(locals.map(|local| (local, Class::Function))) {
        for built_in in within(variable) {
            report.blame(variable, has_no_location(cx, variable).and_then(|()| built_in.storage(class, Stages::NONE)));
        }
    }
    for (function, &reach) in cx.reach.iter().enumerate() {
        for (def, user) in
            uses.of(function).iter().filter_map(|&(id, user)| Some((cx.module.def(id)?, cx.module.inst(user))))
        {
            for built_in in within(def) {
                report.blame(def, built_in.used(def, reach).map_err(|fault| fault.see(user, "used here")));
            }
        }
    }
    for entry in &cx.entry_points {
        let mut seen = FxHashMap::default();
        for (variable, class) in variables(cx, entry) {
            for built_in in within(variable) {
                let other = seen.insert((built_in.which, class), variable);
                report.blame(variable, built_in.in_interface(entry, variable, class, other));
            }
        }
    }
}

fn has_no_location(cx: &Context<'_>, variable: Inst<'_>) -> Check {
    let given = cx
        .module
        .decorations(variable.result().unwrap_or_default())
        .find(|it| matches!(it.decoration, D::Location | D::Component));
    ensure!(given.is_none(), "a built-in cannot have a Location or Component";
        vuid("Location-04915"), see(given.map(|it| it.inst), "given here"));
    Ok(())
}

impl BuiltIn<'_> {
    fn vuid(&self, number: Vuid) -> String {
        if number == 0 { String::new() } else { format!("VUID-{0}-{0}-{number:05}", self.which) }
    }

    fn has(&self, decoration: D) -> bool {
        match self.member {
            Some(member) => self.cx.module.member_decoration(self.target, member, decoration).is_some(),
            None => self.cx.is_decorated(self.target, decoration),
        }
    }

    /// Whether a variable may have one of it for each vertex or primitive.
    fn may_be_arrayed(&self) -> bool {
        let per_vertex = matches!(self.which, B::Position | B::PointSize | B::ClipDistance | B::CullDistance);
        self.member.is_none() && (per_vertex || per_primitive(self.which).is_some_and(|rules| rules.0 != 0))
    }

    fn definition(&self, def: Inst<'_>) -> Check {
        let Self { cx, which, .. } = *self;
        if which == B::WorkgroupSize && def.op() == Op::ConstantComposite {
            ensure!(def.ids_from(0).all(|size| cx.int_value(size) != Some(0)), "no dimension of a workgroup can be 0");
        }
        if !cx.vulkan {
            return Ok(());
        }
        ensure!(which != B::VertexId, "Vulkan does not have the built-in VertexId";
            vuid("BuiltIn-04668"), help("use VertexIndex"));
        ensure!(!matches!(which, B::TessLevelOuter | B::TessLevelInner) || self.has(D::Patch),
            "the built-in {which} must be decorated Patch"; vuid("TessLevelInner-10880"));
        // Where the stage decides whether it is an array, its type is checked when a stage uses it.
        if self.may_be_arrayed() { Ok(()) } else { self.has_its_type(false) }
    }

    fn has_its_type(&self, may_be_array: bool) -> Check {
        let (which, ty, Some(Row { pattern, type_vuid, .. })) = (self.which, self.ty, row(self.which)) else {
            return Ok(());
        };
        ensure!(ty.is(pattern) || (may_be_array && ty.is_array() && ty.element().is(pattern)),
            "the built-in {which} must be {pattern}, but is {ty}";
            vuid(self.vuid(type_vuid)));
        Ok(())
    }

    /// Checks the storage class for `stages`, or with none, that some stage has the built-in in that class.
    fn storage(&self, class: Class, stages: Stages) -> Check {
        let Some(Row { read, written, class_vuids, .. }) = row(self.which) else { return Ok(()) };
        let allowed = match class {
            Class::Input => read,
            Class::Output => written,
            _ => Stages::NONE,
        };
        if allowed != Stages::NONE && stages.is_within(allowed) {
            return Ok(());
        }
        let (wrong, place) = match stages.without(allowed) {
            Stages::NONE => (Stages::ALL, String::new()),
            wrong => (wrong, format!("in a {wrong} entry point, ")),
        };
        let (expected, vuid) = match (read.meets(wrong), written.meets(wrong)) {
            (true, false) => ("Input", class_vuids[0]),
            (false, true) => ("Output", class_vuids[1]),
            _ => ("Input or Output", class_vuids[2]),
        };
        fail!("{place}the built-in {} must be in {expected}, not {class}", self.which;
            vuid(self.vuid(vuid)), see(self.inst, "the built-in"))
    }

    fn used(&self, def: Inst<'_>, reach: Reach) -> Check {
        let (cx, which, Some(row)) = (self.cx, self.which, row(self.which)) else { return Ok(()) };
        reach
            .only_in(cx, row.read.or(row.written), format_args!("the built-in {which}"))
            .map_err(|fault| fault.vuid(self.vuid(row.stage_vuid)))?;
        if is_variable(def.op()) {
            self.storage(def.value(0), reach.stages)?;
        }
        if self.may_be_arrayed() && reach.stages != Stages::NONE {
            self.has_its_type(per_primitive(which).is_none() || reach.stages.meets(Stages::MESH))?;
        }
        match which {
            B::FragDepth => {
                ensure!(reach.without_depth_replacing == Stages::NONE,
                    "FragDepth needs the execution mode DepthReplacing"; vuid(self.vuid(4216)));
            }
            B::Layer | B::ViewportIndex if reach.stages.meets(Stages::VERTEX.or(Stages::EVALUATION)) => {
                let (own, vuid) = if which == B::Layer {
                    (Capability::ShaderLayer, 4273)
                } else {
                    (Capability::ShaderViewportIndex, 4405)
                };
                cx.require(
                    &[Capability::ShaderViewportIndexLayerEXT, own],
                    format_args!("{which} before the geometry stage"),
                )
                .map_err(|fault| fault.vuid(self.vuid(vuid)))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn in_interface(&self, entry: &EntryPoint<'_>, variable: Inst<'_>, class: Class, other: Option<Inst<'_>>) -> Check {
        let (cx, which) = (self.cx, self.which);
        ensure!(other.is_none() || !matches!(class, Class::Input | Class::Output),
            "the interface has the built-in {which} twice in {class}";
            vuid(if class == Class::Input { "OpEntryPoint-09658" } else { "OpEntryPoint-09659" }),
            see(other, "the other"), see(entry.inst, "the entry point"));
        if entry.stage != Stages::MESH_EXT {
            return Ok(());
        }
        let Some((marked_vuid, length_vuid)) = per_primitive(which) else { return Ok(()) };
        // A block is per primitive as a whole, so one member can say it for all.
        let is_marked = cx.is_decorated(variable.result().unwrap_or_default(), D::PerPrimitiveEXT)
            || (0..cx.ty(self.target).count)
                .any(|member| cx.module.member_decoration(self.target, member, D::PerPrimitiveEXT).is_some());
        ensure!(marked_vuid == 0 || is_marked,
            "in a mesh shader, the built-in {which} must be decorated PerPrimitiveEXT"; vuid(self.vuid(marked_vuid)));
        let (length, mode) = (cx.contents(variable).count, entry.mode(ExecutionMode::OutputPrimitivesEXT));
        if let Some(mode) = mode.filter(|mode| length != 0 && mode.literal(2) != length) {
            fail!("the array of {which} has {length} elements, but OutputPrimitivesEXT is {}", mode.literal(2);
                vuid(self.vuid(length_vuid)), see(mode, "declared here"));
        }
        let (topology, vuid) = match which {
            B::PrimitivePointIndicesEXT => (ExecutionMode::OutputPoints, 7042),
            B::PrimitiveLineIndicesEXT => (ExecutionMode::OutputLinesEXT, 7048),
            B::PrimitiveTriangleIndicesEXT => (ExecutionMode::OutputTrianglesEXT, 7054),
            _ => return Ok(()),
        };
        ensure!(entry.mode(topology).is_some(), "the built-in {which} needs the execution mode {topology}";
            vuid(self.vuid(vuid)));
        Ok(())
    }
}
