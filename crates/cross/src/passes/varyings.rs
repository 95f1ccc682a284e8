//! Fits a stage's inputs and outputs to a target that passes only numbers and vectors, each in a place of its own.
//!
//! What does not fit becomes a private variable. The entry point fills it from new inputs first, or copies it to new
//! outputs before it returns.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use spirkit_ir::{Decorations, Editor, Global, GlobalId, Scalar, Shader, Space, Type, TypeId, Value};
use spirkit_spirv::{BuiltIn, Decoration, ExecutionModel};

use super::globals::{private_twin, redirect, returns};
use super::interface::{self, locations};
use crate::emit::{Emit, variable};
use crate::refusal::{Result, refuse};

/// The most locations of one variable: far more than any device has.
const MOST_LOCATIONS: u32 = 256;
/// Of clip distances, and of cull distances, in Direct3D and in Metal.
const MOST_DISTANCES: u32 = 8;

/// A number or a vector within a variable.
struct Leaf {
    /// The variable, and the way to it there.
    global: GlobalId,
    path: Vec<u32>,
    scalar: Scalar,
    lanes: u32,
    component: u32,
}

/// A space, a location and a blending index.
type Location = (Space, u32, Option<u32>);

/// Gives each location one variable. With `keeps_composites`, matrices and the plain arrays that OpenGL ES allows stay
/// whole unless they share one.
pub fn flatten(shader: &mut Shader, keeps_composites: bool) -> Result {
    let mut places: BTreeMap<Location, Vec<Leaf>> = BTreeMap::new();
    for global in shader.globals.handles() {
        let info = shader.globals[global].clone();
        let (Some((space @ (Space::Input | Space::Output), ty)), None) = (shader.pointee_type(info.ty), info.built_in)
        else {
            continue;
        };
        let Some(first) = info.decorations.value(Decoration::Location) else {
            return refuse("an input or an output with no location", info.origin);
        };
        if info.decorations.has(Decoration::PerVertexKHR) || info.decorations.has(Decoration::ExplicitInterpAMD) {
            return refuse("an input with a value for each vertex", info.origin);
        }
        if locations(shader, ty) > MOST_LOCATIONS {
            return refuse(format!("an input or an output of over {MOST_LOCATIONS} locations"), info.origin);
        }
        let mut leaves = Vec::new();
        find_leaves(shader, ty, &mut Vec::new(), &mut leaves);
        let component = info.decorations.value(Decoration::Component).unwrap_or(0);
        for ((path, scalar, lanes), location) in leaves.into_iter().zip(first..=u32::MAX) {
            if scalar.bits == 64 && !keeps_composites && info.used || component.saturating_add(lanes) > 4 {
                return refuse("an input or an output of 64-bit numbers", info.origin);
            }
            let place = (space, location, info.decorations.value(Decoration::Index).filter(|&index| index > 0));
            places.entry(place).or_default().push(Leaf { global, path, scalar, lanes, component });
        }
    }
    let is_whole = |leaf: &Leaf| leaf.path.is_empty() || keeps_composites && is_plain_composite(shader, leaf.global);
    let fits = |leaves: &[Leaf]| matches!(leaves, [only] if only.component == 0 && is_whole(only));
    let mut unfit: Vec<_> = places.values().filter(|leaves| !fits(leaves)).flatten().map(|leaf| leaf.global).collect();
    unfit.sort();
    unfit.dedup();
    let twins = privatize(shader, &unfit);
    places.retain(|_, leaves| twins.contains_key(&leaves[0].global));
    for (place, leaves) in places.iter().rev() {
        let global = add_variable(shader, *place, leaves);
        connect(shader, place.0, |editor| {
            leaves.iter().for_each(|leaf| copy_leaf(editor, global, twins[&leaf.global], leaf))
        });
    }
    remove(shader, &unfit);
    Ok(())
}

fn is_plain_composite(shader: &Shader, global: GlobalId) -> bool {
    let Some((space, ty)) = shader.pointee_type(shader.globals[global].ty) else { return false };
    let is_attribute = space == Space::Input && shader.entry.stage == ExecutionModel::Vertex;
    shader.aggregate_part(ty, 0).is_none_or(|element| !is_attribute && !shader.is_aggregate(element))
}

fn find_leaves(shader: &mut Shader, ty: TypeId, path: &mut Vec<u32>, leaves: &mut Vec<(Vec<u32>, Scalar, u32)>) {
    if let Some((scalar, lanes)) = shader.types[ty].components() {
        return leaves.push((path.clone(), scalar, lanes.into()));
    }
    for index in 0..shader.part_count(ty) {
        let part = shader.part(ty, index);
        path.push(index);
        find_leaves(shader, part, path, leaves);
        path.pop();
    }
}

fn add_variable(shader: &mut Shader, (space, location, _): Location, leaves: &[Leaf]) -> GlobalId {
    let first = shader.globals[leaves[0].global].clone();
    let ty = shader.numeric(leaves[0].scalar, leaves.iter().map(|leaf| leaf.component + leaf.lanes).max().unwrap_or(1));
    let name = match (first.name, leaves) {
        (Some(name), [only]) => only.path.iter().fold(name, |name, index| format!("{name}_{index}")),
        _ => format!("location_{location}"),
    };
    let mut decorations = first.decorations;
    decorations.0.retain(|(decoration, _)| ![Decoration::Location, Decoration::Component].contains(decoration));
    decorations.push(Decoration::Location, &[location]);
    let ty = shader.pointer(space, ty);
    shader.globals.push(Global { decorations, used: first.used, ..variable(Some(name), ty, first.origin) })
}

fn copy_leaf(editor: &mut Editor, global: GlobalId, twin: GlobalId, leaf: &Leaf) {
    let (outer, twin) = (editor.global(global), editor.global(twin));
    let path: Vec<_> = leaf.path.iter().map(|&index| editor.uint(index)).collect();
    let (inner, is_input) = (editor.access(twin, &path), editor.space(outer) == Some(Space::Input));
    let lanes = editor.shader.lanes(editor.pointee(outer));
    let component = |editor: &mut Editor, pointer, lanes, at| {
        let index = editor.uint(at);
        if lanes == 1 { pointer } else { editor.access(pointer, &[index]) }
    };
    let pairs = match lanes == leaf.lanes {
        true => vec![(outer, inner)],
        false => (0..leaf.lanes)
            .map(|at| (component(editor, outer, lanes, leaf.component + at), component(editor, inner, leaf.lanes, at)))
            .collect(),
    };
    for (outer, inner) in pairs {
        let (from, to) = if is_input { (outer, inner) } else { (inner, outer) };
        let (value, ty) = (editor.load(from), editor.pointee(to));
        let scalar = editor.shader.types[ty].scalar().unwrap_or(Scalar::F32);
        let value = if editor.scalar(value).bits == scalar.bits {
            editor.bitcast(value, ty)
        } else {
            editor.convert(value, scalar)
        };
        editor.store(to, value);
    }
}

/// Makes every function use a private variable instead of each of these, and gives those.
pub fn privatize(shader: &mut Shader, globals: &[GlobalId]) -> FxHashMap<GlobalId, GlobalId> {
    let twin = |&global: &GlobalId| (global, private_twin(shader, global, interface::name(&shader.globals[global])));
    let twins: FxHashMap<_, _> = globals.iter().map(twin).collect();
    if !twins.is_empty() {
        shader.edit_each(|editor| redirect(editor, &twins));
    }
    twins
}

pub fn remove(shader: &mut Shader, globals: &[GlobalId]) {
    shader.retain_globals(&shader.globals.handles().filter(|global| !globals.contains(global)).collect::<Vec<_>>());
}

/// Builds at the start of the entry point for inputs, and before each of its returns for outputs.
pub fn connect(shader: &mut Shader, space: Space, mut build: impl FnMut(&mut Editor)) {
    shader.edit(shader.entry.function, |editor| {
        if space == Space::Input {
            return editor.prepend(editor.function.body, build);
        }
        for block in returns(editor.function) {
            editor.append(block, &mut build);
        }
    });
}

pub fn find_built_in(shader: &Shader, space: Space, built_in: BuiltIn) -> Option<GlobalId> {
    shader
        .globals
        .handles()
        .find(|&it| shader.globals[it].built_in == Some(built_in) && shader.space(it) == Some(space))
}

/// Makes a built-in a private variable, if the shader has it. `connect_to` is given a pointer to that, where the entry
/// point starts for an input, and where it returns for an output.
pub fn replace_built_in(
    shader: &mut Shader,
    space: Space,
    built_in: BuiltIn,
    mut connect_to: impl FnMut(&mut Editor, Value),
) {
    let Some(global) = find_built_in(shader, space, built_in) else { return };
    let (twin, origin) = (privatize(shader, &[global])[&global], shader.globals[global].origin);
    // It no longer stands in the way of a new variable for the same built-in.
    shader.globals[global].built_in = None;
    connect(shader, space, |editor| {
        editor.origin = origin;
        let pointer = editor.global(twin);
        connect_to(editor, pointer);
    });
    remove(shader, &[global]);
}

/// Makes the sample masks single words, rather than arrays of them.
pub fn narrow_sample_masks(shader: &mut Shader) {
    for space in [Space::Input, Space::Output] {
        replace_built_in(shader, space, BuiltIn::SampleMask, |editor, array| {
            let (first, word) = (editor.uint(0), editor.shader.numeric(Scalar::U32, 1));
            let (inner, outer) = (editor.access(array, &[first]), editor.built_in(space, BuiltIn::SampleMask, word));
            let (from, to) = if space == Space::Input { (outer, inner) } else { (inner, outer) };
            let value = editor.load(from);
            let value = editor.bitcast(value, editor.pointee(to));
            editor.store(to, value);
        });
    }
}

/// Refuses clip or cull distances that [`pack_distances`] cannot take.
pub fn check_distances(shader: &Shader) -> Result {
    for (_, global) in shader.globals.iter() {
        let Some(built_in @ (BuiltIn::ClipDistance | BuiltIn::CullDistance)) = global.built_in else { continue };
        let pointee = shader.pointee(global.ty).map(|(_, layout)| &shader.types[shader.layouts[layout].ty]);
        if !matches!(pointee, Some(&Type::Array { element, length: ..=MOST_DISTANCES, .. })
            if shader.types[element] == Type::Scalar(Scalar::F32))
        {
            return refuse(format!("a {built_in} that is no array of up to {MOST_DISTANCES} floats"), global.origin);
        }
    }
    Ok(())
}

/// Passes an array of clip or cull distances as vectors of up to `width`, which their `Index` tells apart. `vectors` are
/// those that an earlier call has added.
pub fn pack_distances(
    editor: &mut Editor,
    array: Value,
    (space, built_in): (Space, BuiltIn),
    width: u32,
    vectors: &mut Vec<GlobalId>,
) {
    let length = editor.shader.part_count(editor.pointee(array));
    for at in 0..length {
        let (index, lanes) = (at / width, (length - at / width * width).min(width));
        if vectors.len() as u32 == index {
            let ty = editor.shader.numeric(Scalar::F32, lanes);
            let mut vector =
                Global { built_in: Some(built_in), ..variable(None, editor.shader.pointer(space, ty), editor.origin) };
            vector.decorations.push(Decoration::Index, &[index]);
            vectors.push(editor.shader.globals.push(vector));
        }
        let (mut outer, element, component) =
            (editor.global(vectors[index as usize]), editor.uint(at), editor.uint(at % width));
        if lanes > 1 {
            outer = editor.access(outer, &[component]);
        }
        let inner = editor.access(array, &[element]);
        let (from, to) = if space == Space::Input { (outer, inner) } else { (inner, outer) };
        let value = editor.load(from);
        editor.store(to, value);
    }
}

/// Gives a vertex shader the position that the target demands of each.
pub fn ensure_position(shader: &mut Shader) {
    if find_built_in(shader, Space::Output, BuiltIn::Position).is_none_or(|position| !shader.globals[position].used) {
        connect(shader, Space::Input, |editor| {
            let ty = editor.shader.numeric(Scalar::F32, 4);
            let (position, zero) = (editor.built_in(Space::Output, BuiltIn::Position, ty), editor.zero(ty));
            editor.store(position, zero);
        });
    }
}

/// How an input or an output between two stages is interpolated.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Interpolation {
    pub flat: bool,
    pub linear: bool,
    pub centroid: bool,
    pub sample: bool,
}

impl Interpolation {
    /// An integer is always flat.
    pub fn of(decorations: &Decorations, ty: &Type) -> Self {
        if decorations.has(Decoration::Flat) || ty.scalar().is_some_and(Scalar::is_integer) {
            return Self { flat: true, ..Self::default() };
        }
        let [linear, centroid, sample] =
            [Decoration::NoPerspective, Decoration::Centroid, Decoration::Sample].map(|it| decorations.has(it));
        Self { flat: false, linear, centroid: centroid && !sample, sample }
    }
}
