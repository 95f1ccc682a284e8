//! Runs spirkit jobs on any installed Vulkan driver.
//!
//! Internal to `spirkit`, with no stable interface.
//!
//! The loader is opened at run time, so nothing is needed to build this or to leave it unused. A driver runs inside the
//! process and is trusted as usual: Vulkan lets it crash on an invalid module or a bad device address.

#![allow(unsafe_code)]

mod api;
mod context;
mod crash;
mod descriptors;
mod features;
mod memory;
mod objects;
mod pipeline;
mod prepared;
mod requirements;

use std::ops::RangeInclusive;
use std::sync::Arc;

use spirkit_job::{Device, Error, Job, Prepared};

use crate::context::Context;
pub use crate::crash::exit_on_driver_crash;

/// A Vulkan device, with robust access and every shader feature that it has turned on.
pub struct Vulkan(Arc<Context>);

impl Vulkan {
    /// The first device whose own or driver's name holds `name`, in either case. Without one, a GPU before a CPU.
    pub fn open(name: Option<&str>) -> Result<Self, Error> {
        Context::open(name).map(|context| Self(Arc::new(context)))
    }
}

impl Device for Vulkan {
    fn name(&self) -> String {
        let name = &self.0.physical.name;
        format!("vulkan:{}", name.split_once(" (").map_or(name.as_str(), |(short, _)| short))
    }

    fn is_exact(&self) -> bool {
        false
    }

    fn subgroup_sizes(&self) -> RangeInclusive<u32> {
        self.0.features.subgroup_sizes.clone()
    }

    fn offers(&self, name: &str) -> Option<bool> {
        self.0.features.offers(&self.0.physical, name)
    }

    fn prepare<'a>(&'a self, job: &'a Job) -> Result<Box<dyn Prepared + 'a>, Error> {
        if !job.pinned.is_empty() {
            return Err(Error::Unsupported("a Vulkan driver cannot put a buffer at a given address".into()));
        }
        Ok(Box::new(prepared::Recorded::new(&self.0, job)?))
    }
}
