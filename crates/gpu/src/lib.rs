//! Runs spirkit jobs on any installed Vulkan driver.
//!
//! Internal to `spirkit`, with no stable interface.
//!
//! The loader is opened at run time, so nothing is needed to build this or to leave it unused. A driver runs inside the
//! process and is trusted as usual: Vulkan lets it crash on an invalid module or a bad device address.

#![allow(unsafe_code)]

mod api;
mod borders;
mod buffer;
mod commands;
mod context;
mod crash;
mod descriptors;
mod draw;
mod features;
mod fixed_function;
mod image;
mod instance;
mod memory;
mod needs;
mod objects;
mod prepared;
mod printing;
mod program;
mod requirements;
mod resource;
mod samples;
mod sets;

use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use spirkit_job::{Device, Error, Job, Prepared};

use crate::context::Context;
pub use crate::crash::exit_on_driver_crash;

/// Whether this system has a Vulkan loader, through which programs find drivers.
pub fn has_loader() -> bool {
    api::loader().is_ok()
}

/// A Vulkan device, with robust access and every shader feature that it has turned on.
pub struct Vulkan(Mutex<Arc<Context>>);

impl Vulkan {
    /// The first device whose own or driver's name holds `name`, in either case. Without one, a GPU before a CPU.
    pub fn open(name: Option<&str>) -> Result<Self, Error> {
        Context::open(name).map(|context| Self(Mutex::new(context.into())))
    }

    fn context(&self) -> MutexGuard<'_, Arc<Context>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A job that hangs or loses the device leaves the next one a new logical device.
    fn working_context(&self) -> Result<Arc<Context>, Error> {
        let mut context = self.context();
        if context.queue().is_none() {
            *context = Context::open(Some(&context.physical.name))?.into();
        }
        Ok(context.clone())
    }
}

impl Device for Vulkan {
    fn name(&self) -> String {
        let name = &self.context().physical.name;
        format!("vulkan:{}", name.split_once(" (").map_or(name.as_str(), |(short, _)| short))
    }

    fn is_exact(&self) -> bool {
        false
    }

    fn subgroup_sizes(&self) -> RangeInclusive<u32> {
        self.context().features.subgroups.sizes.clone()
    }

    fn offers(&self, name: &str) -> Option<bool> {
        let context = self.context();
        context.features.offers(&context.physical, name).or_else(|| requirements::offers_float_control(&context, name))
    }

    fn prepare<'a>(&'a self, job: &'a Job) -> Result<Box<dyn Prepared + 'a>, Error> {
        if job.memories.iter().any(|(_, memory)| memory.shared.is_some()) {
            return Err(Error::Unsupported("a Vulkan driver cannot work on a buffer of the host's in place".into()));
        }
        if !job.pinned.is_empty() {
            return Err(Error::Unsupported("a Vulkan driver cannot put a buffer at a given address".into()));
        }
        Ok(Box::new(prepared::Recorded::new(&self.working_context()?, job)?))
    }
}
