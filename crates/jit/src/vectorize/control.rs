//! Control flow: branches where the gang agrees, masks where it does not.
//!
//! Lanes wait in two kinds of place: after a divergent conditional block that they did not enter, and at the end of
//! a divergent scope that they have jumped to. When the running lanes have all jumped, the gang goes on at the
//! innermost such place.

use rustc_hash::FxHashMap;

use super::{Parts, Vectorizer};
use crate::analysis::{Shape, Shapes};
use crate::context::status;
use crate::kernel::{Block, End, Jump, Kernel, Label, Loop, Stmt, Value};
use crate::lanes::{Address, FRAME, Load, LogicOp, LoopKind, Merge, NONE, Op, Reg, Test};

/// An innermost loop of at most this many trips does not poll for cancellation.
const BRIEF_LOOP: u32 = 256;

pub struct Flow {
    /// For each block, by its address: the divergent scopes around it that it jumps to.
    targets: FxHashMap<usize, Vec<Label>>,
    /// For each divergent scope: the lanes that have arrived, if that needs recording, then their results.
    waiting: Vec<Vec<Reg>>,
    /// For each divergent scope: whether some lanes may pass it by, so that arrivals need recording.
    leaks: Vec<bool>,
    /// For each divergent scope: where in the frame its results wait, if they do so there and not in registers.
    stored: Vec<Option<u32>>,
    open: Vec<Open>,
}

struct Open {
    label: Option<Label>,
    lanes_wait: bool,
    merge: Merge,
    /// The scopes whose waiting lanes may change on the way to `merge`.
    targets: Vec<Label>,
}

fn address(block: &Block) -> usize {
    std::ptr::from_ref(block).addr()
}

impl Flow {
    pub fn new(kernel: &Kernel, shapes: &Shapes) -> Self {
        let count = kernel.scopes.len();
        let mut flow = Self {
            targets: FxHashMap::default(),
            waiting: vec![Vec::new(); count],
            leaks: vec![false; count],
            stored: vec![None; count],
            open: Vec::new(),
        };
        flow.find_targets(kernel, shapes, &kernel.body);
        flow
    }

    fn find_targets(&mut self, kernel: &Kernel, shapes: &Shapes, block: &Block) -> Vec<Label> {
        let mut targets = Vec::new();
        for stmt in &block.stmts {
            match stmt {
                Stmt::Inst(_) => {}
                Stmt::When(_, inner) => targets.extend(self.find_targets(kernel, shapes, inner)),
                Stmt::Scope(label, inner) => {
                    let before = targets.len();
                    targets
                        .extend(self.find_targets(kernel, shapes, inner).into_iter().filter(|target| target != label));
                    self.leaks[label.index()] = targets.len() > before;
                }
            }
        }
        match &block.end {
            End::Jump(jump) => {
                let label = kernel.jumps[*jump].label;
                if shapes.is_divergent(label) {
                    targets.push(label);
                }
            }
            End::Loop(looped) => targets.extend(self.find_targets(kernel, shapes, &looped.body)),
            End::Repeat | End::Open => {}
        }
        targets.sort_unstable();
        targets.dedup();
        self.targets.insert(address(block), targets.clone());
        targets
    }

    fn snapshot(&self, targets: &[Label]) -> Vec<Reg> {
        targets.iter().flat_map(|label| &self.waiting[label.index()]).copied().collect()
    }

    fn restore(&mut self, targets: &[Label], regs: &mut impl Iterator<Item = Reg>) {
        for label in targets {
            self.waiting[label.index()].iter_mut().for_each(|reg| *reg = regs.next().unwrap_or(*reg));
        }
    }
}

impl Vectorizer<'_> {
    pub(super) fn body(&mut self) {
        self.open(Some(self.kernel.exit), true, &self.kernel.body);
        self.block(&self.kernel.body);
        self.close(0);
    }

    fn open(&mut self, label: Option<Label>, lanes_wait: bool, block: &Block) {
        let targets = self.flow.targets[&address(block)].clone();
        self.flow.open.push(Open { label, lanes_wait, merge: self.b.merge(), targets });
    }

    /// Goes to the end of an open construct, with `extra` registers.
    fn go(&mut self, test: Option<Test>, depth: usize, extra: &[Reg]) {
        let args = [extra, &self.flow.snapshot(&self.flow.open[depth].targets)].concat();
        self.b.go(test, &mut self.flow.open[depth].merge, &args);
    }

    /// Starts the code after the innermost open construct, and gives the extra registers.
    fn close(&mut self, extra: usize) -> Vec<Reg> {
        let Some(open) = self.flow.open.pop() else { return Vec::new() };
        let is_reached = open.merge.is_reached();
        let mut regs = self.b.start(open.merge, extra + self.flow.snapshot(&open.targets).len());
        if is_reached {
            self.flow.restore(&open.targets, &mut regs.drain(extra..));
        }
        regs.truncate(extra);
        regs
    }

    fn resume_waiting_lanes(&mut self, test: Option<Test>) {
        let depth = self.flow.open.iter().rposition(|open| open.lanes_wait).unwrap_or(0);
        self.go(test, depth, &[]);
    }

    /// The jump that is all there is to a block from `from` on, if it only records the lanes that take it.
    fn lone_jump(&self, block: &Block, from: usize) -> Option<&'_ Jump> {
        let End::Jump(jump) = block.end else { return None };
        let jump = &self.kernel.jumps[jump];
        (from == block.stmts.len() && self.shapes.is_divergent(jump.label)).then_some(jump)
    }

    fn block(&mut self, block: &Block) {
        let mut at = 0;
        while let Some(stmt) = block.stmts.get(at) {
            let run = self.straight_run(&block.stmts[at..]);
            at += run.len().max(1);
            let may_be_empty = match stmt {
                Stmt::Inst(value) if run.is_empty() => {
                    self.inst(*value);
                    false
                }
                Stmt::Inst(_) => {
                    self.check_together(&run);
                    false
                }
                Stmt::When(condition, inner) => self.when(*condition, inner),
                Stmt::Scope(label, inner) => self.scope(*label, inner),
            };
            if may_be_empty && self.lone_jump(block, at).is_none() {
                let none = self.none(&self.mask.clone());
                self.resume_waiting_lanes(Some(none));
            }
        }
        match &block.end {
            End::Jump(jump) => self.jump(None, &self.kernel.jumps[*jump]),
            End::Loop(looped) => self.looped(looped),
            End::Repeat | End::Open => {}
        }
    }

    /// Only a jump to a scope that is not divergent may have a test.
    fn jump(&mut self, test: Option<Test>, jump: &Jump) {
        if self.shapes.is_divergent(jump.label) {
            self.arrive(jump, &self.mask.clone());
            return self.resume_waiting_lanes(None);
        }
        let depth = self.flow.open.iter().rposition(|open| open.label == Some(jump.label)).unwrap_or(0);
        let mut regs = if depth == 0 { Vec::new() } else { self.mask.to_vec() };
        self.append_all(&self.kernel.scopes[jump.label].results, &jump.values, &mut regs);
        self.go(test, depth, &regs);
    }

    fn append_all(&mut self, params: &[Value], values: &[Value], regs: &mut Vec<Reg>) {
        params.iter().zip(values).for_each(|(&param, &value)| self.append_as(self.shapes.of_value(param), value, regs));
    }

    fn take_all(&mut self, params: &[Value], regs: &mut impl Iterator<Item = Reg>) {
        for &param in params {
            self.values[param.index()] = Some(self.take_as(self.shapes.of_value(param), regs));
        }
    }

    /// Records that `lanes` have jumped. The results of all running lanes are written, since those that stay will
    /// write theirs again if they ever arrive.
    fn arrive(&mut self, jump: &Jump, lanes: &[Reg]) {
        if let Some(first) = self.flow.stored[jump.label.index()] {
            self.store_results(first, &jump.values, lanes);
        }
        let mut waiting = std::mem::take(&mut self.flow.waiting[jump.label.index()]);
        let mut groups = waiting.chunks_mut(lanes.len());
        if self.flow.leaks[jump.label.index()]
            && let Some(arrived) = groups.next()
        {
            let all = self.combine(LogicOp::Or, arrived, lanes);
            arrived.copy_from_slice(&all);
        }
        for (results, &value) in groups.zip(&jump.values) {
            for (part, value) in self.vector(value).into_iter().enumerate() {
                results[part] = self.b.blend(self.mask[part], value, results[part]);
            }
        }
        self.flow.waiting[jump.label.index()] = waiting;
    }

    /// Where one part of a scope's result waits, if the first does at `first`.
    fn stored_result(&self, first: u32, result: usize, part: usize) -> Address {
        Address::at(FRAME, first + (result * self.mask.len() + part) as u32 * self.gang.machine.vector_bytes())
    }

    /// Most trips of a loop see no lane leave, so this is out of line.
    fn store_results(&mut self, first: u32, values: &[Value], lanes: &[Reg]) {
        let store = |this: &mut Self| {
            for (result, &value) in values.iter().enumerate() {
                for (part, value) in this.vector(value).into_iter().enumerate() {
                    let address = this.stored_result(first, result, part);
                    this.store_in_own(address, value, lanes[part]);
                }
            }
            Vec::new()
        };
        let none = self.none(lanes);
        self.guarded(&[none], |_| Vec::new(), store);
    }

    /// Says whether the mask may be empty afterwards.
    fn when(&mut self, condition: Value, block: &Block) -> bool {
        if self.shapes.of_value(condition).is_uniform() {
            self.uniform_when(condition, block);
            return false;
        }
        let (condition, running) = (self.as_mask(condition), self.mask.clone());
        let taken = self.combine(LogicOp::And, &condition, &running);
        if let (End::Jump(jump), Some(_)) = (&block.end, self.lone_jump(block, 0)) {
            self.arrive(&self.kernel.jumps[*jump], &taken);
        } else {
            self.open(None, true, block);
            let none = self.none(&taken);
            self.go(Some(none), self.flow.open.len() - 1, &[]);
            let region = self.b.enter(false);
            self.mask = taken;
            self.block(block);
            self.b.leave(region);
            self.close(0);
        }
        self.mask = self.combine(LogicOp::AndNot, &condition, &running);
        true
    }

    fn uniform_when(&mut self, condition: Value, block: &Block) {
        let condition = self.scalar(condition);
        let test = self.b.truth(condition);
        if let ([], &End::Jump(jump), None) = (&block.stmts[..], &block.end, self.lone_jump(block, 0)) {
            return self.jump(Some(test), &self.kernel.jumps[jump]);
        }
        let targets = self.flow.targets[&address(block)].clone();
        let (mask, waiting, mut skipped) = (self.mask.clone(), self.flow.snapshot(&targets), self.b.merge());
        let mut entered = self.b.merge();
        if self.lone_jump(block, 0).is_some() {
            self.b.go(Some(test), &mut entered, &[]);
            self.b.go(None, &mut skipped, &[]);
        } else {
            self.b.go(Some(test.inverse()), &mut skipped, &[]);
            self.b.go(None, &mut entered, &[]);
        }
        // Recording an arrival is taken once, where the block around it may run many times.
        let region = self.b.enter(self.lone_jump(block, 0).is_some());
        self.b.start(entered, 0);
        self.block(block);
        self.b.leave(region);
        self.b.start(skipped, 0);
        self.flow.restore(&targets, &mut waiting.into_iter());
        self.mask = mask;
    }

    /// Says whether the mask may be empty afterwards.
    fn scope(&mut self, label: Label, block: &Block) -> bool {
        let (results, parts) = (&self.kernel.scopes[label].results, self.gang.parts as usize);
        let (divergent, leaks, entered) =
            (self.shapes.is_divergent(label), self.flow.leaks[label.index()], self.mask.clone());
        if divergent {
            let nobody = std::iter::repeat_n(self.b.mask(0), if leaks { parts } else { 0 });
            // Kept in registers, a loop's results would double what it carries, and be blended at every trip.
            let vectors = results.len() * parts;
            let is_stored = 2 * vectors > self.gang.machine.vector_registers && block.has_loop();
            if is_stored {
                self.flow.stored[label.index()] = Some(self.frame_bytes);
                self.frame_bytes += vectors as u32 * self.gang.machine.vector_bytes();
            }
            self.flow.waiting[label.index()] =
                nobody.chain(std::iter::repeat_n(NONE, if is_stored { 0 } else { vectors })).collect();
        }
        self.open(Some(label), divergent, block);
        let region = self.b.enter(false);
        self.block(block);
        self.b.leave(region);
        let sizes = results.iter().map(|&result| {
            if matches!(self.shapes.of_value(result), Shape::Affine { .. } | Shape::Splat) { 1 } else { parts }
        });
        let regs = self.close(if divergent { 0 } else { parts + sizes.sum::<usize>() });
        let mut waiting = std::mem::take(&mut self.flow.waiting[label.index()]);
        if let Some(first) = self.flow.stored[label.index()] {
            for result in 0..results.len() {
                waiting.extend(
                    self.each_part(|this, part| this.b.load(Load::Vector, this.stored_result(first, result, part))),
                );
            }
        }
        let mut regs = regs.into_iter().chain(waiting);
        self.mask = if divergent && !leaks { entered } else { self.take_mask(&mut regs) };
        self.take_all(results, &mut regs);
        divergent && leaks
    }

    /// Only in code that is never reached are there no registers for it.
    fn take_mask(&mut self, regs: &mut impl Iterator<Item = Reg>) -> Parts {
        self.each_part(|this, _| match regs.next() {
            Some(reg) if reg != NONE => reg,
            _ => this.b.mask(0),
        })
    }

    fn loop_state(&mut self, looped: &Loop, values: &[Value], targets: &[Label]) -> Vec<Reg> {
        let mut regs = if targets.is_empty() { Vec::new() } else { self.mask.to_vec() };
        self.append_all(&looped.params, values, &mut regs);
        regs.extend(self.flow.snapshot(targets));
        regs
    }

    fn looped(&mut self, looped: &Loop) {
        let targets = self.flow.targets[&address(&looped.body)].clone();
        let first = self.loop_state(looped, &looped.first, &targets);
        let (open, params) = self.b.open_loop(LoopKind::Major, &first);
        let mut params = params.into_iter();
        if !targets.is_empty() {
            self.mask = self.take_mask(&mut params);
        }
        self.take_all(&looped.params, &mut params);
        self.flow.restore(&targets, &mut params);
        self.block(&looped.body);
        if matches!(looped.body.end, End::Repeat) {
            let next = self.loop_state(looped, &looped.next, &targets);
            if self.gang.interleaved && self.polling.polls(self.kernel, looped) {
                self.b.effect(Op::Yield, &[]);
            }
            if looped.body.has_loop() || self.kernel.trip_count(looped, BRIEF_LOOP).is_none() {
                let goes_on = self.not_cancelled();
                self.b.repeat(Some(goes_on), &open, &next);
                self.b.effect(Op::Return(status::FIRST_LOOP + self.loops.len() as u32), &[]);
                self.loops.push(looped.origin);
            } else {
                self.b.repeat(None, &open, &next);
            }
        }
        self.b.close_loop(open);
    }
}
