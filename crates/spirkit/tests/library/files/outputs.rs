//! Closed pipes, full disks, and files that are already there.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::Duration;

use super::{Desk, finish};

/// Each prints something, and succeeds.
const PRINTING: [&str; 15] = [
    "run a.wgsl",
    "run a.wgsl --json",
    "run a.wgsl --emit ir",
    "check a.wgsl",
    "test a.amber",
    "test a.amber --junit -",
    "as a.wgsl -o -",
    "dis a.wgsl",
    "val a.wgsl --json",
    "reflect a.wgsl",
    "cross a.wgsl --to glsl",
    "driver --install driver",
    "completions bash",
    "man",
    "--help",
];

/// Each writes the file `old.json`.
const SAVING: [&str; 9] = [
    "run a.wgsl --out y=old.json",
    "run a.wgsl --json -o old.json",
    "check a.wgsl --sarif old.json",
    "test a.amber --junit old.json",
    "test a.amber --sarif old.json",
    "as a.wgsl -o old.json",
    "dis a.wgsl -o old.json",
    "reflect a.wgsl -o old.json",
    "cross a.wgsl --to glsl -o old.json",
];

fn desk() -> Desk {
    let shader = include_str!("../../../../../examples/saxpy.wgsl");
    Desk::new()
        .with("a.wgsl", shader)
        .with("a.amber", "#!amber\nSHADER compute s WGSL FILE a.wgsl")
        .with("old.json", "old")
}

fn closed_pipe() -> std::io::PipeWriter {
    std::io::pipe().unwrap().1
}

fn full_disk() -> File {
    File::options().write(true).open("/dev/full").unwrap()
}

#[test]
fn a_closed_pipe_is_no_failure_and_a_full_disk_is_one() {
    let desk = desk();
    for command in PRINTING {
        let ran = finish(desk.command(command.split(' ')).stdout(closed_pipe()));
        assert!(ran.status == Some(0) && !ran.err.contains("error:"), "{command}: {ran:?}");
        let ran = finish(desk.command(command.split(' ')).stdout(full_disk()));
        assert!(ran.status == Some(2) && ran.err.contains("standard output: No space left"), "{command}: {ran:?}");
    }
}

#[test]
fn the_status_holds_when_errors_cannot_be_shown() {
    let desk = desk();
    for (command, status) in [("check a.wgsl --in x=[1]", 1), ("run none", 2), ("run --none", 2)] {
        assert_eq!(finish(desk.command(command.split(' ')).stderr(closed_pipe())).status, Some(status));
        assert_eq!(finish(desk.command(command.split(' ')).stderr(full_disk())).status, Some(status));
    }
}

#[test]
fn a_failed_write_leaves_the_old_file() {
    let desk = desk();
    for command in SAVING {
        // A limit of no bytes on each file stands in for a full disk.
        let script = format!("trap '' XFSZ; ulimit -f 0; exec \"$0\" {command}");
        let ran =
            finish(Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_spirkit")]).current_dir(desk.path("")));
        assert!(ran.status == Some(2) && ran.err.contains("cannot write old.json"), "{command}: {ran:?}");
        assert_eq!((desk.text("old.json").as_str(), desk.path("").read_dir().unwrap().count()), ("old", 3));
    }
}

#[test]
fn what_would_lose_a_result_is_refused() {
    let desk = desk();
    for (command, status, message) in [
        ("run a.wgsl --out y=old.json --out x=old.json", 2, "two outputs would go to old.json"),
        ("run a.wgsl --out y=old.json --out x=none/x.json", 2, "cannot write none/x.json"),
        ("run a.wgsl -o old.json", 2, "write `--out NAME=old.json`"),
        ("check a.wgsl --in x=[1] --out y=old.json", 1, "`--out` has saved nothing"),
    ] {
        let ran = desk.run(command);
        assert!(ran.status == Some(status) && ran.err.contains(message) && desk.text("old.json") == "old", "{ran:?}");
    }
    fs::set_permissions(desk.path("old.json"), PermissionsExt::from_mode(0o444)).unwrap();
    assert!(desk.run("dis a.wgsl -o old.json").err.contains("read-only"));
}

#[test]
fn a_replaced_file_keeps_its_links_and_permissions() {
    let desk = desk();
    let (file, link) = (desk.path("old.json"), desk.path("link"));
    fs::set_permissions(&file, PermissionsExt::from_mode(0o640)).and_then(|()| symlink(&file, &link)).unwrap();
    assert_eq!(desk.run("dis a.wgsl -o link").status, Some(0));
    assert!(link.is_symlink() && desk.text("old.json").starts_with("; SPIR-V"));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_log_behind_a_stream_is_added_to() {
    let desk = desk();
    let log = File::options().append(true).open(desk.path("old.json")).unwrap();
    finish(desk.command("dis a.wgsl -o /dev/stderr".split(' ')).stderr(log));
    assert!(desk.text("old.json").starts_with("old; SPIR-V"));
}

#[test]
fn a_saved_picture_replaces_no_other_and_no_input() {
    let script = "#!amber\nSHADER vertex v WGSL\n@vertex fn main() -> @builtin(position) vec4f { return vec4f(); }\nEND
        SHADER fragment f WGSL\n@fragment fn main() {}\nEND\nPIPELINE graphics p\nATTACH v\nATTACH f\nFRAMEBUFFER_SIZE 1 1\nEND\n";
    let cleared = |red: u8| format!("{script}CLEAR_COLOR p {red} 0 0 255\nCLEAR p");
    let desk = Desk::new().with("one/a.amber", cleared(1)).with("two/a.amber", cleared(2));
    let red = |name| spirkit_data::read_rgba8(&fs::read(desk.path(name)).unwrap()).unwrap().1[0];
    assert_eq!(desk.run("test one two --save .").status, Some(0));
    assert_eq!(["a-framebuffer.png", "a-framebuffer~2.png"].map(red), [1, 2]);

    let reader = "#!amber\nBUFFER reference FORMAT R8G8B8A8_UNORM FILE PNG a-framebuffer.png";
    fs::write(desk.path("reader.amber"), reader).unwrap();
    let ran = desk.run("test two reader.amber --save .");
    assert!(ran.status == Some(2) && ran.err.contains("would replace the input"), "{ran:?}");
    assert_eq!(red("a-framebuffer.png"), 1);
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let desk = desk().with("b.amber", "#!amber").with("a.txt", "OpCapability Shader").with("x.json", "[1]");
    symlink("a.txt", desk.path("soft")).and_then(|()| fs::hard_link(desk.path("a.txt"), desk.path("hard"))).unwrap();
    symlink("z.csv", desk.path("dangling.csv")).and_then(|()| symlink(".", desk.path("here"))).unwrap();
    let contents = || ["a.wgsl", "a.amber", "a.txt", "x.json"].map(|name| desk.text(name));
    let before = contents();
    for (command, message) in [
        ("test --junit a.amber b.amber", "named as a shader or a script"),
        ("check a.wgsl --sarif a.wgsl", "a.wgsl"),
        ("as -o a.wgsl a.txt", "named as a shader or a script"),
        ("cross a.wgsl --to wgsl -o ./a.wgsl", "would replace the input a.wgsl"),
        ("cross a.wgsl --to wgsl --verify --in x=@x.json -o x.json", "would replace the input x.json"),
        ("as a.txt -o soft", "would replace the input a.txt"),
        ("dis soft -o hard", "would replace the input soft"),
        ("dis -o a.txt", "would replace the input on standard input"),
        ("run a.wgsl --out y=./z.csv --out x=z.csv", "two outputs"),
        ("run a.wgsl --out y=here/z.csv --out x=dangling.csv", "two outputs"),
    ] {
        let ran = finish(desk.command(command.split(' ')).stdin(File::open(desk.path("a.txt")).unwrap()));
        assert!(ran.status == Some(2) && ran.err.contains(message), "{command}: {ran:?}");
        assert!(contents() == before && !desk.path("z.csv").exists(), "{command}");
    }
}

#[test]
fn a_link_to_no_file_is_written_through() {
    let desk = desk();
    symlink("target.spvasm", desk.path("link")).unwrap();
    assert_eq!(desk.run("dis a.wgsl -o link").status, Some(0));
    assert!(desk.path("link").is_symlink() && desk.text("target.spvasm").starts_with("; SPIR-V"));
}

#[test]
fn an_interrupt_leaves_no_file_behind() {
    // The compiler never ends, so the signal comes while its folder exists.
    let desk = desk().with("a.comp", "#version 450").with("tmp/keep", "");
    let desk = desk.with("bin/glslang", "#!/bin/sh\n: > started\nwhile kill -0 $PPID; do sleep 0.05; done");
    fs::set_permissions(desk.path("bin/glslang"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut command = desk.command(["dis", "a.comp"]);
    let path = format!("{}:/usr/bin:/bin", desk.path("bin").display());
    let mut child = command.env("PATH", path).env("TMPDIR", desk.path("tmp")).spawn().unwrap();
    while !desk.path("started").exists() {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(5));
    }
    assert_eq!(desk.path("tmp").read_dir().unwrap().count(), 2);
    // Unlike SIGINT, this one is not ignored where the tests run as a background job.
    Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
    assert_eq!(desk.path("tmp").read_dir().unwrap().count(), 1);
}

#[test]
fn a_source_goes_into_a_binary_only_on_request() {
    let desk = desk().with("secret.wgsl", "@compute @workgroup_size(1) fn main() {} // PRIVATE");
    let holds = |bytes: Vec<u8>| ["PRIVATE", "secret"].map(|word| String::from_utf8_lossy(&bytes).contains(word));
    for (flags, debug_info) in [("-o a.spv", false), ("-g -o a.spv", true)] {
        assert_eq!(desk.run(&format!("as secret.wgsl {flags}")).status, Some(0));
        assert_eq!(holds(fs::read(desk.path("a.spv")).unwrap()), [debug_info; 2]);
        assert_eq!(desk.run("val a.spv --target-env vulkan1.1").status, Some(0));
        let module = spirkit::Compiler::new().debug_info(debug_info).open(desk.path("secret.wgsl")).unwrap();
        assert_eq!(holds(module.to_bytes()), [debug_info; 2]);
    }
}

#[test]
fn a_build_step_does_not_pass_without_its_work() {
    let desk = desk().with("text.spv", "@compute @workgroup_size(1) fn main() {}");
    for (command, status, message) in [
        ("cross a.wgsl --version 330 --no-es --output a.glsl", 2, "'--profile'"),
        ("cross a.wgsl --to glsl -V --output a.glsl", 2, "'--profile'"),
        ("reflect a.wgsl --reflect --output a.json", 0, ""),
        ("val text.spv", 1, "holds text and not a binary module"),
    ] {
        let ran = desk.run(command);
        assert!(ran.status == Some(status) && ran.err.contains(message), "{command}: {ran:?}");
    }
    assert!(desk.text("a.json").contains("entryPoints"));
}
