//! Modules made to break a validator: corrupt, very deep, or with sharing that makes a naive walk exponential.

use libtest_mimic::Failed;
use spirkit_spirv::{Location, Module};
use spirkit_validate::{Options, validate};

type Test = fn() -> Result<(), Failed>;

pub const TESTS: &[(&str, Test)] = &[
    ("long chain of blocks", long_chain_of_blocks),
    ("deep selections", deep_selections),
    ("deep arrays", deep_arrays),
    ("doubling structures", doubling_structures),
    ("long chain of calls", long_chain_of_calls),
    ("many entry points", many_entry_points),
    ("many variables", many_variables),
    ("several broken constructs", several_broken_constructs),
    ("errors after disorder", errors_after_disorder),
];

/// Changes a few words at a time. Whatever can still be read must get a verdict whose places exist.
pub fn survives_corruption(module: &Module, options: &Options) -> Result<(), Failed> {
    let mut state = module.words().len() as u64;
    let mut random = |below: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % below
    };
    let mut rejected = 0;
    for _ in 0..100 {
        let mut words = module.words().to_vec();
        for _ in 0..=random(3) {
            let at = 5 + random(words.len() - 5);
            words[at] =
                [random(module.bound() as usize) as u32, words[at] ^ 1, u32::MAX, 0][random(7).saturating_sub(3)];
        }
        let Ok(corrupted) = Module::from_words(words) else { continue };
        let errors = validate(&corrupted, options);
        rejected += usize::from(!errors.is_empty());
        assert!(
            errors.iter().all(|error| !matches!(error.location, Location::Inst(at) if corrupted.get(at).is_none()))
        );
    }
    assert!(rejected > 0);
    Ok(())
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect::<Vec<_>>().join("\n")
}

fn errors(decorations: &str, types: &str, body: &str) -> Result<Vec<String>, Failed> {
    errors_with("", decorations, types, body)
}

fn errors_with(entry_points: &str, decorations: &str, types: &str, body: &str) -> Result<Vec<String>, Failed> {
    let text = format!(
        "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"
        {entry_points}\nOpExecutionMode %main LocalSize 1 1 1\n{decorations}\n{}\n{types}
        %main = OpFunction %void None %action\n%start = OpLabel\n{body}\nOpReturn\nOpFunctionEnd",
        include_str!("types.inc")
    );
    let options = Options::new("vulkan1.1".parse()?);
    Ok(validate(&crate::assemble(&text, &options)?, &options).into_iter().map(|error| error.message).collect())
}

fn long_chain_of_blocks() -> Result<(), Failed> {
    assert_eq!(errors("", "", &lines(30_000, |n| format!("OpBranch %b{n}\n%b{n} = OpLabel")))?, [""; 0]);
    Ok(())
}

fn deep_selections() -> Result<(), Failed> {
    let nested = |depth: usize| {
        let open = lines(depth, |n| {
            format!("OpSelectionMerge %m{n} None\nOpBranchConditional %true %b{n} %m{n}\n%b{n} = OpLabel")
        });
        errors(
            "",
            "",
            &format!("{open}\n{}", lines(depth, |n| format!("OpBranch %m{0}\n%m{0} = OpLabel", depth - 1 - n))),
        )
    };
    assert_eq!(nested(1023)?, [""; 0]);
    assert_eq!(nested(1024)?, ["control flow is nested more than 1023 deep"]);
    Ok(())
}

fn deep_arrays() -> Result<(), Failed> {
    let arrays = lines(20_000, |n| format!("%a{} = OpTypeArray %a{n} %u1", n + 1));
    let types =
        format!("%a0 = OpTypeStruct %bool\n{arrays}\n%p = OpTypePointer Input %a20000\n%v = OpVariable %p Input");
    assert_eq!(errors("", &types, "")?, ["a variable in Input cannot hold a boolean that is not a built-in"]);
    Ok(())
}

fn doubling_structures() -> Result<(), Failed> {
    let offsets =
        lines(100, |n| format!("OpMemberDecorate %s{0} 0 Offset 0\nOpMemberDecorate %s{0} 1 Offset 0", n + 1));
    let structures = lines(100, |n| format!("%s{} = OpTypeStruct %s{n} %s{n}", n + 1));
    let types = format!(
        "%s0 = OpTypeStruct\n{structures}\n%p = OpTypePointer PushConstant %s100\n%v = OpVariable %p PushConstant"
    );
    assert_eq!(errors(&format!("OpDecorate %s100 Block\n{offsets}"), &types, "")?, [""; 0]);
    Ok(())
}

fn long_chain_of_calls() -> Result<(), Failed> {
    let begin = |n| format!("OpReturn\nOpFunctionEnd\n%g{n} = OpFunction %void None %action\n%l{n} = OpLabel");
    let calls = lines(10_000, |n| format!("%c{n} = OpFunctionCall %void %g{n}\n{}", begin(n)));
    let found = errors("", "", &format!("{calls}\n%again = OpFunctionCall %void %g0"))?;
    assert_eq!(found, ["this call is recursive, which Vulkan does not allow"]);
    Ok(())
}

/// They all call a function that reads an input, and one does not list it.
fn many_entry_points() -> Result<(), Failed> {
    let begin =
        |name: &str| format!("OpReturn\nOpFunctionEnd\n%{name} = OpFunction %void None %action\n%in_{name} = OpLabel");
    let entry_points =
        lines(300, |n| format!("OpEntryPoint Vertex %e{n} \"e{n}\" {}", if n == 200 { "" } else { "%v" }));
    let callers = lines(300, |n| format!("{}\n%c{n} = OpFunctionCall %void %shared", begin(&format!("e{n}"))));
    let found = errors_with(
        &entry_points,
        "OpDecorate %v Location 0",
        "%p = OpTypePointer Input %float\n%v = OpVariable %p Input",
        &format!("{callers}\n{}\n%x = OpLoad %float %v", begin("shared")),
    )?;
    assert_eq!(found, ["the entry point uses a variable in Input that its interface does not list"]);
    Ok(())
}

/// There are more than fit one batch, and only the last is not listed.
fn many_variables() -> Result<(), Failed> {
    let entry_point = format!("OpEntryPoint Vertex %other \"other\" {}", lines(299, |n| format!("%in{n}")));
    let locations = lines(300, |n| format!("OpDecorate %in{n} Location {n}"));
    let variables = lines(300, |n| format!("%in{n} = OpVariable %p Input"));
    let loads = lines(300, |n| format!("%x{n} = OpLoad %float %in{n}"));
    let body = format!("OpReturn\nOpFunctionEnd\n%other = OpFunction %void None %action\n%l = OpLabel\n{loads}");
    let found = errors_with(&entry_point, &locations, &format!("%p = OpTypePointer Input %float\n{variables}"), &body)?;
    assert_eq!(found, ["the entry point uses a variable in Input that its interface does not list"]);
    Ok(())
}

fn several_broken_constructs() -> Result<(), Failed> {
    let body = "OpBranchConditional %true %a %b\n%a = OpLabel\nOpBranch %b\n%b = OpLabel
        OpSelectionMerge %d None\nOpBranchConditional %true %c %d\n%c = OpLabel\nOpBranch %d\n%d = OpLabel
        OpLoopMerge %f %e None\nOpBranch %e\n%e = OpLabel\nOpBranch %f\n%f = OpLabel";
    let expected = [
        "this OpBranchConditional begins a selection, but has no OpSelectionMerge",
        "this branch is not a structured way out of its continue construct",
    ];
    assert_eq!(errors("", "", body)?, expected);
    Ok(())
}

fn errors_after_disorder() -> Result<(), Failed> {
    let found = errors("", "OpName %main \"main\"", "%x = OpIAdd %uint %u1 %f1\n%y = OpPhi %uint")?;
    assert!(found.len() == 3 && found[0].contains("out of place") && found[1].contains("OpIAdd"), "{found:?}");
    Ok(())
}
