//! `--trace`: one invocation's steps, under the lines that they come from.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use spirkit_interp::Tracer;
use spirkit_ir::{Origin, Shader};
use spirkit_job::{Cpu, Engine, Groups, Report};
use spirkit_runtime::{Dispatch, KernelError, KernelOptions};
use spirkit_spirv::limits::MAX_TRACED_STEPS;
use spirkit_spirv::{Diagnostic, InstIndex};
use spirkit_text::on_one_line;

use super::{JobArgs, Session};
use crate::cli::locate::Form;
use crate::cli::{Failure, Outcome};

#[derive(Default)]
struct Steps {
    kept: Vec<(InstIndex, String)>,
    dropped: u64,
}

struct Traced {
    invocation: [u32; 3],
    steps: Arc<Mutex<Steps>>,
}

impl Engine for Traced {
    type Kernel = Tracer;

    fn name(&self) -> &'static str {
        "interp"
    }

    fn load(&self, shader: Arc<Shader>, options: KernelOptions) -> Result<Tracer, Diagnostic> {
        Tracer::new(shader, options)
    }

    fn dispatch(&self, tracer: &Tracer, dispatch: &Dispatch<'_>, _: &mut Report) -> Result<(), KernelError> {
        tracer.trace(dispatch, self.invocation, &|origin: Origin, text| {
            let mut steps = self.steps.lock().unwrap_or_else(PoisonError::into_inner);
            if steps.kept.len() < MAX_TRACED_STEPS {
                steps.kept.push((InstIndex(origin.instruction), text));
            } else {
                steps.dropped += 1;
            }
        })
    }
}

pub fn invocation(text: &str) -> Result<[u32; 3], &'static str> {
    super::args::axes(text, 0).ok_or("expected a global invocation id, as in `17` or `3,5,0`")
}

pub fn run(args: &JobArgs, invocation: [u32; 3]) -> Outcome {
    if matches!(args.device.device, spirkit_engines::DeviceName::Vulkan(_)) {
        return Err(Failure::usage("--trace runs on spirkit's interpreter, not on a Vulkan device"));
    }
    let steps = Arc::default();
    let engine = Traced { invocation, steps: Arc::clone(&steps) };
    let session = Session::new(args, Box::new(Cpu::new(engine, args.device.threads())), Groups::Covering)?;
    let extent = session.plan.global_size();
    if invocation.iter().zip(extent).any(|(&id, extent)| u64::from(id) >= extent) {
        let ([x, y, z], [width, height, depth]) = (invocation, extent);
        return Err(Failure::usage(format!(
            "there is no invocation {x},{y},{z}: the dispatch has {width}x{height}x{depth}"
        )));
    }
    let mut conclusion = session.execute()?;
    let steps = std::mem::take(&mut *steps.lock().unwrap_or_else(PoisonError::into_inner));
    conclusion.main.report.printed.splice(..0, lines(&session, steps));
    session.conclude(conclusion)
}

fn lines(session: &Session<'_>, Steps { kept, dropped }: Steps) -> Vec<String> {
    let locator = session.input.locator().preferring_source();
    let heading = |instruction: InstIndex| {
        let input = &session.input;
        if matches!(input.origin.form, Form::Source(_)) && input.module.source_line(instruction).is_none() {
            return format!("{}, added by the compiler", input.origin.name);
        }
        let at = &locator.report(Diagnostic::note("").at(instruction)).to_json()["location"];
        let [file, text] = ["file", "text"].map(|field| at[field].as_str().unwrap_or_default());
        format!("{file}:{}: {text}", at["line"])
    };
    let (mut lines, mut headings, mut current) = (Vec::new(), HashMap::new(), String::new());
    for (instruction, text) in kept {
        let heading = headings.entry(instruction).or_insert_with(|| heading(instruction));
        if *heading != current {
            current.clone_from(heading);
            lines.push(on_one_line(&current));
        }
        lines.push(format!("    {}", on_one_line(&text)));
    }
    lines.extend((dropped > 0).then(|| format!("{dropped} more steps are not shown")));
    lines
}
