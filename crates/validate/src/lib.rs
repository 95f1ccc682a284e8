//! A validator for SPIR-V and its Vulkan environments.
//!
//! Internal to `spirkit`, with no stable interface.
//!
//! [`validate`] reports every independent error in a module. An error that only follows from another is left out.
//!
//! ```
//! use spirkit_spirv::Module;
//! use spirkit_validate::{Options, validate};
//!
//! let header = [0x0723_0203, 0x0001_0000, 0, 2, 0];
//! let capabilities = [0x0002_0011, 1, 0x0002_0011, 5]; // Shader and Linkage
//! let memory_model = [0x0003_000e, 0, 1];
//! let long = [0x0004_0015, 1, 64, 0]; // %1 = OpTypeInt 64 0
//! let module = Module::from_words([&header[..], &capabilities, &memory_model, &long].concat())?;
//!
//! let errors = validate(&module, &Options::default());
//! assert_eq!(errors.len(), 1);
//! assert_eq!(errors[0].help.as_deref(), Some("add `OpCapability Int64`"));
//! # Ok::<(), spirkit_spirv::Diagnostic>(())
//! ```
//!
//! The work goes from form to meaning. `structure` finds the sections, functions and ids; `model` holds what is then
//! known of the module; `instructions` checks each instruction alone, `flow` each function's graph, and `interface`
//! what the module shows to the API.

#[macro_use]
mod report;

mod flow;
mod instructions;
mod interface;
mod model;
mod options;
mod structure;

use spirkit_spirv::{Diagnostic, Module, threads};

use model::Context;
pub use options::{BlockLayout, Limits, Options};
use report::Report;

/// From this size on, a second thread saves more than it costs.
const LARGE_MODULE_WORDS: usize = 1 << 14;

/// The errors in `module`, in the order of its instructions. It is valid if there are none.
pub fn validate(module: &Module, options: &Options) -> Vec<Diagnostic> {
    let mut report = Report::new(module, options.env);
    if let Some(functions) = structure::sections::check(module, &mut report) {
        let cx = Context::new(module, options, functions);
        structure::header::check(&cx, &mut report);
        structure::availability::check(&cx, &mut report);
        let uses = structure::ids::check(&cx, &mut report);
        // Which errors of flow are worth reporting depends on those before them, but whether there are any does not.
        let is_large = module.words().len() >= LARGE_MODULE_WORDS;
        let (has_sound_flow, ()) =
            threads::join(is_large, || flow::is_sound(&cx), || instructions::check(&cx, &mut report));
        if !has_sound_flow {
            flow::check(&cx, &mut report);
        }
        interface::check(&cx, &uses, &mut report);
    }
    report.finish()
}
