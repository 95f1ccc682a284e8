//! The device for any engine on the CPU.

use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use spirkit_ir::Shader;
use spirkit_runtime::image::{ImageView, Subresources, Swizzle};
use spirkit_runtime::{
    self as runtime, AddressSpace, Bindings, BufferRange, Cancel, Deadline, Dispatch, KernelError, KernelOptions,
    OutOfMemory, Pool,
};
use spirkit_spirv::Diagnostic;
use spirkit_spirv::limits::MAX_PRINTED_BYTES;

use crate::job::locate;
use crate::{Contents, Descriptor, Device, Error, Job, Prepared, Range, Report, Stored};

/// A way to make a kernel of a shader.
pub trait Engine: Send + Sync {
    type Kernel;

    /// As `--device` spells it.
    fn name(&self) -> &'static str;

    fn load(&self, shader: Arc<Shader>, options: KernelOptions) -> Result<Self::Kernel, Diagnostic>;

    /// Does now what the first dispatch would have to.
    fn compile(&self, _kernel: &Self::Kernel, _bindings: &Bindings) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// An engine that checks adds to the report.
    fn dispatch(&self, kernel: &Self::Kernel, dispatch: &Dispatch<'_>, report: &mut Report) -> Result<(), KernelError>;
}

pub struct Cpu<E> {
    engine: E,
    pool: Option<Pool>,
}

impl<E: Engine> Cpu<E> {
    /// With no count of threads it shares the process's pool.
    pub fn new(engine: E, threads: Option<usize>) -> Self {
        Self { engine, pool: threads.map(Pool::new) }
    }

    /// [`Device::prepare`], with the kernel in reach.
    pub fn load<'a>(&'a self, job: &'a Job) -> Result<Loaded<'a, E>, Error> {
        job.check()?;
        let started = Instant::now();
        let (shader, options) = prepare(job)?;
        let kernel = self.engine.load(shader.clone(), options)?;
        let load_time = started.elapsed();
        let memories = Memories::new(job)?;
        let mut bindings = Bindings::default();
        for (&binding, descriptors) in &job.bindings {
            bindings.insert_array(
                binding,
                descriptors.iter().map(|it| memories.descriptor(job, it)).collect::<Result<_, _>>()?,
            );
        }
        if let Some(id) = job.push_constants {
            bindings.set_push_constants(&memories.ranges[id.index()].span().to_vec());
        }
        let started = Instant::now();
        self.engine.compile(&kernel, &bindings)?;
        Ok(Loaded {
            device: self,
            job,
            shader,
            kernel,
            bindings,
            memories,
            compile_time: load_time + started.elapsed(),
        })
    }
}

impl<E: Engine> Device for Cpu<E> {
    fn name(&self) -> String {
        self.engine.name().into()
    }

    fn is_exact(&self) -> bool {
        true
    }

    fn subgroup_sizes(&self) -> RangeInclusive<u32> {
        let [least, .., greatest] = KernelOptions::SUBGROUP_SIZES;
        least..=greatest
    }

    fn prepare<'a>(&'a self, job: &'a Job) -> Result<Box<dyn Prepared + 'a>, Error> {
        Ok(Box::new(self.load(job)?))
    }
}

fn prepare(job: &Job) -> Result<(Arc<Shader>, KernelOptions), Error> {
    let options =
        job.subgroup_size.map_or_else(KernelOptions::default, |subgroup_size| KernelOptions { subgroup_size });
    if !KernelOptions::SUBGROUP_SIZES.contains(&options.subgroup_size) {
        let (size, sizes) = (options.subgroup_size, KernelOptions::SUBGROUP_SIZES);
        return Err(Error::Unsupported(format!("the subgroup size {size} is not one of {sizes:?}")));
    }
    let mut shader = job.lift()?;
    spirkit_ir::prepare(&mut shader, options.subgroup_size)?;
    Ok((Arc::new(shader), options))
}

impl From<OutOfMemory> for Error {
    fn from(error: OutOfMemory) -> Self {
        Self::Unsupported(error.to_string())
    }
}

struct Memories {
    ranges: Vec<BufferRange>,
    bases: Vec<Option<u64>>,
    space: AddressSpace,
}

impl Memories {
    fn new(job: &Job) -> Result<Self, Error> {
        let mut ranges = Vec::new();
        for (_, memory) in job.memories.iter() {
            let range = BufferRange::from(runtime::Memory::new(memory.bytes.len() as u64)?);
            ranges.push(BufferRange { label: Some(memory.label.as_str().into()), ..range });
        }
        let (mut bases, mut space) = (vec![None; ranges.len()], AddressSpace::default());
        for (&address, memory) in &job.pinned {
            if !space.insert_at(runtime::Address(address), ranges[memory.index()].clone()) {
                return Err(Error::Argument(format!(
                    "{address:#x} is not an address at which an allocation can start"
                )));
            }
            bases[memory.index()] = Some(address);
        }
        for target in job.addresses.iter().map(|address| address.target.memory.index()) {
            if bases[target].is_none() {
                bases[target] = Some(space.insert(ranges[target].clone())?.0);
            }
        }
        let memories = Self { ranges, bases, space };
        memories.fill(job);
        Ok(memories)
    }

    fn fill(&self, job: &Job) {
        for (id, memory) in job.memories.iter() {
            self.ranges[id.index()].span().write(0, &memory.bytes);
        }
        for address in &job.addresses {
            let value = self.bases[address.target.memory.index()].unwrap_or(0) + address.target.offset;
            self.ranges[address.at.memory.index()].span().write(address.at.offset, &value.to_le_bytes());
        }
    }

    fn part(&self, range: Range, shift: u32) -> BufferRange {
        self.ranges[range.memory.index()].slice(range.offset + u64::from(shift), range.size.unwrap_or(u64::MAX))
    }

    fn descriptor(&self, job: &Job, descriptor: &Descriptor) -> Result<runtime::Descriptor, Error> {
        Ok(match *descriptor {
            Descriptor::Buffer { range, dynamic_offset, .. } => {
                runtime::Descriptor::Buffer(self.part(range, dynamic_offset.unwrap_or(0)))
            }
            Descriptor::TexelBuffer { range, format, .. } => {
                runtime::Descriptor::Image(Arc::new(ImageView::texel_buffer(&self.part(range, 0), format)))
            }
            Descriptor::Image { view, sampler, .. } => {
                let view = job.memories[view.memory].image.and_then(|image| {
                    let part = Subresources { levels: view.base_level..image.levels, layers: 0..image.layers };
                    ImageView::new(&self.ranges[view.memory.index()], &image, part, Swizzle::IDENTITY)
                });
                let view = Arc::new(view.ok_or_else(|| Error::Argument("an image's view lies outside it".into()))?);
                match sampler {
                    Some(sampler) => runtime::Descriptor::Combined(view, sampler),
                    None => runtime::Descriptor::Image(view),
                }
            }
            Descriptor::Sampler(sampler) => runtime::Descriptor::Sampler(sampler),
        })
    }
}

/// A job that is ready to run on an engine.
pub struct Loaded<'a, E: Engine> {
    pub shader: Arc<Shader>,
    pub kernel: E::Kernel,
    pub bindings: Bindings,
    device: &'a Cpu<E>,
    job: &'a Job,
    memories: Memories,
    compile_time: Duration,
}

impl<E: Engine> Prepared for Loaded<'_, E> {
    fn compile_time(&self) -> Duration {
        self.compile_time
    }

    fn dispatch(&mut self) -> Result<Report, Error> {
        let Cpu { engine, pool } = self.device;
        let (cancel, printed) = (Cancel::default(), Mutex::new(Printed::default()));
        let dispatch = Dispatch {
            addresses: &self.memories.space,
            printer: Some(&|text| printed.lock().unwrap_or_else(PoisonError::into_inner).push(text)),
            pool: pool.as_ref().unwrap_or_else(|| Pool::shared()),
            ..Dispatch::new(self.job.groups, &self.bindings, &cancel)
        };
        let limit = self.job.timeout;
        let deadline = limit.map(|limit| Deadline::start(&cancel, limit)).transpose();
        let _deadline = deadline.map_err(|why| Error::Device(format!("cannot start a timer: {why}")))?;

        let mut report = Report::default();
        let started = Instant::now();
        let ended = engine.dispatch(&self.kernel, &dispatch, &mut report);
        report.time = started.elapsed();
        match ended {
            Err(KernelError::Failed(diagnostic)) => return Err(diagnostic.into()),
            Err(KernelError::Cancelled { origin }) if !report.hung() => {
                report.findings.push(Report::hang(limit.unwrap_or_default()).at(origin.map(locate)));
            }
            _ => {}
        }
        let printed = printed.into_inner().unwrap_or_else(PoisonError::into_inner);
        if printed.dropped > 0 {
            report.findings.push(Diagnostic::warning(format!("{} more printed lines were dropped", printed.dropped)));
        }
        Ok(Report { printed: printed.lines, ..report })
    }

    fn restore(&mut self) -> Result<(), Error> {
        self.memories.fill(self.job);
        Ok(())
    }

    fn read(&mut self) -> Result<Contents, Error> {
        let stored =
            |(range, &address): (&BufferRange, _)| Stored { bytes: range.span().to_vec(), address, known: true };
        Ok(Contents(self.memories.ranges.iter().zip(&self.memories.bases).map(stored).collect()))
    }
}

/// Bounded, since a loop may print for ever.
#[derive(Default)]
struct Printed {
    lines: Vec<String>,
    bytes: usize,
    dropped: u64,
}

impl Printed {
    fn push(&mut self, text: &str) {
        self.bytes += size_of::<String>() + text.len();
        if self.bytes <= MAX_PRINTED_BYTES {
            self.lines.push(text.into());
        } else {
            self.dropped += 1;
        }
    }
}
