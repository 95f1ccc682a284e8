//! The AmberScript of one dispatch or draw.

use spirkit_ir::Shader;
use spirkit_runtime::Dispatch;
use spirkit_text::harmless;

use super::bindings::Writer;
use super::resource::Resource;
use crate::object::Object;
use crate::output::Call;
use crate::pipeline::{Pipeline, ShaderStage};

/// Why a command has no script.
pub type Refusal = &'static str;

/// A script that draws states this version. One that dispatches is of version 1, which goes without saying.
const DRAW_VERSION: u32 = 2;

pub struct Script {
    pub text: String,
    pub resources: Vec<Resource>,
}

/// What the script calls each of a pipeline's shaders, and so their files.
pub fn shader_names(pipeline: &Pipeline) -> &'static [&'static str] {
    if pipeline.graphics.is_some() { &["vertex", "fragment"][..pipeline.stages.len().min(2)] } else { &["shader"] }
}

pub fn comment(text: &str) -> String {
    format!("# {}\n", harmless(&text.replace(['\n', '\r', '\\'], " ")))
}

impl Script {
    pub fn of_dispatch(pipeline: &Object<Pipeline>, shader: &Shader, dispatch: &Dispatch) -> Result<Self, Refusal> {
        if dispatch.base_group != [0; 3] {
            return Err("a script cannot give it a base workgroup");
        }
        let [x, y, z] = dispatch.groups;
        Self::new(pipeline, Writer::of(&[shader], dispatch.bindings, dispatch.addresses)?, &format!("{x} {y} {z}"))
    }

    /// `work` is what follows the pipeline's name in the `RUN`.
    pub fn new(pipeline: &Object<Pipeline>, writer: Writer, work: &str) -> Result<Self, Refusal> {
        let (call, names) = (pipeline.call(), shader_names(pipeline));
        let mut text = format!("#!amber\n{}", comment(&format!("A {call} of the pipeline `{}`.", pipeline.name())));
        if call == Call::Draw {
            text += &format!("DUMP_VERSION {DRAW_VERSION}\n");
        }
        for &name in names {
            let stage = if call == Call::Draw { name } else { "compute" };
            text += &format!("SHADER {stage} {name} SPIRV-BIN FILE {name}.spv\n");
        }
        text += &format!("\n{}\n", writer.declarations());
        text += if call == Call::Draw { "PIPELINE graphics pipeline\n" } else { "PIPELINE compute pipeline\n" };
        for (name, stage) in names.iter().zip(&pipeline.stages) {
            text += &attachment(name, stage)?;
            text += &format!("  SUBGROUP {name}\n    REQUIRED_SIZE {}\n  END\n", pipeline.kernel_options.subgroup_size);
        }
        text.extend(writer.lines.iter().map(|line| format!("  {line}\n")));
        text += &format!("END\n\nRUN pipeline {work}\n");
        Ok(Self { text, resources: writer.resources })
    }
}

fn attachment(name: &str, stage: &ShaderStage) -> Result<String, Refusal> {
    if stage.entry.is_empty() || stage.entry.contains(|c: char| !c.is_ascii_graphic() || "#\\(),\"".contains(c)) {
        return Err("a script cannot spell its entry point");
    }
    let constant = |&(id, bits): &(u32, u64)| {
        format!(" SPECIALIZE {id} AS uint{} {bits}", if bits > u32::MAX.into() { 64 } else { 32 })
    };
    let constants: String = stage.constants.iter().map(constant).collect();
    Ok(format!("  ATTACH {name} ENTRY_POINT {}{constants}\n", stage.entry))
}
