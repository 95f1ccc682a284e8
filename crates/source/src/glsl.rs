//! GLSL, through the installed glslang.

use std::ffi::OsString;

use spirkit_spirv::{Api, Diagnostic, TargetEnv, Version};

use crate::scratch::Scratch;
use crate::tokens::tokens;
use crate::tool::{self, Tool};
use crate::{Compiled, Options, Source, Stage};

/// Words that only one stage has. The earlier row wins: a mesh shader also has a local size.
const STAGE_WORDS: &[(&str, &[&str])] = &[
    ("task", &["EmitMeshTasksEXT"]),
    ("mesh", &["SetMeshOutputsEXT", "max_primitives"]),
    ("comp", &["local_size_x", "local_size_x_id", "gl_GlobalInvocationID", "gl_WorkGroupID"]),
    ("geom", &["EmitVertex", "max_vertices"]),
    ("tese", &["gl_TessCoord"]),
    ("tesc", &["gl_TessLevelOuter", "gl_out"]),
    ("vert", &["gl_Position", "gl_VertexIndex"]),
    ("frag", &["gl_FragCoord", "gl_FragDepth", "discard"]),
];

pub fn compile(source: &Source<'_>, options: &Options) -> Result<Compiled, Vec<Diagnostic>> {
    let tokens: Vec<_> = tokens(source.text()).collect();
    let stage = options.stage.or_else(|| Stage::in_file_name(source)).or_else(|| stage_in_content(&tokens));
    let scratch = Scratch::holding(source.text().as_bytes(), "glsl")?;
    let run = |options: &Options| {
        let mut arguments = glslang_arguments(&scratch, source, stage.unwrap_or(Stage::COMPUTE), options);
        if options.wants_debug_info(source) {
            arguments.push("-gVS".into());
        }
        // glslc and shaderc take `#include` unasked, so most sources do not ask. glslang refuses both extensions at once.
        let has_include = tokens.windows(2).any(|pair| pair == ["#", "include"]);
        if has_include && !tokens.contains(&"GL_ARB_shading_language_include") {
            arguments.push("-P#extension GL_GOOGLE_include_directive : enable".into());
        }
        let compiled = scratch.run(Tool::Glslang, &arguments, source);
        compiled.unwrap_or_else(|| Err(vec![tool::missing("GLSL", &[Tool::Glslang])]))
    };
    match run(options) {
        // Some extensions need a later SPIR-V than the default.
        Err(errors) if options.target_env.is_none() => {
            run(&Options { target_env: TargetEnv::vulkan_for(Version::V1_6), ..options.clone() }).or(Err(errors))
        }
        compiled => compiled,
    }
}

/// What glslang needs for any language.
pub fn glslang_arguments(scratch: &Scratch, source: &Source<'_>, stage: Stage, options: &Options) -> Vec<OsString> {
    let env = options.target_env_for(stage);
    let client = match env.api() {
        Api::OpenGl(_) => "opengl".to_owned(),
        _ => format!("vulkan{}", vulkan_version(env)),
    };
    let spirv = format!("spirv{}", env.spirv_version());
    let flags = ["-g", "-S", stage.extension, "--target-env", &client, "--target-env", &spirv, "-o"];
    let files = [scratch.output().into(), scratch.input().into()];
    flags.map(OsString::from).into_iter().chain(files).chain(options.user_arguments(source)).collect()
}

/// The environment's own, or the oldest that takes its SPIR-V.
pub fn vulkan_version(env: TargetEnv) -> Version {
    match (env.api(), TargetEnv::vulkan_for(env.spirv_version()).map(TargetEnv::api)) {
        (Api::Vulkan(version), _) | (_, Some(Api::Vulkan(version))) => version,
        _ => Version::V1_0,
    }
}

fn stage_in_content(tokens: &[&str]) -> Option<Stage> {
    let by_pragma = tokens.windows(3).find(|it| it[..2] == ["shader_stage", "("]).map(|it| it[2]);
    let by_word = || STAGE_WORDS.iter().find(|(_, words)| tokens.iter().any(|it| words.contains(it))).map(|row| row.0);
    // With no other stage's words, an output can only be a colour.
    let by_output = || tokens.windows(2).any(|pair| pair == [")", "out"]).then_some("frag");
    by_pragma.or_else(by_word).or_else(by_output)?.parse().ok()
}
