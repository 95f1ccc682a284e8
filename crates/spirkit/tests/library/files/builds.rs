//! What a shader build asks of the toolchain.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use super::{Desk, finish};

fn desk() -> Desk {
    let desk = Desk::new().with("a.wgsl", include_str!("../../../../../examples/saxpy.wgsl"));
    assert_eq!(desk.run("as a.wgsl -o a.spv").status, Some(0));
    desk
}

#[test]
fn a_depfile_names_every_output_and_input() {
    let vertex = "@vertex fn main() -> @builtin(position) vec4f { return vec4f(); }";
    let desk = desk().with("v#1.wgsl", vertex).with("f.wgsl", "@fragment fn main() {}").with("out/.keep", "");
    for (command, rule) in [
        ("opt -O a.wgsl -o b.spv", "b.spv: a.wgsl\n"),
        ("cross a.spv --to msl -o a.metal", "a.metal: a.spv\n"),
        ("cross v#1.wgsl f.wgsl --to glsl -o out", "out/v\\#1.wgsl.glsl out/f.wgsl.glsl: v\\#1.wgsl f.wgsl\n"),
        ("reflect v#1.wgsl f.wgsl -o layout.json", "layout.json: v\\#1.wgsl f.wgsl\n"),
    ] {
        let ran = desk.run(&format!("{command} --depfile a.d"));
        assert_eq!((ran.status, desk.text("a.d").as_str()), (Some(0), rule), "{ran:?}");
    }
    assert_eq!(desk.run("reflect a.spv --depfile a.d").status, Some(2));
}

#[test]
fn an_array_for_c_holds_the_module() {
    let desk = desk();
    assert_eq!(desk.run("as a.wgsl --vn saxpy_code -o a.h").status, Some(0));
    assert!(desk.text("a.h").contains("const uint32_t saxpy_code[] = {\n    0x07230203, "));
    assert_eq!(desk.run("dis a.h").out, desk.run("dis a.spv").out);
    assert_eq!(desk.run("opt -O a.spv --vn a[0];b -o a.h").status, Some(2));
}

#[test]
fn only_a_binary_is_optimised_in_place_and_only_when_asked() {
    let desk = desk();
    let bytes = |name| fs::read(desk.path(name)).unwrap();
    let (source, binary) = (bytes("a.wgsl"), bytes("a.spv"));
    for (command, message) in [("opt -O a.spv -o a.spv", "--in-place"), ("opt -O a.wgsl --in-place", "binary")] {
        let ran = desk.run(command);
        assert!(ran.status == Some(2) && ran.err.contains(message), "{command}: {ran:?}");
    }
    assert!(bytes("a.wgsl") == source && bytes("a.spv") == binary);
    assert_eq!(desk.run("opt -O --strip-debug a.spv -o b.spv").status, Some(0));
    assert_eq!(desk.run("opt -O --strip-debug a.spv --in-place").status, Some(0));
    assert!(bytes("a.spv") == bytes("b.spv") && bytes("a.spv") != binary);
}

#[test]
fn under_the_name_of_one_of_spirv_tools_it_is_that_tool() {
    let desk = desk();
    symlink(env!("CARGO_BIN_EXE_spirkit"), desk.path("spirv-dis")).unwrap();
    let ran = finish(Command::new(desk.path("spirv-dis")).arg(desk.path("a.spv")).arg("--raw-id"));
    assert_eq!((ran.status, ran.out), (Some(0), desk.run("dis a.spv --raw-id").out));
}
