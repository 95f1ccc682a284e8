//! The flags that say what to translate to, and how.

use spirkit_cross::{Language, Options, Profile, Slot, Source};
use spirkit_job::ShaderStage;
use spirkit_spirv::ImageFormat;

use crate::cli::input::Input;
use crate::cli::run::assignment;
use crate::cli::{Failure, Outcome};

#[derive(clap::Args)]
#[group(id = "translation")]
pub struct Args {
    /// The language to write: glsl, hlsl, msl or wgsl
    #[arg(long, value_name = "LANGUAGE")]
    to: Language,
    /// The entry point, where there are several
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// For GLSL: vulkan (the default), 330, 430 to 460, or 300es to 320es. For HLSL: sm50, sm60 to sm68, or dxc. For
    /// MSL: msl22 to msl32. For WGSL: webgpu or naga, which add subgroups
    #[arg(long)]
    profile: Option<Profile>,
    /// Move a resource: FROM is SET.BINDING or `push`, and TO is GROUP.INDEX or INDEX
    #[arg(long, value_name = "FROM=TO", value_parser = remapping)]
    remap: Vec<(Source, Slot)>,
    /// Fix a specialisation constant, by its id or name; the others are then fixed at their defaults
    #[arg(long, value_name = "CONSTANT=VALUE", value_parser = assignment)]
    spec: Vec<(String, String)>,
    /// The format of storage images that declare none and hold its kind of number, such as rgba8 or r32ui
    #[arg(long, value_name = "FORMAT", value_parser = spirkit_cross::image_format)]
    image_format: Vec<ImageFormat>,
    /// In MSL, make each descriptor set an argument buffer
    #[arg(long, alias = "msl-argument-buffers")]
    argument_buffers: bool,
    /// Negate the y of a vertex's position
    #[arg(long, alias = "flip-vert-y", help_heading = "Drawing")]
    flip_y: bool,
    /// Move a vertex's depth from Vulkan's range of 0 to w to OpenGL's of -w to w
    #[arg(long, help_heading = "Drawing")]
    symmetric_depth: bool,
    /// Take the base vertex and base instance from a uniform buffer, where the language lacks them
    #[arg(long, help_heading = "Drawing")]
    draw_bases: bool,
    /// In HLSL, the semantic of a vertex input [default: TEXCOORD and its location]
    #[arg(long, value_name = "LOCATION=NAME", value_parser = semantic, help_heading = "Drawing")]
    semantic: Vec<(u32, String)>,
}

fn remapping(text: &str) -> Result<(Source, Slot), &'static str> {
    let pair =
        |text: &str| text.split_once('.').and_then(|(left, right)| Some((left.parse().ok()?, right.parse().ok()?)));
    let parse = |(from, to): (&str, &str)| {
        let source = if from == "push" {
            Source::PushConstants
        } else {
            pair(from).map(|(set, binding)| Source::Binding { set, binding })?
        };
        let (group, index) = pair(to).or_else(|| Some((0, to.parse().ok()?)))?;
        Some((source, Slot { group, index }))
    };
    text.split_once('=').and_then(parse).ok_or("expected a move such as `1.0=0.4`, `1.0=4` or `push=7`")
}

fn semantic(text: &str) -> Result<(u32, String), &'static str> {
    let pair = text.split_once('=').and_then(|(location, name)| Some((location.parse().ok()?, name.into())));
    pair.ok_or("expected a location and a name, such as `0=POSITION`")
}

impl Args {
    /// What holds for every stage.
    pub fn common(&self) -> Outcome<Options> {
        let mut options = Options::new(self.to);
        (options.entry, options.profile, options.remap) = (self.entry.clone(), self.profile, self.remap.clone());
        (options.flip_y, options.symmetric_depth) = (self.flip_y, self.symmetric_depth);
        (options.draw_bases, options.argument_buffers) = (self.draw_bases, self.argument_buffers);
        (options.semantics, options.image_formats) = (self.semantic.clone(), self.image_format.clone());
        options.check().map_err(Failure::usage)?;
        Ok(options)
    }

    /// The options of each stage, and the constants of `--spec` that it has. A constant need only be in one stage.
    pub fn for_each(&self, common: &Options, inputs: &[Input]) -> Outcome<Vec<(Options, Constants)>> {
        let mut stages: Vec<_> = inputs.iter().map(|it| (ShaderStage::new(it.module.clone()), Vec::new())).collect();
        for (constant, value) in &self.spec {
            let outcomes = stages.iter_mut().map(|(stage, own)| {
                spirkit_harness::specialize(stage, constant, value)
                    .map(|()| own.push((constant.clone(), value.clone())))
            });
            outcomes.reduce(Result::or).unwrap_or(Ok(())).map_err(|error| Failure::usage(error.to_string()))?;
        }
        let options = |(stage, constants): (ShaderStage, Constants)| {
            let mut options = common.clone();
            if !self.spec.is_empty() {
                options.specialization = Some(stage.specialization.into_iter().collect());
            }
            (options, constants)
        };
        Ok(stages.into_iter().map(options).collect())
    }
}

/// Specialisation constants, with their values as text.
type Constants = Vec<(String, String)>;

/// What to say instead of one of SPIRV-Cross's flags.
pub fn counterpart(flag: &str) -> Option<&'static str> {
    Some(match flag {
        "--version" | "-V" | "--vulkan-semantics" | "--es" | "--no-es" | "--hlsl" | "--shader-model" | "--msl"
        | "--msl-version" => "'spirkit cross' takes the language as '--to' and its version as '--profile'",
        "--rename-entry-point" => "'--entry' chooses an entry point, and '--bindings' reports its name",
        "--msl-ios"
        | "--msl-argument-buffer-tier"
        | "--msl-texture-buffer-native"
        | "--msl-swizzle-texture-samples" => {
            "one text serves macOS and iOS; '--profile' chooses its version, and '--argument-buffers' its bindings"
        }
        "--flatten-ubo" | "--glsl-emit-ubo-as-plain-uniforms" => {
            "uniform buffers stay blocks, which every '--profile' has, and '--bindings' reports their names"
        }
        "--rename-interface-variable" => "give the stages of a program together, and their varyings match",
        "--fixup-clipspace" => "'--symmetric-depth' moves depth to OpenGL's range",
        "--hlsl-support-nonzero-basevertex-baseinstance"
        | "--hlsl-basevertex-baseinstance-binding"
        | "--no-support-nonzero-baseinstance" => "'--draw-bases' passes the base vertex and instance",
        "--set-hlsl-vertex-input-semantic" | "--set-hlsl-named-vertex-input-semantic" => {
            "'--semantic LOCATION=NAME' names a vertex input"
        }
        "--reflect" | "--dump-resources" => "'spirkit reflect' shows an interface, and '--bindings' a translation's",
        "--msl-decoration-binding" | "--hlsl-auto-binding" | "--shift-binding" => {
            "resources keep their bindings where they can, and '--remap' moves them"
        }
        "--remove-unused-variables"
        | "--no-420pack-extension"
        | "--hlsl-enable-compat"
        | "--hlsl-enable-16bit-types"
        | "--hlsl-flatten-matrix-vertex-input-semantics"
        | "--force-temporary"
        | "--separate-shader-objects"
        | "--combined-samplers-inherit-bindings"
        | "--glsl-emit-push-constant-as-ubo" => "'spirkit cross' needs no flag for that",
        _ if ["--msl-", "--hlsl-", "--glsl-", "--force-", "--flatten-"].iter().any(|it| flag.starts_with(it)) => {
            "'spirkit cross' has nothing like that flag of SPIRV-Cross's; '--help' lists its own"
        }
        _ => return None,
    })
}
