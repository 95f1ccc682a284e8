//! The passes that both engines share.

mod built_ins;
mod contract;
mod cooperative;
mod derivatives;
mod residency;
mod runnable;
mod workgroup;

use spirkit_spirv::Diagnostic;

use crate::Shader;
use crate::error::Result;
pub use built_ins::compute_built_in_size;
pub use workgroup::WorkgroupLayout;

/// Makes a shader that was lifted with its specialisation constants folded ready for an engine, or says why it
/// cannot run.
///
/// Afterwards it is a verified compute shader with no graphics operation, implicit level of detail, output or
/// cooperative matrix, and each built-in that it uses has [`compute_built_in_size`] 32-bit integers. Nothing sets any
/// other input, and its [`WorkgroupLayout`] starts as zeros.
pub fn prepare(shader: &mut Shader, subgroup_size: u32) -> std::result::Result<(), Diagnostic> {
    run(shader, subgroup_size).map_err(|error| *error)
}

fn run(shader: &mut Shader, subgroup_size: u32) -> Result {
    runnable::check_entry(shader, subgroup_size)?;
    let mut reshaped = derivatives::lower(shader)?;
    residency::fold(shader);
    runnable::check_instructions(shader)?;
    reshaped |= built_ins::split_blocks(shader);
    built_ins::check(shader)?;
    reshaped |= cooperative::lower(shader, subgroup_size)?;
    workgroup::check(shader)?;
    contract::fuse_multiply_adds(shader);
    if reshaped || cfg!(debug_assertions) {
        crate::verify(shader)?;
    }
    Ok(())
}
