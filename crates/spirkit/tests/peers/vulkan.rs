//! `--device vulkan` on lavapipe, under the Khronos validation layer.

use std::path::Path;
use std::process::Command;

fn run(arguments: &str) -> (i32, String) {
    spirkit(&format!("run {arguments}"))
}

/// The exit status and all that was printed. The layer must have loaded, and have nothing to say.
fn spirkit(arguments: &str) -> (i32, String) {
    let peers = std::env::var_os("SPIRKIT_PEERS").expect("SPIRKIT_PEERS names the prefix of the Khronos tools");
    let output = Command::new(env!("CARGO_BIN_EXE_spirkit"))
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."))
        .args(arguments.split(' '))
        .env("LD_LIBRARY_PATH", Path::new(&peers).join("lib"))
        .env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")
        .env("VK_LAYER_VALIDATE_SYNC", "1")
        .env("VK_LOADER_DEBUG", "layer")
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(text.contains("Insert instance layer \"VK_LAYER_KHRONOS_validation\""), "the layer did not load: {text}");
    let text: String = text.split_inclusive('\n').filter(|line| !line.starts_with("[Vulkan Loader]")).collect();
    assert!(!text.contains("Validation "), "{arguments}: {text}");
    (output.status.code().unwrap_or_else(|| panic!("{arguments}: {}", output.status)), text)
}

#[test]
fn every_kind_of_resource_agrees_with_the_jit() {
    for arguments in [
        "examples/saxpy.wgsl --groups 3 --time",
        "examples/edges.wgsl --groups 2,3",
        "examples/particles.wgsl",
        "crates/spirkit/tests/cli/run/addresses.spvasm --spec index=5",
        "crates/spirkit/tests/cli/run/descriptors.wgsl --in parts[1]=[]",
        "crates/spirkit/tests/cli/run/flags.wgsl --entry lanes --subgroup-size 8",
        "crates/spirkit/tests/peers/images.comp",
        "crates/spirkit/tests/peers/depth-levels.comp --in t.format=D16_UNORM --groups 17,17",
        "../shared/samples/device-addresses.txt",
        "../shared/samples/texel-buffer.txt",
    ] {
        let (status, text) = run(&format!("{arguments} --quiet --compare vulkan:lavapipe"));
        assert!(status == 0 && text.contains("and vulkan:llvmpipe agree within"), "{arguments}: {text}");
    }
}

#[test]
fn what_the_device_lacks_is_refused_by_name() {
    for (arguments, status, message) in [
        ("examples/saxpy.wgsl --device vulkan:nothing", 2, "no Vulkan device is called `nothing`; there is `llvmpipe"),
        ("examples/saxpy.wgsl --device vulkan:lavapipe --subgroup-size 64", 1, "lacks subgroups of 64 invocations"),
        ("examples/saxpy.wgsl --device vulkan:lavapipe --groups 1,70000 --in x=[1]", 1, "65535 workgroups along y"),
        ("examples/edges.wgsl --device vulkan:lavapipe --in photo.format=R64_SFLOAT", 1, "images of R64_SFLOAT"),
    ] {
        let (found, text) = run(arguments);
        assert!(found == status && text.contains(message), "{arguments}: {text}");
    }
}

#[test]
fn a_bad_address_is_an_error_rather_than_a_signal() {
    let arguments = "crates/spirkit/tests/cli/run/addresses.spvasm --device vulkan:lavapipe --in where=null";
    let (status, text) = run(arguments);
    assert!(status == 1 && text.contains("error[bad-address]"), "{text}");
    let (status, text) = run(&format!("{arguments} --in 0.0={{\"copy\":0,\"source\":null}}"));
    assert!(status == 1 && text.contains("the Vulkan driver crashed"), "{text}");
}

#[test]
fn a_hang_is_reported_and_left_running() {
    let (status, text) = run("examples/julia.wgsl --groups 40,40 --in c=[0,0] --device vulkan:lavapipe --timeout 1e-6");
    assert!(status == 1 && text.contains("error[hang]") && !text.contains("crashed"), "{text}");
}

#[test]
fn scripts_give_the_device_only_what_is_valid_there() {
    let (status, text) = spirkit("test ../shared/amber/cases/shader_specialization.amber --device vulkan:lavapipe");
    assert!(status == 0 && text.contains("1 passed"), "{text}");
    let script = "../shared/amber/cts/subgroup_uniform_control_flow/small/small_subgroup_reconverge19.amber";
    let (_, text) = spirkit(&format!("test {script} --device vulkan:lavapipe"));
    assert!(text.contains("lacks the extension SPV_KHR_subgroup_uniform_control_flow"), "{text}");
}

#[test]
fn a_border_has_the_type_of_the_image_that_it_is_used_with() {
    let (status, text) = spirkit("test crates/spirkit/tests/peers/integer-border.amber --device vulkan:lavapipe");
    assert!(status == 0 && text.contains("1 passed"), "{text}");
}

#[test]
fn a_script_runs_after_one_that_hung() {
    let scripts = "crates/spirkit/tests/peers/endless.amber examples/prefix-sum.amber";
    let (status, text) = spirkit(&format!("test {scripts} --device vulkan:lavapipe --timeout 2 --jobs 1"));
    // The finding's first line may be glued to the loader's log for the second script, and be dropped with it.
    assert!(status == 1 && text.contains("raise `--timeout`") && text.contains("1 passed"), "{text}");
}

#[test]
fn a_difference_is_explained() {
    let (status, text) = run("crates/spirkit/tests/peers/open.comp --compare vulkan:lavapipe");
    assert!(status == 1 && text.contains("error[differs]") && text.contains("note[out-of-bounds]"), "{text}");

    let (status, text) = run("crates/spirkit/tests/peers/racy.wgsl --device interp --compare vulkan:lavapipe");
    assert!(status == 1 && text.contains("error[schedule-dependent]") && text.contains("note[data-race]"), "{text}");
}

#[test]
fn multisampled_images_are_filled_and_read_back() {
    let shader = "crates/spirkit/tests/peers/multisampled.comp --in counts=iota:3x2x2 --in shades=iota:3x2";
    let (status, text) = run(&format!("{shader} --device vulkan:lavapipe --compare jit"));
    assert!(status == 0 && text.contains("[4400, 4501, 4602, 4703]") && text.contains("agree"), "{text}");
}

#[test]
fn printf_is_collected_until_its_buffer_is_full() {
    let shader = "crates/spirkit/tests/peers/printing.comp --in number=-3 --device vulkan:lavapipe";
    let (status, text) = run(&format!("{shader} --time"));
    let lines = "narrow -3 65533 -3.0 1\nwide -3298534883328 -0.75\nvectors -3, 5 and -3.0, 0.5, 2.0\n";
    assert!(status == 0 && text.matches(lines).count() == 1, "{text}");

    let (status, text) = run(&format!("{shader} --spec repeats=40000 --groups 8"));
    let (kept, dropped) = text.split_once(" more printed lines were dropped").expect("a warning");
    let count: usize = kept.rsplit(' ').next().unwrap().parse().unwrap();
    let is_printed = |line: &&str| ["narrow", "wide", "vectors", "again"].iter().any(|it| line.starts_with(it));
    assert_eq!((status, kept.lines().chain(dropped.lines()).filter(is_printed).count() + count), (0, 8 * 40_003));
}

#[test]
fn the_device_is_asked_what_a_script_requires() {
    let folder = tempfile::tempdir().unwrap();
    let test = |requirement: &str| {
        let script =
            include_str!("../../../../examples/prefix-sum.amber").replacen('\n', &format!("\n{requirement}\n"), 1);
        std::fs::write(folder.path().join("a.amber"), script).unwrap();
        spirkit(&format!("test {} --device vulkan:lavapipe", folder.path().display()))
    };
    for requirement in [
        "DEVICE_FEATURE shaderInt64",
        "DEVICE_PROPERTY SubgroupSupportedOperations.vote",
        "DEVICE_EXTENSION VK_KHR_8bit_storage",
    ] {
        assert_eq!(test(requirement).0, 0, "{requirement}");
    }
    let mut on_the_jit = Command::new(env!("CARGO_BIN_EXE_spirkit"));
    assert!(on_the_jit.args(["test", "tests/peers/long-vector.amber"]).output().unwrap().status.success());
    // The engines lack this one, and have the next two.
    assert_eq!(test("DEVICE_FEATURE geometryShader").0, 0);
    for lacking in ["shaderSharedFloat64AtomicAdd", "shaderDenormPreserveFloat16"] {
        let (status, text) = test(&format!("DEVICE_FEATURE {lacking}"));
        assert!(status == 1 && text.contains(&format!("on vulkan:llvmpipe, `{lacking}` is not supported")), "{text}");
    }
}
