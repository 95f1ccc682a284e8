//! Runs generated code: fills in each worker's context and serves its calls to the runtime.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use spirkit_ir::scalar::{Num, atomic_update};
use spirkit_ir::{Origin, ScalarKind};
use spirkit_runtime::{Dispatch, KernelError, Memory, Span, read_clock};
use spirkit_spirv::Diagnostic;

use crate::analysis::Gang;
use crate::code::Code;
use crate::context::{ContextLayout, Extent, FrameHeader, Header, SPAN_BYTES, status, with_convention};
use crate::kernel::Parameter;
use crate::resources::{Slot, Slots, Tally};
use crate::vectorize::Site;
use crate::versions::Values;

const CACHE_LINE: u64 = 64;
/// A thread keeps a workspace of up to this size for its next dispatch.
const KEPT_WORKSPACE: u64 = 4 << 20;

thread_local! {
    static WORKSPACE: Cell<Option<Memory>> = const { Cell::new(None) };
}

pub struct Program {
    pub parameters: Vec<Parameter>,
    /// For each of them, the value that the code is only right for, if there is one.
    pub assumed: Vec<Option<u32>>,
    pub code: Code,
    pub gang: Gang,
    /// Other gangs that the same kernel may run faster in.
    pub rivals: Vec<Gang>,
    pub layout: ContextLayout,
    pub slots: Slots,
    pub sites: Vec<Site>,
    pub loops: Vec<Origin>,
}

/// One thread's share of a dispatch.
struct Worker<'a> {
    program: &'a Program,
    dispatch: &'a Dispatch<'a>,
    /// The context, then the frames, then a copy of the push constants, which a forged pointer may write to.
    workspace: Span<'a>,
    frames: Frames,
}

#[derive(Clone, Copy)]
struct Frames {
    start: u64,
    stride: u64,
    count: u64,
}

impl Program {
    pub fn values(&self, dispatch: &Dispatch<'_>) -> Values {
        self.parameters.iter().map(|parameter| parameter.read(&self.slots, dispatch)).collect()
    }

    pub fn run(&self, dispatch: &Dispatch<'_>) -> Result<(), KernelError> {
        let frames = Frames {
            start: u64::from(self.layout.bytes).next_multiple_of(CACHE_LINE),
            stride: u64::from(self.code.frame_bytes).next_multiple_of(CACHE_LINE),
            count: if self.gang.interleaved { self.gang.count().into() } else { 1 },
        };
        let copies = frames.start + frames.stride * frames.count;
        let push_constants = dispatch.bindings.push_constants();
        let bytes = copies + push_constants.len() as u64;
        let groups = std::array::from_fn(|axis| dispatch.groups[axis].div_ceil(self.gang.packed_along(axis)));
        let steps = Dispatch { groups, base_group: [0; 3], ..*dispatch };
        steps.run_groups(|ranges| {
            let mut ranges = ranges.peekable();
            if ranges.peek().is_none() {
                return Ok(());
            }
            let memory = WORKSPACE.take().filter(|kept| kept.len() >= bytes).map_or_else(|| Memory::new(bytes), Ok);
            let memory = memory
                .map_err(|_| Diagnostic::error(format!("cannot allocate {bytes} bytes for a workgroup's variables")))?;
            let worker = Worker { program: self, dispatch, workspace: memory.span(), frames };
            worker.fill_slots(worker.copy(copies, push_constants));
            let outcome = ranges.try_for_each(|range| {
                (range.clone().step_by(u32::MAX as usize)).try_for_each(|first| {
                    worker.run(steps.group_id(first), (range.end - first).min(u32::MAX.into()) as u32)
                })
            });
            self.slots.tallies().for_each(|tally| worker.hand_in(tally));
            if memory.len() <= KEPT_WORKSPACE {
                WORKSPACE.set(Some(memory));
            }
            outcome
        })
    }
}

impl<'a> Worker<'a> {
    fn copy(&self, offset: u64, bytes: &[u8]) -> Span<'a> {
        self.workspace.write(offset, bytes);
        self.workspace.slice(offset, bytes.len() as u64)
    }

    fn place<T>(&self, offset: u64, value: T) -> *mut T {
        let span = self.workspace.slice(offset, size_of::<T>() as u64);
        let pointer = span.as_ptr().cast::<T>();
        assert!(span.len() == size_of::<T>() as u64 && pointer.is_aligned(), "the workspace was sized for this");
        // SAFETY: it is in bounds and aligned, and this thread alone has the workspace.
        unsafe { pointer.write(value) };
        pointer
    }

    fn tally(&self, tally: Tally) -> Span<'a> {
        self.workspace.slice((self.program.layout.tallies + tally.offset).into(), tally.size.into())
    }

    fn hand_in(&self, tally: Tally) {
        let (own, buffer) = (self.tally(tally), self.dispatch.bindings.get(tally.binding, 0).span());
        for offset in (0..own.len()).step_by(4) {
            if let Some(word) = own.load(offset, 4).filter(|&word| word != tally.identity().into()) {
                buffer.update(offset, 4, |old| atomic_update(tally.join, Num::I32, old, word, 0));
            }
        }
    }

    fn fill_slots(&self, push_constants: Span<'_>) {
        let (layout, slots, bindings) = (self.program.layout, &self.program.slots, self.dispatch.bindings);
        self.place(ContextLayout::ZEROS.into(), [0u8; (ContextLayout::DUMP - ContextLayout::ZEROS) as usize]);
        let extent = |span: Span<'_>| Extent { start: span.as_ptr(), count: span.len() };
        for (slot, at) in slots.iter().zip((0..).step_by(SPAN_BYTES as usize)) {
            let first = match slot {
                Slot::Empty => extent(Span::EMPTY),
                Slot::Descriptors(binding) => extent(bindings.get(*binding, 0).span()),
                Slot::PushConstants => extent(push_constants),
                Slot::Records(binding) => bindings.tables(*binding).map_or(extent(Span::EMPTY), |array| Extent {
                    start: array.records().as_ptr().cast(),
                    count: size_of_val(array.records()) as u64,
                }),
                Slot::Table(memory) => extent(memory.span()),
                Slot::Tally(tally) => {
                    self.tally(*tally).fill(&tally.identity().to_le_bytes());
                    extent(self.tally(*tally))
                }
                Slot::Workgroup { offset, size } => {
                    extent(self.workspace.slice((layout.workgroup + offset).into(), (*size).into()))
                }
            };
            let first = self.place((layout.slots + at).into(), first);
            if slots.element_bits > 0 {
                let elements = match slot {
                    Slot::Descriptors(binding) if let Some(array) = bindings.tables(*binding) => {
                        Extent { start: array.spans().as_ptr().cast(), count: array.len() as u64 }
                    }
                    _ => Extent { start: first.cast(), count: 1 },
                };
                self.place((layout.elements + at).into(), elements);
            }
        }
    }

    /// `first` counts from the dispatch's base, in gangs' worth of workgroups.
    fn run(&self, first: [u32; 3], steps: u32) -> Result<(), KernelError> {
        let Self { program: Program { code, gang, loops, .. }, dispatch, frames, .. } = *self;
        let frame_at = |number: u64| frames.start + number % frames.count * frames.stride;
        let frame = |number: u64| self.workspace.as_ptr().wrapping_add(frame_at(number) as usize).cast();
        for number in 0..frames.count {
            let resume = code.gang_entry();
            self.place(
                frame_at(number),
                FrameHeader { resume, next: frame(number + 1), first_index: number as u32 * gang.span },
            );
        }
        let from_base =
            |groups: [u32; 3]| std::array::from_fn(|axis| dispatch.base_group[axis].wrapping_add(groups[axis]));
        let header = Header {
            helper,
            host: std::ptr::from_ref(self).cast(),
            cancel: dispatch.cancel.as_ptr(),
            allocations: dispatch.addresses.table().as_ptr().cast(),
            first_frame: frame(0),
            allocation_count: dispatch.addresses.table().len() as u32,
            group_count: dispatch.groups,
            group_start: dispatch.base_group,
            group_end: from_base(dispatch.groups),
            group: from_base(std::array::from_fn(|axis| first[axis] * gang.packed_along(axis))),
            steps,
            current: 0,
            finished: 0,
            waiting: 0,
            barriers: 0,
        };
        let header = self.place(0, header);
        // SAFETY: the code was generated for this CPU, this layout and these frames. It checks every access against the
        // spans placed above, and all that they and the header point to outlives the call.
        let status = unsafe { code.call(header) };
        match status {
            status::DONE => Ok(()),
            _ => Err(KernelError::Cancelled {
                origin: status.checked_sub(status::FIRST_LOOP).map(|at| loops[at as usize]),
            }),
        }
    }

    fn serve(&self, site: &Site) {
        let read =
            |row: u32, at: u32, bytes| self.workspace.load((ContextLayout::row(row) + at).into(), bytes).unwrap_or(0);
        match site {
            Site::Combine(op, ty) => {
                let new = atomic_update(*op, *ty, read(Site::OPERAND_ROW, 0, 8), read(Site::OPERAND_ROW, 8, 8), 0);
                self.workspace.store(ContextLayout::row(Site::OPERAND_ROW).into(), 8, new);
            }
            Site::Clock => _ = self.workspace.store(ContextLayout::row(Site::OPERAND_ROW).into(), 8, read_clock()),
            Site::Print(print) => {
                for lane in (0..self.program.gang.lanes()).filter(|lane| read(0, lane / 8, 1) >> (lane % 8) & 1 != 0) {
                    let values = print.scalars.iter().zip((1..).step_by(2)).map(|(&scalar, row)| {
                        let bits = read(row, 4 * lane, 4) | read(row + 1, 4 * lane, 4) << 32;
                        (scalar, if scalar.kind == ScalarKind::Bool { bits & 1 } else { bits })
                    });
                    self.dispatch.print(&print.format, &values.collect::<Vec<_>>());
                }
            }
        }
    }
}

with_convention! {
    /// # Safety
    ///
    /// `header` is one that [`Worker::run`] placed, and that call has not returned.
    [unsafe] fn helper(header: *mut Header, site: u32) {
        // SAFETY: by the contract above, `host` points to the running worker.
        let worker = unsafe { &*(*header).host.cast::<Worker<'_>>() };
        // A panic of the caller's printer cannot unwind through generated code, so it stops the dispatch instead.
        if catch_unwind(AssertUnwindSafe(|| worker.serve(&worker.program.sites[site as usize]))).is_err() {
            worker.dispatch.cancel.raise();
        }
    }
}
