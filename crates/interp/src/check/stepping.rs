//! The checker for a dispatch that is stepped through, forwards and backwards.

use std::sync::Mutex;

use spirkit_ir::Shader;
use spirkit_spirv::Diagnostic;

use super::monitor::Monitor;
use super::names::{Context, Naming};
use super::race::RaceState;
use super::taint::{Taint, Taints};
use super::undefined::WorkgroupTaints;
use super::{CheckOptions, lock};
use crate::machine::Resources;
use crate::observer::Observer;
use crate::program::{Program, Reg};
use crate::{Definedness, Kind};

/// A workgroup's id, and an invocation's index in it.
type Named = ([u32; 3], usize);

/// What a monitor must be given to take over in the middle of a workgroup.
#[derive(Clone)]
pub(crate) struct WorkgroupKnowledge {
    taints: WorkgroupTaints,
    has_diverged: bool,
}

/// A finding that has just been made.
pub(crate) struct News {
    pub kind: Kind,
    pub diagnostic: Diagnostic,
    pub culprit: Option<usize>,
    pub rival: Option<Named>,
}

pub(crate) struct SteppedCheck<'a> {
    /// It sees each step once, in order.
    frontier: Monitor<'a>,
    /// It sees the steps that run again, only to follow undefined values.
    replay: Monitor<'a>,
    is_at_frontier: bool,
    /// How many of the frontier's findings have been taken.
    taken: usize,
    /// Whom the descriptions of the others have named, in order: each its culprit, and a race then its rival.
    named: &'a Mutex<Vec<Named>>,
}

impl<'a> SteppedCheck<'a> {
    pub fn with<T>(
        shader: &Shader,
        program: &Program,
        resources: &Resources<'_>,
        options: &CheckOptions,
        naming: Naming<'_>,
        work: impl FnOnce(SteppedCheck<'_>) -> T,
    ) -> T {
        let named = Mutex::new(Vec::new());
        let noting = |group, index: u32| {
            lock(&named).push((group, index as usize));
            naming(group, index)
        };
        let context = Context { shader, program, resources, options, naming: Some(&noting) };
        let races = if options.needs_shadow_memory() { Some(RaceState::new(context, 1)) } else { None };
        work(SteppedCheck {
            frontier: Monitor::new(context, races.as_ref()),
            replay: Monitor::new(Context { naming: None, ..context }, None),
            is_at_frontier: true,
            taken: 0,
            named: &named,
        })
    }

    pub fn set_at_frontier(&mut self, is_at_frontier: bool) {
        self.is_at_frontier = is_at_frontier;
    }

    #[inline]
    pub fn monitor(&mut self) -> &mut (impl Observer<Shadow = Taints> + use<'a>) {
        if self.is_at_frontier { &mut self.frontier } else { &mut self.replay }
    }

    fn current(&self) -> &Monitor<'a> {
        if self.is_at_frontier { &self.frontier } else { &self.replay }
    }

    pub fn knowledge(&self) -> WorkgroupKnowledge {
        let Monitor { workgroup_taints, has_diverged, .. } = self.current();
        WorkgroupKnowledge { taints: workgroup_taints.clone(), has_diverged: *has_diverged }
    }

    pub fn restore(&mut self, knowledge: &WorkgroupKnowledge) {
        self.replay.workgroup_taints.clone_from(&knowledge.taints);
        (self.replay.has_diverged, self.is_at_frontier) = (knowledge.has_diverged, false);
    }

    #[inline]
    pub fn has_news(&self) -> bool {
        self.frontier.findings.count() > self.taken
    }

    pub fn take_news(&mut self) -> Vec<News> {
        let (mut named, mut news) = (std::mem::take(&mut *lock(self.named)).into_iter(), Vec::new());
        for (kind, unaccepted) in self.frontier.findings.since(self.taken) {
            let culprit = named.next().map(|(_, index)| index);
            let is_race = matches!(kind, Kind::DataRace | Kind::SameValueRace | Kind::AtomicReset);
            let rival = if is_race { named.next() } else { None };
            news.extend(unaccepted.map(|diagnostic| News { kind, diagnostic: diagnostic.clone(), culprit, rival }));
        }
        self.taken = self.frontier.findings.count();
        news
    }

    /// Of the low bits of a register.
    pub fn of_register(&self, taints: &Taints, register: Reg, lane: usize, bits: u32) -> Definedness {
        let taint = taints.get(register, lane);
        self.definedness(taint.with_bits(taint.bits & u64::MAX >> (64 - bits)))
    }

    /// `at` counts from the start of all workgroup memory.
    pub fn of_workgroup_memory(&self, variable: usize, at: u64, size: u8) -> Definedness {
        let Monitor { context, workgroup_taints, .. } = self.current();
        let unset = context.taint(context.program.variable(variable).unset.unwrap_or_default(), 0);
        self.definedness(workgroup_taints.get(at as usize, size.into(), unset))
    }

    fn definedness(&self, taint: Taint) -> Definedness {
        match self.frontier.context.program.sources[taint.source.0 as usize].kind() {
            _ if taint.bits == 0 => Definedness::Defined,
            Kind::Uninitialized => Definedness::Unset,
            _ => Definedness::Undefined,
        }
    }
}
