//! Modules that are small as files but deep or vast once followed. They run up to the limits, and are refused beyond.

use libtest_mimic::{Failed, Trial};
use spirkit::{Device, Run};
use spirkit_spirv::limits::{MAX_CONTROL_FLOW_DEPTH, MAX_SHADER_NESTING};

use crate::fuzz::properties;
use crate::shorthand;

pub fn trials() -> Vec<Trial> {
    let deepest = MAX_SHADER_NESTING - 1;
    let cases = [
        ("deep selections", selections(MAX_CONTROL_FLOW_DEPTH), Ok(1)),
        ("too deep selections", selections(deepest + 2), Err("nested over")),
        ("deep loops", loops(MAX_CONTROL_FLOW_DEPTH), Ok(1)),
        ("deep calls", calls(deepest, 1), Ok(1)),
        ("too deep calls", calls(deepest + 2, 1), Err("control flow and calls over")),
        ("calls that double", calls(60, 2), Err("with its calls inlined")),
        ("a long chain of constants", constants(3000), Ok(3000)),
        ("a long delay line", delay_line(400), Ok(400)),
        ("a switch over many variables", switch(1000, 100), Ok(1)),
        ("too deep types", types(2000), Err("nests over")),
    ];
    // Each on a thread of its own, which has the small stack that a library's caller may have.
    let trial = |(name, text, expected): (&str, String, _)| {
        Trial::test(format!("limits/{name}"), move || {
            std::thread::spawn(move || check(&text, expected)).join().unwrap()
        })
    };
    cases.into_iter().map(trial).collect()
}

fn check(text: &str, expected: Result<u32, &str>) -> Result<(), Failed> {
    let text = shorthand::expand(&format!("buffer %out %u32 4\n{text}"));
    assert_eq!(properties::printers(text.as_bytes()).is_some(), expected.is_ok());
    let run = Run::new(text)?.input_text("out", "[0]");
    for device in [Device::Interpreter, Device::Jit] {
        match (run.clone().device(device).run(), expected) {
            (Ok(output), Ok(number)) if output.get::<u32>("out")? == [number] => {}
            (Err(error), Err(reason)) if error.to_string().contains(reason) => {}
            (other, _) => return Err(format!("{other:?}").into()),
        }
    }
    Ok(())
}

fn each(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|index| line(index, index + 1) + "\n").collect()
}

fn selections(depth: usize) -> String {
    let inward = each(depth, |at, _| {
        format!(
            "OpSelectionMerge %merge{at} None\nOpBranchConditional %is_first %then{at} %merge{at}\n%then{at} = OpLabel"
        )
    });
    let outward = each(depth, |_, next| format!("OpBranch %merge{0}\n%merge{0} = OpLabel", depth - next));
    let start = "main 2 1 1\n%i = OpLoad %u32 %LocalInvocationIndex\n%is_first = OpIEqual %bool %i %u32_0";
    format!("{start}\n{inward}OpStore %out[0] %u32_1\n{outward}end")
}

/// Each goes round once, and the innermost defines the value that is stored after them all.
fn loops(depth: usize) -> String {
    let inward = each(depth, |at, next| {
        format!("%head{at} = OpLabel\nOpLoopMerge %after{at} %latch{at} None\nOpBranch %head{next}")
    });
    let outward = each(depth, |_, next| {
        let at = depth - next;
        format!(
            "OpBranch %latch{at}\n%latch{at} = OpLabel\nOpBranchConditional %again %head{at} %after{at}
            %after{at} = OpLabel"
        )
    });
    let start = "main 1 1 1\n%old = OpLoad %u32 %out[0]\n%again = OpIEqual %bool %old %u32_1\nOpBranch %head0";
    let innermost = format!("%head{depth} = OpLabel\n%new = OpIAdd %u32 %old %u32_1");
    format!("{start}\n{inward}{innermost}\n{outward}OpStore %out[0] %new\nend")
}

fn calls(depth: usize, calls_each: usize) -> String {
    let start = |at| format!("%call{at} = OpFunction %void None %fn\n%start{at} = OpLabel\n");
    let functions = each(depth - 1, |at, next| {
        start(at)
            + &each(calls_each, |call, _| format!("%result{at}x{call} = OpFunctionCall %void %call{next}"))
            + "end"
    });
    format!(
        "main 1 1 1\n%result = OpFunctionCall %void %call0\nend\n{functions}{}OpStore %out[0] %u32_1\nend",
        start(depth - 1)
    )
}

fn constants(length: usize) -> String {
    let chain = each(length, |at, next| format!("%sum{next} = OpSpecConstantOp %u32 IAdd %sum{at} %u32_1"));
    format!("%sum0 = OpSpecConstant %u32 0\n{chain}main 1 1 1\nOpStore %out[0] %sum{length}\nend")
}

fn types(depth: usize) -> String {
    let nest = each(depth, |at, next| format!("%nest{next} = OpTypeStruct %nest{at}"));
    format!("%nest0 = OpTypeStruct %u32\n{nest}main 1 1 1\n%deep = OpVariable %Function_nest{depth} Function\nend")
}

/// A loop that hands a varying value down a line of variables, one at each trip, and adds one on the way.
fn delay_line(length: usize) -> String {
    let variables = each(length + 1, |at, _| format!("%cell{at} = OpVariable %Function_u32 Function %u32_0"));
    let shifts = each(length, |at, next| {
        format!(
            "%old{at} = OpLoad %u32 %cell{next}\n%new{at} = OpIAdd %u32 %old{at} %u32_1\nOpStore %cell{at} %new{at}"
        )
    });
    format!(
        "main 1 1 1\n{variables}%ids = OpLoad %v3u32 %GlobalInvocationId\n%id = OpCompositeExtract %u32 %ids 0
        OpBranch %head\n%head = OpLabel\n{shifts}%input = OpLoad %u32 %out[%id]\nOpStore %cell{length} %input
        %again = OpULessThan %bool %new0 %u32_{length}\nOpLoopMerge %after %head None
        OpBranchConditional %again %head %after\n%after = OpLabel\nOpStore %out[%id] %new0\nend"
    )
}

/// Each case adds one to one of the variables, which are too many for every case to carry as values.
fn switch(cases: usize, variables: usize) -> String {
    let declarations = each(variables, |at, _| format!("%cell{at} = OpVariable %Function_u32 Function %u32_0"));
    let labels: String = (0..cases).map(|at| format!(" {at} %case{at}")).collect();
    let arms = each(cases, |at, _| {
        format!(
            "%case{at} = OpLabel\n%old{at} = OpLoad %u32 %cell{0}\n%new{at} = OpIAdd %u32 %old{at} %u32_1
            OpStore %cell{0} %new{at}\nOpBranch %after",
            at % variables
        )
    });
    format!(
        "main 1 1 1\n{declarations}%key = OpLoad %u32 %out[0]\nOpSelectionMerge %after None\nOpSwitch %key %after{labels}
        {arms}%after = OpLabel\n%result = OpLoad %u32 %cell0\nOpStore %out[0] %result\nend"
    )
}
