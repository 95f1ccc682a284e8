//! Translations compile with the Khronos tools and clang, and compute what their modules do.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

/// Each way of translating the corpus takes one module in so many, unless `WHOLE_CORPUS` is set.
const STRIDES: [(&str, usize); 6] = [
    ("wgsl --profile naga", 1),
    ("wgsl --profile naga --device vulkan:lavapipe", 5),
    ("glsl", 23),
    ("glsl --device vulkan:lavapipe", 17),
    ("hlsl", 19),
    ("msl", 13),
];

fn shared(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared").join(path)
}

/// The code of the verdict, such as `verified` or `unsupported`, and all that was said.
fn verify(file: &Path, flags: &str) -> (String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_spirkit"));
    let output = command.arg("cross").arg(file).args(["--verify", "--to"]).args(flags.split(' ')).output().unwrap();
    let said = format!("{} --to {flags}: {}", file.display(), String::from_utf8_lossy(&output.stderr));
    assert!(matches!(output.status.code(), Some(0 | 1)), "{said}");
    if said.contains("neither the module nor the translation") {
        return ("idle".into(), said);
    }
    let codes = ["verified", "unverified", "undefined", "unsupported", "rejected", "differs"];
    (codes.into_iter().find(|code| said.contains(&format!("[{code}]"))).unwrap_or("unread").into(), said)
}

fn expect(file: &Path, flags: &str, verdict: &str) {
    let (found, said) = verify(file, flags);
    assert_eq!(found, verdict, "{said}");
}

fn files(folder: &Path, suffix: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = all.filter(|path| path.to_string_lossy().ends_with(suffix)).collect();
    files.sort();
    files
}

/// Verifies the files on all cores, and prints how many got each verdict. None may differ or fail to compile, and at
/// least this share must run and agree. Many of the compilers' tests write nothing, and are only `idle`.
fn tally(title: &str, files: &[&PathBuf], flags: &str, percent: usize) {
    let share = files.len().div_ceil(thread::available_parallelism().unwrap().get());
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    thread::scope(|scope| {
        let work = |files: &[&PathBuf]| files.iter().map(|file| verify(file, flags)).collect::<Vec<_>>();
        let workers: Vec<_> = files.chunks(share).map(|files| scope.spawn(move || work(files))).collect();
        for (verdict, said) in workers.into_iter().flat_map(|worker| worker.join().unwrap()) {
            groups.entry(verdict).or_default().push(said);
        }
    });
    let counts: BTreeMap<_, _> = groups.iter().map(|(verdict, cases)| (verdict.as_str(), cases.len())).collect();
    println!("{title} to {flags}: {counts:?}");
    for verdict in ["differs", "rejected", "unread"] {
        assert!(!groups.contains_key(verdict), "{}", groups[verdict].join("\n"));
    }
    assert!(
        100 * (counts["verified"] + counts.get("idle").unwrap_or(&0)) >= percent * files.len(),
        "{title} to {flags}: {counts:?}"
    );
}

#[test]
fn samples() {
    let (yes, no) = ("verified", "unsupported");
    for (name, verdicts) in [
        ("device-addresses", [yes, no, yes, no]),
        ("pointer-array", ["idle"; 4]),
        ("clamped-load", ["idle"; 4]),
        ("copy-logical", [yes, yes, yes, yes]),
        ("texel-buffer", [yes, yes, yes, no]),
    ] {
        for (language, verdict) in ["glsl", "hlsl", "msl", "wgsl"].into_iter().zip(verdicts) {
            expect(&shared(&format!("samples/{name}.txt")), language, verdict);
        }
    }
    expect(&shared("samples/device-addresses.txt"), "hlsl --profile dxc", yes);
}

/// On lavapipe, a fault in the lifter cannot cancel out.
#[test]
fn recurring_faults() {
    let all = files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/cross"), ".spvasm");
    for file in &all {
        for flags in
            ["glsl --profile es", "hlsl", "msl", "glsl --device vulkan:lavapipe", "wgsl --device vulkan:lavapipe"]
        {
            expect(file, flags, "verified");
        }
    }
}

/// Each file in `cross/` starts with comments of the form `FLAGS gives TEXT` or `FLAGS lacks TEXT`, about all that the
/// command prints.
#[test]
fn pitfalls_of_the_targets() {
    let mut failures = Vec::new();
    for file in files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/peers/cross"), "") {
        let source = fs::read_to_string(&file).unwrap();
        for check in source.lines().map_while(|line| line.strip_prefix("// ").or(line.strip_prefix("; "))) {
            let (flags, text) = check.split_once(" gives ").or(check.split_once(" lacks ")).unwrap();
            let mut command = Command::new(env!("CARGO_BIN_EXE_spirkit"));
            let output = command.arg("cross").arg(&file).args(flags.split(' ')).output().unwrap();
            let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            if said.contains(text) != check.contains(" gives ") || output.status.success() == text.starts_with("error")
            {
                failures.push(format!("{}: {check}\n{said}", file.display()));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// `--verify` does not run these stages, so their translations are only compiled.
#[test]
fn further_stages_compile() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["lines.geom", "patch.tesc", "triangle.mesh", "trace.rgen"] {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/peers/cross").join(name);
        let translation = folder.path().join(name);
        let spirkit = |command, file: &Path| {
            let mut spirkit = Command::new(env!("CARGO_BIN_EXE_spirkit"));
            spirkit.args([command, "--target-env", "vulkan1.3"]).arg(file);
            spirkit
        };
        assert!(spirkit("cross", &source).args(["--to", "glsl", "-o"]).arg(&translation).status().unwrap().success());
        assert!(spirkit("val", &translation).status().unwrap().success(), "{name}");
    }
}

#[test]
fn correct_kernels() {
    let folder = tempfile::tempdir().unwrap();
    let kernels: Vec<_> = files(&shared("bugs"), ".ok.amber")
        .iter()
        .map(|script| {
            let text = fs::read_to_string(script).unwrap();
            let shader =
                text.split_once("\nSHADER ").unwrap().1.split_once('\n').unwrap().1.split_once("\nEND").unwrap().0;
            let (source, binary) = (folder.path().join("kernel"), folder.path().join(script.file_name().unwrap()));
            fs::write(&source, shader).unwrap();
            let mut assemble = Command::new(env!("CARGO_BIN_EXE_spirkit"));
            assert!(assemble.arg("as").arg(source).arg("-o").arg(&binary).status().unwrap().success(), "{script:?}");
            binary
        })
        .collect();
    for flags in ["glsl --device vulkan:lavapipe", "hlsl", "msl", "wgsl --profile naga"] {
        tally("kernels", &kernels.iter().collect::<Vec<_>>(), flags, 50);
    }
}

/// Ballots and masks, which only GLSL has in full.
#[test]
fn computed_subgroup_operations() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("ballots.comp");
    let source = "#version 450
        #extension GL_KHR_shader_subgroup_ballot : require
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer Results { uvec4 results[64][8]; };
        void main() {
            uint i = gl_LocalInvocationIndex;
            uvec4 votes = subgroupBallot(i % 3u == 1u);
            results[i] = uvec4[](
                gl_SubgroupEqMask, gl_SubgroupLtMask, gl_SubgroupLeMask, gl_SubgroupGtMask, gl_SubgroupGeMask,
                uvec4(subgroupBallotBitCount(votes), subgroupBallotInclusiveBitCount(votes),
                    subgroupBallotExclusiveBitCount(votes), subgroupElect()),
                uvec4(subgroupBallotFindLSB(votes), subgroupBallotFindMSB(votes), subgroupInverseBallot(votes), 0u),
                uvec4(gl_SubgroupID, gl_NumSubgroups, 0u, 0u));
        }";
    fs::write(&file, source).unwrap();
    for flags in [
        "hlsl --subgroup-size 8",
        "wgsl --profile naga --subgroup-size 64",
        "wgsl --profile naga --device vulkan:lavapipe",
    ] {
        expect(&file, flags, "verified");
    }
}

#[test]
fn corpus() {
    let manifest = fs::read_to_string(shared("corpus/manifest.tsv")).unwrap();
    let rows = manifest.lines().map(|line| line.split('\t').collect::<Vec<_>>());
    let is_runnable = |row: &Vec<&str>| row[3].starts_with("vulkan") && row[4] == "valid" && row[5] == "yes";
    let modules: Vec<_> = rows.filter(is_runnable).map(|row| shared("corpus").join(row[0])).collect();
    for (flags, stride) in STRIDES {
        let chosen = modules.iter().step_by(if std::env::var_os("WHOLE_CORPUS").is_some() { 1 } else { stride });
        tally("corpus", &chosen.collect::<Vec<_>>(), &format!("{flags} --timeout 1"), 40);
    }
}
