//! The program's own threads, on which the driver may run work.

use std::ptr::null;

use super::vulkan::{STORAGE, compile};
use super::{Gpu, exec};

#[test]
fn a_thread_with_a_small_stack_can_submit_and_wait() {
    let program = |gpu: &Gpu| {
        let nested = "if (count < 1000) { count++; ".repeat(100) + &"}".repeat(100);
        let deep = gpu.kernel(
            c"deep",
            1,
            &format!("layout(binding = 0) buffer B {{ uint count; }}; void main() {{ {nested} }}"),
        );
        let count = gpu.buffer(&[0]);
        let commands = gpu.record(|commands| deep.dispatch(commands, &[count], &[], 1));
        let small = std::thread::Builder::new().stack_size(48 << 10);
        std::thread::scope(|scope| drop(small.spawn_scoped(scope, || gpu.wait(gpu.submit(commands), u64::MAX))));
        assert_eq!(count.read(), [100]);
    };
    exec(&[], program).expect(0, &[]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_programs_float_mode_changes_no_result() {
    const FLUSH_AND_TRAP: u32 = 0x8040;
    const STANDARD: u32 = 0x1f80;
    // SAFETY: nothing of the test computes with floats in between.
    let set_mode = |mode: u32| unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &mode) };
    let program = |gpu: &Gpu| {
        let code = compile(
            "layout(constant_id = 0) const uint bits = 0;
            layout(binding = 0) buffer B { float half_of; };
            void main() { half_of = uintBitsToFloat(bits) * 0.5; }",
        );
        let (layout, found, least) = (gpu.push_layout(&[STORAGE]), gpu.buffer(&[0]), f32::MIN_POSITIVE.to_bits());
        set_mode(FLUSH_AND_TRAP);
        let halve = gpu.try_pipeline(layout, &code, least, null()).unwrap();
        gpu.run(|commands| halve.dispatch(commands, &[found], &[], 1));
        set_mode(STANDARD);
        assert_eq!(found.read(), [least / 2]);
    };
    exec(&[], program).expect(0, &[]);
}
