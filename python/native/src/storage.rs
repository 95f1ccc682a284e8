//! Memory that the engines can work on in place, for arrays that spirkit allocates.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::ffi;
use pyo3::prelude::*;
use spirkit::ErrorKind;
use spirkit::internal::{BufferRange, Memory};

use crate::errors::OrRaise;

/// A slice of an array is used in place only if it starts at a multiple of this, as Vulkan asks of a binding.
const ALIGNMENT: usize = 16;

/// Every living storage, by its address.
static LIVING: Mutex<BTreeMap<usize, Arc<Memory>>> = Mutex::new(BTreeMap::new());

fn living() -> MutexGuard<'static, BTreeMap<usize, Arc<Memory>>> {
    LIVING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// These bytes as part of a storage, if they are.
pub fn find(address: usize, len: usize) -> Option<BufferRange> {
    let living = living();
    let (&start, memory) = living.range(..=address).next_back()?;
    let offset = address - start;
    let is_inside = (offset + len) as u64 <= memory.len() && offset.is_multiple_of(ALIGNMENT);
    is_inside.then(|| BufferRange::from(memory.clone()).slice(offset as u64, len as u64))
}

pub fn allocate(len: usize) -> Result<Arc<Memory>, spirkit::Error> {
    Memory::new(len as u64)
        .map(Arc::new)
        .map_err(|why| spirkit::internal::error(ErrorKind::Unsupported, why.to_string()))
}

/// Zeroed bytes with the buffer protocol, which kernels use without a copy.
#[pyclass(frozen, module = "spirkit._native")]
pub struct Storage(Arc<Memory>);

#[pymethods]
impl Storage {
    #[new]
    fn new(py: Python<'_>, size: usize) -> PyResult<Self> {
        let memory = allocate(size).or_raise(py)?;
        living().insert(memory.span().as_ptr() as usize, memory.clone());
        Ok(Self(memory))
    }

    unsafe fn __getbuffer__(this: Bound<'_, Self>, view: *mut ffi::Py_buffer, flags: c_int) -> PyResult<()> {
        let span = this.get().0.span();
        // SAFETY: the view keeps a reference to this object, and so its memory, alive.
        match unsafe {
            ffi::PyBuffer_FillInfo(view, this.as_ptr(), span.as_ptr().cast(), span.len() as isize, 0, flags)
        } {
            0 => Ok(()),
            _ => Err(PyErr::fetch(this.py())),
        }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        living().remove(&(self.0.span().as_ptr() as usize));
    }
}
