//! The Vulkan driver, through the real loader.
//!
//! Each test is a small Vulkan program. [`exec`] starts this binary again under `spirkit exec`, to run just that.

#![allow(unsafe_code)]

#[macro_use]
mod vulkan;

mod checking;
mod commands;
mod descriptors;
mod device;
mod drawing;
mod graphics;
mod images;
mod installed;
mod load;
mod loader;
mod old_cpu;
mod ordering;
mod presenting;
mod subpasses;
mod suites;
mod threads;

use std::process::Command;
use std::{env, thread};

use vulkan::Gpu;

const SPIRKIT: &str = env!("CARGO_BIN_EXE_spirkit");
/// Set in the process that runs a test's program.
const IN_PROGRAM: &str = "SPIRKIT_TEST_PROGRAM";

struct Ran {
    status: Option<i32>,
    /// Both of its streams.
    said: String,
}

impl Ran {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            status: output.status.code(),
            said: String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into(),
        }
    }

    #[track_caller]
    fn expect(&self, status: i32, parts: &[&str]) -> &Self {
        assert!(self.status == Some(status), "status {:?}, not {status}:\n{}", self.status, self.said);
        parts.iter().for_each(|part| assert!(self.said.contains(part), "no `{part}` in:\n{}", self.said));
        self
    }

    #[track_caller]
    fn expect_no(&self, part: &str) -> &Self {
        assert!(!self.said.contains(part), "`{part}` in:\n{}", self.said);
        self
    }
}

fn spirkit(args: &[&str]) -> Command {
    let mut command = Command::new(SPIRKIT);
    command.args(args).env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    command
}

fn peers() -> String {
    env::var("SPIRKIT_PEERS").expect("the settings of ../shared/peers")
}

/// The command line that runs `program`. Where that is this process, it runs it and exits.
fn as_program(program: impl FnOnce(&Gpu)) -> [String; 4] {
    if env::var_os(IN_PROGRAM).is_some() {
        program(&Gpu::open());
        std::process::exit(0);
    }
    let test = thread::current().name().unwrap().into();
    [env::current_exe().unwrap().display().to_string(), test, "--exact".into(), "--nocapture".into()]
}

fn exec_command(flags: &[&str], program: impl FnOnce(&Gpu)) -> Command {
    let mut command = spirkit(&["exec"]);
    command.args(flags).arg("--").args(as_program(program)).env(IN_PROGRAM, "1");
    command
}

fn exec(flags: &[&str], program: impl FnOnce(&Gpu)) -> Ran {
    Ran::of(&mut exec_command(flags, program))
}

/// Runs a correct program on each engine and under the checker, with nothing said by those or by Khronos's layer.
fn passes(program: impl Fn(&Gpu)) {
    let validated = |gpu: &Gpu| {
        assert!(std::fs::read_to_string("/proc/self/maps").unwrap().contains("VkLayer_khronos_validation"));
        program(gpu);
    };
    for flag in ["--device=jit", "--device=interp", "--check"] {
        let mut command = exec_command(&[flag], validated);
        command.env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation").env("LD_LIBRARY_PATH", peers() + "/lib");
        let ran = Ran::of(&mut command);
        if ran.said.contains("nothing was checked") {
            // It has only transfers, and the engines' runs have shown that it ends well.
            ran.expect(1, &[]).expect_no("panicked");
        } else {
            ran.expect(0, &[]).expect_no("spirkit: error");
        }
        ran.expect_no("Validation").expect_no("warning[");
    }
}
