//! Generated code against the same arithmetic in Rust. `SPIRKIT_CASES` sets how many random cases run.

#![cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]

mod aliasing;
mod division;
mod indices;
mod workgroups;

use std::sync::Arc;

use spirkit_ir::Binding;
use spirkit_jit::Jit;
use spirkit_runtime::{Bindings, Cancel, Descriptor, Dispatch, Kernel, KernelOptions, Memory};

struct Dice(u64);

impl Dice {
    fn bits(&mut self) -> u32 {
        self.0 = self.0.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(0x1405_7b7e_f767_814f);
        (self.0 >> 32) as u32
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[(self.bits() >> 1) as usize % choices.len()]
    }
}

fn case_count() -> u64 {
    std::env::var("SPIRKIT_CASES").map_or(300, |cases| cases.parse().unwrap())
}

/// Runs a shader that is written as IR, with the buffers at the first bindings of set 0.
fn run(text: &str, buffers: &[&Arc<Memory>], groups: u32) {
    let mut bindings = Bindings::default();
    for (&memory, binding) in buffers.iter().zip(0..) {
        bindings.insert(Binding { set: 0, binding }, Descriptor::Buffer(memory.clone().into()));
    }
    run_with(text, &bindings, groups);
}

fn run_with(text: &str, bindings: &Bindings, groups: u32) {
    let shader = spirkit_ir::parse(text).unwrap_or_else(|error| panic!("{error:?}\n{text}"));
    let jit = Jit::new(Arc::new(shader), KernelOptions::default()).unwrap();
    jit.dispatch(&Dispatch::new([groups, 1, 1], bindings, &Cancel::default())).unwrap();
}
