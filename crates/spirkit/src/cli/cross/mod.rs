//! `spirkit cross`.

mod metal;
mod options;
mod recompile;
mod verify;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use spirkit_cross::{Language, Translation};

pub use self::options::counterpart;
use super::depfile::DepfileArgs;
use super::input::{InputArgs, Reading};
use super::{Failure, Outcome, output, report};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    options: options::Args,
    /// Write the entry point's name, the bindings and the specialisation constants as JSON; `-` for standard output
    #[arg(long, value_name = "OUT")]
    bindings: Option<PathBuf>,
    /// Where to write; `-` for standard output. With several files, a folder
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    depfile: DepfileArgs,
    #[command(flatten)]
    input: InputArgs,
    /// The program's other stages, whose bindings and varyings are made to agree
    #[arg(value_name = "STAGE_FILE")]
    others: Vec<PathBuf>,
    #[command(flatten)]
    verify: verify::Args,
}

pub fn run(mut args: Args) -> Outcome {
    if args.bindings.as_ref().is_some_and(|path| *path == args.output) {
        return Err(Failure::usage("`--bindings` and `--output` name the same place"));
    }
    let common = args.options.common()?;
    let files = [&[args.input.file.clone()], &args.others[..]].concat();
    let outputs = output_paths(&files, &args.output, common.language)?;
    let mut inputs = Vec::new();
    for file in files {
        args.input.file = file;
        inputs.push(args.input.read(&Reading { entry: common.entry.clone(), ..Reading::default() })?);
    }
    output::check_paths(args.bindings.as_deref())?;
    args.depfile.check(&args.output)?;

    let options = args.options.for_each(&common, &inputs)?;
    let stages: Vec<_> = inputs.iter().zip(&options).map(|(input, (options, _))| (&*input.module, options)).collect();
    let translations = spirkit_cross::translate_together(&stages).map_err(|(at, error)| inputs[at].reject([*error]))?;
    spirkit_cross::check_moves(&translations, &common).map_err(Failure::usage)?;
    for ((input, (options, constants)), translation) in inputs.iter().zip(&options).zip(&translations) {
        report::print(&input.locator().reports(translation.warnings.clone()));
        let is_in_program = inputs.len() > 1;
        verify::run(&args.verify, verify::Subject { input, options, constants, translation, is_in_program })?;
    }

    for (path, translation) in outputs.iter().zip(&translations) {
        output::write(path, |out| out.write_all(translation.source.as_bytes()))?;
    }
    let json = match &translations[..] {
        [only] => to_json(only),
        all => json!({"version": 1, "stages": all.iter().map(to_json).collect::<Vec<_>>()}),
    };
    args.bindings.map_or(Ok(()), |path| output::write_json(&path, &format!("{json:#}")))?;
    args.depfile.write(&outputs)
}

/// With several files, each goes into the folder under its own name, less `.spv` and plus the language's extension.
fn output_paths(files: &[PathBuf], output: &Path, language: Language) -> Outcome<Vec<PathBuf>> {
    if files.len() == 1 {
        return Ok(vec![output.into()]);
    }
    if !output.is_dir() {
        return Err(Failure::usage("with several files, `--output` must name a folder that exists"));
    }
    let extension = if language == Language::Msl { "metal".into() } else { language.to_string().to_lowercase() };
    let mut paths = Vec::new();
    for file in files {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let path = output.join(format!("{}.{extension}", name.trim_end_matches(".spv")));
        if paths.contains(&path) {
            return Err(Failure::usage(format!("two stages would be written to {}", path.display())));
        }
        paths.push(path);
    }
    Ok(paths)
}

fn to_json(translation: &Translation) -> Value {
    let resources = translation.resources.iter().map(|it| {
        json!({
            "name": it.name,
            "kind": it.kind.name(),
            "from": it.source.map(|source| source.to_string()),
            "group": it.slot.map(|slot| slot.group),
            "index": it.slot.map(|slot| slot.index),
            "count": it.count,
            "sampler": it.sampler.map(|source| source.to_string()),
            "sampler_element": it.sampler.map(|_| it.sampler_element),
            "size_index": it.size_index,
        })
    });
    let constants =
        translation.constants.iter().map(|it| json!({"id": it.id, "name": it.name, "set_by": it.set_by.name()}));
    json!({
        "version": 1,
        "entry": translation.entry,
        "stage": translation.stage.to_string(),
        "workgroup_size": translation.workgroup_size,
        "resources": resources.collect::<Vec<_>>(),
        "constants": constants.collect::<Vec<_>>(),
    })
}
