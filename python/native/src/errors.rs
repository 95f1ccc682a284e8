//! The library's errors and warnings, as the classes of `spirkit._errors`.

use pyo3::prelude::*;
use spirkit::{Diagnostic, Error, ErrorKind, Severity};

const ERRORS: &str = "spirkit._errors";

pub trait OrRaise<T> {
    fn or_raise(self, py: Python<'_>) -> PyResult<T>;
}

impl<T> OrRaise<T> for Result<T, Error> {
    fn or_raise(self, py: Python<'_>) -> PyResult<T> {
        self.map_err(|error| exception(py, &error).map_or_else(|failure| failure, PyErr::from_value))
    }
}

/// It is raised as an `ArgumentError`.
pub fn misfit(message: String) -> Error {
    spirkit::internal::error(ErrorKind::Argument, message)
}

pub fn refuse<T>(py: Python<'_>, message: String) -> PyResult<T> {
    Err(misfit(message)).or_raise(py)
}

fn exception<'py>(py: Python<'py>, error: &Error) -> PyResult<Bound<'py, PyAny>> {
    let (class, kind) = match error.kind() {
        ErrorKind::Findings => ("Findings", "findings"),
        ErrorKind::Argument => ("ArgumentError", "argument"),
        ErrorKind::Invalid => ("Error", "invalid"),
        ErrorKind::Unsupported => ("Error", "unsupported"),
        ErrorKind::Data => ("Error", "data"),
        ErrorKind::Io => ("Error", "io"),
        ErrorKind::MissingCompiler => ("Error", "missing-compiler"),
        ErrorKind::Device => ("Error", "device"),
        _ => ("Error", "malformed"),
    };
    let diagnostics: Vec<_> = error.diagnostics().iter().map(|it| diagnostic(py, it)).collect::<PyResult<_>>()?;
    // Python puts the class's name in front, which says as much as a bare `error: `.
    let text = format!("{error:?}");
    py.import(ERRORS)?.call_method1(class, (text.strip_prefix("error: ").unwrap_or(&text), kind, diagnostics))
}

fn diagnostic<'py>(py: Python<'py>, it: &Diagnostic) -> PyResult<Bound<'py, PyAny>> {
    let severity = match it.severity() {
        Severity::Note => "note",
        Severity::Warning => "warning",
        _ => "error",
    };
    let (file, line, column) = it.location().map_or((None, None, None), |at| (Some(at.file), Some(at.line), at.column));
    let fields = (it.code(), severity, it.message(), file, line, column, it.help(), format!("{it:?}"));
    py.import(ERRORS)?.call_method1("Diagnostic", fields)
}

pub fn warn(py: Python<'_>, diagnostics: &[Diagnostic]) -> PyResult<()> {
    for it in diagnostics {
        let warning = py.import(ERRORS)?.call_method1("ShaderWarning", (diagnostic(py, it)?,))?;
        py.import("warnings")?.call_method1("warn", (warning,))?;
    }
    Ok(())
}
