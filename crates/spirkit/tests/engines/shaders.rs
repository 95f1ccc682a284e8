//! The shaders under `shaders/`, in WGSL or in [shorthand](crate::shorthand), each with its right results in comments:
//!
//! ```text
//! ; GROUPS: 3 1 1
//! ; SUBGROUPS: 4 32          the sizes to run at; 8 by default
//! ; IN: data [1, 2, 3]       as `--in` takes it
//! ; SPEC: 7 1.5
//! ; OUT: data 2 4 6          its first numbers; further lines go on. Floats are exact, unless after `~`
//! ; PRINTS: text
//! ; IR: a line of the lifted shader
//! ; REFUSED: part of the message
//! ```
//!
//! A line of `; ---` starts another shader in the same file.

use std::path::Path;

use libtest_mimic::Failed;
use spirkit::{Compiler, Device, Module, Output, Run};
use spirkit_ir::{LiftOptions, Specialization};

use crate::shorthand;

#[derive(Clone)]
pub struct Case {
    pub name: String,
    text: String,
}

pub fn all() -> Vec<Case> {
    let mut cases = Vec::new();
    collect(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/engines/shaders"), "", &mut cases);
    cases.sort_by(|a, b| a.name.cmp(&b.name));
    cases
}

fn collect(folder: &Path, prefix: &str, cases: &mut Vec<Case>) {
    for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = format!("{prefix}{}", entry.file_name().display());
        if entry.path().is_dir() {
            collect(&entry.path(), &(name + "/"), cases);
            continue;
        }
        for (index, text) in std::fs::read_to_string(entry.path()).unwrap().split("\n; ---\n").enumerate() {
            cases.push(Case { name: format!("{name}:{index:02}"), text: text.into() });
        }
    }
}

impl Case {
    fn directives(&self, key: &'static str) -> impl Iterator<Item = &str> {
        let comments = self.text.lines().filter_map(|line| line.strip_prefix("; ").or(line.strip_prefix("// ")));
        comments.filter_map(move |comment| comment.strip_prefix(key)?.strip_prefix(": "))
    }

    fn pairs(&self, key: &'static str) -> impl Iterator<Item = (&str, &str)> {
        self.directives(key).map(|rest| rest.split_once(' ').expect("a name and a value"))
    }

    fn numbers(&self, key: &'static str, default: &str) -> Vec<u32> {
        self.directives(key).next().unwrap_or(default).split(' ').map(|number| number.parse().unwrap()).collect()
    }

    pub fn module(&self) -> Result<Module, Failed> {
        if !self.name.contains(".wgsl") {
            return Ok(Module::read(shorthand::expand(&self.text))?);
        }
        Ok(Compiler::new().name(&self.name).compile(&self.text)?)
    }

    pub fn check(&self, device: &Device) -> Result<(), Failed> {
        let module = self.module()?;
        let outcome = self.check_module(&module, device);
        if outcome.is_err() {
            std::fs::write(crate::evidence(&format!("{}.spv", self.name.replace('/', "-"))), module.to_bytes())?;
        }
        outcome
    }

    fn check_module(&self, module: &Module, device: &Device) -> Result<(), Failed> {
        let groups = self.numbers("GROUPS", "1 1 1");
        let run = Run::from(module.clone()).groups(groups[0], groups[1], groups[2]);
        let run = self.pairs("IN").fold(run, |run, (name, value)| run.input_text(name, value));
        let run = self.pairs("SPEC").fold(run, |run, (name, value)| run.constant(name, value));
        if let Some(reason) = self.directives("REFUSED").next() {
            let error = run.run().err().ok_or("it was not refused")?.to_string();
            return if error.contains(reason) { Ok(()) } else { Err(error.into()) };
        }
        let spirv = spirkit_spirv::Module::from_words(module.words().into())?;
        let lifted = spirkit_ir::lift(
            &spirv,
            &LiftOptions { entry: None, specialization: Specialization::Keep, ..LiftOptions::default() },
        )?
        .to_string();
        if let Some(missing) = self.directives("IR").find(|&line| !lifted.lines().any(|found| found.trim() == line)) {
            return Err(format!("no `{missing}` in\n{lifted}").into());
        }
        survives_reading(&lifted)?;
        for size in self.numbers("SUBGROUPS", "8") {
            for device in [&Device::Interpreter, device] {
                let output = run.clone().subgroup_size(size).device(device.clone()).run()?;
                self.compare(&output).map_err(|error| format!("{device:?}, subgroups of {size}: {error}"))?;
            }
        }
        Ok(())
    }

    fn compare(&self, output: &Output) -> Result<(), Box<dyn std::error::Error>> {
        if !self.directives("PRINTS").eq(output.printed()) {
            return Err(format!("it printed {:?}", output.printed()).into());
        }
        if self.directives("OUT").next().is_none() && output.printed().is_empty() {
            return Err("the test expects nothing".into());
        }
        for (name, _) in self.pairs("OUT") {
            let lines = self.pairs("OUT").filter(|&(other, _)| other == name);
            let expected: Vec<_> = lines.flat_map(|(_, numbers)| numbers.split_whitespace()).collect();
            // Integers of 64 bits do not fit a float.
            let exact = output.get::<u64>(name).ok();
            let actual = output.get::<f64>(name)?;
            let is_right = |(at, word): (usize, &&str)| match (word.parse::<u64>(), &exact, actual.get(at)) {
                (Ok(number), Some(exact), Some(_)) => exact[at] == number,
                (_, _, actual) => actual.is_some_and(|&actual| matches_float(word, actual)),
            };
            if let Some(at) = expected.iter().enumerate().position(|item| !is_right(item)) {
                return Err(format!("number {at} of `{name}` is not {}: {actual:?}", expected[at]).into());
            }
        }
        Ok(())
    }
}

fn matches_float(word: &str, actual: f64) -> bool {
    let expected: f64 = word.trim_start_matches('~').parse().unwrap();
    let allowed = if word.starts_with('~') { expected.abs().max(1.0) * 1e-5 } else { 0.0 };
    expected == actual || (expected - actual).abs() <= allowed || expected.is_nan() && actual.is_nan()
}

fn survives_reading(text: &str) -> Result<(), Failed> {
    let again = spirkit_ir::parse(text)?.to_string();
    let is_same = text.lines().filter(|line| !line.trim_start().starts_with(';')).eq(again.lines());
    if is_same { Ok(()) } else { Err(format!("{text}\nis read back as\n{again}").into()) }
}
