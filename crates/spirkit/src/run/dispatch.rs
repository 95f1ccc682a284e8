//! Turns a [`Run`] into a job, and what a device makes of that into an [`Output`].

use spirkit_job::{Contents, Device, Groups, Job, Plan, Report, Setup, Value};

use super::output::{Bound, Finished};
use super::{Input, Missing, Output, Run, Shader};
use crate::{Diagnostic, Error, ErrorKind, Module};

/// Names, with their values.
type Constants = [(String, String)];
type JobResult<T> = Result<T, spirkit_job::Error>;

impl Run {
    pub(super) fn dispatch(
        &self,
        default_groups: Groups,
        open: impl FnOnce() -> JobResult<Box<dyn Device>>,
        note: Option<spirkit_spirv::Diagnostic>,
    ) -> Result<Output, Error> {
        let (module, constants) = self.module()?;
        let inherited = self.earlier.as_ref().map(Output::bound).transpose()?.unwrap_or_default();
        let explain = |error| match error {
            spirkit_job::Error::Shader(why) => module.refusal(self.entry.as_deref(), *why),
            other => job_error(other),
        };
        let plan = self.plan(&module, constants, default_groups, &inherited).map_err(explain)?;
        let (mut report, contents) = open().and_then(|device| self.repeat(&*device, &plan.job)).map_err(explain)?;

        plan.results(&contents).explain(&mut report.findings);
        let failed = report.has_errors();
        let said = plan.notes.iter().cloned().chain(report.findings).chain(note);
        let reports = module.locator().preferring_source().reports(said);
        if failed {
            return Err(Error::new(ErrorKind::Findings, reports));
        }
        let diagnostics = reports.into_iter().map(Diagnostic::new).collect();
        Ok(Output::new(Finished { module, plan, contents, inherited, printed: report.printed, diagnostics }))
    }

    /// The module, and the constants that are still to be set in it.
    fn module(&self) -> Result<(Module, &Constants), Error> {
        match &self.shader {
            Shader::Module(module) => Ok((module.clone(), &self.constants)),
            Shader::Overridable(compiler, text) => {
                let compiler =
                    self.constants.iter().fold(*compiler.clone(), |it, (name, value)| it.define(name, value));
                Ok((compiler.compile(&**text)?, &[]))
            }
        }
    }

    fn plan(
        &self,
        module: &Module,
        constants: &Constants,
        default_groups: Groups,
        inherited: &Bound,
    ) -> JobResult<Plan> {
        let Self { subgroup_size, timeout, .. } = *self;
        let mut job = Job { entry: self.entry.clone(), subgroup_size, timeout, ..Job::new(module.spirv.clone()) };
        for (name, value) in constants {
            job.specialize(name, value)?;
        }
        let mut setup = Setup::new(job, self.seed)?;
        setup.groups = self.groups.map_or(default_groups, Groups::Exactly);
        setup.missing = match self.missing {
            Missing::Generate => spirkit_job::Missing::Generate,
            Missing::Zero => spirkit_job::Missing::Zero,
            Missing::Error => spirkit_job::Missing::Error,
        };
        for (target, value) in inherited {
            // What this shader does not declare stays bound for a later one.
            if setup.include(target).is_ok() {
                setup.set(target, value)?;
            }
        }
        for (target, input) in &self.inputs {
            match input {
                Input::Value(value) => setup.set(target, value)?,
                Input::Text(text) => setup.set(target, &Value::parse(text)?)?,
                Input::Unusable(why) => return Err(spirkit_job::Error::Argument(format!("`{target}`: {why}"))),
            }
        }
        setup.finish()
    }

    /// Stops at the first dispatch that fails. A finding that several make is kept once.
    fn repeat(&self, device: &dyn Device, job: &Job) -> JobResult<(Report, Contents)> {
        let (mut prepared, mut all) = (device.prepare(job)?, Report::default());
        for _ in 0..self.dispatches {
            let Report { printed, mut findings, .. } = prepared.dispatch()?;
            findings
                .retain(|new| !all.findings.iter().any(|old| (&old.code, &old.location) == (&new.code, &new.location)));
            all.findings.extend(findings);
            all.printed.extend(printed);
            if all.has_errors() {
                break;
            }
        }
        Ok((all, prepared.read()?))
    }
}

/// For an error that has no place in the shader.
pub(super) fn job_error(error: spirkit_job::Error) -> Error {
    use spirkit_job::Error as Job;
    let kind = match error {
        Job::Io { path, source } => return Error::io(&path, source),
        Job::Unsupported(_) => ErrorKind::Unsupported,
        Job::Argument(_) => ErrorKind::Argument,
        Job::Data { .. } => ErrorKind::Data,
        _ => ErrorKind::Device,
    };
    Error::plain(kind, error.to_string())
}
