//! Another library's array, seen through the buffer protocol or DLPack.

use std::ffi::CStr;
use std::ops::Range;
use std::{mem, ptr, slice};

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes};
use pyo3::{ffi, intern};
use spirkit::internal::{Item, Scalar, ScalarKind};

use crate::dlpack;

pub struct View {
    pub layout: Strided,
    pub item: Item,
    pub is_writable: bool,
    /// Keeps the memory where it is.
    pub _owner: Box<dyn Send + Sync>,
}

/// Where the items of an array lie. The memory stays valid as long as the view that holds this.
#[derive(Debug, PartialEq, Eq)]
pub struct Strided {
    pub address: usize,
    pub item_size: usize,
    pub shape: Vec<usize>,
    /// In bytes. Empty for C order without gaps.
    strides: Vec<isize>,
}

impl Strided {
    /// With no strides, it is in C order without gaps.
    pub fn new(address: usize, item_size: usize, shape: Vec<usize>, mut strides: Vec<isize>) -> Self {
        let mut packed = item_size as isize;
        let is_packed = shape.iter().zip(&strides).rev().all(|(&length, &stride)| {
            let follows = length == 1 || stride == packed;
            packed = packed.saturating_mul(length as isize);
            follows
        });
        if is_packed {
            strides.clear();
        }
        Self { address, item_size, shape, strides }
    }

    pub fn is_packed(&self) -> bool {
        self.strides.is_empty()
    }

    /// Of its items, without gaps.
    pub fn size(&self) -> usize {
        self.shape.iter().fold(self.item_size, |size, &length| size.saturating_mul(length))
    }

    /// Whether the two are the same bytes in the same order.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self == other
            || self.is_packed() && other.is_packed() && (self.address, self.size()) == (other.address, other.size())
    }

    /// From its lowest byte to past its highest.
    fn bounds(&self) -> Range<usize> {
        if self.is_packed() || self.size() == 0 {
            return self.address..self.address + self.size();
        }
        let reaches = self.shape.iter().zip(&self.strides).map(|(&length, stride)| (length as isize - 1) * stride);
        let (down, up) = reaches.fold((0, 0), |(down, up), reach| (down + reach.min(0), up + reach.max(0)));
        self.address.wrapping_add_signed(down)..self.address.wrapping_add_signed(up) + self.item_size
    }

    /// Whether a byte is in both. Columns of one table lie within each other's bounds, and share none.
    pub fn overlaps(&self, other: &Self) -> bool {
        let (own, others) = (self.bounds(), other.bounds());
        if own.end <= others.start || others.end <= own.start {
            return false;
        }
        let mut runs = Vec::new();
        [self, other].iter().for_each(|it| it.each_run(|run, _, len| runs.push((run.addr(), len))));
        runs.sort();
        runs.windows(2).any(|pair| pair[0].0 + pair[0].1 > pair[1].0)
    }

    /// Whether some of its items may be the same bytes, as in a broadcast or a sliding window. They are not if each
    /// axis steps over all that the axes of smaller strides reach.
    pub fn may_repeat(&self) -> bool {
        let mut axes: Vec<_> = self.strides.iter().map(|it| it.unsigned_abs()).zip(&self.shape).collect();
        axes.retain(|&(_, &length)| length > 1);
        axes.sort();
        let step_over = |reach, (stride, length)| (stride >= reach).then(|| reach + stride * (length - 1));
        self.size() > 0 && axes.into_iter().try_fold(self.item_size, step_over).is_none()
    }

    /// Visits each run of adjacent items in C order: its address, its offset in a packed copy, and its bytes.
    pub fn each_run(&self, mut visit: impl FnMut(*mut u8, usize, usize)) {
        let size = self.size();
        if size == 0 {
            return;
        }
        let (mut outer, mut run) = (self.strides.len(), if self.is_packed() { size } else { self.item_size });
        while outer > 0 && self.strides[outer - 1] == run as isize {
            outer -= 1;
            run *= self.shape[outer];
        }
        let (mut index, mut address) = (vec![0; outer], self.address);
        for offset in (0..size).step_by(run) {
            visit(ptr::with_exposed_provenance_mut(address), offset, run);
            // Counts like an odometer, the last axis fastest.
            for axis in (0..outer).rev() {
                index[axis] += 1;
                address = address.wrapping_add_signed(self.strides[axis]);
                if index[axis] < self.shape[axis] {
                    break;
                }
                address = address.wrapping_add_signed(-self.strides[axis] * mem::take(&mut index[axis]) as isize);
            }
        }
    }
}

/// An exported buffer, until it is dropped.
struct Export(Box<ffi::Py_buffer>);

// SAFETY: its fields do not change until it is released, which is done attached to the interpreter.
unsafe impl Send for Export {}
// SAFETY: as above.
unsafe impl Sync for Export {}

impl Drop for Export {
    fn drop(&mut self) {
        // SAFETY: it was filled by `PyObject_GetBuffer`, and is released once.
        Python::attach(|_| unsafe { ffi::PyBuffer_Release(&mut *self.0) });
    }
}

impl View {
    pub fn is_offered_by(object: &Bound<'_, PyAny>) -> bool {
        has_buffer(object) || object.hasattr(intern!(object.py(), "__dlpack__")).unwrap_or(false)
    }

    pub fn of(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        if !has_buffer(object) {
            return dlpack::view(object);
        }
        let mut buffer = Box::new(ffi::Py_buffer::new());
        // SAFETY: the buffer stays where it is until it is released.
        if unsafe { ffi::PyObject_GetBuffer(object.as_ptr(), &mut *buffer, ffi::PyBUF_RECORDS_RO) } != 0 {
            return Err(PyErr::fetch(object.py()));
        }
        let export = Export(buffer);
        let buffer = &*export.0;
        let per_axis = |numbers: *mut isize| {
            // SAFETY: the exporter gives a number for each axis, or none.
            if numbers.is_null() { &[] } else { unsafe { slice::from_raw_parts(numbers, buffer.ndim as usize) } }
        };
        let shape = per_axis(buffer.shape).iter().map(|&length| length as usize).collect();
        let item_size = buffer.itemsize as usize;
        // SAFETY: a format is a C string, and none means unsigned bytes.
        let format = if buffer.format.is_null() { c"B" } else { unsafe { CStr::from_ptr(buffer.format) } };
        Ok(Self {
            layout: Strided::new(buffer.buf.expose_provenance(), item_size, shape, per_axis(buffer.strides).to_vec()),
            item: item(object, format.to_bytes(), item_size)?,
            is_writable: buffer.readonly == 0,
            _owner: Box::new(export),
        })
    }
}

fn has_buffer(object: &Bound<'_, PyAny>) -> bool {
    // SAFETY: the object is alive.
    unsafe { ffi::PyObject_CheckBuffer(object.as_ptr()) != 0 }
}

/// `format` is in the notation of the `struct` module.
fn item(object: &Bound<'_, PyAny>, format: &[u8], size: usize) -> PyResult<Item> {
    if object.is_instance_of::<PyBytes>() || object.is_instance_of::<PyByteArray>() {
        return Ok(Item::Byte);
    }
    let code = match format {
        [b'@' | b'=' | b'<', code @ ..] => code,
        _ => format,
    };
    let kind = match code {
        b"B" | b"H" | b"I" | b"L" | b"Q" | b"N" => ScalarKind::Unsigned,
        b"b" | b"h" | b"i" | b"l" | b"q" | b"n" | b"?" => ScalarKind::Signed,
        b"e" | b"f" | b"d" => ScalarKind::Float,
        // The format leaves out padding at the end of a nested record, so the dtype itself is read.
        [b'T', ..] if size > 0 => {
            let dtype = object.getattr("dtype").map_err(|_| PyTypeError::new_err("records must be a NumPy array"))?;
            let descr = dtype.getattr("descr")?.repr()?.to_string();
            return spirkit::internal::columns(&descr)
                .map(|columns| Item::Fields(columns, size))
                .map_err(PyTypeError::new_err);
        }
        _ => {
            let dtype =
                object.getattr("dtype").map_or_else(|_| String::from_utf8_lossy(format).into(), |it| it.to_string());
            return Err(PyTypeError::new_err(format!("{dtype} is no integer or float in this machine's byte order")));
        }
    };
    Ok(Item::Number(Scalar { kind, bits: 8 * size as u8 }))
}
