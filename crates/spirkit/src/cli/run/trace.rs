//! `--trace`: one invocation's steps, under the lines that they come from.

use std::collections::HashMap;

use spirkit_cpu::Engine;
use spirkit_spirv::{Diagnostic, Location, Op};
use spirkit_text::on_one_line;

use super::{JobArgs, Session};
use crate::Module;
use crate::cli::locate::InputBody;
use crate::cli::{Failure, Outcome};
use crate::run::Purpose;

pub fn invocation(text: &str) -> Result<[u32; 3], &'static str> {
    super::args::axes(text, 0).ok_or("expected a global invocation id, a vertex or a pixel, as in `17` or `3,5,0`")
}

pub fn run(args: &JobArgs, invocation: [u32; 3]) -> Outcome {
    let session = Session::new(args, args.device.observed(Engine::Tracer(invocation))?, Purpose::Run)?;
    let job = &session.planned.plan.job;
    let (is_fragment, is_vertex) = (job.draws().next().is_some(), job.passes().any(|pass| pass.stage.runs_alone));
    let extent = session.planned.plan.global_size;
    if invocation.iter().zip(extent).any(|(&id, extent)| u64::from(id) >= extent) {
        let ([x, y, z], [width, height, depth]) = (invocation, extent);
        return Err(Failure::usage(if is_fragment && z == 0 {
            format!("there is no pixel {x},{y}: the picture has {width}x{height}")
        } else if is_vertex && z == 0 {
            format!("there is no vertex {x} of instance {y}: there are {width} vertices and {height} instance(s)")
        } else {
            format!("there is no invocation {x},{y},{z}: the dispatch has {width}x{height}x{depth}")
        }));
    }
    let mut conclusion = session.execute()?;
    let report = &mut conclusion.main.report;
    if is_fragment || is_vertex {
        report.steps.retain(|(location, _)| !is_fixed_function(&session.planned.module, location));
    }
    report.printed.splice(..0, lines(&session.planned.module, &report.steps));
    session.conclude(conclusion)
}

/// What fetches a stage's inputs and stores its outputs is said to come from their variables, or from its entry function.
fn is_fixed_function(module: &Module, location: &Location) -> bool {
    matches!(*location, Location::Inst(index) if matches!(module.spirv.inst(index).op(), Op::Function | Op::Variable))
}

fn lines(module: &Module, steps: &[(Location, String)]) -> Vec<String> {
    let locator = module.locator().preferring_source();
    let heading = |location: &Location| {
        if let (InputBody::Source(_), &Location::Inst(instruction)) = (&module.origin.body, location)
            && module.spirv.source_line(instruction).is_none()
        {
            return format!("{}, added by the compiler", module.origin.name);
        }
        let at = &locator.report(Diagnostic::note("").at(location.clone())).to_json()["location"];
        let [file, text] = ["file", "text"].map(|field| at[field].as_str().unwrap_or_default());
        format!("{file}:{}: {text}", at["line"])
    };
    let (mut lines, mut headings, mut current) = (Vec::new(), HashMap::new(), String::new());
    for (location, text) in steps {
        let heading = headings.entry(location).or_insert_with(|| heading(location));
        if *heading != current {
            current.clone_from(heading);
            lines.push(on_one_line(&current));
        }
        lines.push(format!("    {}", on_one_line(text)));
    }
    lines
}
