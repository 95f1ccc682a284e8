//! `spirkit reflect`.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::depfile::DepfileArgs;
use super::input::{InputArgs, Reading};
use super::{Failure, Outcome, output};
use crate::Stage;
use crate::reflect::{Layout, Pipeline};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// Further stages, to reflect with the first as one pipeline layout
    #[arg(value_name = "FILE")]
    others: Vec<PathBuf>,
    /// Give the pipeline layout, as for several files, of one file's entry points
    #[arg(long)]
    layout: bool,
    /// Write the buffers' structures for the host program, with their padding and assertions
    #[arg(long, value_name = "LANGUAGE", conflicts_with_all = ["layout", "table"])]
    emit: Option<HostLanguage>,
    /// Show bindings, members, offsets, sizes and padding for people, instead of JSON
    #[arg(long)]
    table: bool,
    /// Whose resources to list; repeat it for the stages of one file, or once for each file [default: the first entry
    /// point, or for a layout all]
    #[arg(long, value_name = "NAME")]
    entry: Vec<String>,
    /// Where to write; `-` for standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    depfile: DepfileArgs,
    /// As in `spirv-cross FILE --reflect`; it changes nothing
    #[arg(long, hide = true)]
    reflect: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum HostLanguage {
    /// A header for C and C++
    C,
    /// A file for `include!`
    Rust,
}

pub fn run(args: Args) -> Outcome {
    output::check_paths([&*args.output])?;
    args.depfile.check(&args.output)?;
    describe(&args)?;
    args.depfile.write(&[args.output])
}

fn describe(args: &Args) -> Outcome {
    let write = |text: String| output::write(&args.output, |out| out.write_all(text.as_bytes()));
    if args.emit.is_none() && !args.layout && args.others.is_empty() && args.entry.len() <= 1 {
        let entry = args.entry.first().cloned();
        let input = args.input.read(&Reading { entry: entry.clone(), ..Reading::default() })?;
        let interface =
            spirkit_reflect::reflect(&input.module, entry.as_deref()).map_err(|error| input.reject([error]))?;
        return if args.table {
            write(interface.to_table())
        } else {
            output::write_json(&args.output, interface.to_json().trim_end())
        };
    }
    let pipeline = args.pipeline()?;
    match args.emit {
        Some(HostLanguage::C) => write(pipeline.c_structs()?),
        Some(HostLanguage::Rust) => write(pipeline.rust_structs()?),
        None if args.table => write(to_table(&pipeline.layout()?)),
        None => output::write_json(&args.output, &format!("{:#}", to_json(&pipeline.layout()?))),
    }
}

impl Args {
    fn pipeline(&self) -> Outcome<Pipeline> {
        let files: Vec<_> = [&self.input.file].into_iter().chain(&self.others).collect();
        let stages: Vec<_> = match (&files[..], &self.entry[..]) {
            (_, []) => files.iter().map(|&file| (file, None)).collect(),
            (&[file], entries) => entries.iter().map(|entry| (file, Some(entry))).collect(),
            (_, entries) if entries.len() == files.len() => {
                files.iter().copied().zip(entries.iter().map(Some)).collect()
            }
            _ => return Err(Failure::usage("with several files, give `--entry` once for each, or not at all")),
        };
        let mut pipeline = Pipeline::new();
        for (file, entry) in stages {
            let module =
                self.input.with_file(file).read(&Reading { entry: entry.cloned(), ..Reading::default() })?.shader;
            pipeline = match entry {
                Some(name) => pipeline.entry(&module, name),
                None => pipeline.module(&module),
            };
        }
        Ok(pipeline)
    }
}

fn names(stages: &[Stage]) -> Vec<&'static str> {
    stages.iter().map(|stage| stage.extension()).collect()
}

fn flags(stages: &[Stage]) -> u32 {
    stages.iter().fold(0, |flags, stage| flags | stage.vulkan_flag())
}

fn to_json(layout: &Layout) -> Value {
    let stages = layout.stages.iter().map(|(stage, name)| json!({ "stage": stage.extension(), "entry": name }));
    let bindings = layout.bindings.iter().map(|it| {
        json!({
            "set": it.set,
            "binding": it.binding,
            "name": it.name,
            "type": it.ty.vulkan_name(),
            "count": it.count,
            "stages": names(&it.stages),
            "stage_flags": flags(&it.stages),
            "min_size": it.min_size,
        })
    });
    let ranges = layout.push_constants.iter().map(|it| {
        json!({ "offset": it.offset, "size": it.size, "stages": names(&it.stages), "stage_flags": flags(&it.stages) })
    });
    json!({
        "version": 1,
        "stages": stages.collect::<Value>(),
        "bindings": bindings.collect::<Value>(),
        "push_constants": ranges.collect::<Value>(),
    })
}

fn to_table(layout: &Layout) -> String {
    let stages = layout.stages.iter().map(|(stage, name)| [stage.extension().into(), name.clone()]);
    let bindings = layout.bindings.iter().map(|it| {
        let count = it.count.map_or("any".into(), |count| count.to_string());
        let size = it.min_size.map(|size| size.to_string()).unwrap_or_default();
        [
            it.set.to_string(),
            it.binding.to_string(),
            it.ty.vulkan_name().into(),
            count,
            size,
            names(&it.stages).join(" "),
            it.name.clone(),
        ]
    });
    let ranges = layout
        .push_constants
        .iter()
        .map(|it| [it.offset.to_string(), it.size.to_string(), names(&it.stages).join(" ")]);
    let tables = [
        spirkit_reflect::table("Stages", ["stage", "entry point"], stages),
        spirkit_reflect::table(
            "Bindings",
            [">set", ">binding", "type", ">count", ">bytes", "stages", "name"],
            bindings,
        ),
        spirkit_reflect::table("Push constants", [">offset", ">size", "stages"], ranges),
    ];
    tables.concat().trim_start().to_owned()
}
