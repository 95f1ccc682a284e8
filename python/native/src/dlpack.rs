//! Arrays that offer only DLPack, such as PyTorch's tensors.

use std::ffi::c_void;
use std::slice;

use pyo3::exceptions::PyTypeError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use spirkit::internal::{Item, Scalar, ScalarKind};

use crate::view::{Strided, View};

const CPU: i32 = 1;
const READ_ONLY: u64 = 1;
/// The producer could only give a copy, so writing to it would change nothing.
const IS_COPIED: u64 = 2;

/// `DLTensor`, with which a `DLManagedTensor` starts.
#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device_type: i32,
    device_id: i32,
    axes: i32,
    type_code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    /// In items; null for C order.
    strides: *const i64,
    byte_offset: u64,
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *mut c_void,
    deleter: *mut c_void,
    flags: u64,
    tensor: Tensor,
}

/// The capsule is kept and never consumed, so its own destructor frees the tensor.
pub fn view(object: &Bound<'_, PyAny>) -> PyResult<View> {
    let options = PyDict::new(object.py());
    options.set_item("max_version", (1, 0))?;
    // Producers from before version 1 take no such argument.
    let capsule =
        object.call_method("__dlpack__", (), Some(&options)).or_else(|_| object.call_method0("__dlpack__"))?;
    let pointer = |name: &std::ffi::CStr| {
        // SAFETY: the object is alive, and is read as a capsule only if it is one of that name.
        unsafe {
            let is_it = ffi::PyCapsule_IsValid(capsule.as_ptr(), name.as_ptr()) != 0;
            is_it.then(|| ffi::PyCapsule_GetPointer(capsule.as_ptr(), name.as_ptr()))
        }
    };
    // SAFETY: DLPack says what a capsule of each name points at, for as long as it lives.
    let (tensor, flags) = unsafe {
        match (pointer(c"dltensor_versioned").map(|it| it.cast::<Versioned>()), pointer(c"dltensor")) {
            (Some(versioned), _) if (*versioned).version[0] == 1 => (&(*versioned).tensor, (*versioned).flags),
            (_, Some(tensor)) => (&*tensor.cast::<Tensor>(), 0),
            _ => return Err(PyTypeError::new_err("its `__dlpack__` gave no tensor of a known version")),
        }
    };
    if tensor.device_type != CPU {
        return Err(PyTypeError::new_err("it is not in the CPU's memory"));
    }
    let kind = match (tensor.type_code, tensor.bits, tensor.lanes) {
        (0 | 6, 8 | 16 | 32 | 64, 1) => ScalarKind::Signed,
        (1, 8 | 16 | 32 | 64, 1) => ScalarKind::Unsigned,
        (2, 16 | 32 | 64, 1) => ScalarKind::Float,
        _ => return Err(PyTypeError::new_err("its type is no integer or IEEE float")),
    };
    let per_axis = |numbers: *const i64| {
        // SAFETY: a tensor has a number for each axis, or none.
        if numbers.is_null() { &[] } else { unsafe { slice::from_raw_parts(numbers, tensor.axes as usize) } }
    };
    let size = usize::from(tensor.bits / 8);
    let shape = per_axis(tensor.shape).iter().map(|&length| length as usize).collect();
    let strides = per_axis(tensor.strides).iter().map(|&stride| stride as isize * size as isize).collect();
    Ok(View {
        layout: Strided::new(tensor.data.expose_provenance() + tensor.byte_offset as usize, size, shape, strides),
        item: Item::Number(Scalar { kind, bits: tensor.bits }),
        is_writable: flags & (READ_ONLY | IS_COPIED) == 0,
        _owner: Box::new(capsule.unbind()),
    })
}
