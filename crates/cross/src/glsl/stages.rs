//! The geometry, tessellation, mesh and ray stages, and ray queries. The IR only carries their instructions.

use spirkit_ir::{
    Edit, Editor, Effect, GlobalId, Inst, Notation, Op, Origin, Pure, Scalar, Shader, Space, Symbol, Type, Value,
};
use spirkit_spirv::{self as spirv, BuiltIn, Decoration, ExecutionMode as Mode, ExecutionModel, StorageClass};

use super::capabilities::{Glsl, Need};
use crate::emit::intrinsic;
use crate::passes::interface::is_arrayed;
use crate::passes::linking::Program;
use crate::print::Writer;
use crate::refusal::{Result, Warnings, refuse};
use crate::spelling::{I32, Signature, U32, Wants};

pub const MESH: &str = "GL_EXT_mesh_shader";
pub const RAY_TRACING: &str = "GL_EXT_ray_tracing";
pub const MOTION_BLUR: &str = "GL_NV_ray_tracing_motion_blur";
pub const RAY_QUERY: &str = "GL_EXT_ray_query";

pub fn is_ray_stage(stage: ExecutionModel) -> bool {
    (ExecutionModel::RayGenerationKHR.0..=ExecutionModel::CallableKHR.0).contains(&stage.0)
}

/// What declares a variable of a storage class.
pub fn storage_qualifier(class: StorageClass) -> Option<&'static str> {
    Some(match class {
        StorageClass::RayPayloadKHR => "rayPayloadEXT",
        StorageClass::IncomingRayPayloadKHR => "rayPayloadInEXT",
        StorageClass::CallableDataKHR => "callableDataEXT",
        StorageClass::IncomingCallableDataKHR => "callableDataInEXT",
        StorageClass::HitAttributeKHR => "hitAttributeEXT",
        StorageClass::TaskPayloadWorkgroupEXT => "taskPayloadSharedEXT",
        StorageClass::ShaderRecordBufferKHR => "buffer",
        _ => return None,
    })
}

pub fn type_name(op: spirv::Op) -> Option<&'static str> {
    match op {
        spirv::Op::TypeAccelerationStructureKHR => Some("accelerationStructureEXT"),
        spirv::Op::TypeRayQueryKHR => Some("rayQueryEXT"),
        _ => None,
    }
}

/// The function or the statement for an instruction.
pub fn name(op: spirv::Op) -> Option<String> {
    use spirv::Op as O;
    let name = match op {
        O::EmitVertex | O::EndPrimitive | O::EmitStreamVertex | O::EndStreamPrimitive => &op.name()[2..],
        O::SetMeshOutputsEXT | O::EmitMeshTasksEXT => &op.name()[2..],
        O::TraceRayKHR | O::TraceNV => "traceRayEXT",
        O::TraceRayMotionNV => "traceRayMotionNV",
        O::ExecuteCallableKHR | O::ExecuteCallableNV => "executeCallableEXT",
        O::ReportIntersectionKHR => "reportIntersectionEXT",
        O::IgnoreIntersectionKHR | O::IgnoreIntersectionNV => "ignoreIntersectionEXT",
        O::TerminateRayKHR | O::TerminateRayNV => "terminateRayEXT",
        O::ConvertUToAccelerationStructureKHR => "accelerationStructureEXT",
        O::RayQueryGetIntersectionTriangleVertexPositionsKHR => return None,
        _ => return Some(format!("rayQuery{}EXT", op.name().strip_prefix("OpRayQuery")?.strip_suffix("KHR")?)),
    };
    Some(name.into())
}

pub fn signature(op: spirv::Op) -> Signature {
    use spirv::Op as O;
    match op {
        O::EmitStreamVertex | O::EndStreamPrimitive => (&[I32], Wants::Any),
        O::ExecuteCallableKHR | O::ExecuteCallableNV => (&[U32, I32], Wants::Any),
        O::TraceRayKHR | O::TraceNV | O::TraceRayMotionNV => {
            (&[U32, U32, U32, U32, U32, U32, U32, U32, U32, U32, I32], Wants::Any)
        }
        O::RayQueryGetIntersectionInstanceCustomIndexKHR
        | O::RayQueryGetIntersectionInstanceIdKHR
        | O::RayQueryGetIntersectionGeometryIndexKHR
        | O::RayQueryGetIntersectionPrimitiveIndexKHR => (&[], I32),
        _ => (&[U32; 4], U32),
    }
}

/// Refuses whatever the IR carries and GLSL is not written for.
pub fn check_carried(shader: &Shader) -> Result {
    for (_, inst) in shader.insts_where(|op| matches!(op, Op::Opaque(_))) {
        if let Op::Opaque(opaque) = &inst.op
            && name(opaque.op).is_none()
        {
            return refuse(format!("the instruction {}", opaque.name()), inst.origin);
        }
    }
    for (_, ty) in shader.types.iter() {
        let what = match *ty {
            Type::Opaque { op, .. } if type_name(op).is_none() => format!("this {}", op.name()),
            Type::Pointer { space: Space::Other(class), .. } if storage_qualifier(class).is_none() => {
                format!("the storage class {class}")
            }
            _ => continue,
        };
        return refuse(what, Origin::default());
    }
    match shader.constants.iter().any(|(_, constant)| matches!(constant.symbol, Some(Symbol::Opaque(_)))) {
        true => refuse("this kind of constant", Origin::default()),
        false => Ok(()),
    }
}

/// GLSL names a payload by its location, which only NVIDIA's instructions need the module to give.
pub fn number_payloads(shader: &mut Shader) {
    use StorageClass as C;
    let location = |shader: &Shader, global| shader.globals[global].decorations.value(Decoration::Location);
    let mut next =
        shader.globals.handles().filter_map(|it| location(shader, it)).max().map_or(0, |it| it.saturating_add(1));
    for global in shader.globals.handles() {
        if let Some(Space::Other(
            C::RayPayloadKHR | C::IncomingRayPayloadKHR | C::CallableDataKHR | C::IncomingCallableDataKHR,
        )) = shader.space(global)
            && location(shader, global).is_none()
        {
            shader.globals[global].decorations.push(Decoration::Location, &[next]);
            next = next.saturating_add(1);
        }
    }
}

/// Gives a carried instruction the operands of its function.
pub fn lower(editor: &mut Editor, inst: &Inst, op: spirv::Op) -> Result<Option<Edit>> {
    use spirv::Op as O;
    let (mut args, ty) = (inst.args.to_vec(), inst.results.first().map(|&result| editor.ty(result)));
    let word = |effect| intrinsic(Notation::Word, name(op).unwrap_or_default(), effect);
    match (op, &args[..]) {
        (O::IgnoreIntersectionKHR | O::IgnoreIntersectionNV | O::TerminateRayKHR | O::TerminateRayNV, _) => {
            return Ok(Some(Edit::done(editor.perform(word(Effect::Synchronizes), None, &[]))));
        }
        (O::ConvertUToAccelerationStructureKHR, _) => {
            return Ok(Some(Edit::done(editor.perform(word(Effect::None), ty, &args))));
        }
        (O::TraceNV | O::ExecuteCallableNV, &[.., location]) => {
            let is_there = |global| {
                let own = editor.shader.globals[global].decorations.value(Decoration::Location);
                matches!(editor.shader.space(global), Some(Space::Other(_)))
                    && own.map(u64::from) == editor.bits(location)
            };
            let is_declared = editor.shader.globals.handles().any(is_there);
            return if is_declared { Ok(None) } else { refuse("a payload that is not declared", inst.origin) };
        }
        (O::EmitMeshTasksEXT, [_, _, _, _]) => args.truncate(3),
        (O::TraceRayKHR | O::TraceRayMotionNV | O::ExecuteCallableKHR, &[.., payload])
            if editor.space(payload).is_some() =>
        {
            if op == O::TraceRayMotionNV {
                editor.shader.extensions.insert(MOTION_BLUR);
            }
            let global = editor.function.as_global(payload).map(|global| &editor.shader.globals[global]);
            let Some(location) = global.and_then(|global| global.decorations.value(Decoration::Location)) else {
                return refuse("this payload", inst.origin);
            };
            args.pop();
            args.push(editor.literal(Scalar::I32, location.into()));
        }
        (_, &[_, which]) if op.name().starts_with("OpRayQueryGet") && editor.scalar(which).is_integer() => {
            args[1] = editor.boolean(editor.bits(which) != Some(0));
        }
        _ => return Ok(None),
    }
    let mut op = inst.op.clone();
    if let Op::Opaque(opaque) = &mut op {
        opaque.operands.truncate(args.len());
    }
    Ok(Some(Edit::done(editor.perform(op, ty, &args))))
}

/// A control shader may write only its own vertex, and must say so with `gl_InvocationID` itself.
pub fn index_own_vertex(editor: &mut Editor) -> Result {
    editor.try_rewrite(|editor, id, inst| {
        if !matches!(inst.op, Op::Store(_)) || editor.space(inst.args[0]) != Some(Space::Output) {
            return Ok(Edit::Keep);
        }
        let (root, mut indices) = editor.function.path(inst.args[0]);
        if !editor.function.as_global(root).is_some_and(|global| is_arrayed(editor.shader, global)) {
            return Ok(Edit::Keep);
        }
        let Some(own) = indices.first().and_then(|&index| invocation_id(editor, index)) else {
            return refuse("a write to a vertex that is not plainly the invocation's own", inst.origin);
        };
        indices[0] = editor.load(own);
        editor.function.insts[id].args[0] = editor.access(root, &indices);
        Ok(Edit::Keep)
    })
}

/// The built-in, if a value is read from it.
fn invocation_id(editor: &Editor, mut value: Value) -> Option<Value> {
    while let Some(cast) = editor.function.source(value).filter(|inst| inst.op == Op::Pure(Pure::Bitcast)) {
        value = cast.args[0];
    }
    let pointer = editor.function.source(value).filter(|inst| matches!(inst.op, Op::Load(_)))?.args[0];
    let global = editor.function.as_global(pointer)?;
    if editor.shader.globals[global].built_in == Some(BuiltIn::InvocationId) { Some(pointer) } else { None }
}

/// The modes that GLSL states on the input of an evaluation shader.
const TESSELLATION: [(Mode, &str); 9] = [
    (Mode::Triangles, "triangles"),
    (Mode::Quads, "quads"),
    (Mode::Isolines, "isolines"),
    (Mode::SpacingEqual, "equal_spacing"),
    (Mode::SpacingFractionalEven, "fractional_even_spacing"),
    (Mode::SpacingFractionalOdd, "fractional_odd_spacing"),
    (Mode::VertexOrderCw, "cw"),
    (Mode::VertexOrderCcw, "ccw"),
    (Mode::PointMode, "point_mode"),
];

const GEOMETRY_INPUTS: [(Mode, &str); 6] = [
    (Mode::InputPoints, "points"),
    (Mode::InputLines, "lines"),
    (Mode::InputLinesAdjacency, "lines_adjacency"),
    (Mode::Triangles, "triangles"),
    (Mode::InputTrianglesAdjacency, "triangles_adjacency"),
    (Mode::Invocations, "invocations"),
];

const OUTPUTS: [(Mode, &str); 7] = [
    (Mode::OutputPoints, "points"),
    (Mode::OutputLineStrip, "line_strip"),
    (Mode::OutputTriangleStrip, "triangle_strip"),
    (Mode::OutputLinesEXT, "lines"),
    (Mode::OutputTrianglesEXT, "triangles"),
    (Mode::OutputVertices, "max_vertices"),
    (Mode::OutputPrimitivesEXT, "max_primitives"),
];

/// SPIR-V lets either tessellation stage say how to tessellate, and GLSL only the second.
pub fn move_tessellation_modes(shader: &mut Shader, program: &mut Program, warnings: &mut Warnings) -> Result {
    let modes = &mut shader.entry.modes;
    let has = |modes: &[(Mode, Vec<u32>)], mode| modes.iter().any(|it| it.0 == mode);
    match shader.entry.stage {
        ExecutionModel::TessellationControl if !has(modes, Mode::OutputVertices) => {
            return refuse("a control shader that does not say how many vertices it has", Origin::default());
        }
        ExecutionModel::TessellationControl => {
            program.tessellation = TESSELLATION.into_iter().map(|it| it.0).filter(|&mode| has(modes, mode)).collect();
            if !program.tessellation.is_empty() && !program.has(ExecutionModel::TessellationEvaluation) {
                let what = "says how to tessellate only in the evaluation stage; translate the stages together";
                warnings.add(what, Origin::default());
            }
        }
        ExecutionModel::TessellationEvaluation => {
            program.tessellation.retain(|&mode| !has(modes, mode));
            modes.extend(program.tessellation.iter().map(|&mode| (mode, Vec::new())));
        }
        _ => {}
    }
    Ok(())
}

/// The built-in array whose elements hold a built-in, and the name of its block.
pub fn vertex_block(shader: &Shader, global: GlobalId) -> Option<(&'static str, &'static str)> {
    use BuiltIn as B;
    if !is_arrayed(shader, global) {
        return None;
    }
    Some(match (shader.globals[global].built_in?, shader.entry.stage) {
        (B::PrimitivePointIndicesEXT | B::PrimitiveLineIndicesEXT | B::PrimitiveTriangleIndicesEXT, _) => return None,
        _ if shader.space(global) == Some(Space::Input) => ("gl_in", "in gl_PerVertex"),
        (_, ExecutionModel::TessellationControl) => ("gl_out", "out gl_PerVertex"),
        (B::Position | B::PointSize | B::ClipDistance | B::CullDistance, _) => {
            ("gl_MeshVerticesEXT", "out gl_MeshPerVertexEXT")
        }
        _ => ("gl_MeshPrimitivesEXT", "perprimitiveEXT out gl_MeshPerPrimitiveEXT"),
    })
}

impl Glsl {
    /// The qualifiers of `in` and those of `out` that describe the stage's primitives.
    pub fn primitive_qualifiers(&self, out: &mut Writer) -> [Vec<String>; 2] {
        let rows: [&[_]; 2] = match self.stage {
            ExecutionModel::Geometry => [&GEOMETRY_INPUTS, &OUTPUTS],
            ExecutionModel::TessellationControl => [&[], &[(Mode::OutputVertices, "vertices")]],
            ExecutionModel::TessellationEvaluation => [&TESSELLATION, &[]],
            ExecutionModel::MeshEXT => [&[], &OUTPUTS],
            _ => [&[], &[]],
        };
        if matches!(self.stage, ExecutionModel::MeshEXT | ExecutionModel::TaskEXT) {
            self.need(out, Need::Vulkan(MESH));
        } else if is_ray_stage(self.stage) {
            self.need(out, Need::Vulkan(RAY_TRACING));
        }
        let qualifier = |&(mode, name): &(Mode, &str)| {
            let (_, operands) = out.shader.entry.modes.iter().find(|it| it.0 == mode)?;
            Some(operands.first().map_or(name.into(), |value| format!("{name} = {value}")))
        };
        rows.map(|rows| rows.iter().filter_map(qualifier).collect())
    }

    /// Declares the arrays of built-ins again, where a member needs a length or a qualifier.
    pub fn redeclare_vertex_blocks(&self, out: &mut Writer) {
        let shader = out.shader;
        let mut members: Vec<_> =
            shader.globals.handles().filter_map(|it| Some((vertex_block(shader, it)?, it))).collect();
        members.sort_by_key(|&(block, global)| (block, shader.globals[global].built_in.map(|it| it.0)));
        let is_invariant = |global: GlobalId| {
            shader.globals[global].decorations.has(Decoration::Invariant) && shader.space(global) == Some(Space::Output)
        };
        let is_distance =
            |it: GlobalId| matches!(shader.globals[it].built_in, Some(BuiltIn::ClipDistance | BuiltIn::CullDistance));
        for block in members.chunk_by(|left, right| left.0 == right.0) {
            if !block.iter().any(|&(_, global)| is_distance(global) || is_invariant(global)) {
                continue;
            }
            let (array, head) = block[0].0;
            out.line(format!("{head} {{"));
            for &(_, global) in block {
                let (ty, name) = (out.global_pointee(global), out.globals[&global].clone());
                let member = out.declarator(shader.aggregate_part(ty, 0).unwrap_or(ty), &name);
                out.line(format!("    {}{member};", if is_invariant(global) { "invariant " } else { "" }));
            }
            out.line(format!("}} {array}[];\n"));
        }
    }
}
