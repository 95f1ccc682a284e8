//! What an engine is given, and what it answers.

use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use spirkit_ir::{Origin, Scalar};
use spirkit_spirv::Diagnostic;

use crate::{AddressSpace, Bindings, Cancel, Pool, format_print};

/// A compute shader that is ready to run, from any number of threads at once.
pub trait Kernel: Send + Sync {
    /// Runs every workgroup, and returns when all have finished or stopped.
    fn dispatch(&self, dispatch: &Dispatch<'_>) -> Result<(), KernelError>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KernelOptions {
    /// One of [`Self::SUBGROUP_SIZES`].
    pub subgroup_size: u32,
}

impl KernelOptions {
    pub const SUBGROUP_SIZES: [u32; 5] = [4, 8, 16, 32, 64];
}

impl Default for KernelOptions {
    fn default() -> Self {
        Self { subgroup_size: 8 }
    }
}

#[derive(Clone, Debug)]
pub enum KernelError {
    /// The [`Cancel`] flag was raised. `origin` is the loop that noticed; there is none between workgroups.
    Cancelled {
        origin: Option<Origin>,
    },
    Failed(Diagnostic),
}

impl From<Diagnostic> for KernelError {
    fn from(diagnostic: Diagnostic) -> Self {
        KernelError::Failed(diagnostic)
    }
}

#[derive(Clone, Copy)]
pub struct Dispatch<'a> {
    /// `NumWorkgroups`.
    pub groups: [u32; 3],
    /// The first `WorkgroupId`.
    pub base_group: [u32; 3],
    pub bindings: &'a Bindings,
    pub addresses: &'a AddressSpace,
    pub cancel: &'a Cancel,
    /// Takes the text of each `debugPrintf`.
    pub printer: Option<&'a (dyn Fn(&str) + Sync)>,
    pub pool: &'a Pool,
}

impl<'a> Dispatch<'a> {
    /// On the shared pool, with no addresses and no printer.
    pub fn new(groups: [u32; 3], bindings: &'a Bindings, cancel: &'a Cancel) -> Self {
        static NO_ADDRESSES: LazyLock<AddressSpace> = LazyLock::new(AddressSpace::default);
        let (addresses, pool) = (&*NO_ADDRESSES, Pool::shared());
        Self { groups, base_group: [0; 3], bindings, addresses, cancel, printer: None, pool }
    }

    pub fn group_count(&self) -> u64 {
        self.groups.iter().fold(1, |count: u64, &groups| count.saturating_mul(groups.into()))
    }

    /// The `WorkgroupId` of the workgroup that starts `index`-th: x counts fastest.
    pub fn group_id(&self, index: u64) -> [u32; 3] {
        let [width, height, _] = self.groups.map(u64::from);
        let id = [index % width, index / width % height, index / width / height];
        std::array::from_fn(|axis| self.base_group[axis].wrapping_add(id[axis] as u32))
    }

    /// Runs one invocation's `debugPrintf`. `values` are its arguments' scalars, as zero-extended bits.
    pub fn print(&self, format: &str, values: &[(Scalar, u64)]) {
        if let Some(printer) = self.printer {
            printer(&format_print(format, values));
        }
    }

    /// [`Pool::run`] over the workgroups. No range is handed out once the dispatch is cancelled.
    pub fn run_groups(
        &self,
        work: impl Fn(&mut dyn Iterator<Item = Range<u64>>) -> Result<(), KernelError> + Sync,
    ) -> Result<(), KernelError> {
        let cut_short = AtomicBool::new(false);
        self.pool.run(self.group_count(), |claims| {
            work(&mut claims.take_while(|_| {
                let cancelled = self.cancel.is_raised();
                if cancelled {
                    cut_short.store(true, Ordering::Relaxed);
                }
                !cancelled
            }))
        })?;
        if cut_short.into_inner() { Err(KernelError::Cancelled { origin: None }) } else { Ok(()) }
    }
}
