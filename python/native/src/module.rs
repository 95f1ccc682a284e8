//! `spirkit.Module`, and the reading of a shader that it shares with `Kernel`.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyMemoryView, PyString};
use spirkit::{Compiler, Optimizer, internal};

use crate::errors::{OrRaise, refuse, warn};

/// The arguments that say which shader is meant, and how to compile it.
pub struct Shader<'a, 'py> {
    pub path: Option<&'a Bound<'py, PyAny>>,
    pub source: Option<&'a Bound<'py, PyAny>>,
    pub entry: Option<&'a str>,
    pub defines: Option<&'a Bound<'py, PyDict>>,
    pub include_dirs: Option<&'a Bound<'py, PyAny>>,
    pub target_env: Option<&'a str>,
}

impl Shader<'_, '_> {
    pub fn read(self, py: Python<'_>) -> PyResult<(Compiler, Vec<u8>)> {
        let mut compiler = Compiler::new();
        for folder in self.include_dirs.map(one_or_several).transpose()?.into_iter().flatten() {
            let Ok(folder) = folder.extract::<PathBuf>() else {
                return refuse(py, "`include_dirs` must be paths".into());
            };
            compiler = compiler.include_dir(folder);
        }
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
            (None, Some(buffer)) if let Ok(bytes) = bytes_of(buffer) => Ok((compiler, bytes)),
            _ => refuse(py, "give either the path of a shader, or its text or bytes as `source=`".into()),
        }
    }
}

/// Python's `bytes` would also take a number, as a size, and any iterable.
fn bytes_of(buffer: &Bound<'_, PyAny>) -> PyResult<Vec<u8>> {
    PyMemoryView::from(buffer)?.call_method0("tobytes")?.extract()
}

/// Macros or constants with their values, as the command line spells them.
pub fn settings(given: Option<&Bound<'_, PyDict>>) -> PyResult<Vec<(String, String)>> {
    let setting = |item: Bound<'_, PyAny>| {
        let (name, value): (Bound<'_, PyAny>, Bound<'_, PyAny>) = item.extract()?;
        let text = match value.cast::<PyBool>() {
            // The preprocessor knows no `true`.
            Ok(truth) => u8::from(truth.is_true()).to_string(),
            Err(_) if value.is_none() => String::new(),
            Err(_) => value.str()?.to_string(),
        };
        Ok((name.str()?.to_string(), text))
    };
    // A copy of the items, since printing a value runs code that may change the dict.
    given.into_iter().flat_map(|dict| dict.items()).map(setting).collect()
}

/// A name or a path stands for a list of one.
pub fn one_or_several<'py>(given: &Bound<'py, PyAny>) -> PyResult<Vec<Bound<'py, PyAny>>> {
    /// An iterable need not end.
    const MOST: usize = 1 << 16;
    let all: Vec<_> = match given.try_iter() {
        Ok(items) if !given.is_instance_of::<PyString>() => items.take(MOST + 1).collect::<PyResult<_>>()?,
        _ => vec![given.clone()],
    };
    if all.len() > MOST {
        refuse(given.py(), format!("a list of folders or kinds has at most {MOST}"))
    } else {
        Ok(all)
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
    #[pyo3(signature = (path=None, *, source=None, entry=None, defines=None, include_dirs=None, target_env=None))]
    fn new<'py>(
        py: Python<'py>,
        path: Option<&Bound<'py, PyAny>>,
        source: Option<&Bound<'py, PyAny>>,
        entry: Option<&str>,
        defines: Option<&Bound<'py, PyDict>>,
        include_dirs: Option<&Bound<'py, PyAny>>,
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

    /// A new module, as `spirkit opt -O` or `-Os` writes it. This one must be valid in `target_env`.
    #[pyo3(signature = (*, for_size=false, target_env="vulkan1.3"))]
    fn optimize(&self, py: Python<'_>, for_size: bool, target_env: &str) -> PyResult<Self> {
        let optimizer = Optimizer::new(target_env.parse().or_raise(py)?);
        let optimizer = if for_size { optimizer.for_size() } else { optimizer.for_speed() };
        let optimized = py.detach(|| optimizer.optimize(&self.0)).or_raise(py)?;
        warn(py, &optimized.warnings())?;
        Ok(Self(optimized.module().clone()))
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
