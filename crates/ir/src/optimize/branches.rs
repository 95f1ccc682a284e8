//! What the [simplifier](super::simplify) does with constructs: it takes the only way that a constant leaves, dissolves
//! what no longer branches, and turns a small `If` into `Select`s.

use super::memory::Sharing;
use super::purity::is_cheap_and_total;
use super::simplify::Simplifier;
use super::variables::fixed_index;
use crate::{
    BlockId, Case, Editor, Hint, InstId, MemoryAccess, Op, Pure, Scalar, Space, Target, Terminator, Type, Value,
};

/// The most instructions that an `If`'s arms may have together, to be run on both paths.
const MOST_SPECULATED: usize = 6;

impl Simplifier<'_> {
    /// Puts what is left of a construct in the current block. If control never passes it, returns how the block ends.
    pub fn construct(&mut self, editor: &mut Editor, id: InstId) -> Option<Terminator> {
        choose_known_way(editor, id);
        match editor.function.insts[id].op.clone() {
            Op::Loop { body, continuing } => {
                // The body may write anything before it is entered again.
                self.versions.write_anything();
                self.block(editor, body);
                if self.jumps_to(Target::Continue(id)) > 0 {
                    self.block(editor, continuing);
                } else {
                    let unreached = &mut editor.function.blocks[continuing];
                    (unreached.insts, unreached.terminator) = (Vec::new(), Terminator::Unreachable);
                }
            }
            Op::If { then, otherwise } => {
                self.block(editor, then);
                self.block(editor, otherwise);
                return self.selection(editor, id, [then, otherwise]);
            }
            op => {
                op.blocks().for_each(|case| self.block(editor, case));
                if let Some(only) = self.merge_cases(editor, id)
                    && self.jumps_to(Target::Exit(id)) == u32::from(ends_by_leaving(editor, only, id))
                {
                    return self.splice(editor, id, only);
                }
            }
        }
        self.keep(editor, id)
    }

    fn jumps_to(&self, target: Target) -> u32 {
        self.jump_counts.get(&target).copied().unwrap_or(0)
    }

    fn keep(&mut self, editor: &mut Editor, id: InstId) -> Option<Terminator> {
        editor.place(id);
        (self.jumps_to(Target::Exit(id)) == 0).then_some(Terminator::Unreachable)
    }

    /// Moves a block that is done out of its construct, into the current one.
    fn splice(&mut self, editor: &mut Editor, id: InstId, block: BlockId) -> Option<Terminator> {
        self.lift_out(editor, block);
        let end =
            std::mem::replace(&mut editor.function.blocks[block].terminator, Terminator::jump(Target::Exit(id), &[]));
        let results = std::mem::take(&mut editor.function.insts[id].results);
        if end.target() != Some(Target::Exit(id)) {
            editor.function.blocks[editor.block].origin = editor.function.blocks[block].origin;
            return Some(end);
        }
        results.iter().zip(end.values()).for_each(|(&result, &value)| editor.alias(result, value));
        None
    }

    fn lift_out(&mut self, editor: &mut Editor, block: BlockId) {
        std::mem::take(&mut editor.function.blocks[block].insts).into_iter().for_each(|inst| editor.place(inst));
        self.is_open[block.index()] = true;
        self.spliced.push(block);
    }

    /// Drops the cases that add nothing, and returns the block of the only one that is then left.
    fn merge_cases(&mut self, editor: &mut Editor, id: InstId) -> Option<BlockId> {
        let Op::Switch(cases) = editor.function.insts[id].op.clone() else { return None };
        let blocks = &editor.function.blocks;
        let (mut kept, mut waiting) = (Vec::<Case>::new(), None::<Case>);
        for mut case in cases {
            if let Some(mut earlier) = waiting.take() {
                earlier.selectors.append(&mut case.selectors);
                (case.selectors, case.is_default) = (earlier.selectors, case.is_default || earlier.is_default);
            }
            let block = &blocks[case.block];
            if block.insts.is_empty() && block.terminator.target() == Some(Target::FallThrough(id)) {
                waiting = Some(case);
            } else {
                kept.push(case);
            }
        }
        let only = if let [only] = &kept[..] { Some(only.block) } else { None };
        editor.function.insts[id].op = Op::Switch(kept);
        only
    }

    fn selection(&mut self, editor: &mut Editor, id: InstId, arms: [BlockId; 2]) -> Option<Terminator> {
        let leaves = arms.map(|arm| ends_by_leaving(editor, arm, id));
        let has_early_exit = self.jumps_to(Target::Exit(id)) > leaves.iter().filter(|&&leaves| leaves).count() as u32;
        let outlier = match leaves {
            _ if has_early_exit => return self.keep(editor, id),
            [true, true] if self.flatten(editor, id, arms) => return None,
            [true, true] => return self.keep(editor, id),
            // Where one arm never comes back, the other can follow the `If`, and its values stay in scope.
            [true, false] => arms[0],
            [false, true] => arms[1],
            [false, false] if editor.function.blocks[arms[1]].insts.is_empty() => arms[0],
            [false, false] => arms[1],
        };
        editor.place(id);
        self.splice(editor, id, outlier)
    }

    /// Runs both arms and selects the results, if that is safe and cheap.
    fn flatten(&mut self, editor: &mut Editor, id: InstId, arms: [BlockId; 2]) -> bool {
        let function = &*editor.function;
        let mut insts = arms.iter().flat_map(|&arm| &function.blocks[arm].insts);
        let (inst, constraints) = (function.insts[id].clone(), self.facts.constraints);
        let can_select = |&result: &Value| match *editor.type_of(result) {
            Type::Scalar(scalar) | Type::Vector { scalar, .. } => !constraints.storage_only.contains(&scalar),
            _ => false,
        };
        let is_worth_it = inst.hint != Hint::Keep
            && insts.clone().count() <= MOST_SPECULATED
            && inst.results.len() <= MOST_SPECULATED
            && inst.results.iter().all(can_select)
            && insts.all(|&inst| self.may_run_early(editor, inst));
        if !is_worth_it {
            return false;
        }
        arms.into_iter().for_each(|arm| self.lift_out(editor, arm));
        for (at, &result) in inst.results.iter().enumerate() {
            let [then, otherwise] = arms.map(|arm| editor.function.blocks[arm].terminator.values()[at]);
            let (mut condition, lanes) = (inst.args[0], editor.lanes(result));
            if lanes > 1 && !constraints.selects_composites {
                let ty = editor.like(result, Scalar::BOOL);
                condition = editor.emit(Op::Construct, ty, &vec![condition; lanes as usize]);
            }
            let selected = editor.select(condition, then, otherwise);
            editor.replace(result, selected);
        }
        true
    }

    fn may_run_early(&self, editor: &Editor, id: InstId) -> bool {
        let (shader, function, inst) = (&*editor.shader, &*editor.function, &editor.function.insts[id]);
        // A descriptor that is not used need not be bound, and an index that is not used need not be in range.
        let is_always_there = |pointer: Value| {
            let (sharing, variable) = self.versions.classify(shader, function, pointer);
            let mut chain =
                std::iter::successors(function.source(pointer), |access| function.source(*access.args.first()?));
            let is_in_range = |access: &crate::Inst| {
                let mut steps = shader.indexed_types(function, access).into_iter().zip(&access.args[1..]);
                steps.all(|(ty, &index)| fixed_index(shader, function, &shader.types[ty], index).is_some())
            };
            variable.is_some()
                && sharing != Sharing::Volatile
                && matches!(
                    editor.space(pointer),
                    Some(Space::Input | Space::PushConstant | Space::Private | Space::Function)
                )
                && chain.all(|access| access.op == Op::Access && is_in_range(access))
        };
        match &inst.op {
            Op::Access => is_always_there(inst.results[0]),
            Op::Load(access) => *access == MemoryAccess::default() && is_always_there(inst.args[0]),
            op => is_cheap_and_total(op),
        }
    }
}

fn ends_by_leaving(editor: &Editor, block: BlockId, construct: InstId) -> bool {
    editor.function.blocks[block].terminator.target() == Some(Target::Exit(construct))
}

/// Leaves an `If` or a `Switch` on a constant as a switch of one case.
fn choose_known_way(editor: &mut Editor, id: InstId) {
    let inst = &editor.function.insts[id];
    let Some(&operand) = inst.args.first() else { return };
    let block = match (&inst.op, editor.bits(operand), editor.function.source(operand)) {
        (&Op::If { then, otherwise }, Some(bits), _) => [otherwise, then][usize::from(bits != 0)],
        (&Op::If { then, otherwise }, None, Some(not)) if not.op == Op::Pure(Pure::LogicalNot) => {
            let condition = not.args[0];
            let inst = &mut editor.function.insts[id];
            (inst.op, inst.args[0]) = (Op::If { then: otherwise, otherwise: then }, condition);
            return;
        }
        (Op::Switch(cases), Some(bits), _) if cases.len() > 1 => {
            let chosen = cases.iter().position(|case| case.selectors.contains(&bits));
            let first = chosen.or(cases.iter().position(|case| case.is_default)).unwrap_or(0);
            let blocks: Vec<_> = cases[first..].iter().map(|case| case.block).collect();
            let Some(block) = join_fall_throughs(editor, id, &blocks) else { return };
            block
        }
        _ => return,
    };
    editor.function.insts[id].op = Op::Switch(vec![Case { selectors: Vec::new(), is_default: true, block }]);
    editor.function.insts[id].args[0] = editor.uint(0);
}

/// Appends to the first of these cases those that it falls into. `None` if one falls through from inside a construct.
fn join_fall_throughs(editor: &mut Editor, switch: InstId, cases: &[BlockId]) -> Option<BlockId> {
    let function = &mut *editor.function;
    let falls = |block: &BlockId| function.blocks[*block].terminator.target() == Some(Target::FallThrough(switch));
    let chain = &cases[..=cases.iter().position(|case| !falls(case))?];
    if function.levels(chain.to_vec()).skip(1).flatten().any(|inner| falls(&inner)) {
        return None;
    }
    for &next in &chain[1..] {
        let next = function.blocks[next].clone();
        let first = &mut function.blocks[chain[0]];
        first.insts.extend(next.insts);
        (first.terminator, first.origin) = (next.terminator, next.origin);
    }
    Some(chain[0])
}
