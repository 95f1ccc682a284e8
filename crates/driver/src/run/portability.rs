//! `--portability`: whether a dispatch leaves the same memory under other schedules and at other subgroup sizes.
//!
//! Each rerun is on a copy of the memory as the dispatch found it, so the program sees none of them, and may go on
//! using the rest of its buffers meanwhile.

use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex};

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_cpu::{Engine, Kernel, Observed};
use spirkit_interp::{CheckOptions, Kind, Level, Record, Report, Schedule, Subject};
use spirkit_runtime::image::ImageView;
use spirkit_runtime::{AddressSpace, Bindings, BufferRange, Descriptor, Dispatch, KernelOptions, Memory, Pool};
use spirkit_spirv::{Capability, Class, Diagnostic, Inst, Module, NumberType, Op, Severity};

use crate::object::Object;
use crate::pipeline::Pipeline;
use crate::{Options, lock, output};

const SHUFFLES: u64 = 3;
/// Sums of floats may rightly be taken in another order.
const TOLERANCE: f64 = 1e-4;

pub struct Portability {
    options: Arc<Options>,
    /// On one thread, a schedule is the same each time.
    pool: Pool,
    /// The hashes of the pipelines that have been reported.
    reported: Mutex<FxHashSet<u64>>,
}

impl Portability {
    pub fn new(options: &Arc<Options>) -> Option<Self> {
        let is_wanted = options.portability && options.levels.get(Kind::NonPortable) != Level::Off;
        is_wanted.then(|| Self { options: options.clone(), pool: Pool::new(1), reported: Mutex::default() })
    }

    /// Before the dispatch itself runs.
    pub fn check(&self, pipeline: &Object<Pipeline>, dispatch: &Dispatch) {
        if lock(&self.reported).contains(&pipeline.hash()) {
            return;
        }
        match self.first_change(pipeline, dispatch) {
            Ok(None) => {}
            Ok(Some(finding)) => {
                if !self.options.is_testing {
                    lock(&self.reported).insert(pipeline.hash());
                }
                output::about(&pipeline.first_stage().code.module, &pipeline.name(), finding);
            }
            Err(why) => output::blind_spot(&format!("`{}` could not be rerun: {}", pipeline.name(), why.message)),
        }
    }

    fn first_change(&self, pipeline: &Object<Pipeline>, dispatch: &Dispatch) -> Result<Option<Diagnostic>, Diagnostic> {
        let (module, own) = (&pipeline.first_stage().code.module, pipeline.kernel_options.subgroup_size);
        let first_of = |class| module.instructions().find(|inst| inst.op().class() == class);
        // Without atomics, only a race lets the schedule show, and the check itself finds those.
        let atomic = first_of(Class::Atomic);
        let has_subgroups = declares(module, Capability::GroupNonUniform)
            || declares(module, Capability::SubgroupBallotKHR)
            || first_of(Class::NonUniform).is_some();
        let mut variants = Vec::new();
        if atomic.is_some() {
            variants.push((own, Schedule { is_contrary: true, ..Schedule::default() }));
            variants.extend((1..=SHUFFLES).map(|seed| (own, Schedule { shuffle: Some(seed), ..Schedule::default() })));
        }
        if has_subgroups && !pipeline.requires_subgroup_size {
            variants.extend(
                KernelOptions::SUBGROUP_SIZES
                    .into_iter()
                    .filter(|&size| size != own)
                    .map(|size| (size, Schedule::default())),
            );
        }
        if variants.is_empty() {
            return Ok(None);
        }

        let has_addresses = declares(module, Capability::PhysicalStorageBufferAddresses);
        let no_addresses = AddressSpace::default();
        let before = Snapshot::of(dispatch.bindings, if has_addresses { dispatch.addresses } else { &no_addresses })?;
        let (expected, baseline) = self.rerun(pipeline, dispatch, &before, own, Schedule::default())?;
        for (size, schedule) in variants {
            if baseline.stopped || dispatch.cancel.is_raised() {
                break;
            }
            let (actual, report) = self.rerun(pipeline, dispatch, &before, size, schedule)?;
            let (when, place, help) = if size == own {
                let help = "if one invocation needs another's work, put a barrier between them, even between atomics";
                ("under another schedule".to_owned(), atomic, help)
            } else {
                let help = "take the size from the shader's built-ins, or have the pipeline require one";
                (format!("at subgroup size {size}, against {own}"), first_of(Class::NonUniform), help)
            };
            let is_new = |kind| baseline.findings.iter().all(|known| known.kind != kind);
            if let Some(finding) = report.findings.iter().find(|it| it.is_error() && is_new(it.kind)) {
                let mut fault = finding.diagnostic();
                fault.message = format!("{when}: {}", fault.message);
                return Ok(Some(fault));
            }
            if let Some(what) = expected.first_difference(&actual, &float_sizes(module)) {
                let (shader, name, mut record) = (pipeline.lift()?, pipeline.name(), Record::default());
                let subject = match place.map(|inst| inst.index()) {
                    Some(index) if module.source_line(index).is_some() => Subject::Instruction(&shader, index.0),
                    _ => Subject::Named([&name; 2]),
                };
                let is_accepted = record.admit(&self.options.accepted, Kind::NonPortable, subject);
                output::record(record);
                if is_accepted {
                    continue;
                }
                let is_error = self.options.levels.get(Kind::NonPortable) == Level::Error;
                let severity = if is_error { Severity::Error } else { Severity::Warning };
                let finding = Diagnostic::new(severity, format!("{what} changes {when}"));
                return Ok(Some(finding.with_code(Kind::NonPortable.name()).at(place).with_help(help)));
            }
        }
        Ok(None)
    }

    fn rerun(
        &self,
        pipeline: &Pipeline,
        dispatch: &Dispatch,
        before: &Snapshot,
        subgroup_size: u32,
        schedule: Schedule,
    ) -> Result<(Snapshot, Report), Diagnostic> {
        let engine = Engine::Checker(CheckOptions {
            levels: self.options.levels,
            accepted: self.options.accepted.clone(),
            schedule,
            portability: true,
            ..CheckOptions::default()
        });
        let kernel =
            Kernel::new(&engine, Arc::new(pipeline.lift_for(subgroup_size)?), KernelOptions { subgroup_size })?;
        let (copy, mut observed) = (Snapshot::of(&before.bindings, &before.addresses)?, Observed::default());
        let (bindings, addresses) = (&copy.bindings, &copy.addresses);
        let rerun = Dispatch { bindings, addresses, printer: None, pool: &self.pool, ..*dispatch };
        kernel.dispatch(&rerun, &mut observed).map_err(|_| Diagnostic::error("it failed"))?;
        Ok((copy, observed.check.unwrap_or_default()))
    }
}

fn declares(module: &Module, capability: Capability) -> bool {
    module.globals().any(|inst| inst.op() == Op::Capability && inst.value::<Capability>(0) == capability)
}

/// In bytes.
fn float_sizes(module: &Module) -> Vec<usize> {
    let size = |ty| {
        if let NumberType::Float { width: width @ (16 | 32 | 64), .. } = ty { Some(width as usize / 8) } else { None }
    };
    module.globals().filter_map(Inst::number_type).filter_map(size).collect()
}

/// A copy of all that a dispatch can reach. Ranges of one allocation still overlap as they did.
#[derive(Default)]
struct Snapshot {
    bindings: Bindings,
    addresses: AddressSpace,
    /// Each with what a message calls it.
    ranges: Vec<(String, BufferRange)>,
    memories: FxHashMap<*const Memory, Arc<Memory>>,
}

impl Snapshot {
    fn of(bindings: &Bindings, addresses: &AddressSpace) -> Result<Self, Diagnostic> {
        let mut copy = Self::default();
        copy.bindings.set_push_constants(bindings.push_constants());
        for (binding, descriptors) in bindings.iter() {
            let mut add = |range: &BufferRange| copy.add(range, format!("binding {binding}"));
            let mut copies = Vec::new();
            for descriptor in descriptors {
                let mut view = |view: &ImageView| add(view.range()).map(|range| Arc::new(view.moved_to(range)));
                copies.push(match descriptor {
                    Descriptor::Image(image) => Descriptor::Image(view(image)?),
                    Descriptor::Combined(image, sampler) => Descriptor::Combined(view(image)?, *sampler),
                    Descriptor::Buffer(range) => Descriptor::Buffer(add(range)?),
                    Descriptor::Null | Descriptor::Sampler(_) => descriptor.clone(),
                });
            }
            copy.bindings.insert_array(binding, copies.into_iter().collect());
        }
        for (address, range) in addresses.iter() {
            let range = copy.add(range, format!("the memory at {:#x}", address.0))?;
            copy.addresses.insert_at(address, range);
        }
        Ok(copy)
    }

    /// Only the range's own pages of the new allocation are touched.
    fn add(&mut self, range: &BufferRange, name: String) -> Result<BufferRange, Diagnostic> {
        let memory = match self.memories.entry(Arc::as_ptr(&range.memory)) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(slot) => {
                let memory = Memory::new(range.memory.len()).map_err(|why| Diagnostic::error(why.to_string()))?;
                slot.insert(Arc::new(memory)).clone()
            }
        };
        let copy = BufferRange { memory, ..range.clone() };
        copy.span().copy_from(range.span());
        self.ranges.push((range.label.as_ref().map_or(name, |label| format!("`{label}`")), copy.clone()));
        Ok(copy)
    }

    /// Memory has no types here, so a change is excused if it reads as a small one of a float that the shader has.
    fn first_difference(&self, other: &Self, float_sizes: &[usize]) -> Option<String> {
        self.ranges.iter().zip(&other.ranges).find_map(|((name, own), (_, others))| {
            let (own, others) = (own.span().to_vec(), others.span().to_vec());
            let is_rounding = |at: usize, size: usize| {
                let [left, right] = [&own, &others].map(|bytes| float_at(bytes, at / size * size, size));
                let tolerance = if size == 2 { 4.0 / 1024.0 } else { TOLERANCE };
                left.zip(right)
                    .is_some_and(|(left, right)| (left - right).abs() <= tolerance * left.abs().max(right.abs()))
            };
            let differs = |&at: &usize| own[at] != others[at] && !float_sizes.iter().any(|&size| is_rounding(at, size));
            (0..own.len()).find(differs).map(|at| format!("the word at byte {} of {name}", at / 4 * 4))
        })
    }
}

/// `None` unless it is a normal number: small integers read as subnormal ones.
fn float_at(bytes: &[u8], offset: usize, size: usize) -> Option<f64> {
    let bytes = bytes.get(offset..offset + size)?;
    match size {
        2 => Some(half::f16::from_le_bytes(bytes.try_into().ok()?)).filter(|it| it.is_normal()).map(f64::from),
        4 => Some(f32::from_le_bytes(bytes.try_into().ok()?)).filter(|it| it.is_normal()).map(f64::from),
        _ => Some(f64::from_le_bytes(bytes.try_into().ok()?)).filter(|it| it.is_normal()),
    }
}
