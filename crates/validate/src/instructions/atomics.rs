//! Atomic instructions.

use spirkit_spirv::{Capability as C, Class, Op, StorageClass as Storage};

use super::{Rules, Site, Topic};
use crate::model::*;
use crate::report::Check;

pub const TOPIC: Topic =
    Topic { signature: |_| None, rules: |op| (op.class() == Class::Atomic).then_some(atomic as Rules) };

/// For each width of float: the capability to add, and the capability to take a minimum or maximum.
const FLOAT_CAPABILITIES: [(u32, C, C); 3] = [
    (16, C::AtomicFloat16AddEXT, C::AtomicFloat16MinMaxEXT),
    (32, C::AtomicFloat32AddEXT, C::AtomicFloat32MinMaxEXT),
    (64, C::AtomicFloat64AddEXT, C::AtomicFloat64MinMaxEXT),
];

fn atomic(s: &Site<'_>) -> Check {
    let pointer = s.ty(0);
    let Some(class) = pointer.storage else { return Err(s.wrong(0, "a pointer")) };
    let data = match s.op {
        _ if pointer.op == Op::TypePointer => pointer.pointee(),
        Op::AtomicStore => s.ty(3),
        _ => s.result,
    };
    data_type(s, data)?;
    storage(s, class)?;
    if data.is(INT.bits(64)) {
        s.require(&[C::Int64Atomics], "a 64-bit atomic")?;
    }
    s.ordering(1, 2)?;
    let compares = matches!(s.op, Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak);
    if compares {
        s.unequal_semantics(3)?;
        s.ordering(1, 3)?;
    }
    (3 + usize::from(compares)..s.count()).try_for_each(|n| s.has_type(n, data, "of the type pointed to"))
}

fn data_type(s: &Site<'_>, data: Ty<'_>) -> Check {
    let half_vector =
        s.cx.has(C::AtomicFloat16VectorNV) && data.is(FLOAT.bits(16).any_vector()) && matches!(data.count, 2 | 4);
    let points_to = |pattern: Pattern| s.expect(0, data.is(pattern), format_args!("a pointer to {pattern}"));
    match s.op {
        Op::AtomicFlagClear => return points_to(I32),
        Op::AtomicFlagTestAndSet => return points_to(I32).and_then(|()| s.result_is(BOOL)),
        Op::AtomicStore => return points_to(NUMBER),
        Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT | Op::AtomicExchange if half_vector => {}
        Op::AtomicLoad | Op::AtomicExchange => s.result_is(NUMBER)?,
        Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT => {
            s.result_is(FLOAT)?;
            for (_, add, extreme) in FLOAT_CAPABILITIES.into_iter().filter(|row| row.0 == s.result.width) {
                s.cx.require(
                    &[if s.op == Op::AtomicFAddEXT { add } else { extreme }],
                    format_args!("{} on {}", s.op, s.result),
                )?;
            }
        }
        _ => s.result_is(INT)?,
    }
    s.result_has_type(data, "the type pointed to")
}

fn storage(s: &Site<'_>, class: Storage) -> Check {
    let (in_vulkan, in_kernels) = match class {
        Storage::Uniform
        | Storage::StorageBuffer
        | Storage::Image
        | Storage::PhysicalStorageBuffer
        | Storage::TaskPayloadWorkgroupEXT => (true, false),
        Storage::Workgroup => (true, true),
        Storage::CrossWorkgroup | Storage::Generic => (false, true),
        Storage::AtomicCounter => (false, false),
        Storage::Function if !s.cx.shader => (false, true),
        _ => return Err(s.must(0, format_args!("not point into {class}")).vuid("None-04686")),
    };
    let is_allowed = (in_vulkan || !s.cx.vulkan) && (in_kernels || !s.cx.is_opencl());
    s.demand(0, is_allowed, format_args!("not point into {class} in {}", s.cx.options.env))
        .map_err(|fault| fault.vuid("None-04686"))
}
