//! Lays out blocks, constructs and calls one after the other. A list of tasks stands in for recursion.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::scalar::{Alu, Num, Prim};
use spirkit_ir::{BlockId, Case, Function, FunctionId, Inst, InstId, Op, Origin, Target, Terminator, Value};

use super::statements::Marks;
use super::{Lowered, Result, Translator};
use crate::probe::Text;
use crate::program::{Loop, LoopId, Operation, Parking, Reg, Step};

/// One call.
pub(super) struct Frame<'a> {
    pub id: FunctionId,
    pub function: &'a Function,
    pub values: Vec<Option<Lowered>>,
    pub locals: Vec<Lowered>,
    /// Only for the stepper.
    pub marks: Option<Marks>,
    landings: FxHashMap<Target, Landing>,
    exit: Landing,
    /// How many cells were in use before it.
    outer_cells: u32,
}

/// Where a jump leads.
#[derive(Clone)]
struct Landing {
    parking: Parking,
    /// Take the scalars that the jump carries.
    registers: Rc<[Reg]>,
}

enum Task {
    /// The instructions from this one on, then the terminator. The block's `skips` start at the last number.
    Continue(BlockId, usize, usize),
    /// A block, for the lanes parked there. A case names its switch, and where it falls through to.
    Start(BlockId, Parking, Option<(InstId, Parking)>),
    Repeat {
        from: Parking,
        head: usize,
        of: LoopId,
    },
    Return,
    /// The end of a construct or a call, which frees this parking place and those after it.
    Rejoin(Parking),
    /// Comes after that of a call, before which the program had this many statements.
    MarkReturn(usize),
}

impl<'a> Translator<'a> {
    pub(super) fn frame(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("instructions are laid out within a call")
    }

    pub(super) fn lay_out_entry_point(&mut self) -> Result<()> {
        let mut tasks = Vec::new();
        let exit = Landing { parking: self.parking(), registers: Rc::new([]) };
        self.call(self.shader.entry.function, Vec::new(), exit, &mut tasks)?;
        while let Some(task) = tasks.pop() {
            match task {
                Task::Continue(block, next, skips) => self.continue_block(block, next, skips, &mut tasks)?,
                Task::Start(block, from, fall_through) => {
                    if let Some((switch, parking)) = fall_through {
                        let landing = Landing { parking, registers: Rc::new([]) };
                        self.frame().landings.insert(Target::FallThrough(switch), landing);
                    }
                    tasks.push(Task::Continue(block, 0, self.skips.len()));
                    self.resume(from);
                }
                Task::Repeat { from, head, of } => {
                    self.emit(Step::Repeat { from, head, of });
                    self.innermost_loop = self.program.loops[of.0].parent;
                }
                Task::Return => self.cells = self.frames.pop().map_or(0, |frame| frame.outer_cells),
                Task::Rejoin(exit) => {
                    self.resume(exit);
                    self.parking_places = exit.0;
                }
                Task::MarkReturn(statements_before) => self.mark_return(statements_before),
            }
        }
        Ok(())
    }

    fn parking(&mut self) -> Parking {
        self.parking_places += 1;
        self.program.parking_places = self.program.parking_places.max(self.parking_places);
        Parking(self.parking_places - 1)
    }

    fn resume(&mut self, from: Parking) {
        self.skips.push(self.program.steps.len());
        self.emit(Step::Resume { from, skip: 0 });
        self.mark_landing();
        self.known_cells.forget();
    }

    /// A place for jumps that carry what become `values`.
    fn landing(&mut self, values: &[Value]) -> Result<Landing> {
        let mut all = Vec::new();
        for &value in values {
            let ty = self.type_of(value);
            let count = self.flat.count(ty);
            self.charge(count)?;
            let registers: Rc<[Reg]> = (0..count).map(|_| self.temporary()).collect();
            registers.iter().for_each(|&register| self.assign(Operation::Declare, register, &[register]));
            all.extend(registers.iter());
            self.define(value, Lowered::Scalars(registers));
        }
        Ok(Landing { parking: self.parking(), registers: all.into() })
    }

    fn carry(&mut self, values: &[Value], to: &[Reg]) -> Result<()> {
        let mut sources = self.all_scalars(values)?;
        // One of a loop's parameters may be the next value of another.
        let overwritten: FxHashSet<Reg> = to.iter().copied().collect();
        for (source, register) in sources.iter_mut().zip(to) {
            if source != register && overwritten.contains(source) {
                *source = self.calculate(Operation::Copy, &[*source]);
            }
        }
        for (source, &register) in sources.into_iter().zip(to).filter(|(source, register)| source != *register) {
            self.assign(Operation::Merge, register, &[source]);
        }
        Ok(())
    }

    fn continue_block(&mut self, id: BlockId, next: usize, skips: usize, tasks: &mut Vec<Task>) -> Result<()> {
        let function = self.frame().function;
        let block = &function.blocks[id];
        for (at, &inst_id) in block.insts.iter().enumerate().skip(next) {
            let inst = &function.insts[inst_id];
            self.locate(inst.origin)?;
            if !matches!(inst.op, Op::Debug(_)) {
                self.mark_line(id);
            }
            if matches!(inst.op, Op::If { .. } | Op::Switch(_) | Op::Loop { .. } | Op::Call(_)) {
                tasks.push(Task::Continue(id, at + 1, skips));
                return self.construct(inst_id, inst, tasks);
            }
            self.instruction(inst)?;
        }
        self.origin = block.origin;
        self.charge(1)?;
        self.mark_line(id);
        self.terminate(&block.terminator)?;
        let end = self.program.steps.len();
        for step in self.skips.drain(skips..) {
            if let Step::Resume { skip, .. } = &mut self.program.steps[step] {
                *skip = end;
            }
        }
        Ok(())
    }

    fn locate(&mut self, origin: Origin) -> Result<()> {
        self.origin = origin;
        // The next step is in the same run of code, at the latest the jump that ends it.
        if let Some(line) = origin.line
            && self.probing.is_check()
        {
            self.program.lines.push((line, self.program.steps.len()));
        }
        self.charge(1)
    }

    fn terminate(&mut self, terminator: &Terminator) -> Result<()> {
        let landing = match terminator {
            Terminator::Jump { target, .. } => self.frame().landings.get(target).cloned(),
            _ => Some(self.frame().exit.clone()),
        };
        let landing = landing.ok_or_else(|| self.error("a jump leaves a construct that it is not in"))?;
        match terminator {
            Terminator::Jump { values, .. } => self.carry(values, &landing.registers)?,
            Terminator::Return(value) => self.carry(value.as_slice(), &landing.registers)?,
            Terminator::Discard => return Err(self.unsupported("discarding")),
            Terminator::Unreachable => {
                self.probe_unreachable();
                let zero = self.literal(0);
                landing.registers.iter().for_each(|&register| self.assign(Operation::Merge, register, &[zero]));
            }
        }
        self.emit(Step::Park(landing.parking));
        Ok(())
    }

    fn construct(&mut self, id: InstId, inst: &Inst, tasks: &mut Vec<Task>) -> Result<()> {
        let exit = self.landing(&inst.results)?;
        if let Op::Call(_) = inst.op {
            tasks.push(Task::MarkReturn(self.program.map.statements.len()));
        }
        tasks.push(Task::Rejoin(exit.parking));
        self.frame().landings.insert(Target::Exit(id), exit.clone());
        match inst.op {
            Op::If { then, otherwise } => {
                let condition = self.scalar(inst.args[0])?;
                let to = self.parking();
                let rest = self.parking();
                self.trace_values("if ", &inst.args)?;
                self.emit(Step::Divert { condition, to, origin: inst.origin });
                self.emit(Step::Park(rest));
                let mut arms = [Task::Start(otherwise, rest, None), Task::Start(then, to, None)];
                if self.probing.is_contrary {
                    arms.reverse();
                }
                tasks.extend(arms);
            }
            Op::Switch(ref cases) => self.switch(id, inst, cases, tasks)?,
            Op::Loop { body, continuing } => {
                let function = self.frame().function;
                let repeat = self.landing(&function.blocks[body].params)?;
                self.carry(&inst.args, &repeat.registers)?;
                let of = LoopId(self.program.loops.len());
                let parent = self.innermost_loop;
                let depth = parent.map_or(0, |parent| self.program.loops[parent.0].depth + 1);
                self.program.loops.push(Loop { origin: inst.origin, parent, depth });
                self.program.loop_depth = self.program.loop_depth.max(depth + 1);
                self.innermost_loop = Some(of);
                self.emit(Step::Enter(of));
                self.mark_loop([body, continuing]);
                self.known_cells.forget();
                tasks.push(Task::Repeat { from: repeat.parking, head: self.program.steps.len(), of });
                let next = self.landing(&function.blocks[continuing].params)?;
                tasks.extend([Task::Start(continuing, next.parking, None), Task::Continue(body, 0, self.skips.len())]);
                self.frame().landings.extend([(Target::Repeat(id), repeat), (Target::Continue(id), next)]);
            }
            Op::Call(callee) => {
                let args = inst.args.iter().map(|&arg| self.lowered(arg)).collect::<Result<_>>()?;
                let name = self.shader.functions[callee].name.as_deref().unwrap_or("a function");
                self.trace(|_| Ok(Text::default().words(format!("call {}", name.split('(').next().unwrap_or(name)))))?;
                self.call(callee, args, exit, tasks)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn switch(&mut self, id: InstId, inst: &Inst, cases: &[Case], tasks: &mut Vec<Task>) -> Result<()> {
        let selector = self.scalar(inst.args[0])?;
        let ty = self.component(inst.args[0]).num();
        self.trace_values("switch ", &inst.args)?;
        let places: Vec<Parking> = cases.iter().map(|_| self.parking()).collect();
        for (case, &to) in cases.iter().zip(&places) {
            let mut condition = self.literal(0);
            for &bits in &case.selectors {
                let matches = self.with_literal(Prim::Eq, ty, selector, bits);
                condition = self.apply(Prim::Or, Num::Bool, &[condition, matches]);
            }
            self.emit(Step::Divert { condition, to, origin: inst.origin });
        }
        let default =
            cases.iter().position(|case| case.is_default).ok_or_else(|| self.error("a switch has no default"))?;
        self.emit(Step::Park(places[default]));
        if self.probing.is_contrary {
            return self.cases_apart(id, cases, &places, tasks);
        }
        let start = |at: usize| Task::Start(cases[at].block, places[at], places.get(at + 1).map(|&next| (id, next)));
        tasks.extend((0..cases.len()).rev().map(start));
        Ok(())
    }

    /// Lays out the cases from last to first, each with its own copy of those that it falls through to.
    fn cases_apart(&mut self, id: InstId, cases: &[Case], places: &[Parking], tasks: &mut Vec<Task>) -> Result<()> {
        let (function, fallen) = (self.frame().function, self.parking());
        let falls: Vec<bool> = cases.iter().map(|case| falls_through(function, id, case.block)).collect();
        for (first, &place) in places.iter().enumerate() {
            let last = first + falls[first..].iter().take_while(|&&falls| falls).count();
            self.charge(last - first)?;
            for (at, case) in cases.iter().enumerate().take(last + 1).skip(first).rev() {
                tasks.push(Task::Start(case.block, if at == first { place } else { fallen }, Some((id, fallen))));
            }
        }
        Ok(())
    }

    fn call(&mut self, callee: FunctionId, args: Vec<Lowered>, exit: Landing, tasks: &mut Vec<Task>) -> Result<()> {
        let function = &self.shader.functions[callee];
        self.charge(function.values.len())?;
        let outer_cells = self.cells;
        let values = vec![None; function.values.len()];
        let locals = function.locals.iter().map(|(_, local)| self.declare_local(local)).collect::<Result<_>>()?;
        let marks = self.begin_marks(callee, function)?;
        self.frames.push(Frame {
            id: callee,
            function,
            values,
            locals,
            marks,
            landings: FxHashMap::default(),
            exit,
            outer_cells,
        });
        for (&param, arg) in function.blocks[function.body].params.iter().zip(args) {
            self.define(param, arg);
        }
        tasks.extend([Task::Return, Task::Continue(function.body, 0, self.skips.len())]);
        Ok(())
    }
}

/// Whether a case of a switch has a jump to the next one.
fn falls_through(function: &Function, switch: InstId, case: BlockId) -> bool {
    let mut pending = vec![case];
    while let Some(block) = pending.pop() {
        let block = &function.blocks[block];
        if matches!(block.terminator, Terminator::Jump { target, .. } if target == Target::FallThrough(switch)) {
            return true;
        }
        pending.extend(block.insts.iter().flat_map(|&inst| function.insts[inst].op.blocks()));
    }
    false
}
