//! Decides how each variable and each type of device address is declared.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::{
    AtomicOp, Binding, CooperativeOp, Decorations, GlobalId, LayoutId, Op, Scalar, ScalarKind, Shape, Space, Type,
    TypeId,
};
use spirkit_spirv::Decoration;

use super::fit::{Atomics, Block, Fitter, Form, Stored, member};
use super::place::{Place, accessed_pointer};
use super::raw::Port;
use super::{Access, BlockMember, Buffer, Rules, WRAPPED};
use crate::Language;
use crate::intrinsics::built_ins;
use crate::program::{Program, Result, refuse};

#[derive(Clone)]
pub enum Storage {
    Typed(Stored),
    Raw(Port),
}

#[derive(Default)]
pub struct Plan {
    /// With the global that is declared in each one's stead. Those that need no change are absent.
    pub globals: FxHashMap<GlobalId, (Storage, GlobalId)>,
    pub references: FxHashMap<LayoutId, Storage>,
}

/// What variables share.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Memory {
    Own(GlobalId),
    Binding(Binding, Space),
    WorkgroupBlocks,
    Addressed(LayoutId),
}

#[derive(Default)]
struct Usage {
    access: Access,
    atomics: Option<Atomics>,
    /// Whether it is reached at offsets that its type does not describe.
    is_untyped: bool,
    /// The least alignment that an access through an address promises.
    alignment: Option<u32>,
}

/// The bytes of a uniform buffer whose size is not declared: what every API provides.
const UNIFORM_RANGE: u32 = 16384;

impl Plan {
    pub fn new(program: &mut Program) -> Result<Self> {
        let (mut usages, layouts) = (usages(program), storage_layouts(program));
        let mut groups: BTreeMap<Memory, Vec<GlobalId>> = BTreeMap::new();
        for &global in program.globals.iter().filter(|&&global| program.space(global).is_some()) {
            groups.entry(memory(program, global)).or_default().push(global);
        }
        let addressed: Vec<_> = program.shader.types.iter().filter_map(|(_, ty)| addressed_layout(ty)).collect();
        let (mut plan, mut fitter) = (Plan::default(), Fitter::new(program));
        for (memory, group) in groups {
            if let Some(storage) = plan_group(&mut fitter, &group, usages.remove(&memory).unwrap_or_default())? {
                redeclare(fitter.program, group[0], &storage);
                plan.globals.extend(group.iter().map(|&global| (global, (storage.clone(), group[0]))));
            }
        }
        for layout in addressed {
            let usage = usages.remove(&Memory::Addressed(layout)).unwrap_or_default();
            plan.references.insert(layout, plan_reference(&mut fitter, layout, usage));
        }
        program.globals.retain(|global| plan.globals.get(global).is_none_or(|(_, declared)| declared == global));
        if program.options.language == Language::Msl {
            share_access(program, &layouts);
        }
        Ok(plan)
    }
}

/// In Metal the buffers on one binding are casts of one parameter, which must allow what any of them does.
fn share_access(program: &mut Program, layouts: &BTreeMap<Binding, Vec<(GlobalId, LayoutId)>>) {
    for group in layouts.values() {
        let accesses: Vec<_> =
            group.iter().filter_map(|(global, _)| Some(program.buffers.get(global)?.access)).collect();
        let writes = accesses.iter().any(|access| access.writes);
        let coherent = accesses.iter().any(|access| access.coherent);
        let aliased = group.iter().any(|&(_, layout)| layout != group[0].1);
        for (global, _) in group {
            if let Some(buffer) = program.buffers.get_mut(global) {
                buffer.access = Access { writes, coherent, aliased, ..buffer.access };
            }
        }
    }
}

/// The storage buffers on each binding, with the layouts that the module gives them.
fn storage_layouts(program: &Program) -> BTreeMap<Binding, Vec<(GlobalId, LayoutId)>> {
    let mut layouts: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for &global in program.globals.iter().filter(|&&global| program.space(global) == Some(Space::Storage)) {
        if let Some(binding) = program.shader.globals[global].binding {
            layouts.entry(binding).or_default().push((global, layout_of(program, global).1));
        }
    }
    layouts
}

fn addressed_layout(ty: &Type) -> Option<LayoutId> {
    match *ty {
        Type::Pointer { space: Space::Physical, layout } => Some(layout),
        _ => None,
    }
}

fn layout_of(program: &Program, global: GlobalId) -> (Space, LayoutId) {
    program.shader.pointee(program.resource_type(global)).unwrap_or((Space::Private, LayoutId::from_index(0)))
}

fn memory(program: &Program, global: GlobalId) -> Memory {
    let (space, layout) = layout_of(program, global);
    let is_block = matches!(&program.shader.layouts[layout].shape, Shape::Struct { decorations, .. } if decorations.has(Decoration::Block));

    let can_alias = matches!(program.options.language, Language::Glsl | Language::Msl);
    match program.shader.globals[global].binding {
        Some(binding) if !can_alias => Memory::Binding(binding, space),
        _ if space == Space::Workgroup && is_block => Memory::WorkgroupBlocks,
        _ => Memory::Own(global),
    }
}

fn usages(program: &Program) -> FxHashMap<Memory, Usage> {
    let mut usages: FxHashMap<Memory, Usage> = FxHashMap::default();
    for (_, function) in program.shader.functions.iter() {
        for inst in function.live_insts().map(|inst| &function.insts[inst]) {
            let Some(place) = accessed_pointer(inst).map(|pointer| Place::of(function, pointer)) else { continue };
            let Some((space, layout)) = program.shader.pointee(function.values[place.root].ty) else { continue };
            let usage = match place.global(function) {
                Some(global) => usages.entry(memory(program, global)).or_default(),
                None if space == Space::Physical => usages.entry(Memory::Addressed(layout)).or_default(),
                None => continue,
            };
            usage.is_untyped |= place.has_offsets();
            let access = &mut usage.access;
            match inst.op {
                Op::Load(memory)
                | Op::Store(memory)
                | Op::Cooperative(
                    CooperativeOp::Load { access: memory, .. } | CooperativeOp::Store { access: memory, .. },
                ) => {
                    *(if inst.results.is_empty() { &mut access.writes } else { &mut access.reads }) = true;
                    access.coherent |= memory.coherent.is_some() || memory.non_private;
                    access.volatile |= memory.volatile;
                    usage.alignment = usage.alignment.into_iter().chain(memory.alignment).min();
                }
                Op::Atomic { op, .. } => {
                    access.reads = true;
                    access.writes |= op != AtomicOp::Load || program.options.language != Language::Msl;
                    let (mut atomics, mut ty) =
                        (usage.atomics.get_or_insert_default(), program.shader.layouts[layout].ty);
                    for index in place.indices() {
                        let member = function.as_constant(index).and_then(|index| program.bits(index));
                        let part = member.filter(|_| program.is_struct(ty)).unwrap_or(0) as u32;
                        (atomics, ty) =
                            (atomics.0.entry(part).or_default(), program.aggregate_part(ty, part).unwrap_or(ty));
                    }
                }
                _ => {}
            }
        }
    }
    usages
}

/// What the decorations allow, and whatever else the shader does.
fn declared_access(program: &Program, variable: &Decorations, layout: LayoutId, used: Access) -> Access {
    let members = match &program.shader.layouts[layout].shape {
        Shape::Struct { members, .. } => &members[..],
        _ => &[],
    };
    let all = |it| variable.has(it) || !members.is_empty() && members.iter().all(|member| member.decorations.has(it));
    let any = |it| variable.has(it) || members.iter().any(|member| member.decorations.has(it));
    Access {
        reads: used.reads || !all(Decoration::NonReadable),
        writes: used.writes || !all(Decoration::NonWritable),
        coherent: used.coherent || any(Decoration::Coherent),
        volatile: used.volatile || any(Decoration::Volatile),
        restrict: all(Decoration::Restrict),
        aliased: false,
    }
}

struct Survey {
    smallest_scalar: u32,
    has_runtime_array: bool,
}

fn survey(program: &Program, layout: LayoutId) -> Survey {
    let (mut pending, mut seen) = (vec![layout], FxHashSet::default());
    let mut found = Survey { smallest_scalar: u32::MAX, has_runtime_array: false };
    while let Some(layout) = pending.pop() {
        let info = &program.shader.layouts[layout];
        match &info.shape {
            _ if !seen.insert(layout) => {}
            Shape::Leaf => found.smallest_scalar = found.smallest_scalar.min(info.size),
            Shape::Repeated { element, count, .. } => {
                found.has_runtime_array |= count.is_none();
                pending.push(*element);
            }
            Shape::Struct { members, .. } => pending.extend(members.iter().map(|member| member.layout)),
        }
    }
    found
}

/// The first declaration that keeps the members' types, or else the first of any kind.
fn best_block(
    fitter: &mut Fitter,
    candidates: &[Rules],
    layout: LayoutId,
    atomics: Option<&Atomics>,
) -> Option<(Rules, Block)> {
    let blocks = candidates.iter().filter_map(|&rules| Some((rules, fitter.block(layout, rules, atomics)?)));
    blocks.min_by_key(|(_, block)| !block.is_exact)
}

fn plan_group(fitter: &mut Fitter, group: &[GlobalId], usage: Usage) -> Result<Option<Storage>> {
    let program = &*fitter.program;
    let (first, options) = (program.shader.globals[group[0]].clone(), program.options.clone());
    let (space, layout) = layout_of(program, group[0]);
    let ty = program.shader.layouts[layout].ty;
    let is_typed = !usage.is_untyped && group.iter().all(|&global| layout_of(program, global).1 == layout);
    let atomics = usage.atomics.as_ref().filter(|_| options.language == Language::Wgsl);
    if group.iter().any(|&global| program.descriptor_count(global) != program.descriptor_count(group[0])) {
        return refuse("arrays of buffers that share a binding but not a length", first.origin);
    }
    Ok(Some(match (space, first.built_in) {
        (_, Some(built_in)) => match built_ins::find(built_in, &options) {
            Some(known) => Storage::Typed(built_in_storage(fitter.program, ty, known.kind)),
            None => return refuse(format!("the built-in {built_in}"), first.origin),
        },
        (Space::Workgroup, _) if is_typed && atomics.is_none() => return Ok(None),
        (Space::Workgroup, _) => match fitter.with_atomics(ty, atomics).filter(|_| is_typed) {
            Some(stored) => Storage::Typed(stored),
            None => Storage::Raw(raw_port(fitter, group, &usage)),
        },
        (Space::Uniform | Space::Storage | Space::PushConstant, _) => plan_buffer(fitter, group, &usage, is_typed),
        _ => return Ok(None),
    }))
}

fn plan_buffer(fitter: &mut Fitter, group: &[GlobalId], usage: &Usage, is_typed: bool) -> Storage {
    let program = &*fitter.program;
    let (options, (space, layout)) = (program.options.clone(), layout_of(program, group[0]));
    let mut access = group.iter().fold(usage.access, |access, &global| {
        declared_access(program, &program.shader.globals[global].decorations, layout_of(program, global).1, access)
    });
    access.writes &= space == Space::Storage;
    access.restrict &= group.len() == 1;
    let atomics = usage.atomics.as_ref().filter(|_| options.language == Language::Wgsl);
    let block = best_block(fitter, Rules::candidates(&options, space), layout, atomics).filter(|_| is_typed);
    let (storage, rules, members) = match block {
        Some((rules, block)) => (Storage::Typed(unwrapped(fitter.program, block.stored)), rules, block.members),
        None => {
            access.reads = true;
            let rules = if options.is_uniform(space) { Rules::Std140 } else { Rules::Std430 };
            (Storage::Raw(raw_port(fitter, group, usage)), rules, vec![BlockMember::default()])
        }
    };
    let ty = declared_type(&storage).unwrap_or(fitter.program.shader.layouts[layout].ty);
    let is_bytes = matches!(storage, Storage::Raw(Port::Bytes));
    fitter.program.buffers.insert(group[0], Buffer { ty, rules, members, access, is_bytes, alignment: 1 });
    storage
}

/// MSL and WGSL need no struct around a buffer that is one array, or whose one member has no name of its own.
fn unwrapped(program: &Program, block: Stored) -> Stored {
    if let (Some(Form::Struct(places)), Type::Struct { members, .. }) =
        (block.form.as_deref(), &program.shader.types[block.ty])
        && let ([(_, stored)], [member]) = (&places[..], &members[..])
        && matches!(program.options.language, Language::Msl | Language::Wgsl)
        && (matches!(program.shader.types[member.ty], Type::RuntimeArray { .. })
            || member.name.as_deref().is_none_or(|name| name == WRAPPED))
    {
        return Stored::new(stored.ty, Form::Bare(stored.clone()));
    }
    block
}

fn redeclare(program: &mut Program, global: GlobalId, storage: &Storage) {
    let Some(declared) = declared_type(storage) else { return };
    let element = program.pointer(layout_of(program, global).0, declared);
    program.shader.globals[global].ty = match program.descriptor_count(global) {
        Some(count) => program.shader.types.intern(Type::Descriptors { element, count, symbolic: None }),
        None => element,
    };
}

fn declared_type(storage: &Storage) -> Option<TypeId> {
    match storage {
        Storage::Typed(Stored { ty, .. }) | Storage::Raw(Port::Words { block: ty, .. }) => Some(*ty),
        Storage::Raw(_) => None,
    }
}

/// A built-in has the target's signedness. Its arrays have the target's length, so they are never copied whole.
fn built_in_storage(program: &mut Program, ty: TypeId, kind: ScalarKind) -> Stored {
    match program.shader.types[ty] {
        Type::Array { element, length, .. } => {
            let element = built_in_storage(program, element, kind);
            Stored::new(program.array(element.ty, length), Form::Array(element))
        }
        Type::Scalar(scalar) | Type::Vector { scalar, .. } if scalar.is_integer() => {
            Stored::plain(program.numeric(Scalar { kind, ..scalar }, program.lanes(ty)))
        }
        _ => Stored::plain(ty),
    }
}

fn raw_port(fitter: &mut Fitter, group: &[GlobalId], usage: &Usage) -> Port {
    let program = &mut *fitter.program;
    let (space, layout) = layout_of(program, group[0]);
    let (mut size, mut has_small_scalars, mut is_unsized) = (4, usage.is_untyped, usage.is_untyped);
    for layout in group.iter().map(|&global| layout_of(program, global).1) {
        let survey = survey(program, layout);
        size = size.max(program.shader.layouts[layout].size);
        has_small_scalars |= survey.smallest_scalar < 4;
        is_unsized |= survey.has_runtime_array;
    }
    let lanes = match program.options.language {
        Language::Msl if space != Space::Workgroup => return Port::Bytes,
        Language::Hlsl if space == Space::Storage => return Port::Bytes,
        _ if program.options.is_uniform(space) => 4,
        _ => 1,
    };
    if is_unsized && space == Space::Uniform {
        size = size.max(UNIFORM_RANGE);
    }
    let needs_atomics = usage.atomics.is_some() || usage.access.writes && has_small_scalars;
    let is_atomic = needs_atomics && program.options.language == Language::Wgsl;
    let name = match &program.shader.types[program.shader.layouts[layout].ty] {
        Type::Struct { name: Some(name), .. } => name.clone(),
        _ => "Block".into(),
    };
    let word = program.numeric(Scalar::U32, lanes);
    let word = fitter.atomic(Scalar::U32).filter(|_| is_atomic).map_or(word, |atomic| atomic.ty);
    let words = match space {
        Space::Storage => fitter.program.shader.types.intern(Type::RuntimeArray { element: word }),
        _ => fitter.program.array(word, size.div_ceil(4 * lanes)),
    };
    Port::Words { block: fitter.structure(&name, vec![member("words", words)]), word }
}

fn plan_reference(fitter: &mut Fitter, layout: LayoutId, usage: Usage) -> Storage {
    let access = declared_access(fitter.program, &Decorations::default(), layout, usage.access);
    let alignment = fitter.program.shader.layouts[layout].alignment;
    let mut candidates = Rules::candidates(&fitter.program.options, Space::Physical);
    if candidates.contains(&Rules::MetalPacked) && usage.alignment.is_some_and(|least| least < 4 * alignment) {
        // The address may not be aligned as Metal's own vectors must be.
        candidates = &[Rules::MetalPacked];
    }
    let (storage, ty, rules, members) = match best_block(fitter, candidates, layout, None) {
        Some((rules, block)) => (Storage::Typed(block.stored.clone()), block.stored.ty, rules, block.members),
        None => {
            let word = fitter.program.numeric(Scalar::U32, 1);
            let ty = fitter.structure("Opaque", vec![member("first_word", word)]);
            (Storage::Raw(Port::Address { coherent: access.coherent }), ty, Rules::Std430, vec![BlockMember::default()])
        }
    };
    fitter.program.references.insert(layout, Buffer { ty, rules, members, access, is_bytes: false, alignment });
    storage
}
