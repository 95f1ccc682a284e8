//! Splits each input or output struct into a variable for each member, with its own location or built-in.
//!
//! Stages match by location, so nothing changes for the pipeline, and `gl_PerVertex` needs no special care. An array
//! with a struct for each vertex becomes an array for each member. Arrays of vertices are never accessed whole.

use rustc_hash::FxHashMap;
use spirkit_ir::{
    ConstantValue, Edit, Editor, Global, GlobalId, Inst, LayoutShape, Op, Shader, Space, Type, TypeId, Value,
};
use spirkit_spirv::{BuiltIn, Decoration, ExecutionModel};

use crate::emit::Emit;
use crate::refusal::{Result, refuse};

type Members = FxHashMap<GlobalId, Vec<GlobalId>>;

/// Whether a variable is an array with an element for each vertex, or for each of a mesh's primitives.
pub fn is_arrayed(shader: &Shader, global: GlobalId) -> bool {
    let info = &shader.globals[global];
    let Some((_, layout)) = shader.pointee(info.ty) else { return false };
    let has_patch_members = || match &shader.layouts[shader.part_layout(layout, Some(0)).0].shape {
        LayoutShape::Struct { members, .. } => members.iter().any(|it| it.decorations.has(Decoration::Patch)),
        _ => false,
    };
    should_be_arrayed(shader, global)
        && matches!(shader.types[shader.layouts[layout].ty], Type::Array { .. })
        && !has_patch_members()
}

/// Whether the stage has one of a variable for each vertex or primitive.
pub fn should_be_arrayed(shader: &Shader, global: GlobalId) -> bool {
    use {BuiltIn as B, ExecutionModel as Stage};
    let info = &shader.globals[global];
    let is_of_vertex = matches!(
        info.built_in,
        None | Some(B::Position | B::PointSize | B::ClipDistance | B::CullDistance | B::ViewportMaskNV)
    );
    match (shader.entry.stage, shader.space(global)) {
        (Stage::MeshEXT, Some(Space::Output)) => true,
        (Stage::TessellationControl, Some(Space::Input | Space::Output))
        | (Stage::TessellationEvaluation | Stage::Geometry, Some(Space::Input)) => {
            is_of_vertex && !info.decorations.has(Decoration::Patch)
        }
        _ => false,
    }
}

pub fn run(shader: &mut Shader) -> Result {
    for global in shader.globals.handles() {
        if is_arrayed(shader, global) && shader.globals[global].initializer.is_some() {
            initialize_own_vertex(shader, global)?;
        }
    }
    let mut members = Members::default();
    let (mut pending, mut kept): (Vec<_>, _) = (shader.globals.handles().rev().collect(), Vec::new());
    let mut has_arrays = false;
    while let Some(global) = pending.pop() {
        has_arrays |= is_arrayed(shader, global);
        match split(shader, global) {
            Some(parts) => {
                pending.extend(parts.iter().rev());
                members.insert(global, parts);
            }
            None => kept.push(global),
        }
    }
    if members.is_empty() && !has_arrays {
        return Ok(());
    }
    shader.try_edit_each(|editor| {
        editor.try_rewrite_where(names_varying, |editor, _, inst| {
            let Some(cursor) = inst.args.iter().find_map(|&arg| Cursor::new(editor, &members, arg)) else {
                return Ok(Edit::Keep);
            };
            Ok(match inst.op {
                Op::Access => match cursor.follow(editor, &inst.args[1..]) {
                    (end, rest) if end.is_whole(editor) => Edit::Replace(end.pointer(editor, rest)),
                    _ => Edit::Remove,
                },
                Op::Load(_) => Edit::Replace(cursor.load(editor, editor.ty(inst.results[0]))?),
                Op::Store(_) => cursor.store(editor, inst.args[1]).map(|()| Edit::Remove)?,
                _ => return refuse("this use of a whole input or output block", inst.origin),
            })
        })
    })?;
    shader.note_used_globals();
    let is_needed = |info: &Global| info.used || info.built_in.is_none() || info.initializer.is_some();
    kept.retain(|&global| is_needed(&shader.globals[global]));
    shader.retain_globals(&kept);
    Ok(())
}

fn names_varying(editor: &Editor, inst: &Inst) -> bool {
    inst.args.iter().any(|&arg| matches!(editor.space(arg), Some(Space::Input | Space::Output)))
}

/// Each invocation of a control shader can set only its own vertex.
fn initialize_own_vertex(shader: &mut Shader, global: GlobalId) -> Result {
    let (Some(constant), ExecutionModel::TessellationControl) =
        (shader.globals[global].initializer.take(), shader.entry.stage)
    else {
        return refuse("an initialiser of the outputs of a mesh", shader.globals[global].origin);
    };
    shader.edit(shader.entry.function, |editor| {
        editor.prepend(editor.function.body, |editor| {
            let (all, vertices) = (editor.constant(constant), editor.global(global));
            let own = editor.load_built_in(BuiltIn::InvocationId);
            let (value, pointer) = (editor.extract_at(all, own), editor.access(vertices, &[own]));
            editor.store(pointer, value);
        })
    });
    Ok(())
}

/// A place among the variables, as they were before they were split.
#[derive(Clone, Copy)]
struct Cursor<'m> {
    members: &'m Members,
    global: GlobalId,
    vertex: Option<Value>,
}

impl<'m> Cursor<'m> {
    /// Where a pointer leads, if that is to something which no longer exists as a whole.
    fn new(editor: &Editor, members: &'m Members, pointer: Value) -> Option<Self> {
        let (root, indices) = editor.function.path(pointer);
        let start = Self { members, global: editor.function.as_global(root)?, vertex: None };
        Some(start.follow(editor, &indices).0).filter(|end| !end.is_whole(editor))
    }

    fn lacks_vertex(self, editor: &Editor) -> bool {
        self.vertex.is_none() && is_arrayed(editor.shader, self.global)
    }

    fn is_whole(self, editor: &Editor) -> bool {
        !self.lacks_vertex(editor) && !self.members.contains_key(&self.global)
    }

    /// Takes indices until it is at something whole, and gives the rest.
    fn follow<'i>(mut self, editor: &Editor, mut indices: &'i [Value]) -> (Self, &'i [Value]) {
        while let ([index, rest @ ..], false) = (indices, self.is_whole(editor)) {
            if self.lacks_vertex(editor) {
                self.vertex = Some(*index);
            } else {
                self.global = self.members[&self.global][editor.bits(*index).unwrap_or(0) as usize];
            }
            indices = rest;
        }
        (self, indices)
    }

    fn pointer(self, editor: &mut Editor, indices: &[Value]) -> Value {
        let global = editor.global(self.global);
        editor.access(global, &[self.vertex.as_slice(), indices].concat())
    }

    fn load(self, editor: &mut Editor, ty: TypeId) -> Result<Value> {
        if self.is_whole(editor) {
            let pointer = self.pointer(editor, &[]);
            return Ok(editor.load(pointer));
        }
        editor.assemble(ty, |editor, index| {
            let part = editor.shader.part(ty, editor.bits(index).unwrap_or(0) as u32);
            self.follow(editor, &[index]).0.load(editor, part)
        })
    }

    fn store(self, editor: &mut Editor, value: Value) -> Result {
        if self.is_whole(editor) {
            let pointer = self.pointer(editor, &[]);
            editor.store(pointer, value);
            return Ok(());
        }
        editor.each_part(editor.ty(value), |editor, index| {
            let part = editor.extract_at(value, index);
            self.follow(editor, &[index]).0.store(editor, part)
        })
    }
}

fn split(shader: &mut Shader, global: GlobalId) -> Option<Vec<GlobalId>> {
    let whole = shader.globals[global].clone();
    let (space @ (Space::Input | Space::Output), layout) = shader.pointee(whole.ty)? else { return None };
    let vertices = if is_arrayed(shader, global) { Some(shader.part_count(shader.layouts[layout].ty)) } else { None };
    let layout = shader.layouts[vertices.map_or(layout, |_| shader.part_layout(layout, Some(0)).0)].clone();
    let (LayoutShape::Struct { members, .. }, Type::Struct { members: named, .. }) =
        (layout.shape, shader.types[layout.ty].clone())
    else {
        return None;
    };
    let mut location = whole.decorations.value(Decoration::Location);
    let parts = members.into_iter().zip(named).enumerate().map(|(at, (member, named))| {
        let mut decorations = member.decorations;
        match decorations.value(Decoration::Location) {
            None => decorations.0.extend(location.map(|location| (Decoration::Location, vec![location]))),
            own => location = own,
        }
        decorations.0.extend(whole.decorations.0.iter().filter(|(it, _)| *it != Decoration::Location).cloned());
        location = location.map(|location| location.saturating_add(locations(shader, named.ty)));
        let initializer = whole.initializer.map(|constant| match &shader.constants[constant].value {
            ConstantValue::Composite(parts) => parts[at],
            _ => shader.zero(named.ty),
        });
        let member_name = named.name.unwrap_or_else(|| format!("m{at}"));
        let ty = match vertices {
            Some(length) => {
                let array = shader.types.intern(Type::Array { element: named.ty, length, symbolic: None });
                shader.pointer(space, array)
            }
            None => shader.types.intern(Type::Pointer { space, layout: member.layout }),
        };
        let part = Global {
            name: Some(whole.name.as_ref().map_or(member_name.clone(), |name| format!("{name}_{member_name}"))),
            ty,
            built_in: decorations.value(Decoration::BuiltIn).map(BuiltIn),
            initializer,
            decorations,
            ..whole.clone()
        };
        shader.globals.push(part)
    });
    Some(parts.collect())
}

/// How many locations a type takes.
pub fn locations(shader: &Shader, ty: TypeId) -> u32 {
    match &shader.types[ty] {
        Type::Vector { scalar, size } => 1 + u32::from(scalar.bits == 64 && *size > 2),
        Type::Matrix { scalar, columns, rows } => u32::from(*columns) << u32::from(scalar.bits == 64 && *rows > 2),
        Type::Array { element, length, .. } => length.saturating_mul(locations(shader, *element)),
        Type::Struct { members, .. } => members.iter().fold(0, |sum, it| sum.saturating_add(locations(shader, it.ty))),
        _ => 1,
    }
}

/// A variable's name. A built-in is called as in WGSL, whatever its compiler called it.
pub fn name(global: &Global) -> Option<String> {
    let Some(built_in) = global.built_in else { return global.name.clone() };
    let mut name = String::new();
    for (at, letter) in built_in.to_string().trim_end_matches("KHR").trim_end_matches("EXT").char_indices() {
        if at > 0 && letter.is_ascii_uppercase() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    Some(name.replace("subgroup_local_", "subgroup_"))
}
