//! Checks MSL without Metal: clang compiles it as C++ against a stand-in for `<metal_stdlib>`, and a small host runs it.
//!
//! The host knows no stages. It is given groups of invocations, each with the words of its inputs, and gives back the
//! words of their outputs. For what it does to a texture it asks this process, which has the engines' own sampling.

mod call;
mod invocations;
mod textures;

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::process::{Command, Stdio};

use spirkit_cross::{Options, Resource, ResourceKind, Translation};
use spirkit_job::{Contents, Descriptor, Job, Memory, Stored};
use spirkit_source::{MISSING_COMPILER, TempFolder};
use spirkit_spirv::Diagnostic;

use self::call::Call;
use self::invocations::Invocations;
use self::textures::Textures;
use super::verify::{Subject, descriptors};

const SOURCES: [(&str, &str); 4] = [
    ("metal_stdlib", include_str!("stdlib.h")),
    ("textures.h", include_str!("textures.h")),
    ("metal_raytracing", include_str!("raytracing.h")),
    ("host.cpp", include_str!("host.cpp")),
];

pub struct Metal {
    folder: TempFolder,
    /// Unless the stand-in only declares something that the text uses.
    call: Option<Call>,
}

fn failed(error: std::io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot run the MSL as C++: {error}"))
}

/// What C++ has no word for: a kernel's `threadgroup` variables are static, a function constant is never set, and an
/// array's attribute follows its length.
fn as_cpp(source: &str) -> String {
    let adapt = |line: &str| match line.strip_prefix("    threadgroup ") {
        Some(rest) if line.ends_with(';') => format!("    static {rest}\n"),
        _ if line.contains("[[function_constant(") => line.replace("]];", "]] = {};\n"),
        _ => line.replace(" [[clip_distance]] ", "") + "\n",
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

impl Metal {
    pub fn compile(translation: &Translation, options: &Options) -> Result<Self, Diagnostic> {
        let source = &translation.source;
        let only_declared = ["simd_", "simdgroup", "quad_", "raytracing::"];
        let is_defined = !only_declared.iter().any(|name| source.replace("simd_is_helper_thread", "").contains(name));
        let call = if is_defined { Call::new(translation, options.argument_buffers) } else { None };
        let folder = TempFolder::new().map_err(failed)?;
        let (shader, swizzles, calling) = (as_cpp(source), swizzles(source), call.as_ref().map_or("", |it| &it.code));
        let generated = [("shader.metal", &shader[..]), ("swizzles.h", &swizzles), ("call.h", calling)];
        for (name, text) in SOURCES.into_iter().chain(generated) {
            fs::write(folder.path().join(name), text).map_err(failed)?;
        }
        let mut clang = Command::new("clang++");
        // Its object files go there too, so that an interrupt leaves none.
        clang.current_dir(&folder).env("TMPDIR", folder.path());
        clang.args(["-std=c++17", "-I.", "-w", "-fdeclspec", "-fno-strict-aliasing", "-fno-exceptions"]);
        clang.args(match call {
            Some(_) => &["host.cpp", "-nostdlib++", "-o", "host"][..],
            None => &["-fsyntax-only", "-xc++", "shader.metal"],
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
        Ok(Self { folder, call })
    }

    /// A warning says why it cannot be run, and an error what went wrong.
    pub fn run(&self, original: &Job, subject: Subject<'_>) -> Result<Contents, Diagnostic> {
        let Some(call) = &self.call else {
            return Err(Diagnostic::warning("the stand-in for Metal has no SIMD-groups and no rays"));
        };
        let mut job = original.clone();
        let resources = bind(&mut job, subject.translation);
        if subject.translation.resources.iter().zip(&resources).any(|(resource, given)| is_misbound(resource, given)) {
            return Err(Diagnostic::warning("a buffer and a texture share a binding, which Vulkan cannot give both"));
        }
        let invocations = Invocations::new(original, subject, call);
        let textures = Textures::new(&job, &resources)?;
        let (input, output) = (self.folder.path().join("input"), self.folder.path().join("output"));
        fs::write(&input, describe(&job, &resources, &invocations)).map_err(failed)?;

        let mut host = Command::new(self.folder.path().join("host"));
        let host = host.args([&input, &output]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut host = host.map_err(failed)?;
        if let (Some(requests), Some(answers)) = (host.stdout.take(), host.stdin.take()) {
            textures.serve(requests, answers);
        }
        let status = host.wait().map_err(failed)?;
        if !status.success() {
            return Err(Diagnostic::error(format!("the MSL, run as C++, ended with {status}")).with_code("differs"));
        }

        let results = fs::read(output).map_err(failed)?;
        let (mut contents, outputs) =
            split_results(&job, &results).ok_or_else(|| Diagnostic::error("the MSL, run as C++, left no results"))?;
        contents.0.truncate(original.memories.len());
        textures.read_back(&mut contents);
        invocations.store_outputs(outputs, &mut contents);
        Ok(contents)
    }
}

/// The descriptors of each of the translation's resources. The buffers' sizes are added to the job.
fn bind(job: &mut Job, translation: &Translation) -> Vec<Vec<Descriptor>> {
    let mut all: Vec<_> = translation.resources.iter().map(|it| descriptors(&job.commands[0], it)).collect();
    let mut sizes = Vec::new();
    for (resource, descriptors) in translation.resources.iter().zip(&all) {
        let Some(first) = resource.size_index else { continue };
        for (descriptor, at) in descriptors.iter().zip(first as usize..) {
            if let Descriptor::Buffer { range, .. } = descriptor {
                sizes.resize(sizes.len().max(at + 1), 0);
                sizes[at] = range.size.unwrap_or(job.memories[range.memory].size() - range.offset) as u32;
            }
        }
    }
    if let Some(at) = translation.resources.iter().position(|it| it.kind == ResourceKind::BufferSizes) {
        let bytes = sizes.into_iter().flat_map(u32::to_ne_bytes).collect();
        let range = job.memories.push(Memory::buffer("the buffers' sizes", bytes)).into();
        all[at] = vec![Descriptor::Buffer { range, storage: false, dynamic_offset: None }];
    }
    all
}

/// Whether a buffer was given something else, or something else a buffer.
fn is_misbound(resource: &Resource, given: &[Descriptor]) -> bool {
    use ResourceKind::*;
    let wants_buffer = !matches!(resource.kind, Texture | StorageImage | Sampler | TextureTable | SamplerTable);
    given.iter().any(|descriptor| matches!(descriptor, Descriptor::Buffer { .. }) != wants_buffer)
}

/// The job as the host's `main` reads it.
fn describe(job: &Job, resources: &[Vec<Descriptor>], invocations: &Invocations<'_>) -> Vec<u8> {
    let mut file = Vec::new();
    let put = |file: &mut Vec<u8>, numbers: &[u64]| file.extend(numbers.iter().flat_map(|number| number.to_ne_bytes()));
    let is_storage = |it: &Descriptor| match *it {
        Descriptor::Buffer { storage, .. }
        | Descriptor::TexelBuffer { storage, .. }
        | Descriptor::Image { storage, .. } => storage,
        Descriptor::Sampler(_) => false,
    };
    let may_write = resources.iter().flatten().any(is_storage) || !job.addresses.is_empty();
    put(&mut file, &[job.timeout.map_or(0, |limit| limit.as_secs() + 1), may_write.into(), job.memories.len() as u64]);
    for (_, memory) in job.memories.iter() {
        put(&mut file, &[memory.bytes.len() as u64]);
        file.extend(&memory.bytes);
    }
    put(&mut file, &[job.addresses.len() as u64]);
    for it in &job.addresses {
        put(&mut file, &[it.at.memory.index() as u64, it.at.offset, it.target.memory.index() as u64, it.target.offset]);
    }
    put(&mut file, &[resources.len() as u64]);
    for descriptors in resources {
        put(&mut file, &[descriptors.len() as u64]);
        for descriptor in descriptors {
            match descriptor {
                Descriptor::Buffer { range, .. } => put(&mut file, &[range.memory.index() as u64, range.offset]),
                _ => put(&mut file, &[job.memories.len() as u64, 0]),
            }
        }
    }
    put(&mut file, &[invocations.groups, invocations.group_size]);
    file.extend(invocations.inputs().flat_map(u32::to_ne_bytes));
    file
}

/// The memories, and the invocations' outputs, which come before them.
fn split_results<'r>(job: &Job, results: &'r [u8]) -> Option<(Contents, &'r [u8])> {
    let stored: usize = job.memories.iter().map(|(_, memory)| size_of::<u64>() + memory.bytes.len()).sum();
    let (outputs, mut rest) = results.split_at(results.len().checked_sub(stored)?);
    let memories = job.memories.iter().map(|(_, memory)| {
        let (address, after) = rest.split_first_chunk()?;
        let (bytes, after) = after.split_at_checked(memory.bytes.len())?;
        rest = after;
        Some(Stored { bytes: bytes.to_vec().into(), address: Some(u64::from_ne_bytes(*address)), known: true })
    });
    Some((Contents(memories.collect::<Option<_>>()?), outputs))
}
