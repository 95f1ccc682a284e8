//! Runs small shaders through the crate's front door.

mod accepting;
mod checking;
mod memory_model;
mod running;
mod scheduling;
mod screening;

use std::sync::Arc;

use spirkit_ir::{Binding, LiftOptions, Shader};
use spirkit_runtime::{Bindings, Descriptor, KernelOptions, Memory};
use spirkit_source::{Language, Source};
use spirkit_spirv::Module;

/// What the WGSL fixtures start with: two buffers of words.
const PRELUDE: &str = "@group(0) @binding(0) var<storage, read_write> out: array<u32>; \
                       @group(0) @binding(1) var<storage, read_write> flags: array<atomic<u32>>;";

/// A kernel with `i`, its local index, and `group`, its workgroup's x.
fn wgsl(declarations: &str, size: u32, body: &str) -> Module {
    let text = format!(
        "{PRELUDE} {declarations} @compute @workgroup_size({size}) \
         fn main(@builtin(local_invocation_index) i: u32, @builtin(workgroup_id) id: vec3u) {{ let group = id.x; {body} }}"
    );
    let mut options = spirkit_source::Options::default();
    options.unguarded_wgsl = true;
    spirkit_source::compile(&Source::new("test.wgsl", &text), Language::Wgsl, &options).unwrap()
}

fn prepared(module: &Module, subgroup_size: u32) -> (Arc<Shader>, KernelOptions) {
    let mut shader = spirkit_ir::lift(module, &LiftOptions::default()).unwrap();
    spirkit_ir::prepare(&mut shader, subgroup_size).unwrap();
    (Arc::new(shader), KernelOptions { subgroup_size })
}

/// Binds two zeroed buffers of this many words.
fn buffers(words: usize) -> Bindings {
    let mut bindings = Bindings::default();
    for binding in [0, 1] {
        bindings.insert(Binding { set: 0, binding }, Descriptor::Buffer(Memory::new(4 * words as u64).unwrap().into()));
    }
    bindings
}

fn output(bindings: &Bindings) -> Vec<u32> {
    let bytes = bindings.get(Binding { set: 0, binding: 0 }, 0).span().to_vec();
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}
