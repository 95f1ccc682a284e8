//! What must hold for an access to take its fast path, and the checking of many loads at once.
//!
//! A load that makes its own checks has a branch before it and a merge after it. Nothing is shared or moved across
//! those, so a stencil would read each row once for every tap. Where a straight run of instructions has several such
//! loads, all their checks are made first, and what follows has no branch at all. If one fails, a second copy of the
//! run is taken instead, in which each load looks after itself.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{LaneValue, Vectorizer};
use crate::analysis::{Base, Shape};
use crate::kernel::{Effort, Op, Stability, Stmt, Value};
use crate::lanes::Width::W64;
use crate::lanes::{Condition, Reg, ScalarOp, Test};

/// Fewer loads gain too little to have their code twice, and so do loads among more instructions than this each.
const MIN_LOADS: usize = 3;
const MAX_INSTS_PER_LOAD: usize = 48;
/// Checks are searched one by one, so a run has at most this many loads.
const MAX_LOADS: usize = 256;

/// The bytes from `start + low` up to `start + high` of memory of this size.
#[derive(Clone, Copy)]
pub struct Extent {
    pub size: Reg,
    pub start: Reg,
    pub low: i64,
    pub high: i64,
}

#[derive(Default)]
pub struct Checks {
    tests: Vec<Test>,
    /// Each must be in bounds. No two have the same size and start.
    extents: Vec<Extent>,
}

impl Checks {
    pub fn add_test(&mut self, test: Test) {
        if !self.tests.contains(&test) {
            self.tests.push(test);
        }
    }

    pub fn add_extent(&mut self, new: Extent) {
        match self.extents.iter_mut().find(|known| (known.size, known.start) == (new.size, new.start)) {
            Some(known) => (known.low, known.high) = (known.low.min(new.low), known.high.max(new.high)),
            None => self.extents.push(new),
        }
    }

    pub fn covers(&self, extent: Extent) -> bool {
        let Extent { size, start, low, high } = extent;
        self.extents
            .iter()
            .any(|known| (known.size, known.start) == (size, start) && known.low <= low && high <= known.high)
    }
}

impl Vectorizer<'_> {
    /// The tests for those of the checks that have not been made already.
    pub(super) fn tests_for(&mut self, checks: &Checks) -> Vec<Test> {
        let mut tests: Vec<Test> =
            checks.tests.iter().copied().filter(|test| !self.passed.tests.contains(test)).collect();
        for &extent in &checks.extents {
            if !self.passed.covers(extent) {
                let first = self.b.scalar_by(ScalarOp::Add, W64, extent.start, extent.low);
                tests.push(Test(Condition::ULt, W64, first, self.limit(extent.size, extent.high - extent.low)));
            }
        }
        tests
    }

    /// The instructions at the start of `stmts` that can be run twice, and in any order.
    pub(super) fn straight_run(&self, stmts: &[Stmt]) -> Vec<Value> {
        let (mut run, mut loads) = (Vec::new(), 0);
        if self.kernel.tables.effort == Effort::Quick || self.b.is_cold() {
            return run;
        }
        for stmt in stmts {
            let &Stmt::Inst(value) = stmt else { break };
            let op = self.kernel.nodes[value].op;
            let access = op.access().map(|access| self.kernel.access(access));
            loads += usize::from(access.is_some());
            if op.has_effect()
                || access.is_some_and(|access| access.stability == Stability::Volatile)
                || loads > MAX_LOADS
            {
                break;
            }
            run.push(value);
        }
        run
    }

    pub(super) fn check_together(&mut self, run: &[Value]) {
        let loads: Vec<Value> = run.iter().copied().filter(|&value| self.may_be_regular(value)).collect();
        if loads.len() < MIN_LOADS {
            return run.iter().for_each(|&value| self.inst(value));
        }
        // The addresses come first, since the checks need them.
        let mut is_early: FxHashSet<Value> =
            loads.iter().flat_map(|&load| &self.kernel.nodes[load].args).copied().collect();
        for value in run.iter().rev() {
            if is_early.contains(value) {
                is_early.extend(&self.kernel.nodes[*value].args);
            }
        }
        let (early, late): (Vec<Value>, Vec<Value>) = run.iter().partition(|value| is_early.contains(value));
        early.into_iter().for_each(|value| self.inst(value));

        let (mut checks, mut checked_loads) = (Checks::default(), 0);
        for load in loads.into_iter().filter(|load| !is_early.contains(load)) {
            let own = self.checks_of_load(load);
            let verdicts: Vec<_> = self.tests_for(&own).into_iter().map(|test| self.b.decide(test)).collect();
            if verdicts.contains(&None) && !verdicts.contains(&Some(false)) {
                own.tests.into_iter().for_each(|test| checks.add_test(test));
                own.extents.into_iter().for_each(|extent| checks.add_extent(extent));
                checked_loads += 1;
            }
        }
        if checked_loads < MIN_LOADS || late.len() > checked_loads * MAX_INSTS_PER_LOAD {
            return late.into_iter().for_each(|value| self.inst(value));
        }
        self.run_twice(&late, checks);
    }

    fn may_be_regular(&self, value: Value) -> bool {
        let node = &self.kernel.nodes[value];
        let Op::Load(_) = node.op else { return false };
        let is_plausible = |&index: &Value| self.shapes.of_value(index) != Shape::VARYING;
        self.shapes.of_value(node.args[0]).is_uniform() && node.args[1..].iter().all(is_plausible)
    }

    /// The slow copy comes first in the list, so that what it reads need not outlive its uses in the fast one. It joins
    /// that by way of a later block, so that the fast one decides which registers the results are in.
    fn run_twice(&mut self, run: &[Value], checks: Checks) {
        let outputs = self.outputs_of(run);
        let [mut slow, mut fast, mut rejoin, mut after] = [(); 4].map(|()| self.b.merge());
        for test in self.tests_for(&checks) {
            self.b.go(Some(test.inverse()), &mut slow, &[]);
        }
        self.b.go(None, &mut fast, &[]);

        let region = self.b.enter(true);
        self.b.start(slow, 0);
        let regs = registers_of(&mut self.results_of(run, &outputs));
        self.b.go(None, &mut rejoin, &regs);
        self.b.leave(region);

        let region = self.b.enter(false);
        self.b.start(fast, 0);
        self.passed = checks;
        let mut results = self.results_of(run, &outputs);
        self.passed = Checks::default();
        self.b.go(None, &mut after, &registers_of(&mut results));
        self.b.leave(region);

        let region = self.b.enter(true);
        let regs = self.b.start(rejoin, regs.len());
        self.b.go(None, &mut after, &regs);
        self.b.leave(region);

        let mut merged = self.b.start(after, regs.len()).into_iter();
        for (value, mut result) in outputs.into_iter().zip(results) {
            result.visit_registers(&mut |reg| *reg = merged.next().unwrap_or(*reg));
            self.values[value.index()] = Some(result);
        }
    }

    /// The values of the run that something outside it uses.
    fn outputs_of(&self, run: &[Value]) -> Vec<Value> {
        let mut uses: FxHashMap<Value, u32> = FxHashMap::default();
        run.iter()
            .flat_map(|&value| &self.kernel.nodes[value].args)
            .for_each(|&arg| *uses.entry(arg).or_default() += 1);
        let is_output = |value: &Value| {
            let is_known = matches!(self.shapes.of_value(*value), Shape::Affine { base: Base::Known(_), .. });
            !is_known && self.uses.count(*value) > uses.get(value).copied().unwrap_or(0)
        };
        run.iter().copied().filter(is_output).collect()
    }

    fn results_of(&mut self, run: &[Value], outputs: &[Value]) -> Vec<LaneValue> {
        run.iter().for_each(|&value| self.inst(value));
        outputs.iter().map(|&output| self.whole_value(output)).collect()
    }
}

fn registers_of(values: &mut [LaneValue]) -> Vec<Reg> {
    let mut regs = Vec::new();
    values.iter_mut().for_each(|value| value.visit_registers(&mut |reg| regs.push(*reg)));
    regs
}
