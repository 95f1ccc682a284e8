//! The checker for a dispatch that is stepped through, forwards and backwards.

use spirkit_ir::Shader;
use spirkit_spirv::Diagnostic;

use super::monitor::Monitor;
use super::names::{Context, Naming};
use super::race::RaceState;
use super::report::{Fault, Finding, Parties};
use super::taint::{Taint, Taints};
use super::undefined::WorkgroupTaints;
use super::{CheckOptions, holes};
use crate::machine::Resources;
use crate::observer::Observer;
use crate::program::{Program, Reg};
use crate::{Definedness, Kind};

/// What a monitor must be given to take over in the middle of a workgroup.
#[derive(Clone)]
pub(crate) struct WorkgroupKnowledge {
    taints: WorkgroupTaints,
    has_diverged: bool,
}

/// A finding that has just been made.
pub(crate) struct News {
    pub fault: Fault,
    pub kind: Kind,
    pub diagnostic: Diagnostic,
    pub parties: Parties,
}

impl News {
    /// `None` for one that is accepted.
    fn of(finding: &Finding) -> Option<Self> {
        let &Finding { fault, kind, parties, is_accepted, .. } = finding;
        (!is_accepted).then(|| Self { fault, kind, diagnostic: finding.first.clone(), parties })
    }
}

pub(crate) struct SteppedCheck<'a> {
    /// It sees each step once, in order.
    frontier: Monitor<'a>,
    /// It sees the steps that run again, only to follow undefined values.
    replay: Monitor<'a>,
    races: Option<&'a RaceState<'a>>,
    is_at_frontier: bool,
    /// How many of the frontier's findings have been taken.
    taken: usize,
    /// The reads out of bounds that were taken for discarded ones.
    excused: Vec<Fault>,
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
        let context = Context { shader, program, resources, options, naming: Some(naming) };
        let races = options.needs_shadow_memory().then(|| RaceState::new(context, 1));
        work(SteppedCheck {
            frontier: Monitor::new(context, races.as_ref()),
            replay: Monitor::new(context, None),
            races: races.as_ref(),
            is_at_frontier: true,
            taken: 0,
            excused: Vec::new(),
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
        self.replay.has_diverged = knowledge.has_diverged;
        self.is_at_frontier = false;
    }

    #[inline]
    pub fn has_news(&self) -> bool {
        self.frontier.findings.count() > self.taken
    }

    pub fn take_news(&mut self) -> Vec<News> {
        let findings = &self.frontier.findings;
        let known = std::mem::replace(&mut self.taken, findings.count());
        findings.since(known).into_iter().filter_map(News::of).collect()
    }

    /// Whether a fault is a read out of bounds that nothing has come of, up to the frontier.
    pub fn is_discarded_read(&self, fault: Fault) -> bool {
        self.frontier.findings.is_discarded_read(fault)
    }

    /// Takes such a read for a discarded one, and gives the finding that it then is.
    pub fn excuse(&mut self, fault: Fault) -> Option<News> {
        self.excused.push(fault);
        let findings = &self.frontier.findings;
        News::of(&findings.excused(findings.get(fault)?)?)
    }

    /// The errors for the excused reads that have done harm after all, in a later workgroup.
    pub fn take_unexcused(&mut self) -> Vec<News> {
        let findings = &self.frontier.findings;
        let harmful = self.excused.extract_if(.., |&mut fault| !findings.is_discarded_read(fault));
        harmful.filter_map(|fault| News::of(findings.get(fault)?)).collect()
    }

    /// What only a whole dispatch shows. No step may reach the frontier after this.
    pub fn close(&mut self) -> Vec<News> {
        let Monitor { context, findings, .. } = &mut self.frontier;
        let Some(races) = self.races.filter(|_| context.options.levels.is_on(Kind::UnwrittenOutput)) else {
            return Vec::new();
        };
        findings.excuse_discarded_reads();
        holes::report(*context, |range| races.written(range), findings);
        let news = findings.since(0).into_iter().filter(|it| it.kind == Kind::UnwrittenOutput).filter_map(News::of);
        let news = news.collect();
        self.taken = findings.count();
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
