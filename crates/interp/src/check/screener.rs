//! Checks a dispatch on the JIT, and has the interpreter explain only what the screen flags there.
//!
//! Workgroups that cannot learn of each other may run in any order, so the witnesses may as well be the first. They are
//! replayed from the memory that the dispatch found, and the screened run's memory is then put back in place.

use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;
use spirkit_runtime::BufferRange;

use super::interpret::{Workgroups, interpret};
use super::names::Context;
use super::policy::Policy;
use super::report::{Fault, Findings};
use super::{Coverage, Finding, Observed, Totals, accept, holes, lock};
use crate::screen::{Declined, Request, Screen, Screened, Signal, Suspects};
use crate::{Eagerness, Kind, Screening};

/// How many explanations a shader keeps.
const MOST_RECALLED: usize = 256;

/// What one shader's dispatches share.
#[derive(Debug, Default)]
pub(super) struct Screener {
    screen: OnceLock<Result<Screen, Declined>>,
    policy: Mutex<Policy>,
    /// The findings of earlier dispatches, by what the screen said of them.
    explained: Mutex<FxHashMap<Vec<Signal>, Vec<Finding>>>,
}

impl Screener {
    /// Runs the dispatch, or else leaves memory as it was.
    pub fn run<'a>(&self, context: Context<'a>, screening: Screening) -> Result<Observed<'a>, Declined> {
        let (Context { shader, program, options, .. }, dispatch) = (context, context.resources.dispatch);
        let (Screening { compile, eagerness }, policy) = (screening, &self.policy);
        let invocations = dispatch.group_count().saturating_mul(program.invocations() as u64);
        let most_bytes = match eagerness {
            Eagerness::Thrifty => lock(policy).budget(program, invocations)?,
            Eagerness::Always | Eagerness::Deep => u64::MAX,
        };
        let screen = self.screen.get_or_init(|| Screen::new(shader, program, options)).as_ref().map_err(|&why| why)?;
        let request = Request {
            dispatch,
            options,
            compile,
            most_bytes,
            is_worth_locating: &|accesses| eagerness == Eagerness::Deep || lock(policy).is_worth_locating(accesses),
            is_stray_an_error: &|origin| {
                let fault = Fault::at(Kind::OutOfBounds, origin);
                options.levels.is_error(fault.kind) && !accept::is_accepted(context, fault)
            },
        };
        let observed = screen.run(request).and_then(|screened| self.observe(context, screened, invocations));
        lock(policy).note_screening(observed.is_ok());
        observed
    }

    pub fn note_dispatch(&self, totals: Totals) {
        lock(&self.policy).note_dispatch(totals);
    }

    fn observe<'a>(
        &self,
        context: Context<'a>,
        screened: Screened,
        invocations: u64,
    ) -> Result<Observed<'a>, Declined> {
        let Screened { accesses, shadow_bytes, .. } = screened;
        let mut totals = Totals { screened: 1, invocations, accesses, shadow_bytes, ..Totals::default() };
        let explained = self.explain(context, &screened, &mut totals);
        let mut findings = explained.inspect_err(|_| screened.before.restore(context.resources.dispatch.pool))?;
        let Screened { mut footprints, lines, .. } = screened;
        if context.options.levels.is_on(Kind::UnwrittenOutput) {
            let of = |range: &BufferRange| footprints.iter().find(|it| Arc::ptr_eq(&it.memory, &range.memory));
            holes::report(context, |range| of(range).map(|it| it.written.clone()).unwrap_or_default(), &mut findings);
        }
        if !context.options.footprints {
            footprints.clear();
        }
        Ok(Observed { findings, totals, footprints, coverage: Coverage::of(context.shader, lines) })
    }

    fn explain<'a>(
        &self,
        context: Context<'a>,
        Screened { suspects, before, .. }: &Screened,
        totals: &mut Totals,
    ) -> Result<Findings<'a>, Declined> {
        if suspects.all.is_empty() {
            return Ok(Findings::new(context));
        }
        if let Some(findings) = lock(&self.explained).get(&suspects.signals) {
            return Ok(Findings::recall(context, findings));
        }
        let pool = context.resources.dispatch.pool;
        let after = before.take_another(pool)?;
        let mut replay = |groups: &[u64]| {
            before.restore(pool);
            let which = if suspects.has_rivals { Workgroups::InOrder(groups) } else { Workgroups::Independent(groups) };
            let observed = interpret(context, which).map_err(|_| "it cannot be replayed")?;
            totals.replayed += groups.len() as u64;
            (totals.stopped, totals.lost_order) = (observed.totals.stopped, observed.totals.lost_order);
            Ok::<_, Declined>(observed.findings)
        };

        let mut findings = replay(&suspects.witnesses)?;
        let is_partial = suspects.has_rivals || suspects.witnesses.len() < suspects.all.len();
        let is_explained = is_enough(&findings, suspects);
        if is_partial && is_explained {
            findings.note_more();
        } else if suspects.has_rivals {
            return Err("its workgroups share memory in a way that a few of them do not explain");
        } else if is_partial {
            findings = replay(&suspects.all)?;
        }
        after.restore(pool);
        if is_explained && context.options.recalls_findings && !totals.stopped {
            let mut explained = lock(&self.explained);
            if explained.len() == MOST_RECALLED {
                explained.clear();
            }
            explained.insert(suspects.signals.clone(), findings.to_vec());
        }
        Ok(findings)
    }
}

/// An alarm that was false in its witness may be true in another suspect. But after an error, the verdict is settled and
/// most such alarms are its consequences.
fn is_enough(findings: &Findings<'_>, suspects: &Suspects) -> bool {
    findings.has_errors() || suspects.alarms().all(|alarm| findings.explains(alarm))
}
