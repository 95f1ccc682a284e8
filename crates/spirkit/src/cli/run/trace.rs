//! `--trace`: one invocation's steps, under the lines that they come from.

use std::collections::HashMap;
use std::time::Duration;

use spirkit_cpu::{Cpu, Engine};
use spirkit_job::{Device, Job, RunReport};
use spirkit_spirv::{Diagnostic, Location, Module, Op};
use spirkit_text::on_one_line;

use super::{JobArgs, Session};
use crate::cli::locate::{InputBody, Locator};
use crate::cli::report::{Excerpt, Mark, Place};
use crate::cli::{Failure, Outcome};
use crate::run::Purpose;

/// How long a dispatch that the checker has stopped is traced. That is enough for all the steps that are kept.
pub const HANG_LIMIT: Duration = Duration::from_secs(2);

pub fn invocation(text: &str) -> Result<[u32; 3], &'static str> {
    super::args::axes(text, 0).ok_or("expected a global invocation id, a vertex or a pixel, as in `17` or `3,5,0`")
}

pub fn run(args: &JobArgs, invocation: [u32; 3]) -> Outcome {
    let session = Session::new(args, args.device.observed(Engine::Tracer(invocation))?, Purpose::Run)?;
    session.check_invocation(invocation)?;
    let mut conclusion = session.execute()?;
    session.print_steps(&mut conclusion.main.report);
    session.conclude(conclusion)
}

impl Session {
    /// Fails unless the job has this invocation, vertex or pixel.
    pub fn check_invocation(&self, invocation: [u32; 3]) -> Outcome {
        let job = &self.planned.plan.job;
        let extent = self.planned.plan.global_size;
        if invocation.iter().zip(extent).all(|(&id, extent)| u64::from(id) < extent) {
            return Ok(());
        }
        let ([x, y, z], [width, height, depth]) = (invocation, extent);
        Err(Failure::usage(if z == 0 && job.draws().next().is_some() {
            format!("there is no pixel {x},{y}: the picture has {width}x{height}")
        } else if z == 0 && job.passes().any(|pass| pass.stage.runs_alone) {
            format!("there is no vertex {x} of instance {y}: there are {width} vertices and {height} instance(s)")
        } else {
            format!("there is no invocation {x},{y},{z}: the dispatch has {width}x{height}x{depth}")
        }))
    }

    /// Runs the job again under the tracer, and adds the steps to what another device has reported.
    pub fn trace_again(&self, invocation: [u32; 3], report: &mut RunReport) -> Outcome {
        let job = &self.planned.plan.job;
        let job = Job { timeout: if report.hung { Some(HANG_LIMIT) } else { job.timeout }, ..job.clone() };
        let traced = Cpu::new(Engine::Tracer(invocation), self.args.device.threads()).run(&job);
        let traced = traced.map_err(|error| self.planned.module.job_error(error))?.report;
        report.findings.extend(traced.findings.into_iter().filter(|finding| !finding.is_error()));
        report.steps = traced.steps;
        self.print_steps(report);
        Ok(())
    }

    fn print_steps(&self, report: &mut RunReport) {
        let module = &self.planned.module;
        let compiled_from = matches!(module.origin.body, InputBody::Source(_)).then_some(&*module.origin.name);
        let lines = lines(&module.locator().preferring_source(), &module.spirv, compiled_from, &report.steps);
        report.printed.splice(..0, lines);
    }
}

/// `compiled_from` names the source of a module that has been compiled.
pub fn lines(
    locator: &Locator<'_>,
    module: &Module,
    compiled_from: Option<&str>,
    steps: &[(Location, String)],
) -> Vec<String> {
    // What fetches a stage's inputs and stores its outputs is said to come from their variables, or from its function.
    let is_fixed_function = |location: &Location| match *location {
        Location::Inst(index) => matches!(module.inst(index).op(), Op::Function | Op::Variable),
        _ => false,
    };
    let heading = |location: &Location| {
        if let (Some(source), &Location::Inst(instruction)) = (compiled_from, location)
            && module.source_line(instruction).is_none()
        {
            return format!("{source}, added by the compiler");
        }
        match locator.report(Diagnostic::note("").at(location.clone())).primary {
            Some(Mark { place: Place::Line { file, line, excerpt }, .. }) => {
                format!("{file}:{line}: {}", excerpt.as_ref().map_or("", Excerpt::meant))
            }
            mark => mark.map(|mark| mark.file).unwrap_or_default(),
        }
    };
    let mut lines = Vec::new();
    let mut headings = HashMap::new();
    let mut current = String::new();
    for (location, text) in steps.iter().filter(|(location, _)| !is_fixed_function(location)) {
        let heading = headings.entry(location).or_insert_with(|| heading(location));
        if *heading != current {
            current.clone_from(heading);
            lines.push(on_one_line(&current));
        }
        lines.push(format!("    {}", on_one_line(text)));
    }
    lines
}
