//! Promotion of variables to SSA values.
//!
//! One walk in program order keeps each variable's current value: a store sets it, and a load is replaced by it. A
//! construct that stores to a variable *carries* it: every jump to the construct's end sends the current value along, to
//! become a new result, and a loop also gets a parameter for it.
//!
//! ```text
//! x = 1; If(c) { x = 2; exit() } else { exit() }; use(x)     becomes     r = If(c) { exit(2) } else { exit(1) }; use(r)
//! ```
//!
//! A variable that is first set in some block, and never named outside that block, is carried by nothing around it.

use rustc_hash::FxHashMap;
use spirkit_spirv::{self as spirv, Decoration};

use super::variables::{Usage, fixed_index, usages};
use crate::stack::deeper;
use crate::{
    BlockId, DebugBinding, Editor, Function, InstId, LocalId, Op, Shader, Space, Target, Terminator, Type, TypeId,
    Value,
};

/// Promotes the locals from `first` on that it can, and says whether there were any.
pub(crate) fn promote(editor: &mut Editor, first: LocalId) -> bool {
    promote_by(editor, &usages(editor.shader, editor.function), first)
}

/// The same, where the locals' usages are known.
pub(super) fn promote_by(editor: &mut Editor, usages: &[Usage], first: LocalId) -> bool {
    let mut chosen: Vec<bool> = (editor.function.locals.iter().zip(usages))
        .map(|((id, local), usage)| {
            // An aggregate that is still indexed was too large to split.
            let is_aggregate = editor.shader.is_aggregate(held_type(editor.shader, local.ty));
            let is_hidden =
                usage.escapes || usage.part_escapes || usage.has_free_path || (usage.is_indexed && is_aggregate);
            id >= first && usage.is_used && !is_hidden
        })
        .collect();
    if !chosen.contains(&true) {
        return false;
    }
    let mut carried = Survey::carried_variables(editor.function, &chosen);
    for (&construct, locals) in &carried {
        // A fall-through carries no values, and SPIR-V has no phi of a handle or of most pointers.
        let falls = matches!(construct, Target::FallThrough(_));
        for local in locals {
            chosen[local.index()] &=
                !falls && can_be_carried(editor.shader, held_type(editor.shader, editor.function.locals[*local].ty));
        }
    }
    carried.values_mut().for_each(|locals| locals.retain(|local| chosen[local.index()]));
    let mut promoter =
        Promoter { current: vec![None; chosen.len()], undo: Vec::new(), carried, bindings: FxHashMap::default() };
    for local in editor.function.locals.handles().filter(|local| chosen[local.index()]) {
        let declared = &editor.function.locals[local];
        promoter.current[local.index()] = Some(match declared.initializer {
            Some(initializer) => editor.constant(initializer),
            None => editor.undefined(held_type(editor.shader, declared.ty)),
        });
    }
    let body = editor.function.body;
    promoter.block(editor, body);
    editor.substitute_everywhere();
    chosen.contains(&true)
}

fn held_type(shader: &Shader, pointer: TypeId) -> TypeId {
    shader.pointee_type(pointer).map_or(pointer, |(_, ty)| ty)
}

fn can_be_carried(shader: &Shader, ty: TypeId) -> bool {
    use spirv::Op as S;
    match &shader.types[ty] {
        &Type::Opaque { op, .. } => {
            !matches!(op, S::TypeImage | S::TypeSampler | S::TypeSampledImage | S::TypeAccelerationStructureKHR)
        }
        &Type::Pointer { space, .. } => matches!(space, Space::Physical | Space::Storage),
        &Type::Array { element, .. } => can_be_carried(shader, element),
        Type::Struct { members, .. } => members.iter().all(|member| can_be_carried(shader, member.ty)),
        other => !other.is_handle(),
    }
}

/// Finds which constructs carry which variables.
struct Survey<'a> {
    function: &'a Function,
    chosen: &'a [bool],
    /// The blocks around the current instruction.
    path: Vec<BlockId>,
    /// By local: the depth and the block where a store to all of it was its first use, while no use lies outside.
    homes: Vec<Option<(usize, BlockId)>>,
    /// Each store, as its variable and its block.
    stores: Vec<(LocalId, BlockId)>,
    /// By block: the block around it, and their construct.
    parents: FxHashMap<BlockId, (BlockId, InstId)>,
}

impl<'a> Survey<'a> {
    /// By `Exit` of each construct, and by `FallThrough` of a switch for the stores in a case that falls through.
    fn carried_variables(function: &'a Function, chosen: &'a [bool]) -> FxHashMap<Target, Vec<LocalId>> {
        let (path, stores, parents) = Default::default();
        let mut survey = Self { function, chosen, path, homes: vec![None; chosen.len()], stores, parents };
        survey.visit(function.body);
        let mut falling = vec![false; function.blocks.len()];
        for block in function.live_blocks() {
            if let Some(Target::FallThrough(switch)) = function.blocks[block].terminator.target() {
                let mut outward = std::iter::successors(Some(block), |block| Some(survey.parents.get(block)?.0));
                let case = outward.find(|block| survey.parents.get(block).is_some_and(|parent| parent.1 == switch));
                case.into_iter().for_each(|case| falling[case.index()] = true);
            }
        }
        survey.stores.sort_by_key(|&(local, _)| local);
        let (mut carried, mut seen) = (FxHashMap::<_, Vec<_>>::default(), vec![None; function.blocks.len()]);
        for &(local, mut block) in &survey.stores {
            let home = survey.homes[local.index()].map(|(_, home)| home);
            while Some(block) != home && seen[block.index()].replace(local) != Some(local) {
                let Some(&(outer, construct)) = survey.parents.get(&block) else { break };
                let locals = carried.entry(Target::Exit(construct)).or_default();
                if locals.last() != Some(&local) {
                    locals.push(local);
                }
                if falling[block.index()] {
                    carried.entry(Target::FallThrough(construct)).or_default().push(local);
                }
                block = outer;
            }
        }
        carried
    }

    fn visit(&mut self, block: BlockId) {
        let function = self.function;
        self.path.push(block);
        for &id in &function.blocks[block].insts {
            let inst = &function.insts[id];
            for inner in inst.op.blocks() {
                self.parents.insert(inner, (block, id));
                deeper(|| self.visit(inner));
            }
            let (Op::Load(_) | Op::Store(_), Some(&pointer)) = (&inst.op, inst.args.first()) else { continue };
            let Some(local) = function.as_local(function.root(pointer)).filter(|local| self.chosen[local.index()])
            else {
                continue;
            };
            let is_store = matches!(inst.op, Op::Store(_));
            let home = &mut self.homes[local.index()];
            *home = match *home {
                None if is_store && function.as_local(pointer).is_some() => Some((self.path.len() - 1, block)),
                Some((depth, known)) if self.path.get(depth) == Some(&known) => *home,
                _ => Some((0, function.body)),
            };
            if is_store {
                self.stores.push((local, block));
            }
        }
        self.path.pop();
    }
}

struct Promoter {
    /// By local; `None` for one that stays in memory.
    current: Vec<Option<Value>>,
    /// The values that stores have replaced, to go back to at the end of their block.
    undo: Vec<(LocalId, Option<Value>)>,
    carried: FxHashMap<Target, Vec<LocalId>>,
    /// What each variable is in the source.
    bindings: FxHashMap<LocalId, Vec<DebugBinding>>,
}

impl Promoter {
    fn set(&mut self, local: LocalId, value: Value) {
        self.undo.push((local, self.current[local.index()].replace(value)));
    }

    fn carried_by(&self, construct: InstId) -> Vec<LocalId> {
        self.carried.get(&Target::Exit(construct)).cloned().unwrap_or_default()
    }

    fn values_for(&self, construct: InstId) -> impl Iterator<Item = Value> {
        self.carried.get(&Target::Exit(construct)).into_iter().flatten().filter_map(|local| self.current[local.index()])
    }

    /// Makes a new result or parameter the value of each of `locals`.
    fn receive(&mut self, editor: &mut Editor, locals: &[LocalId], add: impl Fn(&mut Function, TypeId) -> Value) {
        for &local in locals {
            let declared = editor.function.locals[local].clone();
            let value = add(editor.function, held_type(editor.shader, declared.ty));
            let info = &mut editor.function.values[value];
            info.name = declared.name;
            if declared.decorations.has(Decoration::RelaxedPrecision) {
                info.decorations.push(Decoration::RelaxedPrecision, &[]);
            }
            self.set(local, value);
        }
    }

    fn block(&mut self, editor: &mut Editor, block: BlockId) {
        let insts = editor.function.take_insts(block);
        editor.append(block, |editor| {
            for id in insts {
                editor.origin = editor.function.insts[id].origin;
                if editor.function.is_construct(id) {
                    deeper(|| self.construct(editor, id));
                } else if self.instruction(editor, id).is_none() {
                    editor.place(id);
                }
            }
        });
        if let Terminator::Jump { target, values } = &mut editor.function.blocks[block].terminator
            && !matches!(target, Target::FallThrough(_))
        {
            values.extend(self.values_for(target.construct()));
        }
    }

    fn construct(&mut self, editor: &mut Editor, id: InstId) {
        let (locals, op) = (self.carried_by(id), editor.function.insts[id].op.clone());
        let is_loop = matches!(op, Op::Loop { .. });
        if is_loop {
            editor.function.insts[id].args.extend(self.values_for(id));
        }
        for block in op.blocks() {
            let kept = self.undo.len();
            if is_loop {
                self.receive(editor, &locals, |function, ty| function.add_param(block, ty));
            }
            self.block(editor, block);
            self.undo.drain(kept..).rev().for_each(|(local, earlier)| self.current[local.index()] = earlier);
        }
        self.receive(editor, &locals, |function, ty| function.add_result(id, ty));
        editor.place(id);
    }

    /// `None` unless the instruction names a variable that is promoted.
    fn instruction(&mut self, editor: &mut Editor, id: InstId) -> Option<()> {
        let pointer = *editor.function.insts[id].args.first()?;
        let whole = self.current[editor.function.as_local(editor.function.root(pointer))?.index()]?;
        let ((root, indices), inst) = (editor.function.path(pointer), editor.function.insts[id].clone());
        let local = editor.function.as_local(root)?;
        match &inst.op {
            Op::Load(_) => {
                let value = indices.iter().fold(whole, |composite, &index| extract(editor, composite, index));
                editor.alias(inst.results[0], value);
            }
            Op::Store(_) => {
                let value = insert(editor, whole, &indices, editor.substitute(inst.args[1]));
                self.set(local, value);
                for binding in self.bindings.get(&local).into_iter().flatten() {
                    editor.effect(Op::Debug(binding.clone()), &[value]);
                }
            }
            Op::Debug(binding) if indices.is_empty() => {
                let binding = DebugBinding { in_memory: false, ..binding.clone() };
                if editor.function.as_constant(whole).is_none_or(|constant| !editor.shader.is_undefined(constant)) {
                    editor.effect(Op::Debug(binding.clone()), &[whole]);
                }
                let known = self.bindings.entry(local).or_default();
                if !known.contains(&binding) {
                    known.push(binding);
                }
            }
            _ => {}
        }
        Some(())
    }
}

fn extract(editor: &mut Editor, composite: Value, index: Value) -> Value {
    let ty = editor.shader.part(editor.ty(composite), 0);
    match fixed_index(editor.shader, editor.function, editor.type_of(composite), index) {
        Some(at) => editor.emit(Op::Extract(vec![at]), ty, &[composite]),
        None => editor.emit(Op::ExtractDynamic, ty, &[composite, index]),
    }
}

fn insert(editor: &mut Editor, composite: Value, indices: &[Value], part: Value) -> Value {
    let Some((&index, rest)) = indices.split_first() else { return part };
    let inner = if rest.is_empty() {
        part
    } else {
        let old = extract(editor, composite, index);
        insert(editor, old, rest, part)
    };
    match fixed_index(editor.shader, editor.function, editor.type_of(composite), index) {
        Some(at) => editor.emit(Op::Insert(vec![at]), editor.ty(composite), &[composite, inner]),
        None => editor.emit(Op::InsertDynamic, editor.ty(composite), &[composite, inner, index]),
    }
}
