//! Timestamp and occlusion queries.

use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Instant;

use vulkanalia_sys::{self as vk, QueryResultFlags as Flags};

use crate::device::DeviceRef;
use crate::ffi::{Allocator, In, Out, OutData, Status, required};
use crate::object::Object;
use crate::output;

/// One more than each result, in nanoseconds or samples; zero while a query is unavailable.
pub struct QueryPool(Vec<AtomicU64>);

pub fn queries(first: u32, count: u32) -> Range<usize> {
    first as usize..first as usize + count as usize
}

impl QueryPool {
    fn get(&self, queries: Range<usize>) -> &[AtomicU64] {
        self.0.get(queries).unwrap_or_default()
    }

    pub fn reset(&self, queries: Range<usize>) {
        self.get(queries).iter().for_each(|query| query.store(0, SeqCst));
    }

    pub fn set(&self, query: u32, result: u64) {
        self.get(queries(query, 1)).iter().for_each(|query| query.store(result.saturating_add(1), SeqCst));
    }

    pub fn stamp(&self, query: u32) {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        self.set(query, START.elapsed().as_nanos() as u64 + 1);
    }

    fn is_available(&self, queries: Range<usize>) -> bool {
        self.get(queries).iter().all(|query| query.load(SeqCst) != 0)
    }

    /// Gives `write` the offset and the bytes of each number that `flags` ask for.
    pub fn results(&self, queries: Range<usize>, stride: u64, flags: Flags, mut write: impl FnMut(u64, &[u8])) {
        let size = if flags.contains(Flags::_64) { 8 } else { 4 };
        for (index, query) in (0u64..).zip(self.get(queries)) {
            let (offset, result) = (index.saturating_mul(stride), query.load(SeqCst).checked_sub(1));
            if result.is_some() || flags.contains(Flags::PARTIAL) {
                write(offset, &result.unwrap_or(0).to_le_bytes()[..size]);
            }
            if flags.contains(Flags::WITH_AVAILABILITY) {
                write(offset.saturating_add(size as u64), &u64::from(result.is_some()).to_le_bytes()[..size]);
            }
        }
    }
}

pub fn create_pool(_: vk::Device, info: In<vk::QueryPoolCreateInfo>, _: Allocator, pool: Out<vk::QueryPool>) -> Status {
    if ![vk::QueryType::TIMESTAMP, vk::QueryType::OCCLUSION].contains(&info.query_type) {
        return output::fail(format_args!("a query of the type {:?} is not supported", info.query_type));
    }
    let mut queries = Vec::new();
    queries.try_reserve_exact(info.query_count as usize).map_err(|_| vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
    queries.resize_with(info.query_count as usize, AtomicU64::default);
    pool.create(QueryPool(queries))
}

pub fn reset(_: vk::Device, pool: &Object<QueryPool>, first: u32, count: u32) {
    pool.reset(queries(first, count));
}

#[allow(clippy::too_many_arguments)]
pub fn results(
    device: DeviceRef,
    pool: &Object<QueryPool>,
    first: u32,
    count: u32,
    size: usize,
    data: OutData,
    stride: u64,
    flags: Flags,
) -> Status {
    let is_available = || pool.is_available(queries(first, count));
    if flags.contains(Flags::WAIT) {
        device.queue.wait(u64::MAX, is_available)?;
    }
    let complete = device.queue.poll(|_| is_available())?;
    let data = required(data.bytes(size));
    pool.results(queries(first, count), stride, flags, |offset, bytes| {
        if let Some(place) = data.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..bytes.len())) {
            place.copy_from_slice(bytes);
        }
    });
    if complete { Ok(()) } else { Err(vk::Result::NOT_READY) }
}
