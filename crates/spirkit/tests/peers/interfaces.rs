//! Host structures, pipeline layouts and differences, on the corpus. They need clang and SPIRV-Tools.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use spirkit::reflect::Pipeline;
use spirkit::{ErrorKind, Module};

/// One valid Vulkan module in `stride`.
fn corpus(stride: usize) -> Vec<(PathBuf, Module)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/corpus");
    let manifest = fs::read_to_string(root.join("manifest.tsv")).unwrap();
    let rows = manifest.lines().map(|line| line.split('\t').collect::<Vec<_>>());
    let paths = rows.filter(|row| row[3].starts_with("vulkan") && row[4] == "valid").map(|row| root.join(row[0]));
    paths.step_by(stride).map(|path| (path.clone(), Module::open(path).unwrap())).collect()
}

fn succeeds(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

/// The compilers evaluate the assertions, so this checks every size and offset.
#[test]
fn host_structures_compile() {
    let (folder, modules) = (tempfile::tempdir().unwrap(), corpus(1));
    let (mut rust, mut all, mut refused) = (String::new(), Pipeline::new(), Vec::new());
    for (nth, (path, module)) in modules.iter().enumerate() {
        match Pipeline::new().module(module).rust_structs() {
            Ok(text) => {
                rust += &format!("mod m{nth} {{\n{text}}}\n");
                all = all.module(module);
            }
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::Unsupported);
                refused.push(format!("{}: {error}", path.display()));
            }
        }
    }
    assert!(refused.len() * 100 <= modules.len(), "{}", refused.join("\n"));
    fs::write(folder.path().join("all.rs"), rust).unwrap();
    fs::write(folder.path().join("all.h"), all.c_structs().unwrap()).unwrap();
    fs::write(folder.path().join("all.c"), "#include \"all.h\"\n").unwrap();
    succeeds(
        Command::new("rustc")
            .args(["--edition=2024", "--crate-type=lib", "--emit=metadata", "-Dwarnings", "all.rs"])
            .current_dir(&folder),
    );
    for language in [["-xc", "-std=c11"], ["-xc++", "-std=c++11"]] {
        let flags = ["-fsyntax-only", "-Wall", "-Wpadded", "-Werror", "all.c"];
        succeeds(Command::new("clang").args(language).args(flags).current_dir(&folder));
    }
}

#[test]
fn other_ids_and_no_names_are_no_difference() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("a.spv");
    for (path, module) in corpus(7) {
        fs::write(&file, module.to_bytes()).unwrap();
        succeeds(
            Command::new("spirv-opt")
                .args(["--skip-validation", "--strip-debug", "--compact-ids"])
                .arg(&file)
                .arg("-o")
                .arg(&file),
        );
        let other = Module::open(&file).unwrap();
        assert_eq!(module.diff(&other), None, "{}", path.display());
        assert_eq!(module.diff_interface(&other).unwrap(), None, "{}", path.display());
    }
}

#[test]
fn a_changed_operand_is_a_difference() {
    let mut tried = 0;
    for (path, module) in corpus(3) {
        let mut lines: Vec<String> =
            spirkit::Disassembler::new().disassemble(&module).lines().map(String::from).collect();
        let is_binary =
            |line: &&mut String| ["OpISub", "OpFSub", "OpFDiv", "OpSLessThan "].iter().any(|op| line.contains(op));
        let Some(line) = lines.iter_mut().rfind(is_binary) else { continue };
        let mut words: Vec<_> = line.split_whitespace().map(String::from).collect();
        if words.len() == 6 && words[4] != words[5] {
            words[5] = words[4].clone();
            *line = words.join(" ");
            let difference = module.diff(&Module::read(lines.join("\n")).unwrap()).unwrap_or_default();
            assert!(difference.lines().any(|it| it.starts_with('+') && it.contains(&words[2])), "{}", path.display());
            assert_eq!(
                difference.lines().filter(|it| it.starts_with('+')).count(),
                1,
                "{}: {difference}",
                path.display()
            );
            tried += 1;
        }
    }
    assert!(tried > 20, "{tried}");
}

#[test]
fn stages_are_matched_by_component() {
    let layout = |sources: &[(&str, &str)]| {
        let compile = |(name, body): &(&str, &str)| {
            spirkit::Compiler::new().name(name).compile(format!("#version 450\n{body}")).unwrap()
        };
        sources.iter().fold(Pipeline::new(), |pipeline, source| pipeline.module(&compile(source))).layout()
    };
    let vertex = (
        "a.vert",
        "layout(location = 0) out Out { vec4 a; mat2 b; } o; layout(location = 3) out dvec2[1] c;
        layout(push_constant) uniform P { float x; } p; void main() { o.a = vec4(p.x); }",
    );
    let geometry = (
        "a.geom",
        "layout(points) in; layout(points, max_vertices = 1) out;
        layout(location = 1) in vec2 b[][2]; layout(location = 7) out int k; void main() {}",
    );
    let fragment = ("a.frag", "layout(location = 0, component = 2) in vec2 zw; layout(location = 3) flat in double c;
        layout(push_constant) uniform P { layout(offset = 8) vec2 y; } p; layout(location = 0) out vec2 o; void main() { o = p.y; }");
    let ranges = layout(&[vertex, fragment]).unwrap().push_constants;
    assert_eq!(
        ranges.iter().map(|it| (it.offset, it.size, it.stages[0].extension())).collect::<Vec<_>>(),
        [(0, 4, "vert"), (8, 8, "frag")]
    );
    assert!(layout(&[vertex, geometry]).is_ok());
    let error = layout(&[fragment, vertex, geometry]).unwrap_err();
    assert_eq!(error.diagnostics().len(), 2);
    assert!(error.to_string().contains("the `geom` stage does not write location 0, component 2"), "{error}");
}
