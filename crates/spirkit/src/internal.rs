//! What spirkit's Python module needs beyond the library's interface. It changes in any release.

pub use spirkit_data::npy::columns;
pub use spirkit_harness::{HostArray, Item};
pub use spirkit_job::{Scalar, ScalarKind};
pub use spirkit_runtime::{BufferRange, Cancel, Memory};

use crate::run::Input;
use crate::{Error, ErrorKind, FindingKind, Kernel, Module, Output, Run};

pub fn error(kind: ErrorKind, message: String) -> Error {
    Error::plain(kind, message)
}

pub fn read_file(path: &std::path::Path) -> Result<Vec<u8>, Error> {
    crate::compiler::read_file(path)
}

pub fn module(kernel: &Kernel) -> Result<Module, Error> {
    kernel.call().module()
}

pub fn finding_kinds() -> Vec<(&'static str, FindingKind)> {
    crate::run::KINDS.iter().map(|&(kind, internal)| (internal.name(), kind)).collect()
}

pub fn give_json(run: &mut Run, target: String, json: serde_json::Value) {
    run.inputs.push((target, Input::Value(spirkit_data::Value::Json(json).into())));
}

pub fn give_array(run: &mut Run, target: String, array: HostArray) {
    run.inputs.push((target, Input::Array(array)));
}

/// Raising the flag stops the dispatch.
pub fn set_interrupt(run: &mut Run, flag: Cancel) {
    run.interrupt = Some(flag);
}

/// Makes errors of the warnings about values, such as one that rounds to another integer.
pub fn refuse_doubts(run: &mut Run) {
    run.is_strict = true;
}

/// The targets whose arrays the shader may have changed.
pub fn written(output: &Output) -> &[String] {
    output.written()
}

/// What `spirkit reflect` prints.
pub fn reflection_json(module: &Module, entry: Option<&str>) -> Result<String, Error> {
    let interface = spirkit_reflect::reflect(&module.spirv, entry);
    Ok(interface.map_err(|error| Error::new(ErrorKind::Argument, module.locator().reports([error])))?.to_json())
}

/// For a language and a profile as `spirkit cross` spells them.
#[cfg(feature = "translate")]
pub fn translator(language: &str, profile: Option<&str>) -> Result<crate::translate::Translator, Error> {
    let refuse = |why: String| Error::plain(ErrorKind::Argument, why);
    let mut options = spirkit_cross::Options::new(language.parse().map_err(refuse)?);
    options.profile = profile.map(str::parse).transpose().map_err(refuse)?;
    Ok(crate::translate::Translator { image_formats: Vec::new(), options })
}
