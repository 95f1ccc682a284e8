//! What no device leaves behind, and the debugger's recorder has to gather: workgroup memory, and watched values.

use std::path::PathBuf;
use std::sync::Arc;

use spirkit_data::{Error as DataError, FileFormat, Table};
use spirkit_debug::{Recorder, Setup, Sources, Wanted};
use spirkit_spirv::Location;

use super::Session;
use super::args::Assignment;
use crate::Error;
use crate::cli::{Failure, Outcome};

/// A file that is yet to be written.
pub type Unsaved = (PathBuf, Vec<u8>);

pub fn check_format(output: &Assignment) -> Outcome {
    match FileFormat::of(output.path()).map_err(Error::from)? {
        FileFormat::Png => {
            Err(Failure::usage(format!("`{}` is no picture; use .npy, .csv, .json or .bin", output.target)))
        }
        _ => Ok(()),
    }
}

pub fn file(output: &Assignment, table: Result<Table, String>) -> Outcome<Unsaved> {
    let format = FileFormat::of(output.path()).map_err(Error::from)?;
    let bytes = table.and_then(|table| table.file(format));
    let bytes = bytes.map_err(|why| Error::from(DataError::Argument(format!("`{}`: {why}", output.target))))?;
    Ok((output.path().to_owned(), bytes))
}

impl Session {
    /// Compiles the shader again with its variables, for the job to run in its place, and returns the name of its file.
    /// The inputs stay those that were made for the plain one, which are what `run` has.
    pub fn make_inspectable(&mut self, sources: &Sources) -> Outcome<Option<String>> {
        let plain = self.planned.module.spirv.clone();
        let module = self.run.module_for_debugging()?;
        for stage in self.planned.plan.job.stages_mut().filter(|it| Arc::ptr_eq(&it.module, &plain)) {
            stage.module = module.spirv.clone();
        }
        if !Arc::ptr_eq(&plain, &module.spirv) {
            let in_source =
                |location| if let Location::Inst(at) = location { plain.source_line(at).into() } else { location };
            self.planned.plan.notes.iter_mut().for_each(|note| *note = note.clone().map_locations(in_source));
        }
        self.planned.module = module;
        Ok(sources.add(&self.planned.module.origin, self.planned.module.spirv.clone()))
    }

    /// Runs the job once more, for the workgroup memory that `--out` names.
    pub(super) fn workgroup_files(&self) -> Outcome<Vec<Unsaved>> {
        if self.workgroup_outputs.is_empty() {
            return Ok(Vec::new());
        }
        let parse = |output: &Assignment| {
            output.target.parse().map_err(|why| Failure::usage(format!("`{}`: {why}", output.target)))
        };
        let workgroup_memory = self.workgroup_outputs.iter().map(parse).collect::<Outcome<_>>()?;
        let (setup, module) = (Setup::default(), &self.planned.module);
        setup.sources.add(&module.origin, module.spirv.clone());
        let recorder = Recorder::new(setup, Wanted { workgroup_memory, ..Wanted::default() });
        // The interpreter is slower, and the job is known to end.
        let job = spirkit_job::Job { timeout: None, ..self.planned.plan.job.clone() };
        let report = recorder.device().run(&job).map_err(|error| module.job_error(error))?.report;
        if report.hung {
            return Err(Failure::usage("workgroup memory cannot be saved where a workgroup waits for a later one"));
        }
        self.workgroup_outputs
            .iter()
            .zip(recorder.take().workgroup_memory)
            .map(|(output, table)| file(output, table))
            .collect()
    }
}
