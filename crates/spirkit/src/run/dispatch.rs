//! The one path from a [`Run`] to a job, and from a device to results. The command takes it too.

use std::sync::Arc;
use std::time::Duration;

use spirkit_data::Value;
use spirkit_harness::{EdgeCase, Groups, Plan, Setup};
use spirkit_interp::{CheckOptions, Kind, Level};
use spirkit_job::{Device, Outcome, Prepared, RunReport};
use spirkit_report::report::Report;
use spirkit_spirv::Location;

use super::code::Variant;
use super::output::Finished;
use super::{Input, Missing, Output, Run};
use crate::{Diagnostic, Error, ErrorKind, Module};

/// What a run is for, which decides how many workgroups it has by default.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Run,
    Check,
}

/// A run with all its inputs in place.
pub(crate) struct Planned {
    pub module: Module,
    pub plan: Plan,
}

/// The checker's defaults. A limit on the whole dispatch replaces its own on each workgroup.
pub(crate) fn check_options(timeout: Option<Duration>) -> CheckOptions {
    let mut options = CheckOptions::default();
    if timeout.is_some() {
        options.workgroup_time_limit = None;
    }
    // Only a program's command buffers, which the driver sees, can lack a pipeline barrier.
    options.levels.set(Kind::MissingBarrier, Level::Off);
    options
}

impl Run {
    pub(super) fn variant(&self) -> Variant {
        let entries = self.passes().iter().map(|pass| pass.entry.clone()).collect();
        Variant { entries, constants: self.constants.clone(), subgroup_size: self.subgroup_size }
    }

    #[cfg(feature = "cli")]
    pub(crate) fn module(&self) -> Result<Module, Error> {
        self.code.module(&self.variant())
    }

    #[cfg(feature = "cli")]
    pub(crate) fn module_for_debugging(&self) -> Result<Module, Error> {
        self.code.module_for_debugging(&self.variant())
    }

    /// Whether the name is that of a resource, or of a part of one.
    #[cfg(feature = "cli")]
    pub(crate) fn has_target(&self, name: &str) -> Result<bool, Error> {
        Ok(Setup::new(self.code.interface(&self.module()?, &self.variant())?).include(name).is_ok())
    }

    pub(crate) fn plan(&self, purpose: Purpose) -> Result<Planned, Error> {
        self.plan_with(purpose, None)
    }

    /// Whether planning it again gives the same, which it does not once a pipe has been read.
    #[cfg(feature = "cli")]
    pub(crate) fn is_repeatable(&self) -> bool {
        self.inputs.iter().all(|(_, input)| !matches!(input, Input::File(path) if !path.is_file()))
    }

    pub(crate) fn plan_with(&self, purpose: Purpose, edge_case: Option<EdgeCase>) -> Result<Planned, Error> {
        let variant = self.variant();
        let module = self.code.module(&variant)?;
        let mut setup = Setup::new(self.code.interface(&module, &variant)?);
        (setup.seed, setup.edge_case) = (self.seed, edge_case);
        setup.missing = match self.missing {
            Missing::Generate => spirkit_harness::Missing::Generate,
            Missing::Zero => spirkit_harness::Missing::Zero,
            Missing::Error => spirkit_harness::Missing::Error,
        };
        setup.is_strict = self.is_strict;
        setup.can_share = purpose == Purpose::Check || !matches!(self.device, crate::Device::Vulkan(_));
        self.aliases.iter().try_for_each(|(target, other)| setup.alias(target, other))?;
        if let Some(earlier) = &self.earlier {
            for (target, value) in earlier.bound()? {
                // What this shader does not declare stays bound for a later one.
                if setup.include(target).is_ok() {
                    setup.set(target, value)?;
                }
            }
        }
        for (target, input) in &self.inputs {
            match input {
                Input::Value(value) => setup.set(target, value)?,
                Input::Array(array) => setup.bind(target, array)?,
                Input::Text(text) => setup.set(target, &Value::parse(text)?)?,
                Input::File(path) => setup.set(target, &Value::read(path)?)?,
                Input::Unusable(why) => return Err(Error::plain(ErrorKind::Argument, format!("`{target}`: {why}"))),
            }
        }
        self.kept.iter().try_for_each(|target| setup.include(target))?;

        let default = if purpose == Purpose::Check { Groups::CoveringOrSeveral } else { Groups::Covering };
        let default = self.size.map_or(default, Groups::Pixels);
        let groups: Vec<Groups> = self.passes().iter().map(|it| it.groups.map_or(default, Groups::Exactly)).collect();
        let mut plan = setup.finish(&groups)?;
        let is_idle = plan.job.draws().next().is_none() && plan.job.passes().all(|it| it.groups.contains(&0));
        if purpose == Purpose::Check && (self.dispatches == 0 || is_idle) {
            return Err(Error::plain(ErrorKind::Argument, "a dispatch of no workgroups leaves nothing to check"));
        }
        plan.job.timeout = self.timeout;
        plan.job.interrupt = self.interrupt.clone();
        Ok(Planned { module, plan })
    }

    pub(super) fn dispatch(
        &self,
        purpose: Purpose,
        device: Arc<dyn Device>,
        note: Option<&str>,
    ) -> Result<Output, Error> {
        let planned = self.plan(purpose)?;
        let mut prepared = planned.prepare(&*device)?;
        let report = planned.execute(&mut *prepared, self.dispatches)?;
        let Outcome { mut report, contents } = planned.finish(prepared, report)?;
        report.findings.extend(note.map(spirkit_spirv::Diagnostic::note));
        let reports = planned.reports(&report.findings);
        if report.has_errors() {
            return Err(Error::new(ErrorKind::Findings, reports));
        }
        let written = planned.plan.results(&contents).write_back()?;
        let diagnostics = reports.into_iter().map(Diagnostic::new).collect();
        let earlier = self.earlier.as_ref().map(Output::bound).transpose()?;
        let printed = report.printed;
        Ok(Output::new(Finished {
            planned,
            contents,
            inherited: earlier.cloned().unwrap_or_default(),
            printed,
            written,
            diagnostics,
        }))
    }
}

impl Planned {
    pub fn prepare<'a>(&'a self, device: &'a dyn Device) -> Result<Box<dyn Prepared + 'a>, Error> {
        device.prepare(&self.plan.job).map_err(|error| self.module.job_error(error))
    }

    /// Runs the job `times` over, each on the memory that the last left, unless one fails.
    pub fn execute(&self, prepared: &mut dyn Prepared, times: u32) -> Result<RunReport, Error> {
        let mut report = RunReport::default();
        for _ in 0..times {
            report.append(prepared.run().map_err(|error| self.module.job_error(error))?);
            if report.has_errors() {
                break;
            }
        }
        report.merge_stages();
        Ok(report)
    }

    pub fn finish(&self, prepared: Box<dyn Prepared + '_>, mut report: RunReport) -> Result<Outcome, Error> {
        let contents = prepared.finish().map_err(|error| self.module.job_error(error))?;
        self.plan.results(&contents).explain(&mut report.findings);
        Ok(Outcome { report, contents })
    }

    /// The notes on the inputs and then these findings, with their lines.
    pub fn reports<'a>(&self, findings: impl IntoIterator<Item = &'a spirkit_spirv::Diagnostic>) -> Vec<Report> {
        let locator = self.module.locator().preferring_source();
        // A note on a value is not about the shader's file.
        let note = |it: &spirkit_spirv::Diagnostic| {
            if it.location == Location::Whole { it.clone().into() } else { locator.report(it.clone()) }
        };
        let mut reports: Vec<Report> = self.plan.notes.iter().map(note).collect();
        reports.extend(locator.reports(findings.into_iter().cloned()));
        reports
    }
}

impl Module {
    pub(crate) fn job_error(&self, error: spirkit_job::Error) -> Error {
        match error {
            spirkit_job::Error::Shader(why) | spirkit_job::Error::FragmentShader(why) => self.refusal(None, *why),
            spirkit_job::Error::Findings(findings) => Error::new(ErrorKind::Findings, self.locator().reports(findings)),
            spirkit_job::Error::Unsupported(why) => Error::plain(ErrorKind::Unsupported, why),
            spirkit_job::Error::Argument(why) => Error::plain(ErrorKind::Argument, why),
            spirkit_job::Error::Device(why) => Error::plain(ErrorKind::Device, why),
        }
    }
}

#[doc(hidden)]
impl From<spirkit_data::Error> for Error {
    fn from(error: spirkit_data::Error) -> Self {
        let kind = match error {
            spirkit_data::Error::Io { path, source } => return Self::io(&path, source),
            spirkit_data::Error::Unsupported(_) => ErrorKind::Unsupported,
            spirkit_data::Error::Argument(_) => ErrorKind::Argument,
            spirkit_data::Error::Content { .. } => ErrorKind::Data,
        };
        Self::plain(kind, error.to_string())
    }
}
