//! A Vulkan driver over spirkit's engines.
//!
//! Internal to `spirkit`, with no stable interface.
//!
//! The loader opens the `cdylib`. As a Rust library this crate offers only what `spirkit exec` needs to run a program
//! on it. Elsewhere than on 64-bit Linux it is empty.
//!
//! Entry points are safe functions, listed in `entry_points`; `ffi` turns C's arguments into theirs. They describe the
//! device (`physical`), make objects, and `record` commands, which a queue's thread will `run`.

#![cfg(all(target_os = "linux", target_pointer_width = "64"))]

#[macro_use]
mod ffi;

mod compressed;
mod descriptor;
mod device;
mod dump;
mod entry_points;
mod extensions;
mod graphics;
mod image;
mod instance;
mod memory;
mod object;
mod options;
mod os;
mod output;
mod physical;
mod pipeline;
mod pipeline_cache;
mod query;
mod record;
mod run;
mod sampler;
mod shader;
mod surface;
mod swapchain;
mod sync;

use spirkit_runtime::lock;

pub use options::{Options, Variable};
pub use os::forward_signals;
pub use output::{JournalReader, Summary};

/// The text of a manifest that tells the loader of a library.
pub fn manifest(library_path: &str) -> String {
    let version = physical::API_VERSION;
    let [major, minor, patch] = [version >> 22, version >> 12 & 0x3ff, version & 0xfff];
    let driver = serde_json::json!({ "library_path": library_path, "api_version": format!("{major}.{minor}.{patch}") });
    format!("{:#}\n", serde_json::json!({ "file_format_version": "1.0.0", "ICD": driver }))
}
