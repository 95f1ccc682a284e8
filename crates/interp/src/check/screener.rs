//! Checks a dispatch on the JIT, and has the interpreter explain only what the screen flags there.
//!
//! Workgroups that cannot learn of each other may run in any order, so the witnesses may as well be the first. They are
//! replayed from the memory that the dispatch found, and the screened run's memory is then put back in place.

use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_runtime::{BufferRange, lock};

use super::interpret::{Workgroups, interpret};
use super::names::Context;
use super::policy::Policy;
use super::report::{Fault, Findings};
use super::{Coverage, Finding, Footprint, Observed, Totals, accept, holes};
use crate::program::Program;
use crate::screen::{Alarm, Declined, Request, Screen, Screened, Signal, Suspects};
use crate::{Eagerness, Kind, Screening};

/// How many explanations a shader keeps.
const MOST_RECALLED: usize = 256;

/// What one shader's dispatches share.
#[derive(Debug)]
pub(super) struct Screener {
    screen: OnceLock<Result<Screen, Declined>>,
    policy: Mutex<Policy>,
    /// The findings of earlier dispatches, by what the screen said of them.
    explained: Mutex<FxHashMap<Vec<Signal>, Vec<Finding>>>,
    rounds: Mutex<Rounds>,
}

/// What the batches of a draw's kernel have signalled, and what has been explained of that.
#[derive(Debug, Default)]
struct Rounds {
    current: u64,
    /// In the rounds before the current one.
    known: FxHashSet<Signal>,
    spent_before: u64,
    signalled: FxHashSet<Signal>,
    explained: FxHashSet<Alarm>,
    spent: u64,
    /// Why the last batch that the screen tried was interpreted after all.
    declined: Option<Declined>,
}

impl Rounds {
    fn enter(&mut self, round: u64) -> &mut Self {
        if std::mem::replace(&mut self.current, round) != round {
            let is_explained = |it: &Signal| it.alarm().is_none_or(|alarm| self.explained.contains(&alarm));
            self.known.extend(self.signalled.drain().filter(is_explained));
            self.spent_before = self.spent;
        }
        self
    }

    /// Notes the signals, and says whether earlier rounds have explained them all.
    fn recalls(&mut self, signals: &[Signal]) -> bool {
        self.signalled.extend(signals);
        signals.iter().all(|signal| self.known.contains(signal))
    }
}

impl Screener {
    pub fn new(program: &Program) -> Self {
        Self {
            screen: OnceLock::new(),
            policy: Mutex::new(Policy::new(program)),
            explained: Mutex::default(),
            rounds: Mutex::default(),
        }
    }

    /// Runs the dispatch, or else leaves memory as it was.
    pub fn run<'a>(&self, context: Context<'a>, screening: Screening) -> Result<Observed<'a>, Declined> {
        let (program, policy) = (context.program, &self.policy);
        let invocations = context.resources.dispatch.group_count().saturating_mul(program.invocations() as u64);
        if !context.options.exchange.is_empty() {
            return Err(lock(&self.rounds).declined.unwrap_or("it is a small part of a draw"));
        }
        let most_bytes = match screening.eagerness {
            Eagerness::Thrifty => lock(policy).budget(invocations)?,
            Eagerness::Always | Eagerness::Deep => u64::MAX,
        };
        let is_worth_locating =
            |accesses| screening.eagerness == Eagerness::Deep || lock(policy).is_worth_locating(accesses);
        let observed = self.screen(context, screening, most_bytes, &is_worth_locating).and_then(|screened| {
            let mut observed = observe(context, &screened, invocations);
            let explained = self.explain(context, &screened, &mut observed);
            explained.inspect_err(|_| screened.before.restore(context.resources.dispatch.pool))?;
            Ok(with_footprints(context, observed, screened.footprints))
        });
        lock(policy).note_screening(observed.is_ok());
        observed
    }

    pub fn run_batch<'a>(
        &self,
        context: Context<'a>,
        screening: Screening,
        invocations: u64,
        round: u64,
    ) -> Option<Observed<'a>> {
        let spent = lock(&self.rounds).enter(round).spent_before;
        let most_bytes = match screening.eagerness {
            Eagerness::Thrifty => lock(&self.policy).batch_budget(invocations, spent)?,
            Eagerness::Always | Eagerness::Deep => u64::MAX,
        };
        let screened = self.screen(context, screening, most_bytes, &|_| context.options.recalls_findings);
        let screened = screened.inspect_err(|&why| lock(&self.rounds).declined = Some(why)).ok()?;
        let signals = &screened.suspects.signals;
        let is_known = signals.is_empty() || context.options.recalls_findings && lock(&self.rounds).recalls(signals);
        is_known.then(|| with_footprints(context, observe(context, &screened, invocations), screened.footprints))
    }

    fn screen(
        &self,
        context: Context<'_>,
        screening: Screening,
        most_bytes: u64,
        is_worth_locating: &dyn Fn(u64) -> bool,
    ) -> Result<Screened, Declined> {
        let Context { shader, program, options, .. } = context;
        let screen = self.screen.get_or_init(|| Screen::new(shader, program, options)).as_ref().map_err(|&why| why)?;
        screen.run(Request {
            dispatch: context.resources.dispatch,
            options,
            compile: screening.compile,
            most_bytes,
            is_worth_locating,
            is_stray_an_error: &|origin| {
                let fault = Fault::at(Kind::OutOfBounds, origin);
                options.levels.is_error(fault.kind) && !accept::is_accepted(context, fault)
            },
        })
    }

    pub fn note_dispatch(&self, Context { options, .. }: Context<'_>, observed: &Observed<'_>) {
        if options.exchange.is_empty() {
            lock(&self.policy).note_dispatch(observed.totals);
        } else {
            let mut rounds = lock(&self.rounds);
            rounds.explained.extend(observed.findings.explained());
            rounds.spent += observed.totals.cost;
        }
    }

    /// Fills in the findings, and the texels that were sampled.
    fn explain<'a>(
        &self,
        context: Context<'a>,
        screened: &Screened,
        observed: &mut Observed<'a>,
    ) -> Result<(), Declined> {
        let Screened { suspects, before, .. } = screened;
        let pool = context.resources.dispatch.pool;
        let recalled = lock(&self.explained).get(&suspects.signals).map(|findings| Findings::recall(context, findings));
        let needs_witnesses = recalled.is_none() && !suspects.all.is_empty();
        if let Some(findings) = recalled {
            observed.findings = findings;
        }
        if !needs_witnesses && !screened.lacks_sampled_texels {
            return Ok(());
        }
        let after = before.take_another(pool)?;
        let Observed { totals, footprints, .. } = observed;
        let mut replay = |groups: &[u64]| {
            before.restore(pool);
            let which = if suspects.has_rivals { Workgroups::InOrder(groups) } else { Workgroups::Independent(groups) };
            let replayed = interpret(context, which).map_err(|_| "it cannot be replayed")?;
            totals.replayed += groups.len() as u64;
            totals.lost_order |= replayed.totals.lost_order;
            footprints.extend(replayed.footprints);
            if replayed.totals.stopped { Err("it may hang") } else { Ok(replayed.findings) }
        };
        if screened.lacks_sampled_texels {
            let last = context.resources.dispatch.group_count().saturating_sub(1);
            replay(&[0, last][..last.min(1) as usize + 1])?;
        }
        if needs_witnesses {
            let mut findings = replay(&suspects.witnesses)?;
            let is_partial = suspects.has_rivals || suspects.witnesses.len() < suspects.all.len();
            if is_enough(&findings, suspects) {
                if is_partial {
                    findings.note_more();
                }
                self.remember(context, suspects, &findings);
            } else if suspects.has_rivals {
                return Err("its workgroups share memory in a way that a few of them do not explain");
            } else if is_partial {
                findings = replay(&suspects.all)?;
            }
            observed.findings = findings;
        }
        after.restore(pool);
        Ok(())
    }

    fn remember(&self, context: Context<'_>, suspects: &Suspects, findings: &Findings<'_>) {
        if context.options.recalls_findings {
            let mut explained = lock(&self.explained);
            if explained.len() == MOST_RECALLED {
                explained.clear();
            }
            explained.insert(suspects.signals.clone(), findings.to_vec());
        }
    }
}

/// As yet with no findings and no footprints.
fn observe<'a>(context: Context<'a>, screened: &Screened, invocations: u64) -> Observed<'a> {
    let Screened { accesses, shadow_bytes, ref lines, .. } = *screened;
    Observed {
        findings: Findings::new(context),
        totals: Totals { screened: 1, invocations, accesses, shadow_bytes, ..Totals::default() },
        footprints: Vec::new(),
        coverage: Coverage::of(context.shader, lines.iter().copied()),
    }
}

/// Adds the screen's footprints to those of the replays, and reports the holes in them.
fn with_footprints<'a>(context: Context<'a>, mut observed: Observed<'a>, screened: Vec<Footprint>) -> Observed<'a> {
    if context.options.levels.is_on(Kind::UnwrittenOutput) {
        let of = |range: &BufferRange| screened.iter().find(|it| Arc::ptr_eq(&it.memory, &range.memory));
        let written = |range: &BufferRange| of(range).map(|it| it.written.ranges()).unwrap_or_default();
        holes::report(context, written, &mut observed.findings);
    }
    if context.options.footprints {
        observed.footprints = Footprint::joined(observed.footprints.into_iter().chain(screened));
    }
    observed
}

/// An alarm that was false in its witness may be true in another suspect. But after an error, the verdict is settled and
/// most such alarms are its consequences.
fn is_enough(findings: &Findings<'_>, suspects: &Suspects) -> bool {
    findings.has_errors() || suspects.alarms().all(|alarm| findings.explains(alarm))
}
