//! Running a shader from Rust.

use std::time::Duration;

use spirkit::{Device, Run, RunError};

const SAXPY: &str = include_str!("../../../../examples/saxpy.wgsl");

#[test]
fn slices_go_in_and_come_out() -> Result<(), RunError> {
    let run = Run::new(SAXPY)?.input("a", &[2]).input("x", &[1u8, 2, 3]).input("y", &[0.5f32; 3]);
    for output in [run.run()?, run.check()?, run.clone().device(Device::Interpreter).run()?] {
        assert_eq!(output.get::<f32>("y")?, [2.5, 4.5, 6.5]);
        assert_eq!(output.bytes("y[1]")?, 4.5f32.to_le_bytes());
    }
    Ok(())
}

#[test]
fn structs_are_arrays_of_their_numbers() -> Result<(), RunError> {
    let run = Run::new(include_str!("../../../../examples/particles.wgsl"))?;
    let output = run.value("world", r#"{"gravity": [0, -2], "dt": 1}"#).input("particles", &[[0, 1, 3, 0]]).run()?;
    assert_eq!(output.get::<[f32; 4]>("particles")?, [[3.0, 1.0, 3.0, 2.0]]);
    assert_eq!(output.get::<i64>("particles[0].velocity")?, [3, 2]);
    Ok(())
}

#[test]
fn a_generated_list_ends() -> Result<(), RunError> {
    let output = Run::new(include_str!("../../../../examples/list.spvasm"))?.check()?;
    let value = |links| output.get::<i32>(&format!("list.head{}.value", ".next".repeat(links))).ok();
    let values: Vec<i32> = (0..).map_while(value).flatten().collect();
    assert!(values.len() > 2);
    assert_eq!(output.get::<i32>("result")?, [values.iter().sum::<i32>()]);
    Ok(())
}

#[test]
fn constants_are_set_by_name_or_id() -> Result<(), RunError> {
    let wgsl = "override answer: u32; @group(0) @binding(0) var<storage, read_write> out: u32;
        @compute @workgroup_size(1) fn main() { out = answer; }";
    assert_eq!(Run::new(wgsl)?.constant("answer", 42).run()?.get::<u32>("out")?, [42]);

    let run = Run::new(include_str!("../cli/run/addresses.spvasm"))?.input("where", &[5, 6, 7]);
    assert_eq!(run.constant(3, 2).run()?.get::<u32>("copy")?, [7]);
    Ok(())
}

#[test]
fn errors_have_types() -> Result<(), RunError> {
    let syntax = Run::new("@compute\nfn main( {").unwrap_err();
    assert!(matches!(syntax, RunError::Shader(_)) && syntax.to_string().ends_with("--> shader:2"), "{syntax}");
    assert!(matches!(Run::new(SAXPY)?.input("z", &[1]).run(), Err(RunError::Argument(_))));
    assert!(matches!(Run::new(SAXPY)?.value("x", "@missing.npy").run(), Err(RunError::Io { .. })));
    assert!(matches!(Run::new(SAXPY)?.subgroup_size(3).run(), Err(RunError::Unsupported(_))));
    assert!(matches!(Run::new(SAXPY)?.run()?.get::<u32>("x"), Err(RunError::Argument(_))));
    Ok(())
}

#[test]
fn findings_name_their_lines() -> Result<(), RunError> {
    let race = Run::new(include_str!("../../../../examples/race.wgsl"))?.check().unwrap_err().to_string();
    assert!(race.starts_with("error[data-race]") && race.contains("--> shader:17"), "{race}");

    let endless = "@group(0) @binding(0) var<storage, read_write> flag: atomic<u32>;
        @compute @workgroup_size(1) fn main() { while atomicLoad(&flag) != 0 {} }";
    let hang = Run::new(endless)?.timeout(Duration::from_millis(20)).run().unwrap_err().to_string();
    assert!(hang.starts_with("error[hang]") && hang.contains("--> shader:2"), "{hang}");
    Ok(())
}
