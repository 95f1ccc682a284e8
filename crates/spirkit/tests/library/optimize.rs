//! The optimiser, by what its modules do.

use spirkit::{Compiler, ErrorKind, FindingKind, Module, Optimizer, Run, TargetEnv};

fn optimizer() -> Optimizer {
    Optimizer::new(TargetEnv::VULKAN_1_2)
}

fn compile(source: &str) -> Module {
    Compiler::new().name("shader.wgsl").unguarded_wgsl(true).compile(source).unwrap()
}

fn optimized(optimizer: Optimizer, module: &Module) -> Module {
    let result = optimizer.optimize(module).unwrap();
    assert!(result.warnings().is_empty(), "{:?}", result.warnings());
    result.module().clone()
}

const STRAY: &str = "
    @group(0) @binding(0) var<storage, read_write> data: array<u32>;
    @group(0) @binding(1) var picture: texture_2d<u32>;
    var<workgroup> table: array<u32, 4>;

    @compute @workgroup_size(1)
    fn main(@builtin(local_invocation_index) me: u32) {
        let far = data[0];
        for (var i = 0u; i < 4u; i++) {
            table[i] = i + 1u;
        }
        let near = table[far & 3u] + table[me];
        data[far] = table[far] + vec2(10u, 20u)[far] + near + textureLoad(picture, vec2(far, 0u), i32(far)).x;
    }";

#[test]
fn hardening_leaves_the_checker_nothing_out_of_bounds() {
    let check = |module: Module| {
        let run = Run::from(module).groups(1, 1, 1).input("data", &[9_u32, 0, 0, 0]);
        run.input_text("picture", "zeros:2x2").deny(FindingKind::OutOfBounds).check()
    };
    let module = compile(STRAY);
    assert_eq!(check(module.clone()).unwrap_err().kind(), ErrorKind::Findings);
    for optimizer in [optimizer(), optimizer().for_speed()] {
        let output = check(optimized(optimizer.robust(), &module)).unwrap();
        assert!(output.diagnostics().is_empty(), "{:?}", output.diagnostics());
        // The last of the table and of the pair, then the table's second and first.
        assert_eq!(output.get::<u32>("data").unwrap(), [9, 0, 0, 4 + 20 + 2 + 1]);
    }
}

#[test]
fn an_index_that_is_known_to_be_in_range_gets_no_clamp() {
    let text = optimized(optimizer().for_speed().robust(), &compile(STRAY)).disassemble();
    // Those of `table[far]` and of the pair. Lengths that are known only at run time take SMin and SMax.
    assert_eq!(text.matches("SClamp").count(), 2, "{text}");
}

#[test]
fn constants_get_new_defaults_or_are_frozen() {
    let module = Module::read(include_str!("../cli/opt/search.spvasm")).unwrap();
    let found =
        |run: Run| run.input("data.values", &[5_u32, 6, 7, 8]).run().map(|it| it.get::<u32>("data.found").unwrap()[0]);
    let with_default = optimized(optimizer().default_value(3, 6), &module);
    assert_eq!(found(Run::from(with_default.clone())).unwrap(), 1);
    assert_eq!(found(Run::from(with_default).constant(3, 8)).unwrap(), 3);
    let frozen = optimized(optimizer().constant(3, 5).for_size(), &module);
    assert_eq!(found(Run::from(frozen.clone())).unwrap(), 0);
    assert_eq!(found(Run::from(frozen).constant(3, 8)).unwrap_err().kind(), ErrorKind::Argument);
    assert_eq!(optimizer().constant(4, 0).optimize(&module).unwrap_err().kind(), ErrorKind::Argument);
}

#[test]
fn calls_that_double_at_each_level_are_inlined_only_so_far() {
    let mut source = "@group(0) @binding(0) var<storage, read_write> x: u32; fn f0() { x = x * 3u + 1u; }".to_owned();
    for level in 1..=17 {
        source += &format!("fn f{level}() {{ f{0}(); f{0}(); }}", level - 1);
    }
    let module = compile(&(source + "@compute @workgroup_size(1) fn main() { f17(); }"));
    let result = optimized(optimizer().for_speed(), &module);
    assert!(result.disassemble().contains("OpFunctionCall"));
    assert!(result.words().len() < 500_000, "{}", result.words().len());
}

/// Counting each copy of the inner loop to the limit, in each round, would take minutes.
#[test]
fn a_loop_that_cannot_be_unrolled_is_soon_given_up() {
    let counted = |name: &str, from: &str, bound: &str, body: &str| {
        format!(
            "OpBranch %{name}_head
            %{name}_head = OpLabel
            %{name} = OpPhi %uint %zero {from} %{name}_next %{name}_step
            %{name}_more = OpULessThan %bool %{name} {bound}
            OpLoopMerge %{name}_end %{name}_step Unroll
            OpBranchConditional %{name}_more %{name}_body %{name}_end
            %{name}_body = OpLabel
            {body}
            OpBranch %{name}_step
            %{name}_step = OpLabel
            %{name}_next = OpIAdd %uint %{name} %one
            OpBranch %{name}_head
            %{name}_end = OpLabel"
        )
    };
    for bound in ["OpSpecConstant %uint 2", "OpConstant %uint 5000"] {
        let inner = counted("j", "%i_body", "%columns", "OpControlBarrier %workgroup %workgroup %zero");
        let assembly = format!(
            "OpCapability Shader
            OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main \"main\"
            OpExecutionMode %main LocalSize 1 1 1
            %void = OpTypeVoid
            %function = OpTypeFunction %void
            %bool = OpTypeBool
            %uint = OpTypeInt 32 0
            %zero = OpConstant %uint 0
            %one = OpConstant %uint 1
            %workgroup = OpConstant %uint 2
            %rows = OpConstant %uint 500
            %columns = {bound}
            %main = OpFunction %void None %function
            %entry = OpLabel
            {}
            OpReturn
            OpFunctionEnd",
            counted("i", "%entry", "%rows", &inner)
        );
        let module = Module::read(&assembly).unwrap();
        let text = optimized(Optimizer::new(TargetEnv::VULKAN_1_3).for_speed(), &module).disassemble();
        assert_eq!(text.matches("OpLoopMerge").count(), 500);
    }
}

#[test]
fn a_resource_whose_accesses_are_removed_stays_in_use() {
    let mut module = compile(
        "@group(0) @binding(0) var<storage, read_write> idle: u32;
        @group(0) @binding(1) var<storage, read_write> result: u32;
        @compute @workgroup_size(1)
        fn main() { result = idle; result = 7u; }",
    );
    for _ in 0..2 {
        module = optimized(optimizer().for_speed(), &module);
        assert!(!module.disassemble().contains("OpLoad"));
        assert_eq!(Run::from(module.clone()).input("idle", &[3_u32]).run().unwrap().get::<u32>("idle").unwrap(), [3]);
    }
}
