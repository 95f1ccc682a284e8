//! Each file of `tests/stages` is a shader in the IR's text form, then what it is after the stages that it names.
//! `BLESS=1` rewrites those expectations.

use std::fmt::Write;
use std::path::Path;

use spirkit_ir::Shader;
use spirkit_runtime::Bindings;

use crate::analysis::{Chosen, Gang, Polling, Shape, Shapes};
use crate::kernel::{Kernel, Value};
use crate::lanes::Machine;
use crate::resources::Interface;

const SUBGROUP_SIZE: u32 = 8;
const HEADING: &str = "--- ";

fn describe(shapes: &Shapes, value: Value) -> String {
    match shapes.of_value(value) {
        shape if shape.is_uniform() => "uniform".into(),
        shape @ Shape::Affine { .. } => format!("affine, step {:?}", shapes.step(shape)),
        shape => format!("{shape:?}"),
    }
}

fn after(shader: &Shader, stage: &str) -> String {
    let variant = Interface::of(shader).variant(&Bindings::default(), 0);
    let mut kernel: Kernel = crate::flatten::flatten(shader, &variant, SUBGROUP_SIZE).unwrap();
    if stage == "flatten" {
        return kernel.to_string();
    }
    for (name, pass) in crate::passes::PASSES {
        kernel = pass(kernel);
        if name == stage {
            return kernel.to_string();
        }
    }
    let polling = Polling::of(&kernel);
    let Chosen { gang, shapes, .. } = Gang::choose(&kernel, &polling, &[Machine::PLAIN]);
    match stage {
        "shapes" => kernel.annotated(&|value| describe(&shapes, value)).to_string(),
        "lanes" => crate::vectorize::vectorize(&kernel, gang, &shapes, &polling).unwrap().function.to_string(),
        _ => panic!("there is no stage called {stage}"),
    }
}

#[test]
fn stages_give_what_their_files_say() {
    let files = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stages")).unwrap();
    for path in files.map(|file| file.unwrap().path()) {
        let expected = std::fs::read_to_string(&path).unwrap();
        let mut actual = expected[..expected.find(HEADING).expect("a stage is named")].to_string();
        let shader = spirkit_ir::parse(&actual).unwrap_or_else(|error| panic!("{}: {error:?}", path.display()));
        for stage in expected.lines().filter_map(|line| line.strip_prefix(HEADING)) {
            write!(actual, "{HEADING}{stage}\n{}", after(&shader, stage)).unwrap();
        }
        if std::env::var_os("BLESS").is_some() {
            std::fs::write(&path, &actual).unwrap();
        } else {
            assert!(actual == expected, "{} now gives:\n{actual}", path.display());
        }
    }
}
