//! An Amber script or a dump, as the program of a session.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use spirkit_amber::{Subject, Verdict};
use spirkit_debug::{Setup, Sources};
use spirkit_job::Device;

use super::launch::Ending;
use crate::cli::folder::{SCRIPT_EXTENSIONS, files_under};
use crate::cli::input::{display_name, read_bytes};
use crate::cli::locate::{InputBody, Origin};
use crate::cli::run::JobArgs;
use crate::cli::{Failure, Outcome, test};

pub struct Script {
    path: PathBuf,
    text: String,
    origin: Origin,
    options: spirkit_amber::Options,
}

/// The path itself if it is a script, or the one script in a folder.
pub fn script_at(path: &Path) -> Outcome<Option<PathBuf>> {
    if !path.is_dir() {
        let has_extension =
            path.extension().is_some_and(|own| SCRIPT_EXTENSIONS.iter().any(|it| own.eq_ignore_ascii_case(it)));
        let is_script = has_extension || path.is_file() && read_bytes(path)?.trim_ascii_start().starts_with(b"#!amber");
        return Ok(is_script.then(|| path.to_owned()));
    }
    match &files_under(path, SCRIPT_EXTENSIONS)?[..] {
        [only] => Ok(Some(only.clone())),
        [] => Err(Failure::usage(format!("{} is a folder, and has no dump or script in it", path.display()))),
        several => {
            let names = spirkit_data::list(several.iter().map(|script| display_name(script)));
            Err(Failure::usage(format!("{} has several scripts; choose one of {names}", path.display())))
        }
    }
}

impl Script {
    pub fn new(path: PathBuf, job: &JobArgs, setup: &Setup) -> Outcome<Self> {
        if job.has_inputs_or_results() {
            return Err(Failure::usage(
                "a script has its own inputs, workgroups and expectations, so it takes no flags for them",
            ));
        }
        let text = spirkit_source::decode(&read_bytes(&path)?);
        let origin = || Origin { name: display_name(&path), body: InputBody::Text(text.clone().into_bytes()) };
        let (sources, script) = (setup.sources.clone(), origin());
        let mut options = spirkit_amber::Options::default();
        options.target_env = job.input.target_env;
        options.unguarded_wgsl = job.input.unguarded_wgsl;
        options.subgroup_size = job.device.subgroup_size;
        options.debug_variables = true;
        options.on_compiled = Some(Arc::new(move |shader| add_shader(&sources, shader, &script)));
        let script = Self { origin: origin(), path, text, options };
        match spirkit_debug::rehearse(setup.clone(), |device| script.run(device)) {
            (Verdict::Invalid | Verdict::Unsupported, ending) => Err(Failure::Rejected(ending.reports)),
            (Verdict::Passed | Verdict::Failed, _) => Ok(script),
        }
    }

    pub fn run(&self, device: &dyn Device) -> (Verdict, Ending) {
        let outcome = spirkit_amber::run(&self.path, &self.text, device, &self.options);
        let has_failed = outcome.verdict != Verdict::Passed;
        let verdict = format!("{}: {}", if has_failed { "failed" } else { "passed" }, self.origin.name);
        let printed = outcome.printed.into_iter().chain([verdict]).collect::<Vec<_>>().join("\n");
        let reports = outcome.messages.into_iter().map(|message| test::locate(message, &self.origin)).collect();
        (outcome.verdict, Ending { printed, reports, has_failed })
    }
}

fn add_shader(sources: &Sources, shader: &Subject, script: &Origin) {
    let Some(module) = shader.module.clone() else { return };
    let own_file = test::own_file(shader);
    let origin = own_file.as_ref().unwrap_or(script);
    // A compiled module holds its source's text.
    let source = Origin { name: origin.name.clone(), body: InputBody::Source(Vec::new()) };
    sources.add(if shader.is_source { &source } else { origin }, module);
}
