//! Modules that each have very many of one thing.

use super::{Family, each};

const TOOLCHAIN: &[&str] = EVERYTHING.split_at(9).0;

#[rustfmt::skip]
const EVERYTHING: &[&str] = &[
    "dis % --comment --nested-indent --reorder-blocks", "dis % --dialect glslang", "reflect %", "reflect % --table",
    "val % --target-env vulkan1.1", "val % --target-env vulkan1.1 --json", "diff % %", "diff --interface % %",
    "reflect % --emit rust",
    "opt % -O --target-env vulkan1.1 -o %.spv", "opt % -Os --robust --strip-debug --target-env vulkan1.1 -o %.spv",
    "run % --entry main", "run % --entry main --device interp", "check % --entry main",
    "cross % --entry main --to glsl", "cross % --entry main --to hlsl", "cross % --entry main --to msl",
    "cross % --entry main --to wgsl",
];

const fn family(name: &'static str, size: usize, write: fn(usize) -> String) -> Family {
    Family { name, size, write, commands: EVERYTHING, slow_dependency: None }
}

pub const FAMILIES: &[Family] = &[
    family("instructions", 3000, instructions),
    family("live values", 1000, live_values),
    family("stores", 1000, stores),
    family("functions", 1000, functions),
    family("entry points", 1000, entry_points),
    family("blocks", 3000, blocks),
    family("selections", 1000, selections),
    family("nested selections", 100, nested_selections),
    family("loops", 300, loops),
    family("nested loops", 100, nested_loops),
    family("breaks", 1000, breaks),
    family("phis", 1000, phis),
    family("cases", 1000, cases),
    family("cases that fall through", 300, falling_cases),
    family("barriers", 500, barriers),
    family("locals", 1000, locals),
    family("globals", 1000, globals),
    family("buffers", 1000, buffers),
    family("members", 1500, members),
    family("structures", 1000, structures),
    family("constants", 1000, constants),
    family("array elements", 3000, array_elements),
    family("insertions", 300, insertions),
    family("copied pointers", 2000, copied_pointers),
    family("namesakes", 2000, namesakes),
    family("source lines", 1000, source_lines),
    family("findings on one line", 1000, findings_on_one_line),
    Family { commands: TOOLCHAIN, ..family("decorations", 3000, decorations) },
    Family { commands: TOOLCHAIN, ..family("errors", 2000, errors) },
    Family { commands: TOOLCHAIN, ..family("errors on one line", 2000, |size| errors(size).replace('\n', " ")) },
];

/// The parts of a compute shader that differ between shapes.
#[derive(Default)]
struct Parts {
    entry_points: String,
    modes: String,
    debug: String,
    decorations: String,
    declarations: String,
    locals: String,
    /// It may use `%v0`, which is loaded, and `%odd`. It defines `%result`, which is stored.
    body: String,
    functions: String,
}

impl Parts {
    fn module(self) -> String {
        let Self { entry_points, modes, debug, decorations, declarations, locals, body, functions } = self;
        format!(
            "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\" %index
            {entry_points}\nOpExecutionMode %main LocalSize 8 1 1\n{modes}\n{debug}
            OpDecorate %index BuiltIn LocalInvocationIndex\nOpDecorate %words ArrayStride 4\nOpDecorate %Data Block
            OpMemberDecorate %Data 0 Offset 0\nOpDecorate %data DescriptorSet 0\nOpDecorate %data Binding 0
            {decorations}
            %void = OpTypeVoid\n%bool = OpTypeBool\n%uint = OpTypeInt 32 0\n%action = OpTypeFunction %void
            %zero = OpConstant %uint 0\n%one = OpConstant %uint 1\n%two = OpConstant %uint 2
            %words = OpTypeRuntimeArray %uint\n%Data = OpTypeStruct %words\n%unary = OpTypeFunction %uint %uint
            %to_data = OpTypePointer StorageBuffer %Data\n%to_word = OpTypePointer StorageBuffer %uint
            %to_input = OpTypePointer Input %uint\n%to_local = OpTypePointer Function %uint
            %data = OpVariable %to_data StorageBuffer\n%index = OpVariable %to_input Input\n{declarations}
            %main = OpFunction %void None %action\n%start = OpLabel\n{locals}\n%i = OpLoad %uint %index
            %own = OpAccessChain %to_word %data %zero %i\n%v0 = OpLoad %uint %own
            %bit = OpBitwiseAnd %uint %v0 %one\n%odd = OpIEqual %bool %bit %one
            {body}\nOpStore %own %result\nOpReturn\nOpFunctionEnd\n{functions}"
        )
    }
}

fn with_body(body: String) -> String {
    Parts { body, ..Parts::default() }.module()
}

/// A step from `%v0` for each index, the last of which is the result.
fn chain(size: usize, step: impl Fn(usize, usize) -> String) -> String {
    each(size, step) + &format!("%result = OpCopyObject %uint %v{size}")
}

fn arithmetic(at: usize, next: usize) -> String {
    format!("%t{at} = OpIMul %uint %v{at} %v{at}\n%v{next} = OpIAdd %uint %t{at} %i")
}

fn numbers(size: usize) -> String {
    each(size, |at, _| format!("%n{at} = OpConstant %uint {at}"))
}

pub fn instructions(size: usize) -> String {
    with_body(chain(size, arithmetic))
}

fn live_values(size: usize) -> String {
    let values = each(size, |at, _| format!("%x{at} = OpIMul %uint %v0 %n{at}"));
    let body = values + &chain(size, |at, next| format!("%v{next} = OpBitwiseXor %uint %v{at} %x{}", size - next));
    Parts { declarations: numbers(size), body, ..Parts::default() }.module()
}

fn stores(size: usize) -> String {
    let body = chain(size, |at, next| {
        format!(
            "%p{at} = OpAccessChain %to_word %data %zero %n{at}\n%x{at} = OpLoad %uint %p{at}
            %v{next} = OpIAdd %uint %v{at} %x{at}\nOpStore %own %v{next}"
        )
    });
    Parts { declarations: numbers(size), body, ..Parts::default() }.module()
}

fn functions(size: usize) -> String {
    let functions = each(size, |at, _| {
        format!(
            "%f{at} = OpFunction %uint None %unary\n%a{at} = OpFunctionParameter %uint\n%l{at} = OpLabel
            %r{at} = OpIMul %uint %a{at} %a{at}\nOpReturnValue %r{at}\nOpFunctionEnd"
        )
    });
    let body = chain(size, |at, next| format!("%v{next} = OpFunctionCall %uint %f{at} %v{at}"));
    Parts { body, functions, ..Parts::default() }.module()
}

/// They all call one function, which calls as many that each read an input.
fn entry_points(size: usize) -> String {
    let function = |name: &str, body: &str| {
        format!("%{name} = OpFunction %void None %action\n%in_{name} = OpLabel\n{body}\nOpReturn\nOpFunctionEnd\n")
    };
    let callers = each(size, |at, _| function(&format!("e{at}"), &format!("%ce{at} = OpFunctionCall %void %hub")));
    let hub = function("hub", &each(size, |at, _| format!("%c{at} = OpFunctionCall %void %f{at}")));
    let callees = each(size, |at, _| function(&format!("f{at}"), &format!("%x{at} = OpLoad %uint %index")));
    Parts {
        entry_points: each(size, |at, _| format!("OpEntryPoint GLCompute %e{at} \"e{at}\" %index")),
        modes: each(size, |at, _| format!("OpExecutionMode %e{at} LocalSize 1 1 1")),
        body: chain(1, arithmetic),
        functions: callers + &hub + &callees,
        ..Parts::default()
    }
    .module()
}

fn blocks(size: usize) -> String {
    with_body(chain(size, |at, next| format!("OpBranch %b{at}\n%b{at} = OpLabel\n{}", arithmetic(at, next))))
}

fn selections(size: usize) -> String {
    with_body(chain(size, |at, next| {
        format!(
            "%c{at} = OpULessThan %bool %i %v{at}\nOpSelectionMerge %m{at} None
            OpBranchConditional %c{at} %a{at} %b{at}\n%a{at} = OpLabel\n%x{at} = OpIMul %uint %v{at} %v{at}
            OpStore %own %x{at}\nOpBranch %m{at}\n%b{at} = OpLabel\nOpBranch %m{at}\n%m{at} = OpLabel
            %v{next} = OpPhi %uint %x{at} %a{at} %v{at} %b{at}"
        )
    }))
}

fn nested_selections(size: usize) -> String {
    let inward = each(size, |at, next| {
        format!(
            "%c{at} = OpULessThan %bool %i %v{at}\nOpSelectionMerge %m{at} None
            OpBranchConditional %c{at} %b{at} %m{at}\n%b{at} = OpLabel\n{}\nOpStore %own %v{next}",
            arithmetic(at, next)
        )
    });
    let outward = each(size, |_, next| format!("OpBranch %m{0}\n%m{0} = OpLabel", size - next));
    with_body(inward + &outward + "%result = OpLoad %uint %own")
}

/// From the block before a loop to the start of its body. It goes round `bound` times.
fn loop_start(at: usize, phis: &str, bound: &str) -> String {
    format!(
        "OpBranch %before{at}\n%before{at} = OpLabel\nOpBranch %head{at}\n%head{at} = OpLabel
        %k{at} = OpPhi %uint %zero %before{at} %step{at} %latch{at}\n{phis}\n%more{at} = OpULessThan %bool %k{at} {bound}
        OpLoopMerge %after{at} %latch{at} None\nOpBranchConditional %more{at} %body{at} %after{at}\n%body{at} = OpLabel\n"
    )
}

fn loop_end(at: usize) -> String {
    format!(
        "\nOpBranch %latch{at}\n%latch{at} = OpLabel\n%step{at} = OpIAdd %uint %k{at} %one\nOpBranch %head{at}
        %after{at} = OpLabel\n"
    )
}

fn loops(size: usize) -> String {
    with_body(chain(size, |at, next| {
        let phi = format!("%v{next} = OpPhi %uint %v{at} %before{at} %x{at} %latch{at}");
        loop_start(at, &phi, "%i") + &format!("%x{at} = OpIMul %uint %v{next} %v{next}") + &loop_end(at)
    }))
}

fn nested_loops(size: usize) -> String {
    let inward = each(size, |at, _| loop_start(at, "", "%bit"));
    let outward = each(size, |_, next| loop_end(size - next));
    with_body(inward + "OpStore %own %i" + &outward + "%result = OpLoad %uint %own")
}

fn breaks(size: usize) -> String {
    let exits = each(size, |at, next| {
        format!(
            "{}\nOpStore %own %v{next}\n%c{at} = OpIEqual %bool %v{next} %two
            OpBranchConditional %c{at} %after0 %b{at}\n%b{at} = OpLabel",
            arithmetic(at, next)
        )
    });
    with_body(loop_start(0, "", "%i") + &exits + &loop_end(0) + "%result = OpLoad %uint %own")
}

/// Each takes its neighbour's value.
fn phis(size: usize) -> String {
    let phis = each(size, |at, next| format!("%x{at} = OpPhi %uint %n{at} %before0 %x{} %latch0", next % size));
    let sum = chain(size, |at, next| format!("%v{next} = OpIAdd %uint %v{at} %x{at}"));
    let body = loop_start(0, &phis, "%i") + &loop_end(0) + &sum;
    Parts { declarations: numbers(size), body, ..Parts::default() }.module()
}

fn switch(size: usize, case: impl Fn(usize, usize) -> String, result: &str) -> String {
    let (labels, cases) = (each(size, |at, _| format!("{at} %b{at}")), each(size, case));
    let body =
        format!("OpSelectionMerge %b{size} None\nOpSwitch %v0 %b{size} {labels}{cases}%b{size} = OpLabel\n{result}");
    Parts { declarations: numbers(size), body, ..Parts::default() }.module()
}

fn cases(size: usize) -> String {
    let case = |at, _| format!("%b{at} = OpLabel\n%x{at} = OpIMul %uint %i %n{at}\nOpBranch %b{size}");
    switch(size, case, &format!("%result = OpPhi %uint %i %start {}", each(size, |at, _| format!("%x{at} %b{at}"))))
}

fn falling_cases(size: usize) -> String {
    let case = |at, next| format!("%b{at} = OpLabel\nOpStore %own %n{at}\nOpBranch %b{next}");
    switch(size, case, "%result = OpLoad %uint %own")
}

fn barriers(size: usize) -> String {
    let body = chain(size, |at, next| format!("{}\nOpControlBarrier %two %two %zero", arithmetic(at, next)));
    with_body(body)
}

/// Sets each of the variables `%x0` and so on in a selection of its own, and then sums them.
fn through_variables(size: usize) -> String {
    let stores = each(size, |at, _| {
        format!(
            "OpSelectionMerge %m{at} None\nOpBranchConditional %odd %b{at} %m{at}\n%b{at} = OpLabel
            OpStore %x{at} %i\nOpBranch %m{at}\n%m{at} = OpLabel"
        )
    });
    stores + &chain(size, |at, next| format!("%y{at} = OpLoad %uint %x{at}\n%v{next} = OpIAdd %uint %v{at} %y{at}"))
}

fn locals(size: usize) -> String {
    let locals = each(size, |at, _| format!("%x{at} = OpVariable %to_local Function %zero"));
    Parts { locals, body: through_variables(size), ..Parts::default() }.module()
}

fn globals(size: usize) -> String {
    let variables = each(size, |at, _| format!("%x{at} = OpVariable %to_private Private %zero"));
    let declarations = format!("%to_private = OpTypePointer Private %uint\n{variables}");
    Parts { declarations, body: through_variables(size), ..Parts::default() }.module()
}

/// Sums the words that `access` leads to.
fn sum_of(size: usize, access: impl Fn(usize) -> String) -> String {
    chain(size, |at, next| {
        format!(
            "%p{at} = OpAccessChain %to_word {}\n%y{at} = OpLoad %uint %p{at}\n%v{next} = OpIAdd %uint %v{at} %y{at}",
            access(at)
        )
    })
}

fn buffers(size: usize) -> String {
    Parts {
        decorations: each(size, |at, _| format!("OpDecorate %x{at} DescriptorSet 1\nOpDecorate %x{at} Binding {at}")),
        declarations: each(size, |at, _| format!("%x{at} = OpVariable %to_data StorageBuffer")),
        body: sum_of(size, |at| format!("%x{at} %zero %zero")),
        ..Parts::default()
    }
    .module()
}

/// A buffer whose members have these types, and are each of four bytes.
fn wide_block(size: usize, types: String, member: impl Fn(usize) -> String, path: &str) -> Parts {
    let offsets = each(size, |at, _| format!("OpMemberDecorate %Wide {at} Offset {}", 4 * at));
    let members = each(size, |at, _| member(at));
    Parts {
        debug: each(size, |at, _| format!("OpMemberName %Wide {at} \"member\"")),
        decorations: offsets + "OpDecorate %Wide Block\nOpDecorate %wide DescriptorSet 0\nOpDecorate %wide Binding 1\n",
        declarations: numbers(size)
            + &format!(
                "{types}%Wide = OpTypeStruct {members}%to_wide = OpTypePointer StorageBuffer %Wide
                %wide = OpVariable %to_wide StorageBuffer"
            ),
        body: sum_of(size, |at| format!("%wide %n{at} {path}")),
        ..Parts::default()
    }
}

fn members(size: usize) -> String {
    wide_block(size, String::new(), |_| "%uint".into(), "").module()
}

fn structures(size: usize) -> String {
    let types = each(size, |at, _| format!("%S{at} = OpTypeStruct %uint"));
    let mut parts = wide_block(size, types, |at| format!("%S{at}"), "%zero");
    parts.debug += &each(size, |at, _| format!("OpName %S{at} \"Same\""));
    parts.decorations += &each(size, |at, _| format!("OpMemberDecorate %S{at} 0 Offset 0"));
    parts.module()
}

fn constants(size: usize) -> String {
    let sums = each(size, |at, next| {
        format!("%x{at} = OpSpecConstant %uint {at}\n%s{next} = OpSpecConstantOp %uint IAdd %s{at} %x{at}")
    });
    Parts {
        decorations: each(size, |at, _| format!("OpDecorate %x{at} SpecId {at}")),
        declarations: format!("%s0 = OpConstantNull %uint\n{sums}"),
        body: format!("%result = OpIAdd %uint %v0 %s{size}"),
        ..Parts::default()
    }
    .module()
}

/// Declares the constant `%table`, and looks into the array `%a{last}` that `steps` make of it as `%a0`.
fn with_table(size: usize, steps: &str, last: usize) -> String {
    let elements = each(size, |at, _| format!("%n{at}"));
    Parts {
        declarations: numbers(size + 1)
            + &format!(
                "%Table = OpTypeArray %uint %n{size}\n%to_table = OpTypePointer Function %Table
                %a0 = OpConstantComposite %Table {elements}"
            ),
        locals: "%table = OpVariable %to_table Function".into(),
        body: format!(
            "{steps}OpStore %table %a{last}\n%p = OpAccessChain %to_local %table %i\n%result = OpLoad %uint %p"
        ),
        ..Parts::default()
    }
    .module()
}

fn array_elements(size: usize) -> String {
    with_table(size, "", 0)
}

fn insertions(size: usize) -> String {
    with_table(64, &each(size, |at, next| format!("%a{next} = OpCompositeInsert %Table %v0 %a{at} {}", at % 64)), size)
}

fn copied_pointers(size: usize) -> String {
    let copies = each(size, |at, next| format!("%p{next} = OpCopyObject %to_word %p{at}\nOpStore %p{next} %i"));
    with_body(format!("%p0 = OpCopyObject %to_word %own\n{copies}%result = OpLoad %uint %own"))
}

fn namesakes(size: usize) -> String {
    let debug = each(size, |at, _| format!("OpName %v{at} \"same\"\nOpName %t{at} \"same_{at}\""));
    Parts { debug, body: chain(size, arithmetic), ..Parts::default() }.module()
}

/// Each division by zero is a finding.
fn divisions(size: usize, line: impl Fn(usize) -> String) -> String {
    let step = |at, next| format!("{}\n%v{next} = OpUDiv %uint %v{at} %bit\nOpStore %own %v{next}", line(at));
    chain(size, step)
}

fn source_lines(size: usize) -> String {
    let debug =
        each(size, |at, _| format!("%file{at} = OpString \"{at}.comp\"\nOpSource GLSL 450 %file{at} \"x / y\""));
    Parts { debug, body: divisions(size, |at| format!("OpLine %file{at} 1 0")), ..Parts::default() }.module()
}

fn findings_on_one_line(size: usize) -> String {
    let body = format!("OpLine %file 1 0\n{}", divisions(size, |_| String::new()));
    Parts { debug: "%file = OpString \"a.comp\"".into(), body, ..Parts::default() }.module()
}

/// All of one block, which as many variables share.
fn decorations(size: usize) -> String {
    let decorations = each(size, |at, _| {
        format!(
            "OpDecorateString %Data UserSemantic \"{at}\"\nOpDecorate %x{at} DescriptorSet 1
            OpDecorate %x{at} Binding {at}"
        )
    });
    let declarations = each(size, |at, _| format!("%x{at} = OpVariable %to_data StorageBuffer"));
    let module = Parts { decorations, declarations, body: chain(1, arithmetic), ..Parts::default() }.module();
    module.replace("OpMemoryModel", "OpExtension \"SPV_GOOGLE_hlsl_functionality1\"\nOpMemoryModel")
}

fn errors(size: usize) -> String {
    with_body(each(size, |at, _| format!("%x{at} = OpFAdd %uint %v0 %odd")) + &chain(1, arithmetic))
}
