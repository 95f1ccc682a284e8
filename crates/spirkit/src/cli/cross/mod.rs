//! `spirkit cross`.

mod metal;
mod verify;

use std::path::PathBuf;

use serde_json::{Value, json};
use spirkit_cross::{Language, Options, Profile, Slot, Source, Translation};

use super::input::{InputArgs, Reading};
use super::{Failure, Outcome, output, report};

#[derive(clap::Args)]
pub struct Args {
    /// The language to write: glsl, hlsl, msl or wgsl
    #[arg(long, value_name = "LANGUAGE")]
    to: Language,
    /// The entry point, where there are several
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// For GLSL: vulkan (the default), desktop (430; or 440, 450, 460) or es (310es; or 320es). For HLSL: dxc, which
    /// adds Load<T> and 64-bit types. For WGSL: webgpu or naga, which add subgroups
    #[arg(long)]
    profile: Option<Profile>,
    /// Move a resource: FROM is SET.BINDING or `push`, and TO is GROUP.INDEX or INDEX
    #[arg(long, value_name = "FROM=TO", value_parser = remapping)]
    remap: Vec<(Source, Slot)>,
    /// Write the entry point's name, the bindings and the specialisation constants as JSON; `-` for standard output
    #[arg(long, value_name = "OUT")]
    bindings: Option<PathBuf>,
    /// Where to write; `-` for standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    verify: verify::Args,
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

impl Args {
    fn options(&self) -> Outcome<Options> {
        if self.bindings.as_ref().is_some_and(|path| *path == self.output) {
            return Err(Failure::usage("`--bindings` and `--output` name the same place"));
        }
        let mut options = Options::new(self.to);
        (options.entry, options.profile, options.remap) = (self.entry.clone(), self.profile, self.remap.clone());
        options.check().map_err(Failure::usage)?;
        Ok(options)
    }
}

pub fn run(args: Args) -> Outcome {
    let options = args.options()?;
    let input = args.input.read(&Reading { entry: args.entry.clone(), ..Reading::default() })?;
    let translation = spirkit_cross::translate(&input.module, &options).map_err(|error| input.reject([error]))?;
    translation.check_moves(&options).map_err(Failure::usage)?;
    report::print(&input.locator().reports(translation.warnings.clone()));
    verify::run(&args.verify, &input, &options, &translation)?;
    output::write(&args.output, |out| out.write_all(translation.source.as_bytes()))?;
    args.bindings.map_or(Ok(()), |path| output::write(&path, |out| writeln!(out, "{:#}", to_json(&translation))))
}

/// `ReadOnlyBuffer` as `read-only-buffer`.
fn hyphenated(name: impl std::fmt::Debug) -> String {
    let spell = |letter: char| letter.is_uppercase().then_some('-').into_iter().chain(letter.to_lowercase());
    format!("{name:?}").chars().flat_map(spell).skip(1).collect()
}

fn to_json(translation: &Translation) -> Value {
    let resources = translation.resources.iter().map(|it| {
        json!({
            "name": it.name,
            "kind": hyphenated(it.kind),
            "from": it.source.map(|source| source.to_string()),
            "group": it.slot.map(|slot| slot.group),
            "index": it.slot.map(|slot| slot.index),
            "count": it.count,
            "sampler": it.sampler.map(|source| source.to_string()),
        })
    });
    let constants =
        translation.constants.iter().map(|it| json!({"id": it.id, "name": it.name, "set_by": hyphenated(it.set_by)}));
    json!({
        "version": 1,
        "entry": translation.entry,
        "workgroup_size": translation.workgroup_size,
        "resources": resources.collect::<Vec<_>>(),
        "constants": constants.collect::<Vec<_>>(),
    })
}
