//! Runs a dispatch under the checker one *tick* at a time, forwards and backwards.
//!
//! Workgroups run in order, each in [lockstep](crate::machine::Lockstep). A tick either brings some invocations to a
//! statement, or runs their code up to the next one. Nothing in that depends on chance, so a tick's number names one
//! state, and going back is to restore a [checkpoint](history) and run forwards again.
//!
//! The *frontier* is the furthest tick that has run. Only there does the checker look for races, so their shadow memory
//! needs no checkpoint, and each finding is made once.
//!
//! Two findings are not known when they happen. Whether a read out of bounds is thrown away shows only later, so the
//! stepper [looks ahead](Stepper::look_ahead). What a dispatch leaves unwritten gets a tick of its own, after the last.

mod history;
mod memory;
mod watcher;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use spirkit_ir::Shader;
use spirkit_runtime::{Dispatch, KernelOptions, Memory};
use spirkit_spirv::Diagnostic;

use self::history::History;
pub use self::memory::{Area, Bytes, Definedness, Held, Pointer};
pub use self::watcher::{Alarm, Rival, Touch, Watch};
use self::watcher::{Log, Watcher};
use crate::check::{SteppedCheck, Taints, WorkgroupKnowledge};
use crate::machine::{Ground, Group, Lockstep, Round, out_of_memory};
use crate::probe::Probing;
use crate::source_map::{SourceMap, Statement, StatementId, StatementKind};
use crate::{CheckOptions, Interpreter, Naming};

/// A compute shader, ready to be stepped through.
#[derive(Debug)]
pub struct Steppable {
    interpreter: Interpreter,
    options: CheckOptions,
}

/// How much of a dispatch is stepped through, and how.
#[derive(Clone)]
pub struct Course<'a> {
    /// Places in the order of [`Dispatch::group_id`].
    pub groups: Range<u64>,
    /// Whether those are all the work that could fill its buffers, so that what they leave unwritten is a finding.
    pub is_whole: bool,
    /// Without it there are no checkpoints, and [`Stepper::rewind`] does nothing.
    pub is_reversible: bool,
    pub naming: Naming<'a>,
}

impl Steppable {
    /// The shader must have been through [`spirkit_ir::prepare`], for the same subgroup size. The operand of each
    /// [`Op::Debug`](spirkit_ir::Op::Debug) must be a pointer to its variable, or a handle.
    pub fn new(shader: Arc<Shader>, kernel: KernelOptions, options: CheckOptions) -> Result<Self, Diagnostic> {
        let CheckOptions { levels, clamps, .. } = options;
        let probing = Probing { levels: Some(levels), clamps, statements: true, ..Probing::default() };
        Ok(Self { interpreter: Interpreter::with_probes(shader, kernel, probing)?, options })
    }

    pub fn shader(&self) -> &Shader {
        &self.interpreter.shader
    }

    pub fn map(&self) -> &SourceMap {
        &self.interpreter.program.map
    }

    /// The `LocalInvocationId` of each invocation of a workgroup.
    pub fn local_ids(&self) -> &[[u32; 3]] {
        &self.interpreter.program.local_ids
    }

    /// Lends `steer` a stepper at tick 0, before the first workgroup.
    pub fn step_through<T>(
        &self,
        dispatch: &Dispatch<'_>,
        course: Course<'_>,
        steer: impl FnOnce(&mut Stepper<'_>) -> T,
    ) -> Result<T, Diagnostic> {
        let program = &self.interpreter.program;
        let resources = &self.interpreter.resources(dispatch)?;
        let workgroup_memory = &Memory::new(program.workgroup_bytes).map_err(out_of_memory)?;
        Ok(SteppedCheck::with(self.shader(), program, resources, &self.options, course.naming, |check| {
            let state = State {
                tick: 0,
                work: 0,
                groups_left: course.groups,
                lockstep: Lockstep::new(program, self.options.work_limit()),
                progress: vec![Progress::default(); program.invocations()],
                is_deadlocked: false,
            };
            let mut stepper = Stepper {
                ground: Ground { program, resources, workgroup_memory },
                check,
                state,
                frontier: 0,
                is_open: course.is_whole,
                alarms: BTreeMap::new(),
                judged: 0,
                history: History::default(),
                log: Log::default(),
                arrival: None,
                arrived: Vec::new(),
            };
            if course.is_reversible {
                stepper.keep_checkpoint();
            }
            steer(&mut stepper)
        }))
    }
}

/// How far an invocation has come.
#[derive(Clone, Copy, Default)]
struct Progress {
    at: Option<StatementId>,
    /// Where it last started a line, or came back to one.
    line_start: Option<StatementId>,
}

/// All that changes from tick to tick, apart from memory and what the checker knows of it.
#[derive(Clone)]
struct State {
    tick: u64,
    /// Of all workgroups so far.
    work: u64,
    groups_left: Range<u64>,
    lockstep: Lockstep<Taints>,
    progress: Vec<Progress>,
    is_deadlocked: bool,
}

/// What a checkpoint holds of the current workgroup.
struct Saved {
    state: State,
    workgroup_memory: Vec<u8>,
    knowledge: WorkgroupKnowledge,
}

/// A dispatch at some tick.
pub struct Stepper<'a> {
    ground: Ground<'a>,
    check: SteppedCheck<'a>,
    state: State,
    frontier: u64,
    /// Whether the dispatch has yet to be judged as a [whole](Course::is_whole).
    is_open: bool,
    /// By tick.
    alarms: BTreeMap<u64, Vec<Alarm>>,
    /// The last tick whose alarms are final.
    judged: u64,
    history: History<Saved>,
    log: Log,
    /// The statement that the last tick led to, and the invocations for which that is news.
    arrival: Option<StatementId>,
    arrived: Vec<usize>,
}

impl Stepper<'_> {
    pub fn tick(&self) -> u64 {
        self.state.tick
    }

    /// The place of the current workgroup in the order of [`Dispatch::group_id`].
    pub fn group_index(&self) -> u64 {
        self.state.lockstep.group().index
    }

    pub fn group_id(&self) -> [u32; 3] {
        self.state.lockstep.group().id
    }

    pub fn has_group_finished(&self) -> bool {
        self.state.lockstep.is_finished()
    }

    /// Whether it has ended in a loop that can never be left.
    pub fn is_deadlocked(&self) -> bool {
        self.state.is_deadlocked
    }

    /// The statement that an invocation is about to run, is in, or has run last.
    pub fn position(&self, invocation: usize) -> Option<StatementId> {
        self.state.progress.get(invocation)?.at
    }

    pub fn has_finished(&self, invocation: usize) -> bool {
        self.state.lockstep.find(invocation).is_none_or(|(batch, lane)| batch.finished().has(lane))
    }

    /// If the last tick started a line or returned from a call: where, and for which invocations.
    pub fn arrival(&self) -> Option<(StatementId, &[usize])> {
        Some((self.arrival.filter(|_| !self.arrived.is_empty())?, &self.arrived))
    }

    /// Replaces what [`touches`](Self::touches) is about.
    pub fn watch(&mut self, watches: Vec<Watch>) {
        self.log.watches = watches;
    }

    /// The accesses of the last tick to what is watched.
    pub fn touches(&self) -> &[Touch] {
        &self.log.touches
    }

    /// The findings of the last tick.
    pub fn alarms(&self) -> &[Alarm] {
        self.alarms.get(&self.state.tick).map_or(&[], Vec::as_slice)
    }

    /// Settles whether the reads out of bounds of the last tick are thrown away, by running on and coming back. A value
    /// cannot outlive its workgroup unused, so that is as far as it goes. Returns whether any tick has run for this.
    pub fn look_ahead(&mut self) -> bool {
        let now = self.state.tick;
        let is_undecided = |stepper: &Self| {
            let mut ahead = stepper.alarms.range(now..).flat_map(|(_, alarms)| alarms);
            ahead.any(|alarm| stepper.check.is_discarded_read(alarm.fault))
        };
        if now <= self.judged || !self.history.has_checkpoint() || !is_undecided(self) {
            return false;
        }
        let most_work = self.state.work + LOOK_AHEAD_WORK;
        while is_undecided(self) && !self.has_group_finished() && self.state.work < most_work && self.advance() {}
        if self.has_group_finished() {
            for (_, alarms) in self.alarms.range_mut(now..) {
                for alarm in std::mem::take(alarms) {
                    if self.check.is_discarded_read(alarm.fault) {
                        alarms.extend(self.check.excuse(alarm.fault).map(Alarm::from));
                    } else {
                        alarms.push(alarm);
                    }
                }
            }
        }
        self.judged = self.state.tick;
        self.rewind(now);
        while self.state.tick < now && self.advance() {}
        true
    }

    /// Takes the tick after the last, if the dispatch as a whole has findings.
    fn close(&mut self) -> bool {
        if std::mem::take(&mut self.is_open) {
            self.log.alarms.extend(self.check.close().into_iter().map(Alarm::from));
            self.keep_alarms(self.state.tick + 1);
        }
        if !self.alarms.contains_key(&(self.state.tick + 1)) {
            return false;
        }
        self.forget_tick();
        self.state.tick += 1;
        true
    }

    fn keep_alarms(&mut self, tick: u64) {
        if !self.log.alarms.is_empty() {
            self.alarms.insert(tick, std::mem::take(&mut self.log.alarms));
        }
    }

    /// Goes on by one tick. It is false, and nothing changes, at the end.
    pub fn advance(&mut self) -> bool {
        if self.state.is_deadlocked {
            return false;
        }
        if self.state.lockstep.is_finished() && self.state.groups_left.is_empty() {
            return self.close();
        }
        self.forget_tick();
        let (ground, state) = (self.ground, &mut self.state);
        self.check.set_at_frontier(state.tick == self.frontier);
        let mut watcher = Watcher::new(ground.program, &mut self.check, self.history.journal(), &mut self.log);
        if state.lockstep.is_finished()
            && let Some(index) = state.groups_left.next()
        {
            state.lockstep.start(ground, &mut watcher, Group { index, id: ground.resources.dispatch.group_id(index) });
            state.progress.fill(Progress::default());
        }
        watcher.group = state.lockstep.group().index;
        let work_before = state.lockstep.work();
        let round = state.lockstep.round(ground, &mut watcher);
        state.work += TICK_WORK + state.lockstep.work() - work_before;
        state.tick += 1;
        self.frontier = self.frontier.max(state.tick);
        match round {
            Round::Arrived(statement) => self.arrive(statement),
            Round::Deadlocked => state.is_deadlocked = true,
            Round::Ran => {}
        }
        self.log.alarms.extend(self.check.take_unexcused().into_iter().map(Alarm::from));
        self.keep_alarms(self.state.tick);
        if self.history.is_due(self.state.work) {
            self.keep_checkpoint();
        }
        true
    }

    fn arrive(&mut self, id: StatementId) {
        let statements = &self.ground.program.map.statements;
        let place = |it: Statement| (it.call, it.line.file, it.line.line);
        let statement = statements[id];
        for invocation in self.state.lockstep.leading() {
            let progress = &mut self.state.progress[invocation];
            let is_news = match statement.kind {
                StatementKind::Start => progress.line_start.is_none_or(|it| place(statements[it]) != place(statement)),
                StatementKind::Iteration | StatementKind::Return => true,
                StatementKind::Continuation => false,
            };
            progress.at = Some(id);
            if is_news {
                progress.line_start = Some(id);
                self.arrived.push(invocation);
            }
        }
        self.arrival = Some(id);
    }

    fn forget_tick(&mut self) {
        self.arrived.clear();
        self.log.touches.clear();
    }

    fn keep_checkpoint(&mut self) {
        let state = self.state.clone();
        let workgroup_memory = self.ground.workgroup_memory.span().to_vec();
        // A register has its taint beside it, and so has each byte of workgroup memory.
        let registers: usize = state.lockstep.batches().map(|batch| batch.registers.bytes()).sum();
        let bytes = 2 * (registers + workgroup_memory.len()) as u64;
        let (tick, work) = (state.tick, state.work);
        self.history.push(tick, work, bytes, Saved { state, workgroup_memory, knowledge: self.check.knowledge() });
    }

    /// Goes back to the latest checkpoint before `tick`, or to tick 0.
    pub fn rewind(&mut self, tick: u64) {
        let Some(saved) = self.history.undo_to_before(tick) else { return };
        self.state.clone_from(&saved.state);
        self.ground.workgroup_memory.span().write(0, &saved.workgroup_memory);
        self.check.restore(&saved.knowledge);
        self.forget_tick();
    }
}

/// What a tick costs beside its steps, in their units.
const TICK_WORK: u64 = 64;
/// About half a second, in which no request is heard. A read that is still undecided then stays an error.
const LOOK_AHEAD_WORK: u64 = 1 << 27;
