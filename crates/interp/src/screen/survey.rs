//! What an inlined shader does with each variable, and between which barriers.
//!
//! A *phase* is the code that can run after one barrier and before the next. In
//!
//! ```text
//! loop { tile[i] = x; barrier(); sum += tile[j]; barrier(); }
//! ```
//!
//! the write is in the first phase or in that of the second barrier, and the read in that of the first. They share
//! none, so the read cannot race, and needs no shadow access but the one that tells whether `tile[j]` was set.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::{
    AtomicOp, BlockId, Flat, Function, ImageOpKind, Inst, InstId, LayoutId, Op, Scope, Shader, Space, Target, Type,
};

use super::Declined;
use super::roots::{Root, Roots};
use crate::check::released_to;
use crate::clamps::is_from_wgsl;

/// The largest cell of shadowed memory, in bytes.
pub(super) const WIDEST_CELL: u32 = 16;
/// The most scalars that one instruction may move.
const MOST_SCALARS: usize = 1 << 14;

/// A set of phases. Past 128 they share bits, which only makes the screen more careful.
pub(super) type Phases = u128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Read,
    Write,
    Atomic(AtomicOp),
}

/// The phases in which a variable has each kind of access.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Usage {
    pub reads: Phases,
    pub writes: Phases,
    pub atomics: Phases,
    /// Whether a sampler reads it, and so chooses the texels; and whether any other access does.
    pub is_sampled: bool,
    pub names_elements: bool,
    /// Whether some access is one that a barrier need not pass data to or from.
    pub is_incoherent: bool,
    /// The offsets and sizes of all accesses, or'ed together.
    multiples: u32,
}

impl Usage {
    pub fn changes(&self) -> bool {
        self.writes | self.atomics != 0
    }

    /// The largest cell of which no access touches only a part.
    pub fn cell_bytes(&self) -> u32 {
        1 << (self.multiples | WIDEST_CELL).trailing_zeros()
    }
}

#[derive(Default)]
pub(super) struct Survey {
    pub roots: Roots,
    /// Of all but private variables.
    pub usage: FxHashMap<Root, Usage>,
    /// The buffers, images and push constants, and device addresses if it has any.
    pub resources: Vec<Root>,
    pub phases: FxHashMap<InstId, Phases>,
    pub loops_with_barriers: FxHashSet<InstId>,
    pub has_barriers: bool,
    pub has_subgroup_barriers: bool,
    pub has_loops: bool,
    at_targets: FxHashMap<Target, Phases>,
    has_grown: bool,
}

pub(super) fn action(op: &Op) -> Option<Action> {
    match op {
        Op::Load(_) => Some(Action::Read),
        Op::Store(_) => Some(Action::Write),
        Op::Atomic { op, .. } => Some(Action::Atomic(*op)),
        Op::Image(image) => match image.kind {
            ImageOpKind::Sample { .. } | ImageOpKind::Gather | ImageOpKind::Fetch | ImageOpKind::Read => {
                Some(Action::Read)
            }
            ImageOpKind::Write => Some(Action::Write),
            _ => None,
        },
        _ => None,
    }
}

/// The bytes that an access to a layout touches, without gaps or overlaps.
pub(super) fn touched(flat: &Flat<'_>, layout: LayoutId) -> Vec<Range<u32>> {
    let mut leaves = flat.leaves(layout);
    leaves.sort_by_key(|leaf| leaf.offset);
    let mut runs: Vec<Range<u32>> = Vec::new();
    for leaf in leaves {
        let start = leaf.offset as u32;
        let end = leaf.offset as u32 + u32::from(leaf.size);
        match runs.last_mut() {
            Some(last) if last.end >= start => last.end = last.end.max(end),
            _ => runs.push(start..end),
        }
    }
    runs
}

impl Survey {
    pub fn of(shader: &Shader) -> Result<Self, Declined> {
        let function = &shader.functions[shader.entry.function];
        let flat = Flat::new(shader);
        let mut survey = Self { roots: Roots::of(shader, function), has_grown: true, ..Self::default() };
        while std::mem::take(&mut survey.has_grown) {
            survey.has_barriers = survey.flow(shader, function, function.body, 1);
        }
        let mut atomic_size = None;
        for id in function.live_insts() {
            let inst = &function.insts[id];
            check_modelled(shader, function, inst)?;
            if inst.results.iter().chain(&inst.args).any(|&it| flat.count(function.values[it].ty) > MOST_SCALARS) {
                return Err("it moves a very large value");
            }
            if let Op::Descriptor { .. } = inst.op {
                // The length of the array is needed even if no element is accessed.
                survey.usage.entry(survey.roots.get(shader, function, inst.args[0])?).or_default();
            }
            survey.has_subgroup_barriers |= matches!(inst.op, Op::Barrier { execution: Some(Scope::Subgroup), .. });
            let Some(action) = action(&inst.op) else { continue };
            let root = survey.roots.get(shader, function, inst.args[0])?;
            let pointee = shader.pointee(function.values[inst.args[0]].ty);
            if pointee.is_some_and(|(space, _)| space.is_per_invocation()) {
                continue;
            }
            let usage = survey.usage.entry(root).or_default();
            let phases = survey.phases[&id];
            // Code that no phase reaches still gets its shadow.
            *match action {
                Action::Read => &mut usage.reads,
                Action::Write => &mut usage.writes,
                Action::Atomic(AtomicOp::Store) if matches!(pointee, Some((Space::Workgroup, _))) => &mut usage.writes,
                Action::Atomic(_) => &mut usage.atomics,
            } |= phases.max(1);
            let access = match &inst.op {
                Op::Load(access) | Op::Store(access) => Some(access),
                Op::Image(image) => Some(&image.access),
                _ => None,
            };
            let samples = matches!(shader.types[function.values[inst.args[0]].ty], Type::SampledImage(_));
            usage.is_sampled |= samples;
            usage.names_elements |= !samples;
            usage.is_incoherent |= shader.entry.vulkan_memory_model
                && access.is_some_and(|access| !access.non_private || access.coherent < Some(Scope::Workgroup));
            let Some((_, layout)) = pointee else { continue };
            usage.multiples |= survey.roots.multiples(shader, function, inst.args[0]);
            for run in touched(&flat, layout) {
                usage.multiples |= run.start | run.end;
            }
            let size = shader.layouts[layout].size;
            if matches!(action, Action::Atomic(_)) && *atomic_size.get_or_insert(size) != size {
                return Err("its atomics have several sizes");
            }
        }
        survey.list_resources(shader)?;
        Ok(survey)
    }

    fn list_resources(&mut self, shader: &Shader) -> Result<(), Declined> {
        let mut workgroup_blocks = 0;
        for (id, global) in shader.globals.iter() {
            let pointee = shader.pointee(global.ty).map(|(space, layout)| (space, &shader.layouts[layout]));
            if pointee.is_some_and(|(_, layout)| layout.size >= 1 << 30) {
                return Err("it has a very large variable");
            }
            if let Some((Space::Workgroup, layout)) = pointee {
                workgroup_blocks += usize::from(layout.is_block());
            } else if let Some(usage) = self.usage.get(&Root::Global(id)) {
                if usage.changes() && (global.binding.is_none() || shader.is_read_only(global)) {
                    return Err("it writes to what is read-only");
                }
                self.resources.push(Root::Global(id));
            }
        }
        if self.usage.contains_key(&Root::Address) {
            self.resources.push(Root::Address);
        }
        if workgroup_blocks > 1 { Err("its workgroup variables overlap") } else { Ok(()) }
    }

    /// Spreads the phases in which a block starts through it. Returns whether it holds a barrier.
    fn flow(&mut self, shader: &Shader, function: &Function, block: BlockId, mut phases: Phases) -> bool {
        let (block, mut has_barrier) = (&function.blocks[block], false);
        for &id in &block.insts {
            let at = |survey: &Self, target| survey.at_targets.get(&target).copied().unwrap_or(0);
            match function.insts[id].op {
                Op::Barrier { execution, order } if execution >= Some(Scope::Workgroup) => {
                    has_barrier = true;
                    if released_to(shader, execution, order, Space::Workgroup) >= Scope::Workgroup {
                        let number = self.phases.len() as u32;
                        phases = *self.phases.entry(id).or_insert(1 << (number % Phases::BITS));
                    }
                }
                Op::Loop { body, continuing } => {
                    let in_body = self.flow(shader, function, body, phases | at(self, Target::Repeat(id)));
                    if self.flow(shader, function, continuing, at(self, Target::Continue(id))) || in_body {
                        has_barrier = true;
                        self.loops_with_barriers.insert(id);
                    }
                    (self.has_loops, phases) = (true, at(self, Target::Exit(id)));
                }
                ref op @ (Op::If { .. } | Op::Switch(_)) => {
                    for arm in op.blocks() {
                        has_barrier |= self.flow(shader, function, arm, phases | at(self, Target::FallThrough(id)));
                    }
                    phases = at(self, Target::Exit(id));
                }
                ref op if action(op).is_some() => *self.phases.entry(id).or_default() |= phases,
                _ => {}
            }
        }
        if let Some(target) = block.terminator.target() {
            let known = self.at_targets.entry(target).or_default();
            self.has_grown |= phases & !*known != 0;
            *known |= phases;
        }
        has_barrier
    }
}

fn check_modelled(shader: &Shader, function: &Function, inst: &Inst) -> Result<(), Declined> {
    let space = inst.args.first().and_then(|&first| shader.pointee(function.values[first].ty)).map(|(space, _)| space);
    match (&inst.op, space) {
        (Op::Print(_), _) => Err("it prints"),
        (Op::Offset { .. } | Op::Atomic { .. }, Some(space)) if space.is_per_invocation() => {
            Err("it does more than index private memory")
        }
        (Op::Atomic { order, .. }, Some(Space::Workgroup)) if order.scope >= Scope::Workgroup => Ok(()),
        (Op::Atomic { order, .. }, _) if order.scope > Scope::Workgroup => Ok(()),
        (Op::Atomic { .. }, _) => Err("it has atomics of a narrow scope"),
        (Op::Load(access) | Op::Store(access), Some(Space::Workgroup))
            if shader.entry.vulkan_memory_model && !access.non_private && !is_from_wgsl(shader) =>
        {
            Err("it has private accesses to workgroup memory")
        }
        _ => Ok(()),
    }
}
