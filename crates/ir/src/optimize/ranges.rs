//! The most that an integer can be, taken as unsigned: from its operation, the tests that guard it, and loops that count.

use rustc_hash::FxHashMap;
use spirkit_spirv::BuiltIn;

use crate::{Editor, Function, Inst, InstId, Op, Pure, Target, Value};

/// How many `&&`, `||` and `!` deep a condition is looked into.
const DEEPEST_CONDITION: usize = 4;

/// Kept along a walk in program order.
pub(super) struct Ranges {
    most: FxHashMap<Value, u64>,
    /// What conditions have narrowed, to restore where they stop holding.
    undo: Vec<(Value, u64)>,
    incoming: FxHashMap<Value, Vec<Value>>,
}

impl Ranges {
    pub fn new(function: &Function) -> Self {
        Self { most: FxHashMap::default(), undo: Vec::new(), incoming: function.carried_values() }
    }

    pub fn most(&self, editor: &Editor, value: Value) -> u64 {
        editor.bits(value).or(self.most.get(&value).copied()).unwrap_or(editor.scalar(value).num().mask())
    }

    /// [`most`](Self::most), if it shows that the value is not negative.
    pub fn most_signed(&self, editor: &Editor, value: Value) -> Option<u64> {
        Some(self.most(editor, value)).filter(|&most| most <= editor.scalar(value).num().mask() >> 1)
    }

    pub fn define(&mut self, editor: &Editor, inst: &Inst) {
        let &[result] = &inst.results[..] else { return };
        if editor.type_of(result).components().is_some_and(|(scalar, count)| scalar.is_integer() && count == 1)
            && let Some(most) = self.of_result(editor, inst).filter(|&most| most < editor.scalar(result).num().mask())
        {
            self.most.insert(result, most);
        }
    }

    fn of_result(&self, editor: &Editor, inst: &Inst) -> Option<u64> {
        use Pure::*;
        let (most, signed) =
            (|at: usize| self.most(editor, inst.args[at]), |at: usize| self.most_signed(editor, inst.args[at]));
        let constant = |at: usize| editor.bits(inst.args[at]);
        match &inst.op {
            Op::Select => Some(most(1).max(most(2))),
            Op::Load(_) => {
                let (root, indices) = editor.function.path(inst.args[0]);
                local_id_limit(editor, root, indices.first().map_or(Some(0), |&axis| editor.bits(axis))?)
            }
            Op::Extract(path) => {
                let load = editor.function.source(inst.args[0]).filter(|load| matches!(load.op, Op::Load(_)))?;
                local_id_limit(editor, load.args[0], path[0].into())
            }
            Op::Pure(IAdd) => most(0).checked_add(most(1)),
            Op::Pure(IMul) => most(0).checked_mul(most(1)),
            Op::Pure(ShiftLeftLogical) => most(0).checked_mul(1_u64.checked_shl(most(1).try_into().ok()?)?),
            Op::Pure(ShiftRightLogical) => most(0).checked_shr(constant(1)?.try_into().ok()?),
            Op::Pure(UDiv) => most(0).checked_div(constant(1)?),
            Op::Pure(UMod) => constant(1)?.checked_sub(1),
            Op::Pure(SMod) => constant(1).and(signed(1))?.checked_sub(1),
            Op::Pure(BitwiseAnd | UMin) => Some(most(0).min(most(1))),
            Op::Pure(BitwiseOr | BitwiseXor) => {
                Some(u64::MAX.checked_shr((most(0) | most(1)).leading_zeros()).unwrap_or(0))
            }
            Op::Pure(SMin) => Some(signed(0)?.min(signed(1)?)),
            // A clamp is undefined where its bounds cross.
            Op::Pure(UClamp) if most(1) <= constant(2)? => constant(2),
            Op::Pure(SClamp) if signed(1)? <= constant(2)? => signed(2),
            Op::Pure(UConvert) => Some(most(0)),
            Op::Pure(SConvert) => signed(0),
            Op::Pure(Bitcast) if editor.lanes(inst.args[0]) == 1 && editor.scalar(inst.args[0]).is_integer() => {
                Some(most(0))
            }
            _ => None,
        }
    }

    /// How far [`restore`](Self::restore) is to go back.
    pub fn mark(&self) -> usize {
        self.undo.len()
    }

    pub fn restore(&mut self, mark: usize) {
        self.most.extend(self.undo.drain(mark..).rev());
    }

    /// From here on `condition` is known to be `truth`.
    pub fn assume(&mut self, editor: &Editor, condition: Value, truth: bool) {
        self.assume_within(editor, condition, truth, DEEPEST_CONDITION);
    }

    fn assume_within(&mut self, editor: &Editor, condition: Value, truth: bool, depth: usize) {
        let (Some(inst), 1..) = (editor.function.source(condition), depth) else { return };
        match (&inst.op, truth) {
            (Op::Pure(Pure::LogicalNot), _) => self.assume_within(editor, inst.args[0], !truth, depth - 1),
            (Op::Pure(Pure::LogicalAnd), true) | (Op::Pure(Pure::LogicalOr), false) => {
                inst.args.iter().for_each(|&arg| self.assume_within(editor, arg, truth, depth - 1));
            }
            _ => {
                if let Some(order) = Order::of(inst, truth)
                    && (!order.is_signed || self.most_signed(editor, order.lesser).is_some())
                    && let Some(limit) = self.limit(editor, order)
                {
                    let before = self.most(editor, order.lesser);
                    self.undo.push((order.lesser, before));
                    self.most.insert(order.lesser, before.min(limit));
                }
            }
        }
    }

    /// The most that an order lets its lesser value be.
    fn limit(&self, editor: &Editor, order: Order) -> Option<u64> {
        let greater =
            if order.is_signed { self.most_signed(editor, order.greater)? } else { self.most(editor, order.greater) };
        greater.checked_sub(order.is_strict.into())
    }

    /// Bounds the counter of a loop that starts with a test of it and adds a constant to it, so that it cannot wrap.
    pub fn enter_loop(&mut self, editor: &Editor, id: InstId) {
        if let Some((counter, most)) = self.counter(editor, id) {
            self.most.insert(counter, most);
        }
    }

    fn counter(&self, editor: &Editor, id: InstId) -> Option<(Value, u64)> {
        let function = &*editor.function;
        let body = function.insts[id].op.blocks().next()?;
        let test = &function.insts[*function.blocks[body].insts.iter().find(|&&inst| function.is_construct(inst))?];
        let Op::If { then, otherwise } = test.op else { return None };
        let leaves = |arm| {
            function.blocks[arm].insts.is_empty() && function.blocks[arm].terminator.target() == Some(Target::Exit(id))
        };
        let order = Order::of(function.source(test.args[0])?, [then, otherwise].into_iter().position(leaves)? == 1)?;
        let counter = *function.blocks[body].params.iter().find(|&&param| param == order.lesser)?;
        let &[first, next] = &self.incoming.get(&counter)?[..] else { return None };
        let passed_on = self.incoming.get(&next).filter(|sent| sent.iter().all(|&value| value == sent[0]));
        let sum = function.source(passed_on.map_or(next, |sent| sent[0]))?;
        if sum.op != Op::Pure(Pure::IAdd) || sum.args[0] != counter {
            return None;
        }
        let most = self.limit(editor, order)?.checked_add(editor.bits(sum.args[1])?)?.max(self.most(editor, first));
        (most <= editor.scalar(counter).num().mask() >> 1).then_some((counter, most))
    }
}

/// `lesser < greater`, or `<=`.
#[derive(Clone, Copy)]
struct Order {
    lesser: Value,
    greater: Value,
    is_strict: bool,
    is_signed: bool,
}

impl Order {
    /// What a comparison says, given whether it holds.
    fn of(comparison: &Inst, truth: bool) -> Option<Self> {
        use Pure::*;
        let (&Op::Pure(op), &[a, b]) = (&comparison.op, &comparison.args[..]) else { return None };
        let (is_less, is_strict) = match op {
            ULessThan | SLessThan => (true, true),
            ULessThanEqual | SLessThanEqual => (true, false),
            UGreaterThan | SGreaterThan => (false, true),
            UGreaterThanEqual | SGreaterThanEqual => (false, false),
            _ => return None,
        };
        let (lesser, greater) = if is_less == truth { (a, b) } else { (b, a) };
        let is_signed = matches!(op, SLessThan | SLessThanEqual | SGreaterThan | SGreaterThanEqual);
        Some(Self { lesser, greater, is_strict: is_strict == truth, is_signed })
    }
}

/// The most that a built-in which numbers the invocations of a workgroup can be, along an axis.
fn local_id_limit(editor: &Editor, variable: Value, axis: u64) -> Option<u64> {
    let built_in = editor.shader.globals[editor.function.as_global(variable)?].built_in?;
    editor.shader.entries().try_fold(0, |most: u64, entry| {
        let size = entry.workgroup_size.map(u64::from);
        let count = match built_in {
            _ if entry.symbolic_workgroup_size != [None; 3] => return None,
            BuiltIn::LocalInvocationId => *size.get(axis as usize)?,
            BuiltIn::LocalInvocationIndex => size.into_iter().try_fold(1, u64::checked_mul)?,
            _ => return None,
        };
        Some(most.max(count - 1))
    })
}
