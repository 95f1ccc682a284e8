//! Decides how each variable and each type of device address is declared.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use spirkit_ir::{
    AtomicOp, Binding, CooperativeOp, Global, GlobalId, LayoutId, LayoutShape, Op, Origin, Scalar, ScalarKind, Shader,
    Space, Type, TypeId,
};
use spirkit_spirv::BuiltIn;

use super::fit::{Atomics, Fitter, Mapping, Stored, array_like, packed, wrapper};
use super::path::{Path, accesses_memory};
use super::raw::{Port, with_access};
use super::rules::{Rules, layouts_within};
use super::target::{Access, Aliasing, AtomicMemory, Buffers, MemoryModel, Untyped};
use crate::passes::globals::set_resource_type;
use crate::passes::slots;
use crate::refusal::{Result, refuse};

/// What Tint calls the one member of a block that only wraps a variable.
pub const WRAPPED: &str = "inner";

pub const SHADER_RECORD: Space = Space::Other(spirkit_spirv::StorageClass::ShaderRecordBufferKHR);

/// The bytes of a uniform buffer whose size is not declared: what every API provides.
const UNIFORM_RANGE: u32 = 16384;

#[derive(Clone)]
pub enum Storage {
    Typed(Stored),
    Raw(Port),
}

/// What stands for one of the module's variables.
pub struct Variable {
    pub declared: GlobalId,
    pub storage: Storage,
    /// The layout that the module gives it.
    pub original: LayoutId,
    /// Whether a variable of another type is a cast of the same pointer, so that its padding may be in use.
    pub is_aliased: bool,
}

#[derive(Default)]
pub struct Plan {
    /// Those that need no change are absent.
    pub variables: FxHashMap<GlobalId, Variable>,
    /// By the type of an address, which now points to what is declared: with the layout that it pointed to before.
    pub addresses: FxHashMap<TypeId, (Storage, LayoutId)>,
    /// The globals that remain.
    pub declared: Vec<GlobalId>,
}

/// What variables share.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Memory {
    Own(GlobalId),
    Binding(Binding, Space),
    BuiltIn(u32, Space),
    WorkgroupBlocks,
    Addressed(LayoutId),
}

#[derive(Default)]
struct Usage {
    access: Access,
    atomics: Option<Atomics>,
    has_float_atomics: bool,
    /// Whether it is reached at offsets that its type does not describe.
    is_untyped: bool,
    /// The least alignment that an access through an address promises.
    alignment: Option<u32>,
}

impl Plan {
    pub fn new(shader: &mut Shader, model: &MemoryModel) -> Result<Self> {
        let (mut usages, originals) = (usages(shader, model), shader.globals.handles());
        let mut groups: BTreeMap<Memory, Vec<GlobalId>> = BTreeMap::new();
        for global in shader.globals.handles().filter(|&global| shader.space(global).is_some()) {
            groups.entry(memory(shader, model, global)).or_default().push(global);
        }
        let addressed = shader.types.iter().filter_map(|(id, ty)| match *ty {
            Type::Pointer { space: Space::Physical, layout } => Some((id, layout)),
            _ => None,
        });
        let addressed: Vec<_> = addressed.collect();
        let (mut plan, mut fitter, mut firsts) = (Plan::default(), Fitter::new(shader, model), FxHashMap::default());
        for (memory, group) in groups {
            let Some((declared, storage)) = declare(&mut fitter, &group, usages.remove(&memory).unwrap_or_default())?
            else {
                continue;
            };
            firsts.insert(group[0], declared);
            for global in group {
                let original = layout_of(fitter.shader, global).1;
                plan.variables
                    .insert(global, Variable { declared, storage: storage.clone(), original, is_aliased: false });
            }
        }
        for (ty, original) in addressed {
            let usage = usages.remove(&Memory::Addressed(original)).unwrap_or_default();
            let Some((storage, layout)) = declare_address(&mut fitter, original, usage) else {
                return too_large(Origin::default());
            };
            fitter.shader.types.redefine(ty, Type::Pointer { space: Space::Physical, layout });
            plan.addresses.insert(ty, (storage, original));
        }
        let declared =
            |global| if plan.variables.contains_key(&global) { firsts.get(&global).copied() } else { Some(global) };
        plan.declared = originals.filter_map(declared).collect();
        if model.aliasing == Aliasing::Casts {
            plan.share_access(shader);
        }
        Ok(plan)
    }

    fn share_access(&mut self, shader: &mut Shader) {
        let mut groups: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for variable in self.variables.values_mut().filter(|it| shader.space(it.declared) == Some(Space::Storage)) {
            groups.entry(shader.globals[variable.declared].binding).or_default().push(variable);
        }
        for group in groups.into_values().filter(|group| group.len() > 1) {
            let all = group
                .iter()
                .fold(Access::default(), |all, it| all.or(Access::of(&shader.globals[it.declared].decorations)));
            let is_aliased = group.iter().any(|it| it.original != group[0].original);
            for variable in group {
                Access { restrict: false, ..all }.decorate(&mut shader.globals[variable.declared].decorations);
                variable.is_aliased = is_aliased;
            }
        }
    }
}

fn too_large<T>(origin: Origin) -> Result<T> {
    refuse("a type this large", origin)
}

fn layout_of(shader: &Shader, global: GlobalId) -> (Space, LayoutId) {
    shader.pointee(shader.resource_type(global)).unwrap_or((Space::Private, LayoutId::from_index(0)))
}

fn memory(shader: &Shader, model: &MemoryModel, global: GlobalId) -> Memory {
    let (space, layout) = layout_of(shader, global);
    match shader.globals[global] {
        Global { built_in: Some(built_in), .. } => Memory::BuiltIn(built_in.0, space),
        Global { binding: Some(binding), .. } if model.aliasing == Aliasing::Merged => Memory::Binding(binding, space),
        _ if space == Space::Workgroup && shader.layouts[layout].is_block() => Memory::WorkgroupBlocks,
        _ => Memory::Own(global),
    }
}

fn usages(shader: &Shader, model: &MemoryModel) -> FxHashMap<Memory, Usage> {
    let mut usages: FxHashMap<Memory, Usage> = FxHashMap::default();
    for (function, inst) in shader.insts().filter(|(function, inst)| accesses_memory(function, inst)) {
        let path = Path::of(function, inst.args[0]);
        let Some((space, layout)) = shader.pointee(function.values[path.root].ty) else { continue };
        let usage = match path.global(function) {
            Some(global) => usages.entry(memory(shader, model, global)).or_default(),
            None if space == Space::Physical => usages.entry(Memory::Addressed(layout)).or_default(),
            None => continue,
        };
        usage.is_untyped |= path.has_offsets();
        let access = &mut usage.access;
        match inst.op {
            Op::Load(memory)
            | Op::Store(memory)
            | Op::Cooperative(
                CooperativeOp::Load { access: memory, .. } | CooperativeOp::Store { access: memory, .. },
            ) => {
                access.writes |= inst.results.is_empty();
                access.reads |= !inst.results.is_empty();
                access.coherent |= memory.coherent.is_some() || memory.non_private;
                access.volatile |= memory.volatile;
                usage.alignment = usage.alignment.into_iter().chain(memory.alignment).min();
            }
            Op::Atomic { op, .. } => {
                access.reads = true;
                access.writes |= op != AtomicOp::Load || model.atomics != AtomicMemory::Any;
                let (mut atomics, mut ty) = (usage.atomics.get_or_insert_default(), shader.layouts[layout].ty);
                for index in path.indices() {
                    let member = function.as_constant(index).and_then(|index| shader.fixed_bits(index));
                    let part = if shader.is_struct(ty) { member.unwrap_or(0) as u32 } else { 0 };
                    (atomics, ty) = (atomics.0.entry(part).or_default(), shader.aggregate_part(ty, part).unwrap_or(ty));
                }
                usage.has_float_atomics |= shader.types[ty].scalar().is_some_and(|it| it.kind == ScalarKind::Float);
            }
            _ => {}
        }
    }
    usages
}

/// The first declaration that keeps the members' types, or else the first of any kind.
fn best_block(
    fitter: &mut Fitter,
    candidates: &[Rules],
    layout: LayoutId,
    atomics: Option<&Atomics>,
) -> Option<Stored> {
    let mut first = None;
    for (stored, is_exact) in candidates.iter().filter_map(|&rules| fitter.block(layout, rules, atomics)) {
        if is_exact {
            return Some(stored);
        }
        first.get_or_insert(stored);
    }
    first
}

/// Adds the one global that stands for a group, unless the group needs no change.
fn declare(fitter: &mut Fitter, group: &[GlobalId], usage: Usage) -> Result<Option<(GlobalId, Storage)>> {
    let (shader, model) = (&*fitter.shader, fitter.model);
    let (mut global, (space, layout)) = (shader.globals[group[0]].clone(), layout_of(shader, group[0]));
    if group.iter().any(|&other| shader.descriptor_count(other) != shader.descriptor_count(group[0])) {
        return refuse("arrays of buffers that share a binding but not a length", global.origin);
    }
    global.used = group.iter().any(|&other| shader.globals[other].used);
    let needs_words = usage.is_untyped || usage.has_float_atomics && model.atomics == AtomicMemory::Integers;
    let is_typed = !needs_words && group.iter().all(|&other| layout_of(shader, other).1 == layout);
    let atomics = if model.atomics == AtomicMemory::Typed { usage.atomics.as_ref() } else { None };
    let stored = match (space, global.built_in) {
        (_, Some(built_in)) => Some(built_in_storage(fitter, layout, built_in, global.origin)?),
        (Space::Workgroup, _) if is_typed => fitter.workgroup(layout, atomics),
        (Space::Workgroup, _) => None,
        (Space::Uniform | Space::Storage | Space::PushConstant | SHADER_RECORD, _) => {
            let mut access = buffer_access(fitter, group, &usage);
            let block = if is_typed { best_block(fitter, (model.rules)(space), layout, atomics) } else { None };
            access.reads |= block.is_none();
            access.decorate(&mut global.decorations);
            block.map(|block| unwrapped(fitter, block, global.name.as_deref()))
        }
        _ => return Ok(None),
    };
    let (layout, storage) = match stored {
        Some(Stored { layout: same, mapping: None })
            if same == layout && group.len() == 1 && global.binding.is_none() =>
        {
            return Ok(None);
        }
        Some(stored) => (stored.layout, Storage::Typed(stored)),
        None => {
            global.name = slots::name(&global);
            let Some((layout, port)) = raw_storage(fitter, group, &usage) else { return too_large(global.origin) };
            (layout, Storage::Raw(port))
        }
    };
    let declared = fitter.shader.globals.push(global);
    set_resource_type(fitter.shader, declared, Type::Pointer { space, layout });
    Ok(Some((declared, storage)))
}

/// What the decorations allow, and whatever else the shader does.
fn buffer_access(fitter: &Fitter, group: &[GlobalId], usage: &Usage) -> Access {
    let (shader, mut access) = (&*fitter.shader, usage.access);
    for &global in group {
        let (own, members) =
            (Access::of(&shader.globals[global].decorations), Access::of_members(shader, layout_of(shader, global).1));
        access = access.or(Access {
            reads: own.reads && members.reads,
            writes: own.writes && members.writes,
            ..own.or(members)
        });
    }
    access.writes &= shader.space(group[0]) == Some(Space::Storage);
    access.restrict &= group.len() == 1;
    access.coherent &= fitter.model.has_coherence;
    access
}

/// Where the target allows, a buffer that is one array, or whose one member has no name of its own, needs no struct.
/// DXC calls a constant buffer's member as the buffer is called.
fn unwrapped(fitter: &Fitter, block: Stored, name: Option<&str>) -> Stored {
    let shader = &*fitter.shader;
    if let (Some(Mapping::Struct(places)), Type::Struct { members, .. }) =
        (block.mapping.as_deref(), &shader.types[shader.layouts[block.layout].ty])
        && let ([(_, stored)], [member]) = (&places[..], &members[..])
        && fitter.model.buffers.can_hold(&shader.types[member.ty])
        && (matches!(shader.types[member.ty], Type::RuntimeArray { .. })
            || member.name.as_deref().is_none_or(|own| own == WRAPPED || Some(own) == name))
    {
        return Stored::new(stored.layout, Mapping::Bare(stored.clone()));
    }
    block
}

/// A built-in has the target's signedness. Its arrays have the target's length, so they are never copied whole.
fn built_in_storage(fitter: &mut Fitter, layout: LayoutId, built_in: BuiltIn, origin: Origin) -> Result<Stored> {
    let Some(kind) = (fitter.model.built_in)(built_in) else {
        return refuse(format!("the built-in {built_in}"), origin);
    };
    let stored = match (
        fitter.shader.types[fitter.shader.layouts[layout].ty].clone(),
        fitter.shader.part_layout(layout, Some(0)).0,
    ) {
        (Type::Array { element, length, .. }, part) => {
            let (part, like) =
                (built_in_storage(fitter, part, built_in, origin)?, Type::Array { element, length, symbolic: None });
            array_like(fitter.shader, &like, part.layout, None).map(|layout| Stored::new(layout, Mapping::Array(part)))
        }
        (ty, _) => match ty.components() {
            Some((scalar, lanes)) if scalar.is_integer() && scalar.kind != kind => {
                packed(fitter.shader, Type::vector(Scalar { kind, ..scalar }, lanes)).map(Stored::plain)
            }
            _ => Some(Stored::plain(layout)),
        },
    };
    stored.map_or_else(|| too_large(origin), Ok)
}

fn raw_storage(fitter: &mut Fitter, group: &[GlobalId], usage: &Usage) -> Option<(LayoutId, Port)> {
    let (shader, model) = (&mut *fitter.shader, fitter.model);
    let (space, layout) = layout_of(shader, group[0]);
    let untyped = (model.untyped)(space);
    if untyped != Untyped::Words {
        let element = shader.numeric(Scalar { kind: ScalarKind::Unsigned, bits: 8 }, 1);
        return Some((packed(shader, Type::RuntimeArray { element })?, Port::Bytes(untyped)));
    }
    let (mut size, mut has_small_scalars, mut is_unsized) = (4, usage.is_untyped, usage.is_untyped);
    for layout in group.iter().map(|&global| layout_of(shader, global).1) {
        size = size.max(shader.layouts[layout].size);
        for part in layouts_within(shader, layout).into_iter().map(|part| &shader.layouts[part]) {
            has_small_scalars |= part.shape == LayoutShape::Leaf && part.size < 4;
            is_unsized |= matches!(part.shape, LayoutShape::Repeated { count: None, .. });
        }
    }
    if is_unsized && space == Space::Uniform {
        size = size.max(UNIFORM_RANGE);
    }
    let lanes =
        if space == Space::Uniform || space == Space::PushConstant && !model.has_push_constants { 4 } else { 1 };
    let needs_atomics = usage.atomics.is_some() || usage.access.writes && has_small_scalars;
    let word = if needs_atomics && model.atomics == AtomicMemory::Typed {
        Type::Atomic(Scalar::U32)
    } else {
        Type::vector(Scalar::U32, lanes)
    };
    let word = shader.types.intern(word);
    let words = match space {
        Space::Storage => Type::RuntimeArray { element: word },
        _ => Type::Array { element: word, length: size.div_ceil(4 * u32::from(lanes)), symbolic: None },
    };
    let (words, name) =
        (packed(shader, words)?, shader.struct_name(shader.layouts[layout].ty).unwrap_or("Block").to_owned());
    Some((wrapper(shader, &name, "words", words)?, Port::Words(word)))
}

fn declare_address(fitter: &mut Fitter, layout: LayoutId, usage: Usage) -> Option<(Storage, LayoutId)> {
    let mut access = Access::of_members(fitter.shader, layout).or(usage.access);
    access.coherent &= fitter.model.has_coherence;
    let mut candidates = (fitter.model.rules)(Space::Physical);
    let is_loosely_aligned = usage.alignment.is_some_and(|least| least < 4 * fitter.shader.layouts[layout].alignment);
    if candidates.contains(&Rules::MetalPacked) && is_loosely_aligned {
        // The address may not be aligned as Metal's own vectors must be.
        candidates = &[Rules::MetalPacked];
    }
    let Some(mut stored) = best_block(fitter, candidates, layout, None) else {
        let word = packed(fitter.shader, Type::Scalar(Scalar::U32))?;
        let has_vectors = (fitter.model.untyped)(Space::Physical) == Untyped::Vectors;
        let port =
            Port::Address { coherent: access.coherent, needs_block: fitter.model.buffers != Buffers::Any, has_vectors };
        return Some((Storage::Raw(port), wrapper(fitter.shader, "Opaque", "first_word", word)?));
    };
    if access.coherent && stored.mapping.is_none() && !fitter.shader.is_struct(fitter.shader.layouts[stored.layout].ty)
    {
        // Only a member can be decorated.
        stored = fitter.wrapped(stored)?;
    }
    stored.layout = with_access(fitter.shader, stored.layout, access);
    Some((Storage::Typed(stored.clone()), stored.layout))
}
