//! Running a shader from Rust.

use std::collections::HashMap;
use std::error::Error as _;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use spirkit::{Buffer, Device, Error, ErrorKind, FindingKind, Missing, Run, Severity};

fn example(name: &str) -> Result<Run, Error> {
    Run::open(format!("{}/../../examples/{name}", env!("CARGO_MANIFEST_DIR")))
}

fn kind<T: std::fmt::Debug>(result: Result<T, Error>) -> ErrorKind {
    result.unwrap_err().kind()
}

#[test]
fn slices_go_in_and_come_out() -> Result<(), Error> {
    let run = example("saxpy.wgsl")?.input("a", &[2]).input("x", &[1u8, 2, 3]).input("y", &[0.5f32; 3]);
    for output in [run.run()?, run.check()?, run.clone().device(Device::Interpreter).run()?] {
        assert_eq!(output.get::<f32>("y")?, [2.5, 4.5, 6.5]);
        assert_eq!(output.bytes("y[1]")?, 4.5f32.to_le_bytes());
        assert!(output.generated().is_empty());
    }
    assert_eq!(run.clone().dispatches(3).run()?.get::<f32>("y")?, [6.5, 12.5, 18.5]);
    assert_eq!(run.input_bytes("y", &1f32.to_le_bytes()).run()?.get::<f32>("y")?, [3.0]);
    Ok(())
}

#[test]
fn what_is_left_out_is_generated_from_the_seed() -> Result<(), Error> {
    let run = example("saxpy.wgsl")?.input("a", &[2]).input("y", &[0; 4]);
    let [first, again, other] = [1, 1, 2].map(|seed| run.clone().seed(seed).run().unwrap());
    assert_eq!(first.generated(), ["x"]);
    assert_eq!(first.bytes("y")?, again.bytes("y")?);
    assert_ne!(first.bytes("y")?, other.bytes("y")?);
    Ok(())
}

#[test]
fn structs_are_arrays_of_their_numbers() -> Result<(), Error> {
    let run = example("particles.wgsl")?.input_text("world", r#"{"gravity": [0, -2], "dt": 1}"#);
    let output = run.input("particles", &[[0, 1, 3, 0]]).run()?;
    assert_eq!(output.get::<[f32; 4]>("particles")?, [[3.0, 1.0, 3.0, 2.0]]);
    assert_eq!(output.get::<i64>("particles[0].velocity")?, [3, 2]);
    Ok(())
}

#[test]
fn fields_meet_members_by_name() -> Result<(), Error> {
    #[derive(Serialize, Deserialize, Debug, PartialEq)]
    struct Particle {
        velocity: [f32; 2],
        position: [f32; 2],
    }
    let run = example("particles.wgsl")?.input("world", &[0, 0, 1]);
    let particle = |velocity, position| vec![Particle { velocity, position }];
    let output = run.clone().input_data("particles", &particle([0.1, 0.0], [0.2, 1e-40])).run()?;
    assert_eq!(output.data::<Vec<Particle>>("particles")?, particle([0.1, 0.0], [0.1 + 0.2, 1e-40]));

    assert_eq!(kind(output.data::<Vec<f32>>("particles")), ErrorKind::Argument);
    assert_eq!(
        kind(run.clone().input_data("particles", &particle([f32::NAN; 2], [0.0; 2])).run()),
        ErrorKind::Argument
    );
    assert_eq!(kind(run.input_data("world", &HashMap::from([((1, 2), 3)])).run()), ErrorKind::Argument);
    Ok(())
}

#[test]
fn memory_stays_bound_through_a_pass_that_ignores_it() -> Result<(), Error> {
    let fill = "@group(0) @binding(0) var<storage, read_write> kept: array<u32>;
        @group(1) @binding(0) var canvas: texture_storage_2d<rgba8unorm, write>;
        @compute @workgroup_size(1) fn main() { kept[1] = 7; textureStore(canvas, vec2(2, 1), vec4(0, 1, 0, 0)); }";
    let aside = "@group(0) @binding(1) var<storage, read_write> total: u32;
        @compute @workgroup_size(1) fn main() { total = 100; }";
    let gather = "@group(0) @binding(0) var<storage> renamed: array<u32>;
        @group(0) @binding(1) var<storage, read_write> total: u32;
        @group(1) @binding(0) var canvas: texture_2d<f32>;
        @compute @workgroup_size(1) fn main() {
            total += renamed[0] + renamed[1] + arrayLength(&renamed) * u32(textureLoad(canvas, vec2(2, 1), 0).g * 10);
        }";
    let filled = Run::new(fill)?.input("kept", &[0; 3]).input_text("canvas", "zeros:3x2").check()?;
    let gather = Run::new(gather)?.after(&Run::new(aside)?.after(&filled).check()?);
    assert_eq!(gather.check()?.get::<u32>("total")?, [137]);
    assert_eq!(gather.input("renamed[0]", &[2]).check()?.get::<u32>("total")?, [139]);
    Ok(())
}

#[test]
fn descriptor_arrays_stay_bound_and_addresses_do_not() -> Result<(), Error> {
    let run = Run::new(include_str!("../cli/run/descriptors.wgsl"))?;
    let first = run.clone().input_text("parts", "[[1, 2], [30], [400]]").run()?;
    assert_eq!(run.after(&first).run()?.get::<u32>("sum")?, [433]);

    let list = example("list.spvasm")?;
    assert_eq!(kind(list.clone().after(&list.run()?).run()), ErrorKind::Unsupported);
    Ok(())
}

#[test]
fn a_generated_list_ends() -> Result<(), Error> {
    let output = example("list.spvasm")?.check()?;
    let value = |links| output.get::<i32>(&format!("list.head{}.value", ".next".repeat(links))).ok();
    let values: Vec<i32> = (0..).map_while(value).flatten().collect();
    assert!(values.len() > 2);
    assert_eq!(output.get::<i32>("result")?, [values.iter().sum::<i32>()]);
    Ok(())
}

#[test]
fn constants_are_set_by_name_or_id() -> Result<(), Error> {
    let wgsl = "override answer: u32; @group(0) @binding(0) var<storage, read_write> out: u32;
        @compute @workgroup_size(1) fn main() { out = answer; }";
    assert_eq!(Run::new(wgsl)?.constant("answer", 1).constant("answer", 42).run()?.get::<u32>("out")?, [42]);
    assert_eq!(kind(Run::new(wgsl)?.constant("answer", 1).constant("question", 2).run()), ErrorKind::Argument);

    let run = Run::new(include_str!("../cli/run/addresses.spvasm"))?.input("where", &[5, 6, 7]);
    assert_eq!(run.constant(3, 2).run()?.get::<u32>("copy")?, [7]);
    Ok(())
}

#[test]
fn errors_have_kinds() -> Result<(), Error> {
    let saxpy = example("saxpy.wgsl")?;
    assert_eq!(kind(Run::new("@compute\nfn main( {")), ErrorKind::Malformed);
    assert_eq!(kind(saxpy.clone().input("z", &[1]).run()), ErrorKind::Argument);
    assert_eq!(kind(saxpy.clone().entry("mian").run()), ErrorKind::Argument);
    assert_eq!(kind(saxpy.run()?.get::<u32>("x")), ErrorKind::Argument);
    assert_eq!(kind(saxpy.clone().subgroup_size(3).run()), ErrorKind::Unsupported);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x.npy");
    let from_file = saxpy.input_text("x", &format!("@{}", path.display()));
    let missing = from_file.run().unwrap_err();
    assert_eq!(missing.kind(), ErrorKind::Io);
    assert!(missing.source().is_some_and(|source| source.is::<std::io::Error>()));
    std::fs::write(path, "not an array").unwrap();
    assert_eq!(kind(from_file.run()), ErrorKind::Data);
    Ok(())
}

#[test]
fn findings_name_their_kinds_and_lines() -> Result<(), Error> {
    let race = example("race.wgsl")?.check().unwrap_err();
    assert_eq!((race.kind(), race.diagnostics()[0].finding()), (ErrorKind::Findings, Some(FindingKind::DataRace)));
    assert!(race.to_string().contains("race.wgsl:17: ") && !race.to_string().contains('\n'), "{race}");
    assert!(format!("{race:?}").contains("partial[i] += partial[i + stride];"), "{race:?}");

    let endless = "@group(0) @binding(0) var<storage, read_write> flag: atomic<u32>;
        @compute @workgroup_size(1) fn main() { while atomicLoad(&flag) != 0 {} }";
    let hang = Run::new(endless)?.timeout(Duration::from_millis(20)).run().unwrap_err();
    assert_eq!(hang.diagnostics()[0].finding(), Some(FindingKind::Hang));
    assert_eq!(hang.location().unwrap().to_string(), "shader:2");
    Ok(())
}

#[test]
fn kinds_of_finding_change_level() -> Result<(), Error> {
    let race = example("race.wgsl")?;
    assert!(race.clone().allow(FindingKind::DataRace).check()?.diagnostics().is_empty());
    let warned = race.warn(FindingKind::DataRace);
    let [once, twice] = [1, 2].map(|count| warned.clone().dispatches(count).check().unwrap());
    assert_eq!(once.diagnostics()[0].severity(), Severity::Warning);
    assert_eq!(once.diagnostics().len(), twice.diagnostics().len());

    let overflow = example("saxpy.wgsl")?.input("a", &[f32::MAX]).input("x", &[2]).input("y", &[0]);
    assert_eq!(overflow.check()?.get::<f32>("y")?, [f32::INFINITY]);
    let error = overflow.deny(FindingKind::NonFinite).check().unwrap_err();
    assert_eq!(error.diagnostics()[0].code(), Some(&*FindingKind::NonFinite.to_string()));
    Ok(())
}

#[test]
fn a_kernel_works_on_buffers_in_place() -> Result<(), Error> {
    let saxpy = example("saxpy.wgsl")?.input("a", &[2]).compile()?;
    // The second is not of the shader's type, and so is converted there and back.
    for y in [Buffer::new(&[10f32; 100])?, Buffer::new(&[10i64; 100])?] {
        let call = saxpy.call().bind("x", &Buffer::new(&[1f32; 100])?).bind("y", &y);
        call.run()?;
        assert_eq!(call.check()?.get::<f32>("y")?, [14.0; 100]);
        assert_eq!(y.to_vec::<f32>()?, [14.0; 100]);
    }
    let (inexact, whole) = (Buffer::new(&[0.1f64])?, Buffer::new(&[0i32])?);
    assert_eq!(kind(saxpy.call().bind("x", &inexact).input("y", &[0]).run()), ErrorKind::Argument);
    assert_eq!(kind(saxpy.call().input("x", &[0.25]).bind("y", &whole).run()), ErrorKind::Argument);
    assert_eq!(kind(saxpy.call().input("x", &[1]).missing(Missing::Error).run()), ErrorKind::Argument);
    assert_eq!(kind(example("saxpy.wgsl")?.entry("mian").compile()), ErrorKind::Argument);
    Ok(())
}

#[test]
fn a_later_pass_samples_what_an_earlier_one_stored() -> Result<(), Error> {
    let shader = "@group(0) @binding(0) var canvas: texture_storage_2d<r32float, write>;
        @group(0) @binding(1) var photo: texture_2d<f32>;
        @group(0) @binding(2) var<storage, read_write> seen: f32;
        @compute @workgroup_size(1) fn paint() { textureStore(canvas, vec2(1, 0), vec4(7)); }
        @compute @workgroup_size(1) fn look() { seen = textureLoad(photo, vec2(1, 0), 0).r; }";
    let run = Run::new(shader)?.pass("paint", None).pass("look", None).alias("photo", "canvas");
    assert_eq!(run.input_text("canvas", "zeros:2x1").check()?.get::<f32>("seen")?, [7.0]);
    Ok(())
}

#[test]
fn a_sampler_with_unnormalised_coordinates_sees_one_generated_level() -> Result<(), Error> {
    let shader = "@group(0) @binding(0) var photo: texture_2d<f32>;
        @group(0) @binding(1) var lookup: sampler;
        @group(0) @binding(2) var<storage, read_write> levels: u32;
        @compute @workgroup_size(1) fn main() { levels = textureNumLevels(photo); }";
    for (sampler, levels) in [("nearest", 3), (r#"{"unnormalized": true}"#, 1)] {
        assert_eq!(Run::new(shader)?.input_text("lookup", sampler).run()?.get::<u32>("levels")?, [levels]);
    }
    Ok(())
}
