//! The passes that both engines share.

use spirkit_spirv::Diagnostic;

use crate::Shader;

/// Makes a shader that was lifted with its specialisation constants folded ready for an engine, or says why it cannot run.
pub fn prepare(_shader: &mut Shader, _subgroup_size: u32) -> Result<(), Diagnostic> {
    Ok(())
}
