//! `spirkit.Kernel`.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use spirkit::internal::{self, Memory};
use spirkit::{Error, FindingKind, Missing, Output, Run};

use crate::arguments::Arguments;
use crate::errors::{OrRaise, refuse, warn};
use crate::interrupt::Watch;
use crate::module::{Module, Shader, one_or_several, settings};

/// A compute shader, compiled once from a file, a `Module`, or `source`, which is text or bytes.
///
/// `defines` are macros. `constants` are specialisation constants by name or id, or overrides of WGSL. `device` is
/// where `run` runs: "jit", "interp", "vulkan" or "vulkan:NAME".
#[pyclass(frozen, module = "spirkit")]
pub struct Kernel {
    kernel: spirkit::Kernel,
    /// The last call's copies of its arrays. Fresh pages would cost as much again as copying into them.
    spare: Mutex<Vec<Arc<Memory>>>,
}

/// What both ways to call a kernel take.
struct Call<'a, 'py> {
    mapping: Option<&'a Bound<'py, PyAny>>,
    groups: Option<&'a Bound<'py, PyAny>>,
    timeout: Option<f64>,
    keywords: Option<&'a Bound<'py, PyDict>>,
}

#[pymethods]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
impl Kernel {
    #[new]
    #[pyo3(signature = (
        path=None, *, source=None, entry=None, defines=None, constants=None, include_dirs=None, target_env=None,
        subgroup_size=None, device="jit"
    ))]
    fn new<'py>(
        py: Python<'py>,
        path: Option<&Bound<'py, PyAny>>,
        source: Option<&Bound<'py, PyAny>>,
        entry: Option<&str>,
        defines: Option<&Bound<'py, PyDict>>,
        constants: Option<&Bound<'py, PyDict>>,
        include_dirs: Option<&Bound<'py, PyAny>>,
        target_env: Option<&str>,
        subgroup_size: Option<u32>,
        device: &str,
    ) -> PyResult<Self> {
        let module = path.or(source).and_then(|it| it.cast::<Module>().ok());
        let mut run = match module {
            Some(_) if defines.is_some() => {
                return refuse(py, "a `Module` is compiled already, and takes no `defines`".into());
            }
            Some(module) => Run::from(module.get().0.clone()),
            None => {
                let (compiler, bytes) = Shader { path, source, entry, defines, include_dirs, target_env }.read(py)?;
                py.detach(|| Run::with_compiler(&compiler, bytes)).or_raise(py)?
            }
        };
        run = run.missing(Missing::Error).device(device.parse().or_raise(py)?);
        internal::refuse_doubts(&mut run);
        run = settings(constants)?.into_iter().fold(run, |run, (name, value)| run.constant(name, value));
        if let Some(entry) = entry {
            run = run.entry(entry);
        }
        if let Some(size) = subgroup_size {
            run = run.subgroup_size(size);
        }
        let kernel = py.detach(|| run.compile()).or_raise(py)?;
        if module.is_none() {
            warn(py, &internal::module(&kernel).or_raise(py)?.warnings())?;
        }
        Ok(Self { kernel, spare: Mutex::default() })
    }

    /// Dispatches the shader at full speed. Arguments go by the shader's names, and arrays are written in place.
    ///
    /// `groups` is one to three counts of workgroups; by default they cover the arrays. A mapping gives names that are
    /// no Python identifiers, or are keywords of this call. A read out of bounds gives zero, and a write is dropped.
    #[pyo3(signature = (mapping=None, /, *, groups=None, timeout=None, **arguments))]
    fn run<'py>(
        &self,
        py: Python<'py>,
        mapping: Option<&Bound<'py, PyAny>>,
        groups: Option<&Bound<'py, PyAny>>,
        timeout: Option<f64>,
        arguments: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<()> {
        self.call(py, self.kernel.call(), Call { mapping, groups, timeout, keywords: arguments }, Run::run)
    }

    /// Like `run`, under the checker: raises `Findings` for a race, a bad access or an undefined value.
    ///
    /// `deny`, `warn` and `allow` are kinds of findings, such as "data-race", to make errors, warnings or nothing.
    #[pyo3(signature = (mapping=None, /, *, groups=None, timeout=None, deny=None, warn=None, allow=None, **arguments))]
    fn check<'py>(
        &self,
        py: Python<'py>,
        mapping: Option<&Bound<'py, PyAny>>,
        groups: Option<&Bound<'py, PyAny>>,
        timeout: Option<f64>,
        deny: Option<&Bound<'py, PyAny>>,
        warn: Option<&Bound<'py, PyAny>>,
        allow: Option<&Bound<'py, PyAny>>,
        arguments: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<()> {
        let mut run = self.kernel.call();
        run = finding_kinds(deny)?.into_iter().fold(run, Run::deny);
        run = finding_kinds(warn)?.into_iter().fold(run, Run::warn);
        run = finding_kinds(allow)?.into_iter().fold(run, Run::allow);
        self.call(py, run, Call { mapping, groups, timeout, keywords: arguments }, Run::check)
    }
}

impl Kernel {
    fn call(
        &self,
        py: Python<'_>,
        mut run: Run,
        call: Call<'_, '_>,
        dispatch: fn(&Run) -> Result<Output, Error>,
    ) -> PyResult<()> {
        if let Some(groups) = call.groups {
            let [x, y, z] = group_counts(groups)?;
            run = run.groups(x, y, z);
        }
        match call.timeout.map(Duration::try_from_secs_f64) {
            Some(Ok(limit)) if !limit.is_zero() => run = run.timeout(limit),
            Some(_) => return refuse(py, "`timeout` must be a number of seconds above zero".into()),
            None => {}
        }
        let mut arguments = Arguments::default();
        call.mapping.into_iter().chain(call.keywords.map(Bound::as_any)).try_for_each(|it| arguments.add_all(it))?;

        let watch = Watch::start();
        if let Some(watch) = &watch {
            internal::set_interrupt(&mut run, watch.flag.clone());
        }
        let output = py.detach(|| {
            let mut spare = std::mem::take(&mut *self.spare());
            arguments.give(&mut run, &mut spare)?;
            drop(spare);
            let output = dispatch(&run)?;
            arguments.take_results(internal::written(&output))?;
            *self.spare() = arguments.spare_memory();
            Ok(output)
        });
        drop(watch);
        py.check_signals()?;

        let output = output.or_raise(py)?;
        for text in output.printed() {
            py.import("builtins")?.call_method1("print", (text.strip_suffix('\n').unwrap_or(text),))?;
        }
        warn(py, output.diagnostics())
    }

    fn spare(&self) -> MutexGuard<'_, Vec<Arc<Memory>>> {
        self.spare.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn group_counts(groups: &Bound<'_, PyAny>) -> PyResult<[u32; 3]> {
    if !groups.is_instance_of::<PyTuple>()
        && let Ok(count) = groups.extract()
    {
        return Ok([count, 1, 1]);
    }
    // The length comes first, since room is made for all that a sequence says it has.
    if matches!(groups.len(), Ok(1..=3))
        && let Ok(counts) = groups.extract::<Vec<u32>>()
    {
        return Ok([0, 1, 2].map(|axis| counts.get(axis).copied().unwrap_or(1)));
    }
    refuse(groups.py(), format!("`groups` must be one to three whole numbers, not {}", groups.repr()?))
}

fn finding_kinds(names: Option<&Bound<'_, PyAny>>) -> PyResult<Vec<FindingKind>> {
    let Some(names) = names else { return Ok(Vec::new()) };
    let kinds = internal::finding_kinds();
    let kind = |name: String| match kinds.iter().find(|(own, _)| *own == name) {
        Some(&(_, kind)) => Ok(kind),
        None => {
            let all: Vec<_> = kinds.iter().map(|(own, _)| *own).collect();
            refuse(names.py(), format!("`{name}` is not one of {}", all.join(", ")))
        }
    };
    one_or_several(names)?.iter().map(|name| kind(name.str()?.to_string())).collect()
}
