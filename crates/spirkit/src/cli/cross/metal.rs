//! Checks MSL without Metal: clang compiles it as C++ against a stand-in for `<metal_stdlib>`, and a small host runs it.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::process::Command;

use spirkit_cross::{ResourceKind, Translation};
use spirkit_job::{ComputePass, Contents, Descriptor, Job, Stored};
use spirkit_source::{MISSING_COMPILER, TempFolder};
use spirkit_spirv::{Diagnostic, ExecutionModel};

use super::verify::descriptors;

const STANDARD_LIBRARY: &str = include_str!("metal_stdlib.h");
const HOST: &str = include_str!("metal_host.cpp");

/// The host's `Invocation` has a member for each.
const ATTRIBUTES: [&str; 5] = [
    "thread_position_in_grid",
    "thread_position_in_threadgroup",
    "thread_index_in_threadgroup",
    "threadgroup_position_in_grid",
    "threadgroups_per_grid",
];

pub struct Metal {
    folder: TempFolder,
    can_run: bool,
}

fn failed(error: std::io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot run the MSL as C++: {error}"))
}

/// What C++ has no word for: a kernel's `threadgroup` variables are static, and a function constant is never set.
fn as_cpp(source: &str) -> String {
    let adapt = |line: &str| match line.strip_prefix("    threadgroup ") {
        Some(rest) if line.ends_with(';') => format!("    static {rest}\n"),
        _ if line.contains("[[function_constant(") => line.replace("]];", "]] = {};\n"),
        _ => format!("{line}\n"),
    };
    source.lines().map(adapt).collect()
}

/// The stand-in's declarations of the swizzles that the source uses.
fn swizzles(source: &str) -> String {
    let members = source.split('.').filter_map(|rest| rest.split(|it: char| !it.is_alphanumeric() && it != '_').next());
    let declare = |name: &str| {
        let lanes: Option<Vec<_>> = name.chars().map(|letter| Some("xyzw".find(letter)?.to_string())).collect();
        Some(format!("SWIZZLE({name}, {})\n", lanes.filter(|lanes| (2..=4).contains(&lanes.len()))?.join(", ")))
    };
    members.collect::<BTreeSet<_>>().into_iter().filter_map(declare).collect()
}

/// The host's expression for each of the kernel's parameters, unless one is beyond it.
fn arguments(source: &str) -> Option<Vec<String>> {
    let attributes =
        source.split("[[").skip(1).filter_map(|rest| rest.split_once("]]")).map(|(attribute, _)| attribute);
    let argument = |attribute: &str| match attribute.strip_prefix("buffer(") {
        Some(index) => Some(format!("buffers[{}]", index.trim_end_matches(')'))),
        None => ATTRIBUTES.contains(&attribute).then(|| format!("&invocation.{attribute}")),
    };
    attributes.filter(|attribute| !attribute.starts_with("function_constant")).map(argument).collect()
}

impl Metal {
    pub fn compile(translation: &Translation) -> Result<Self, Diagnostic> {
        let source = &translation.source;
        let has_lanes = source.contains("simd") || source.contains("quad_");
        let arguments =
            if has_lanes || translation.stage != ExecutionModel::GLCompute { None } else { arguments(source) };
        let folder = TempFolder::new().map_err(failed)?;
        let call = format!(
            "#define KERNEL {}\n#define ARGUMENTS {}\n",
            translation.entry,
            arguments.as_deref().unwrap_or_default().join(", ")
        );
        for (name, text) in [
            ("metal_stdlib", STANDARD_LIBRARY),
            ("shader.metal", &as_cpp(source)),
            ("call.h", &call),
            ("swizzles.h", &swizzles(source)),
            ("host.cpp", HOST),
        ] {
            fs::write(folder.path().join(name), text).map_err(failed)?;
        }
        let mut clang = Command::new("clang++");
        // Its object files go there too, so that an interrupt leaves none.
        clang.current_dir(&folder).env("TMPDIR", folder.path()).args([
            "-std=c++17",
            "-I.",
            "-w",
            "-fdeclspec",
            "-fno-strict-aliasing",
            "-fno-exceptions",
        ]);
        clang.args(if arguments.is_some() {
            &["host.cpp", "-nostdlib++", "-o", "host"][..]
        } else {
            &["-fsyntax-only", "-xc++", "shader.metal"]
        });
        let output = clang.output().map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                Diagnostic::error("verifying MSL needs `clang++` on the PATH").with_code(MISSING_COMPILER)
            }
            _ => failed(error),
        })?;
        if !output.status.success() {
            let messages = String::from_utf8_lossy(&output.stderr);
            let first = messages.lines().find(|line| line.contains("error")).unwrap_or("clang++ failed");
            return Err(
                Diagnostic::error(format!("the translation does not compile as C++: {first}")).with_code("rejected")
            );
        }
        Ok(Self { folder, can_run: arguments.is_some() })
    }

    /// A warning says why it cannot be run, and an error what went wrong.
    pub fn run(&self, job: &Job, pass: &ComputePass, translation: &Translation) -> Result<Contents, Diagnostic> {
        if !self.can_run {
            return Err(Diagnostic::warning("the stand-in for Metal has no textures and no SIMD-groups"));
        }
        let (input, output) = (self.folder.path().join("input"), self.folder.path().join("output"));
        fs::write(&input, describe(job, pass, translation)).map_err(failed)?;
        let status = Command::new(self.folder.path().join("host")).args([&input, &output]).status().map_err(failed)?;
        if !status.success() {
            return Err(Diagnostic::error(format!("the MSL, run as C++, ended with {status}")).with_code("differs"));
        }
        let results = fs::read(output).map_err(failed)?;
        let mut rest = &results[..];
        let stored = job.memories.iter().map(|(_, memory)| {
            let (address, after) = rest.split_first_chunk()?;
            let (bytes, after) = after.split_at_checked(memory.bytes.len())?;
            rest = after;
            Some(Stored { bytes: bytes.to_vec(), address: Some(u64::from_ne_bytes(*address)), known: true })
        });
        stored
            .collect::<Option<_>>()
            .map(Contents)
            .ok_or_else(|| Diagnostic::error("the MSL, run as C++, left no results"))
    }
}

/// The job as the host's `main` reads it.
fn describe(job: &Job, pass: &ComputePass, translation: &Translation) -> Vec<u8> {
    let mut file = Vec::new();
    let put = |file: &mut Vec<u8>, numbers: &[u64]| file.extend(numbers.iter().flat_map(|number| number.to_ne_bytes()));
    put(&mut file, &[job.timeout.map_or(0, |limit| limit.as_secs() + 1)]);
    put(&mut file, &[pass.groups, translation.workgroup_size].concat().into_iter().map(u64::from).collect::<Vec<_>>());
    put(&mut file, &[job.memories.len() as u64]);
    for (_, memory) in job.memories.iter() {
        put(&mut file, &[memory.bytes.len() as u64]);
        file.extend(&memory.bytes);
    }
    put(&mut file, &[job.addresses.len() as u64]);
    for it in &job.addresses {
        put(&mut file, &[it.at.memory.index() as u64, it.at.offset, it.target.memory.index() as u64, it.target.offset]);
    }
    let sizes = translation.resources.iter().find(|it| it.kind == ResourceKind::BufferSizes).and_then(|it| it.slot);
    put(&mut file, &[sizes.map_or(u64::MAX, |slot| slot.index.into())]);
    for resource in &translation.resources {
        if let (Some(slot), Some([Descriptor::Buffer { range, .. }])) =
            (resource.slot, descriptors(pass, resource).as_deref())
        {
            let size = range.size.unwrap_or(job.memories[range.memory].bytes.len() as u64 - range.offset);
            put(&mut file, &[slot.index.into(), range.memory.index() as u64, range.offset, size]);
        }
    }
    file
}
