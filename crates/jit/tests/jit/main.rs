//! Generated code against the same arithmetic in Rust. `SPIRKIT_CASES` sets how many random cases run.

#![cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]

mod aliasing;
mod division;
mod fields;
mod indices;
mod versions;
mod workgroups;

use std::sync::Arc;

use spirkit_ir::Binding;
use spirkit_jit::{Jit, Policy};
use spirkit_runtime::{Bindings, Cancel, Descriptor, Dispatch, Kernel, KernelOptions, Memory};

/// Begins a shader, with the layout `&Words` of a buffer of words.
const WORDS: &str = "ir 1
    layout &words: array<u32> of u32 [explicit, stride=4]
    struct $Words { array<u32> }
    layout &Words: $Words { 0: &words } [explicit, Block]";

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

/// Compiles a shader that is written as IR. Small dispatches would all get quick code, so the seed picks the policy.
fn compile(text: &str, seed: u64) -> Jit {
    let shader = spirkit_ir::parse(text).unwrap_or_else(|error| panic!("{error:?}\n{text}"));
    let policy = [Policy::Always, Policy::WhereItPays, Policy::Rival, Policy::Never][seed as usize % 4];
    Jit::new(Arc::new(shader), KernelOptions::default()).unwrap().with_policy(policy)
}

fn memory_of(words: &[u32]) -> Arc<Memory> {
    let memory = Arc::new(Memory::new(4 * words.len() as u64).unwrap());
    words.iter().zip(0..).for_each(|(&word, at)| _ = memory.span().store(4 * at, 4, word.into()));
    memory
}

fn words_of(memory: &Memory) -> Vec<u32> {
    memory.span().to_vec().as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect()
}

/// The buffers are at the first bindings of set 0.
fn run(jit: &Jit, buffers: &[&Arc<Memory>], groups: u32) {
    let mut bindings = Bindings::default();
    for (&memory, binding) in buffers.iter().zip(0..) {
        bindings.insert(Binding { set: 0, binding }, Descriptor::Buffer(memory.clone().into()));
    }
    run_with(jit, &bindings, groups);
}

fn run_with(jit: &Jit, bindings: &Bindings, groups: u32) {
    jit.dispatch(&Dispatch::new([groups, 1, 1], bindings, &Cancel::default())).unwrap();
}
