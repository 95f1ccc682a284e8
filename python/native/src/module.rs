//! `spirkit.Module`, and the reading of a shader that it shares with `Kernel`.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyString};
use spirkit::{Compiler, internal};

use crate::errors::{OrRaise, refuse, warn};

/// The arguments that say which shader is meant, and how to compile it.
pub struct Shader<'a, 'py> {
    pub path: Option<&'a Bound<'py, PyAny>>,
    pub source: Option<&'a Bound<'py, PyAny>>,
    pub entry: Option<&'a str>,
    pub defines: Option<&'a Bound<'py, PyDict>>,
    pub include_dirs: Vec<PathBuf>,
    pub target_env: Option<&'a str>,
}

impl Shader<'_, '_> {
    pub fn read(self, py: Python<'_>) -> PyResult<(Compiler, Vec<u8>)> {
        let mut compiler = self.include_dirs.into_iter().fold(Compiler::new(), Compiler::include_dir);
        compiler =
            settings(self.defines)?.iter().fold(compiler, |compiler, (name, value)| compiler.define(name, value));
        if let Some(entry) = self.entry {
            compiler = compiler.entry(entry);
        }
        if let Some(name) = self.target_env {
            compiler = compiler.target_env(name.parse().or_raise(py)?);
        }
        match (self.path.map(|path| path.extract::<PathBuf>()), self.source) {
            (Some(Ok(path)), None) if !path.to_string_lossy().contains(['\n', '{']) || path.exists() => {
                Ok((compiler.name(&path), internal::read_file(&path).or_raise(py)?))
            }
            (None, Some(text)) if let Ok(text) = text.cast::<PyString>() => Ok((compiler, text.to_str()?.into())),
            (None, Some(bytes)) if let Ok(bytes) = py.get_type::<PyBytes>().call1((bytes,)) => {
                Ok((compiler, bytes.extract()?))
            }
            _ => refuse(py, "give either the path of a shader, or its text or bytes as `source=`".into()),
        }
    }
}

/// Macros or constants with their values, as the command line spells them.
pub fn settings(given: Option<&Bound<'_, PyDict>>) -> PyResult<Vec<(String, String)>> {
    let setting = |(name, value): (Bound<'_, PyAny>, Bound<'_, PyAny>)| {
        let text = match value.cast::<PyBool>() {
            // The preprocessor knows no `true`.
            Ok(truth) => u8::from(truth.is_true()).to_string(),
            Err(_) if value.is_none() => String::new(),
            Err(_) => value.str()?.to_string(),
        };
        Ok((name.str()?.to_string(), text))
    };
    given.into_iter().flatten().map(setting).collect()
}

pub fn choose<T: Copy>(py: Python<'_>, name: &str, choices: &[(&str, T)]) -> PyResult<T> {
    match choices.iter().find(|(own, _)| *own == name) {
        Some(&(_, choice)) => Ok(choice),
        None => refuse(
            py,
            format!("`{name}` is not one of {}", choices.iter().map(|it| it.0).collect::<Vec<_>>().join(", ")),
        ),
    }
}

/// A SPIR-V module: read, assembled or compiled from a file, or from `source`, which is text or bytes.
///
/// SPIR-V in any form, WGSL, GLSL, HLSL and Slang are told apart by content.
#[pyclass(frozen, module = "spirkit")]
pub struct Module(pub spirkit::Module);

#[pymethods]
impl Module {
    #[new]
    #[pyo3(signature = (path=None, *, source=None, entry=None, defines=None, include_dirs=Vec::new(), target_env=None))]
    fn new<'py>(
        py: Python<'py>,
        path: Option<&Bound<'py, PyAny>>,
        source: Option<&Bound<'py, PyAny>>,
        entry: Option<&str>,
        defines: Option<&Bound<'py, PyDict>>,
        include_dirs: Vec<PathBuf>,
        target_env: Option<&str>,
    ) -> PyResult<Self> {
        let (compiler, bytes) = Shader { path, source, entry, defines, include_dirs, target_env }.read(py)?;
        let module = py.detach(|| compiler.compile(bytes)).or_raise(py)?;
        warn(py, &module.warnings())?;
        Ok(Self(module))
    }

    /// The binary, as a `.spv` file holds it.
    fn __bytes__<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &self.0.to_bytes())
    }

    /// The module as `spirv-dis` prints it.
    fn disassemble(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.disassemble())
    }

    /// Raises an `Error` with each rule of SPIR-V and of this environment that the module breaks.
    #[pyo3(signature = (target_env="vulkan1.3"))]
    fn validate(&self, py: Python<'_>, target_env: &str) -> PyResult<()> {
        py.detach(|| self.0.validate(target_env.parse()?)).or_raise(py)
    }

    /// Entry points, resources, types and constants, as the JSON of `spirkit reflect` has them.
    #[pyo3(signature = (entry=None))]
    fn reflect<'py>(&self, py: Python<'py>, entry: Option<&str>) -> PyResult<Bound<'py, PyAny>> {
        let json = internal::reflection_json(&self.0, entry).or_raise(py)?;
        py.import("json")?.call_method1("loads", (json,))
    }

    /// The module as "glsl", "hlsl", "msl" or "wgsl". `profile` is spelt as for `spirkit cross`.
    #[pyo3(signature = (language, *, entry=None, profile=None))]
    fn translate(
        &self,
        py: Python<'_>,
        language: &str,
        entry: Option<&str>,
        profile: Option<&str>,
    ) -> PyResult<String> {
        let mut translator = internal::translator(language, profile).or_raise(py)?;
        if let Some(entry) = entry {
            translator = translator.entry(entry);
        }
        let translation = py.detach(|| translator.translate(&self.0)).or_raise(py)?;
        warn(py, &translation.warnings)?;
        Ok(translation.text)
    }
}
