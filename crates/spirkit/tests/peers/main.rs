//! Tests that need the Khronos tools, lavapipe or `../shared`: `cargo test --release -p spirkit --test peers`.

mod checker;
mod cross;
mod debugger;
mod docs;
mod driver;
mod interfaces;
mod lifting;
mod samples;
mod sources;
mod toolchain;
mod validation;
mod verdicts;
mod vulkan;
