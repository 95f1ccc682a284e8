//! The five samples, exactly as they were pasted, give the results in their README on every device.

use std::path::{Path, PathBuf};
use std::process::Command;

use spirkit::{Device, Run};

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../../shared/samples/{name}.txt"))
}

fn through_glsl(path: &Path) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let (glsl, binary) = (folder.path().join("shader.comp"), folder.path().join("shader.spv"));
    let mut cross = Command::new(env!("CARGO_BIN_EXE_spirkit"));
    cross.arg("cross").arg(path).args(["--to", "glsl", "-o"]).arg(&glsl);
    let mut glslang = Command::new("glslang");
    glslang.args(["-V", "--target-env", "vulkan1.3", "-o"]).args([&binary, &glsl]);
    for mut command in [cross, glslang] {
        let output = command.output().unwrap();
        assert!(output.status.success(), "{command:?}: {output:?}");
    }
    std::fs::read(binary).unwrap()
}

/// Calls `test` with the sample and its round trip through GLSL, on each device, and with a name for that case.
fn everywhere(name: &str, test: impl Fn(Run, &str)) {
    let forms = [("as pasted", std::fs::read(sample(name)).unwrap()), ("through GLSL", through_glsl(&sample(name)))];
    for (form, shader) in forms {
        for device in [Device::Jit, Device::Interpreter, Device::Vulkan(Some("lavapipe".into()))] {
            test(Run::new(&shader).unwrap().device(device.clone()), &format!("{name}, {form}, on {device:?}"));
        }
    }
}

/// Bytes that take in denormals, infinities and both kinds of NaN when they are read as floats.
fn awkward_bytes(len: usize) -> Vec<u8> {
    let special = [1, 0x7f80_0001, 0xffc1_2345, 0x8000_0000, 0x7f80_0000, 0x807f_ffff];
    let word =
        |at: usize| if at.is_multiple_of(2) { special[at / 2 % 6] } else { (at as u32).wrapping_mul(0x9e37_79b1) };
    (0..len / 4).flat_map(|at| word(at).to_le_bytes()).collect()
}

#[test]
fn device_addresses() {
    const COPIED: usize = 3 * 64 * 16;
    let source = awkward_bytes(COPIED + 64);
    everywhere("device-addresses", |run, case| {
        let blank = vec![0xee; source.len()];
        let run = run.groups(3, 1, 1).input_bytes("registers.ro", &source);
        let output = run.input_bytes("registers.rw", &blank).input_bytes("registers.wo", &blank).run().unwrap();
        for target in ["registers.rw", "registers.wo"] {
            assert!(
                output.bytes(target).unwrap() == [&source[..COPIED], &blank[COPIED..]].concat(),
                "{target}: {case}"
            );
        }
    });
}

#[test]
fn copy_logical() {
    let source = awkward_bytes(112);
    everywhere("copy-logical", |run, case| {
        let result = run.input_bytes("0.2", &source).run().unwrap().bytes("0.1").unwrap();
        for (to, from, len) in [(0, 0, 4), (8, 16, 8), (16, 32, 8), (24, 48, 4), (32, 64, 8), (40, 80, 8), (48, 96, 4)]
        {
            assert_eq!(result[to..][..len], source[from..][..len], "offset {to}: {case}");
        }
    });
}

#[test]
fn texel_buffer() {
    let words: Vec<u8> = (0..20u32).flat_map(u32::to_le_bytes).collect();
    everywhere("texel-buffer", |run, case| {
        let output = run.input_bytes("0.1", &words).input_text("0.0", "zeros:16").run().unwrap();
        assert_eq!(output.get::<u32>("0.0").unwrap(), Vec::from_iter(4..20), "{case}");
    });
}

#[test]
fn pointer_array() {
    everywhere("pointer-array", |run, case| {
        let output = run.input_text("0.0", r#"{"x": 1.5}"#).run().unwrap();
        assert_eq!(output.get::<f32>("0.0.x").unwrap(), [1.5], "{case}");
    });
}

#[test]
fn clamped_load() {
    everywhere("clamped-load", |run, case| {
        for words in [&[][..], &[7u32, 8]] {
            assert_eq!(run.clone().input("0.0", words).run().unwrap().get::<u32>("0.0").unwrap(), words, "{case}");
        }
    });
}

#[test]
fn each_runs_with_no_flags() {
    for name in ["device-addresses", "copy-logical", "texel-buffer", "pointer-array", "clamped-load"] {
        let output = Command::new(env!("CARGO_BIN_EXE_spirkit")).arg("run").arg(sample(name)).output().unwrap();
        assert!(output.status.success() && !output.stdout.is_empty(), "{name}: {output:?}");
    }
}
