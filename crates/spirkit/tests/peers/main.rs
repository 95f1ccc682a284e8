//! Tests that need the Khronos tools, lavapipe or `../shared`: `cargo test --release -p spirkit --test peers`.

mod samples;
mod toolchain;
mod vulkan;
