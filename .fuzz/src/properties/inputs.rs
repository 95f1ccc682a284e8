//! Properties of what users write beside shaders: test scripts, values and data files.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use spirkit_amber::Verdict;
use spirkit_data::{FileFormat, Value};
use spirkit_harness::{Groups, Interface, Plan, Setup};
use spirkit_job::{Contents, ShaderStage, Stored};
use spirkit_report::locate::InputBody;
use spirkit_source::{Language, Source};
use spirkit_spirv::Module;

use super::shaders::{JIT, TIME_LIMIT};
use super::{check_json, check_report, read_module};

/// A script passes, or has an error that can be shown.
pub fn script(input: &[u8]) -> Option<()> {
    // A damaged path could name any file of the machine, and a damaged count could repeat for hours.
    let text = str::from_utf8(input).ok().filter(|text| !text.contains("FILE") && !repeats_often(text))?;
    let mut options = spirkit_amber::Options::default();
    options.timeout = Some(TIME_LIMIT);
    let outcome = spirkit_amber::run(Path::new("input"), text, &*JIT, &options);
    let has_errors = outcome.messages.iter().any(|message| message.diagnostic.is_error());
    assert_eq!(outcome.verdict != Verdict::Passed, has_errors);
    for message in outcome.messages {
        check_report(message.diagnostic, InputBody::Text(input.into()), message.subject.module.as_deref());
    }
    (outcome.verdict != Verdict::Invalid).then_some(())
}

fn repeats_often(script: &str) -> bool {
    script.split("REPEAT").skip(1).any(|rest| rest.split_whitespace().next().is_some_and(|count| count.len() > 1))
}

static SHADERS: LazyLock<[Arc<Module>; 2]> = LazyLock::new(|| {
    let source = Source::new("values.wgsl", include_str!("values.wgsl"));
    let resources = spirkit_source::compile(&source, Language::Wgsl, &Default::default()).expect("the shader is sound");
    let pointers = read_module(include_bytes!("../../../examples/list.spvasm")).expect("the example is sound");
    [resources.into(), pointers.into()]
});

const FORMATS: [FileFormat; 5] = [FileFormat::Bin, FileFormat::Npy, FileFormat::Csv, FileFormat::Json, FileFormat::Png];

/// The input is `TARGET=VALUE`, or `TARGET=@EXTENSION` and then, from the next line on, a file's contents.
/// What is taken can be shown, compared and saved.
pub fn values(input: &[u8]) -> Option<()> {
    let mut lines = input.splitn(2, |&byte| byte == b'\n');
    let (target, value) = str::from_utf8(lines.next()?).ok()?.split_once('=')?;
    let value = match value.strip_prefix('@') {
        Some(extension) => {
            let format = FileFormat::of(Path::new(&format!("data.{extension}"))).ok()?;
            Value::decode(format, lines.next()?.into()).ok()?
        }
        None => Value::parse(value).ok()?,
    };
    let plan = SHADERS.iter().find_map(|module| {
        let mut setup =
            Setup::new(Arc::new(Interface::new(&[ShaderStage::new(module.clone())]).expect("the shader lifts")));
        setup.set(target, &value).ok()?;
        setup.finish(&[Groups::Covering]).ok()
    })?;
    plan.job.check().expect("a plan's job is well formed");

    let (before, after) = (flipped(&plan, 0), flipped(&plan, 1));
    assert_eq!(plan.compare(&before, &before, None).count, 0);
    plan.compare(&before, &after, Some(0.0));
    let results = plan.results(&after);
    results.text(true);
    let mut json = String::new();
    results.write_json(&mut json);
    check_json(&json);
    FORMATS.into_iter().for_each(|format| _ = results.file(target, format));
    Some(())
}

/// The plan's memories, as if a run had flipped these bits of each byte.
fn flipped(plan: &Plan, bits: u8) -> Contents {
    let stored = |bytes: &[u8]| Stored {
        bytes: Vec::from_iter(bytes.iter().map(|byte| byte ^ bits)).into(),
        address: None,
        known: true,
    };
    Contents(plan.job.memories.iter().map(|(_, memory)| stored(&memory.bytes)).collect())
}
