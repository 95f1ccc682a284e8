//! Runs workgroups on the interpreter, under observation.

use std::sync::{Mutex, PoisonError};

use spirkit_runtime::{KernelError, lock};
use spirkit_spirv::Diagnostic;

use super::monitor::Monitor;
use super::names::Context;
use super::race::RaceState;
use super::report::Findings;
use super::{Coverage, Footprint, Observed, Totals, holes};
use crate::machine::Run;
use crate::program::Program;
use crate::{Kind, Schedule};

/// The most workgroups that may wait for each other, which is about what a large GPU holds.
const MOST_RESIDENTS: u64 = 1024;
/// Fewer do, if together they would take more memory than this.
const RESIDENT_BYTES: u64 = 512 << 20;

/// Which workgroups of a dispatch to run, by their indices.
#[derive(Clone, Copy)]
pub(super) enum Workgroups<'a> {
    All,
    /// None of them races with another workgroup.
    Independent(&'a [u64]),
    InOrder(&'a [u64]),
}

/// Workgroups that cannot learn of each other are shared out among the threads: if they race in one order they do in
/// all. The others take turns on one thread, so that their order is the checker's own.
pub(super) fn interpret<'a>(context: Context<'a>, workgroups: Workgroups<'_>) -> Result<Observed<'a>, Diagnostic> {
    let Context { program, resources, options, .. } = context;
    let dispatch = context.resources.dispatch;
    let is_serial = program.communicates || options.schedule != Schedule::default();
    let mut run = Run::new(program, resources);
    run.schedule = options.schedule;
    if is_serial {
        run.most_residents = most_residents(program).min(dispatch.group_count()).max(1) as usize;
    }
    run.work_limit = options.work_limit();
    let finds_holes = options.levels.is_on(Kind::UnwrittenOutput) && matches!(workgroups, Workgroups::All);
    let mut races = None;
    if finds_holes || options.levels.looks_for_races() {
        races = Some(RaceState::new(context, if is_serial { run.most_residents } else { dispatch.pool.threads() }));
    }

    let monitors = Mutex::new(Vec::new());
    let work = |places: &mut dyn Iterator<Item = u64>| {
        let (own, ended) = run.work(places, || Monitor::new(context, races.as_ref()));
        lock(&monitors).extend(own);
        ended
    };
    let ended = match workgroups {
        Workgroups::All if is_serial => dispatch.pool.run(1, |_| work(&mut (0..dispatch.group_count()))),
        Workgroups::All => dispatch.run_groups(|claims| work(&mut claims.flatten())),
        Workgroups::Independent(groups) => {
            dispatch.pool.run(groups.len() as u64, |claims| work(&mut claims.flatten().map(|at| groups[at as usize])))
        }
        Workgroups::InOrder(groups) => dispatch.pool.run(1, |_| work(&mut groups.iter().copied())),
    };
    let stopped = match ended {
        Ok(()) => false,
        Err(KernelError::Cancelled { .. }) => true,
        Err(KernelError::Failed(diagnostic)) => return Err(diagnostic),
    };
    let mut observed = gather(context, monitors.into_inner().unwrap_or_else(PoisonError::into_inner), stopped);
    if let Some(races) = &races {
        observed.totals.shadow_bytes += races.bytes();
        if finds_holes {
            holes::report(context, |range| races.written(range), &mut observed.findings);
        }
    }
    Ok(observed)
}

fn most_residents(program: &Program) -> u64 {
    // A register has eight bytes for each lane and a taint, and workgroup memory has its shadow.
    let bytes = 16 * u64::from(program.registers) * program.invocations() as u64 + 16 * program.workgroup_bytes;
    MOST_RESIDENTS.min(RESIDENT_BYTES / bytes.max(1))
}

fn gather<'a>(context: Context<'a>, monitors: Vec<Monitor<'_>>, stopped: bool) -> Observed<'a> {
    let Context { program, options, .. } = context;
    let mut findings = Findings::new(context);
    let mut footprints = Vec::new();
    let mut totals = Totals::default();
    let mut has_run = vec![false; program.steps.len()];
    let mut shadow_bytes = 0;
    for monitor in monitors {
        totals.add(monitor.totals());
        shadow_bytes += monitor.totals().shadow_bytes;
        has_run.iter_mut().zip(&monitor.has_run).for_each(|(all, own)| *all |= own);
        findings.merge(monitor.findings);
        footprints.extend(monitor.footprints.finish());
    }
    if stopped {
        findings.stop();
    } else {
        findings.excuse_discarded_reads();
    }
    let mut coverage = Coverage::default();
    if options.coverage {
        coverage = Coverage::of(context.shader, program.lines.iter().map(|&(line, step)| (line, has_run[step])));
    }
    let totals = Totals { shadow_bytes, stopped, ..totals };
    let footprints = Footprint::joined(footprints);
    Observed { findings, totals, footprints, coverage }
}
