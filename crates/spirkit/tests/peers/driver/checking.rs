//! `exec --check`, `--dump` and `--profile`.

use std::process::Command;

use vulkanalia_sys as vk;

use super::vulkan::{barrier, barrier_between};
use super::{Gpu, IN_PROGRAM, Ran, as_program, exec, spirkit};

const FILL: &str = "layout(binding = 0) buffer B { uint values[]; };
    void main() {
        values[gl_WorkGroupID.x] = 7;
    }";

const DOUBLE: &str = "layout(binding = 0) buffer A { uint from[]; };
    layout(binding = 1) buffer B { uint to[]; };
    void main() { to[gl_WorkGroupID.x] = 2 * from[gl_WorkGroupID.x]; }";

const FOLLOW: &str = "#extension GL_EXT_buffer_reference : require
    layout(buffer_reference) buffer Node;
    layout(buffer_reference) buffer Node { Node next; uint value; };
    layout(binding = 0) buffer B { uint found; };
    layout(push_constant) uniform P { Node first; };
    void main() { found = first.next.value; }";

/// Writes one past the end, twice, and runs a correct pipeline too.
pub fn overrun(gpu: &Gpu) {
    let (fill, double) = (gpu.kernel(c"filler", 1, FILL), gpu.kernel(c"doubler", 2, DOUBLE));
    let (values, doubled) = (gpu.buffer(&[0; 4]), gpu.buffer(&[0; 4]));
    gpu.name(values.handle, c"my values");
    (0..2).for_each(|_| gpu.run(|commands| fill.dispatch(commands, &[values], &[], 5)));
    gpu.run(|commands| double.dispatch(commands, &[values, doubled], &[], 4));
    assert_eq!(doubled.read(), [14; 4]);
}

#[test]
fn a_finding_has_the_programs_labels_and_fails_the_run() {
    let summary = "checked 3 dispatches of 2 pipelines: 1 error, 0 warnings, and 1 repeat";
    exec(&["--check"], overrun).expect(1, &["error[out-of-bounds]", "`filler`", "my values", ":4", summary]);
    exec(&["--check", "--warn", "out-of-bounds"], overrun).expect(0, &["warning[out-of-bounds]"]);
    exec(&["--check", "--shader", "doub"], overrun)
        .expect(0, &["checked 1 dispatch of 1 pipeline (2 more left out by name): 0 errors"]);
    exec(&["--check", "--shader", "neither"], overrun).expect(1, &["nothing was checked"]);
    exec(&[], overrun).expect(0, &[]).expect_no("out-of-bounds");
}

#[test]
fn a_baseline_accepts_what_an_earlier_run_found() {
    let folder = tempfile::tempdir().unwrap();
    let known = folder.path().join("known.json").display().to_string();
    exec(&["--check", "--save-baseline", &known], overrun).expect(1, &["1 error"]);
    exec(&["--check", "--baseline", &known], overrun).expect(0, &["0 errors, 0 warnings, 1 accepted"]);
    std::fs::write(&known, r#"{"version": 2}"#).unwrap();
    exec(&["--check", "--baseline", &known], overrun).expect(2, &["it has version 2"]);
}

#[test]
fn variables_do_what_flags_do() {
    let [program, args @ ..] = as_program(overrun);
    let manifest = Ran::of(&mut spirkit(&["driver"])).said;
    let run = |name, value| {
        Ran::of(
            Command::new(&program)
                .args(&args)
                .env(IN_PROGRAM, "1")
                .env("VK_DRIVER_FILES", manifest.trim_end())
                .env(name, value),
        )
    };
    run("SPIRKIT_CHECK", "1").expect(1, &["error[out-of-bounds]", "checked 3 dispatches"]);
    run("SPIRKIT_PROFILE", "1").expect(0, &["filler\n", "doubler\n", "(all)\n"]);
    run("SPIRKIT_THREADS", "many").expect(101, &["SPIRKIT_THREADS is `many`"]);
}

#[test]
fn freed_memory_is_found_through_its_address() {
    let program = |gpu: &Gpu| {
        let (follow, found, last) = (gpu.kernel(c"follow", 1, FOLLOW), gpu.buffer(&[1]), gpu.buffer(&[0, 0, 42, 0]));
        gpu.name(last.handle, c"last node");
        let first = gpu.address(gpu.buffer(&gpu.address(last)));
        gpu.run(|commands| follow.dispatch(commands, &[found], &first, 1));
        assert_eq!(found.read(), [42]);
        gpu.free(last);
        gpu.address(gpu.buffer(&[9; 4]));
        gpu.run(|commands| follow.dispatch(commands, &[found], &first, 1));
        assert_eq!(found.read(), [0]);
    };
    exec(&[], program).expect(0, &[]);
    exec(&["--check"], program).expect(1, &["error[bad-address]", "freed", "last node", ": 1 error"]);

    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().to_str().unwrap();
    exec(&["--dump", root, "--dump-limit", "2"], program).expect(0, &["saved 2 dispatches"]);
    Ran::of(&mut spirkit(&["test", root])).expect(0, &["2 passed"]);
    Ran::of(&mut spirkit(&["test", "--check", root])).expect(1, &["1 passed", "error[bad-address]"]);
}

#[test]
fn a_missing_barrier_is_found() {
    let program = |gpu: &Gpu| {
        let [careful, hasty] = [c"careful", c"hasty"].map(|name| gpu.kernel(name, 2, DOUBLE));
        let (fill, [values, doubled, other]) = (gpu.kernel(c"filler", 1, FILL), [(); 3].map(|()| gpu.buffer(&[0; 4])));
        gpu.name(values.handle, c"my values");
        gpu.run(|commands| {
            fill.dispatch(commands, &[values], &[], 4);
            fill.dispatch(commands, &[other], &[], 4);
            barrier(commands);
            careful.dispatch(commands, &[values, doubled], &[], 4);
        });
        gpu.run(|commands| {
            fill.dispatch(commands, &[values], &[], 4);
            hasty.dispatch(commands, &[values, doubled], &[], 4);
        });
    };
    let finding =
        "error[missing-barrier]: a dispatch of `hasty` reads byte 0 of `my values`, which a dispatch of `filler` wrote";
    exec(&["--check"], program).expect(1, &[finding, ": 1 error"]);
    exec(&["--check", "--allow", "missing-barrier"], program).expect(0, &[]);
    exec(&["--check", "--allow", "missing-barrier@careful"], program).expect(1, &[finding]);
    exec(&["--check", "--allow", "missing-barrier@hasty"], program).expect(0, &["0 warnings, 1 accepted"]);
    let folder = tempfile::tempdir().unwrap();
    let known = folder.path().join("known.json").display().to_string();
    exec(&["--check", "--save-baseline", &known], program).expect(1, &[finding]);
    exec(&["--check", "--baseline", &known], program).expect(0, &["0 warnings, 1 accepted"]);
}

#[test]
fn a_barrier_with_the_wrong_stage_is_found() {
    let program = |gpu: &Gpu| {
        let (fill, [values, copy]) = (gpu.kernel(c"filler", 1, FILL), [(); 2].map(|()| gpu.buffer(&[0; 4])));
        let shader = vk::PipelineStageFlags::COMPUTE_SHADER;
        for destination in [vk::PipelineStageFlags::TRANSFER, shader] {
            gpu.run(|commands| {
                fill.dispatch(commands, &[values], &[], 4);
                barrier_between(commands, shader, destination);
                call!(PFN_vkCmdCopyBuffer(commands, values.handle, copy.handle, 1, &info!(BufferCopy { size: 16 })));
            });
        }
        gpu.run(|commands| fill.dispatch(commands, &[values], &[], 4));
    };
    let parts =
        ["error[missing-barrier]: a copy reads", "from the stage COMPUTE_SHADER to TRANSFER", "1 error, 0 warnings\n"];
    exec(&["--check"], program).expect(1, &parts);
}

#[test]
fn a_dump_keeps_aliasing_and_its_expectations_bite() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().to_str().unwrap();
    let program = |gpu: &Gpu| {
        let (double, values) = (gpu.kernel(c"../in place\nRUN", 2, DOUBLE), gpu.buffer(&[1, 2, 3]));
        (0..2).for_each(|_| gpu.run(|commands| double.dispatch(commands, &[values, values], &[], 3)));
    };
    exec(&["--dump", root], program).expect(0, &["saved 1 dispatch in"]);
    Ran::of(&mut spirkit(&["test", root])).expect(0, &["1 passed"]);
    let after = folder.path().join("0001-___in_place_RUN/buffer0_after.bin");
    assert_eq!(std::fs::read(&after).unwrap(), [2, 4, 6].map(u32::to_le_bytes).as_flattened());
    std::fs::write(after, [0; 12]).unwrap();
    Ran::of(&mut spirkit(&["test", root])).expect(1, &["error[expectation]"]);
}

#[test]
fn printf_reaches_standard_error() {
    let body =
        "#extension GL_EXT_debug_printf : require\nvoid main() { debugPrintfEXT(\"group %u\", gl_WorkGroupID.x); }";
    exec(&[], |gpu| gpu.run(|commands| gpu.kernel(c"talk", 1, body).dispatch(commands, &[], &[], 2)))
        .expect(0, &["group 0\n", "group 1\n"]);
}

#[test]
fn pipelines_that_share_a_label_are_told_apart() {
    let program = |gpu: &Gpu| {
        for index in [100, 200, 300, 100] {
            let body = format!(
                "layout(binding = 0) buffer B {{ uint v[]; }}; void main() {{ v[gl_WorkGroupID.x + {index}] = 1; }}"
            );
            gpu.run(|commands| gpu.kernel(c"kernel", 1, &body).dispatch(commands, &[gpu.buffer(&[0; 4])], &[], 1));
        }
    };
    let folder = tempfile::tempdir().unwrap();
    exec(&["--check", "--dump", folder.path().to_str().unwrap()], program)
        .expect(1, &["saved 3 dispatches", "4 dispatches of 3 pipelines: 3 errors, 0 warnings, and 1 repeat"]);
}

#[test]
fn only_news_of_a_batch_orders_it_before_the_next() {
    let program = |gpu: &Gpu| {
        let (fill, [values, copy]) = (gpu.kernel(c"filler", 1, FILL), [(); 2].map(|()| gpu.buffer(&[0; 4])));
        let ty = info!(SemaphoreTypeCreateInfo { semaphore_type: vk::SemaphoreType::TIMELINE });
        let unused = create!(gpu, PFN_vkCreateSemaphore, SemaphoreCreateInfo { next: super::vulkan::next(&ty) });
        let earlier = gpu.submit(gpu.record(|_| {}));
        gpu.submit(gpu.record(|commands| fill.dispatch(commands, &[values], &[], 4)));
        ok!(PFN_vkGetSemaphoreCounterValue(gpu.device, unused, &mut 0));
        assert_eq!(gpu.wait(earlier, u64::MAX), vk::Result::SUCCESS);
        let all = info!(BufferCopy { size: 16 });
        gpu.run(|commands| call!(PFN_vkCmdCopyBuffer(commands, values.handle, copy.handle, 1, &all)));
    };
    exec(&["--check"], program).expect(1, &["error[missing-barrier]: a copy reads"]);
}

#[test]
fn refused_work_fails_a_check() {
    let program = |gpu: &Gpu| {
        gpu.run(|commands| gpu.kernel(c"filler", 1, FILL).dispatch(commands, &[gpu.buffer(&[0])], &[], 1));
        let garbage = info!(ShaderModuleCreateInfo { code_size: 32, code: [7; 8].as_ptr() });
        _ = call!(PFN_vkCreateShaderModule(gpu.device, &garbage, std::ptr::null(), &mut Default::default()));
    };
    exec(&["--check"], program).expect(1, &["module cannot be read", ": 1 error"]);
}

#[test]
fn a_module_that_wgpu_left_nameless_says_how_to_get_names() {
    let program = |gpu: &Gpu| {
        let text = "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %1 \"main\"
            OpExecutionMode %1 LocalSize 1 1 1\n%2 = OpTypeVoid\n%3 = OpTypeFunction %2\n%4 = OpTypeInt 32 0
            %5 = OpConstant %4 0\n%1 = OpFunction %2 None %3\n%6 = OpLabel\n%7 = OpUDiv %4 %5 %5\nOpReturn\nOpFunctionEnd";
        let mut code = spirkit::Module::read(text).unwrap().words().to_vec();
        code[2] = 28;
        let pipeline = gpu.try_pipeline(gpu.push_layout(&[]), &code, 0, std::ptr::null()).unwrap();
        gpu.run(|commands| pipeline.dispatch(commands, &[], &[], 1));
    };
    exec(&["--check"], program).expect(1, &["InstanceFlags::DEBUG", "<disassembly of main-"]);
}
