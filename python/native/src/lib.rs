//! `spirkit._native`: the library's kernels and modules, on Python's values.

#![allow(unsafe_code)]

mod arguments;
mod dlpack;
mod errors;
mod interrupt;
mod kernel;
mod module;
mod storage;
mod view;

use pyo3::prelude::*;

#[pymodule]
fn _native(native: &Bound<'_, PyModule>) -> PyResult<()> {
    native.add("__version__", env!("CARGO_PKG_VERSION"))?;
    native.add_class::<kernel::Kernel>()?;
    native.add_class::<module::Module>()?;
    native.add_class::<storage::Storage>()
}
