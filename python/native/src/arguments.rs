//! The arguments of a call: plain values as JSON, and arrays as memory that the engines can work on.

use std::sync::Arc;
use std::{ptr, slice};

use pyo3::exceptions::{PyException, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple};
use serde_json::Value as Json;
use spirkit::internal::{self, BufferRange, HostArray, Memory};
use spirkit::{Error, Run};

use crate::errors::{misfit, refuse};
use crate::storage;
use crate::view::{Strided, View};

/// Of lists and dicts within each other, which could also contain themselves.
const MOST_NESTING: usize = 64;
/// In a call's lists and dicts. One that is named many times counts each time, and may stand for more than memory holds.
const MOST_VALUES: usize = 1 << 24;

#[derive(Default)]
pub struct Arguments {
    values: Vec<(String, Json)>,
    arrays: Vec<Array>,
    values_seen: usize,
}

struct Array {
    target: String,
    view: View,
    /// What the shader has in its place during the call; `None` if that is the array itself.
    copy: Option<Arc<Memory>>,
}

impl Arguments {
    pub fn add_all(&mut self, mapping: &Bound<'_, PyAny>) -> PyResult<()> {
        let py = mapping.py();
        let Ok(Some(members)) = members(mapping) else {
            return refuse(py, "arguments go by the shader's names: as keywords, or in a mapping from strings".into());
        };
        for (name, value) in members {
            match self.add(name.clone(), &value, 0) {
                Err(why) if why.is_instance_of::<PyException>(py) => {
                    return refuse(py, format!("`{name}`: {}", why.value(py)));
                }
                added_or_interrupted => added_or_interrupted?,
            }
        }
        Ok(())
    }

    /// An array within a dict or a list goes by its own path, so that it too can be written.
    fn add(&mut self, target: String, value: &Bound<'_, PyAny>, depth: usize) -> PyResult<()> {
        check_depth(depth)?;
        count(&mut self.values_seen, 1)?;
        if is_array(value) {
            self.arrays.push(Array { target, view: View::of(value)?, copy: None });
        } else if let Some(members) = members(value)?
            && members.iter().any(|(_, member)| is_array(member) || member.is_instance_of::<PyDict>())
        {
            members.iter().try_for_each(|(name, member)| self.add(format!("{target}.{name}"), member, depth + 1))?;
        } else if let Some(items) = items(value)
            && items.first().is_some_and(|first| is_array(first) && first.len().is_ok())
        {
            items.iter().zip(0..).try_for_each(|(item, at)| self.add(format!("{target}[{at}]"), item, depth + 1))?;
        } else {
            self.values.push((target, json(value, depth, &mut self.values_seen)?));
        }
        Ok(())
    }

    /// Gives them to a run. Arrays are copied, into `spare` memory where some has the right size, unless spirkit
    /// allocated them.
    pub fn give(&mut self, run: &mut Run, spare: &mut Vec<Arc<Memory>>) -> Result<(), Error> {
        for (target, json) in self.values.drain(..) {
            internal::give_json(run, target, json);
        }
        for at in 0..self.arrays.len() {
            let (earlier, [array, ..]) = self.arrays.split_at_mut(at) else { break };
            let layout = &array.view.layout;
            let is_plain = layout.is_packed() && array.view.is_writable;
            let range = match if is_plain { storage::find(layout.address, layout.size()) } else { None } {
                Some(range) => range,
                None => {
                    let twin =
                        earlier.iter().find(|it| it.view.layout.is_same_as(layout)).and_then(|it| it.copy.clone());
                    let copy = twin.map_or_else(|| array.copy_in(spare), Ok)?;
                    BufferRange::from(array.copy.insert(copy).clone())
                }
            };
            let (shape, item) = (array.view.layout.shape.clone(), array.view.item.clone());
            internal::give_array(run, array.target.clone(), HostArray { range, shape, item });
        }
        Ok(())
    }

    /// Copies back the arrays of the targets that the shader may have written.
    pub fn take_results(&self, written: &[String]) -> Result<(), Error> {
        let results: Vec<_> = self.arrays.iter().filter(|array| written.contains(&array.target)).collect();
        let writable: Vec<_> = results.iter().filter(|array| array.view.is_writable).collect();
        // What is copied back last would undo the writes to any other copy of the same bytes.
        for (at, Array { target, view: View { layout, .. }, .. }) in writable.iter().enumerate() {
            if layout.may_repeat() {
                return Err(misfit(format!("`{target}`: the shader writes it, and its items overlap each other")));
            }
            let clashes = |other: &Strided| !other.is_same_as(layout) && other.overlaps(layout);
            if let Some(Array { target: other, .. }) = writable[..at].iter().find(|it| clashes(&it.view.layout)) {
                return Err(misfit(format!("`{other}` and `{target}` overlap in part, and the shader writes both")));
            }
        }
        results.into_iter().try_for_each(Array::copy_out)
    }

    /// The copies, each once, for a later call to use.
    pub fn spare_memory(&mut self) -> Vec<Arc<Memory>> {
        let mut spare: Vec<_> = self.arrays.iter_mut().filter_map(|array| array.copy.take()).collect();
        spare.sort_by_key(Arc::as_ptr);
        spare.dedup_by_key(|memory| Arc::as_ptr(memory));
        spare
    }
}

impl Array {
    fn copy_in(&self, spare: &mut Vec<Arc<Memory>>) -> Result<Arc<Memory>, Error> {
        let size = self.view.layout.size();
        let memory = match spare.iter().position(|memory| memory.len() == size as u64) {
            Some(at) => spare.swap_remove(at),
            None => storage::allocate(size)?,
        };
        let copy = memory.span().as_ptr();
        // SAFETY: the view keeps each run alive, and the copy has room for all of them and no other user.
        self.view.layout.each_run(|run, offset, len| unsafe { ptr::copy_nonoverlapping(run, copy.add(offset), len) });
        Ok(memory)
    }

    fn copy_out(&self) -> Result<(), Error> {
        let Some(copy) = self.copy.as_ref().map(|memory| memory.span().as_ptr()) else { return Ok(()) };
        if self.view.is_writable {
            // SAFETY: as for the way in, and the array may be written.
            self.view
                .layout
                .each_run(|run, offset, len| unsafe { ptr::copy_nonoverlapping(copy.add(offset), run, len) });
            return Ok(());
        }
        let mut is_unchanged = true;
        self.view.layout.each_run(|run, offset, len| {
            // SAFETY: as for the way in.
            is_unchanged &= unsafe { slice::from_raw_parts(run, len) == slice::from_raw_parts(copy.add(offset), len) };
        });
        if is_unchanged {
            return Ok(());
        }
        Err(misfit(format!("`{}`: the shader changes it, and the array is read-only", self.target)))
    }
}

/// NumPy's `float64` is also a `float`, and is rounded like one.
fn is_array(value: &Bound<'_, PyAny>) -> bool {
    let is_plain =
        value.is_instance_of::<PyFloat>() || value.is_instance_of::<PyInt>() || value.is_instance_of::<PyString>();
    !is_plain && !value.is_instance_of::<PyDict>() && View::is_offered_by(value)
}

type Members<'py> = Vec<(String, Bound<'py, PyAny>)>;

fn members<'py>(value: &Bound<'py, PyAny>) -> PyResult<Option<Members<'py>>> {
    if let Ok(dict) = value.cast::<PyDict>() {
        return dict.iter().map(|(name, member)| Ok((name.extract()?, member))).collect::<PyResult<_>>().map(Some);
    }
    if value.is_instance_of::<PyFloat>() || value.is_instance_of::<PyInt>() {
        return Ok(None);
    }
    value.cast::<PyMapping>().ok().map(|mapping| mapping.items()?.extract()).transpose()
}

fn items<'py>(value: &Bound<'py, PyAny>) -> Option<Vec<Bound<'py, PyAny>>> {
    match value.cast::<PyList>() {
        Ok(list) => Some(list.iter().collect()),
        Err(_) => value.cast::<PyTuple>().ok().map(|tuple| tuple.iter().collect()),
    }
}

fn count(seen: &mut usize, more: usize) -> PyResult<()> {
    *seen = seen.saturating_add(more);
    if *seen > MOST_VALUES {
        return Err(PyTypeError::new_err(format!("a call's lists may hold {MOST_VALUES} values; give an array")));
    }
    Ok(())
}

fn check_depth(depth: usize) -> PyResult<()> {
    if depth > MOST_NESTING { Err(PyTypeError::new_err("it is nested too deeply")) } else { Ok(()) }
}

fn json(value: &Bound<'_, PyAny>, depth: usize, seen: &mut usize) -> PyResult<Json> {
    check_depth(depth)?;
    count(seen, 1)?;
    Ok(if let Ok(truth) = value.cast::<PyBool>() {
        truth.is_true().into()
    } else if let Ok(float) = value.cast::<PyFloat>() {
        // JSON has no NaN and no infinity, so those go as the words that name them.
        if float.value().is_finite() { float.value().into() } else { float.value().to_string().into() }
    } else if value.is_instance_of::<PyInt>() {
        value
            .extract::<i64>()
            .map_or_else(|_| value.str().map(|digits| digits.to_string().into()), |it| Ok(it.into()))?
    } else if let Ok(text) = value.cast::<PyString>() {
        text.to_str()?.into()
    } else if value.is_none() {
        Json::Null
    } else if let Some(items) = items(value) {
        items.iter().map(|item| json(item, depth + 1, seen)).collect::<PyResult<_>>()?
    } else if let Some(members) = members(value)? {
        let member = |(name, member)| Ok((name, json(&member, depth + 1, seen)?));
        Json::Object(members.into_iter().map(member).collect::<PyResult<_>>()?)
    } else if value.hasattr("tolist")? {
        // NumPy would list any number of items, even of none, and of any type.
        if is_array(value) {
            let lengths = View::of(value)?.layout.shape.into_iter().map(|length| length.max(1));
            count(&mut seen.clone(), lengths.fold(1, usize::saturating_mul))?;
        }
        json(&value.call_method0("tolist")?, depth + 1, seen)?
    } else {
        let name = value.get_type().name()?;
        return Err(PyTypeError::new_err(format!("expected an array, a number, a list or a dict, found {name}")));
    })
}
