//! A valid compute module of any size, with the mix of instructions that a compiler emits.

use std::io::{self, Write};

const PREAMBLE: &str = r#"OpCapability Shader
%glsl = OpExtInstImport "GLSL.std.450"
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %id
OpExecutionMode %main LocalSize 64 1 1
OpName %main "main"
OpName %data "data"
"#;

/// They are all different, because SPIRV-Tools takes quadratic time over equal ones, which would flatter us.
const NAMES: &str = r#"OpName %f@ "step@(f1;u1;"
OpName %sum@ "sum@"
OpName %i@ "i@"
OpName %x@ "x@"
"#;

const DECORATIONS: &str = "OpDecorate %product@ NoContraction\n";

const GLOBALS: &str = "OpDecorate %id BuiltIn GlobalInvocationId
OpDecorate %array ArrayStride 16
OpDecorate %block Block
OpMemberDecorate %block 0 Offset 0
OpDecorate %data DescriptorSet 0
OpDecorate %data Binding 0
%void = OpTypeVoid
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%float = OpTypeFloat 32
%uvec3 = OpTypeVector %uint 3
%vec4 = OpTypeVector %float 4
%array = OpTypeRuntimeArray %vec4
%block = OpTypeStruct %array
%block_ptr = OpTypePointer StorageBuffer %block
%vec4_ptr = OpTypePointer StorageBuffer %vec4
%id_ptr = OpTypePointer Input %uvec3
%local_float = OpTypePointer Function %float
%local_uint = OpTypePointer Function %uint
%data = OpVariable %block_ptr StorageBuffer
%id = OpVariable %id_ptr Input
%main_type = OpTypeFunction %void
%step_type = OpTypeFunction %float %float %uint
%zero = OpConstant %uint 0
%one = OpConstant %uint 1
";

const CONSTANTS: &str = "%scale@ = OpConstant %float @.37\n";

const FUNCTION: &str = "%f@ = OpFunction %float None %step_type
%x@ = OpFunctionParameter %float
%n@ = OpFunctionParameter %uint
%entry@ = OpLabel
%sum@ = OpVariable %local_float Function
%i@ = OpVariable %local_uint Function
OpStore %sum@ %x@
OpStore %i@ %zero
OpBranch %header@
%header@ = OpLabel
OpLoopMerge %exit@ %continue@ None
OpBranch %test@
%test@ = OpLabel
%index@ = OpLoad %uint %i@
%more@ = OpULessThan %bool %index@ %n@
OpBranchConditional %more@ %body@ %exit@
%body@ = OpLabel
%element@ = OpAccessChain %vec4_ptr %data %zero %index@
%v@ = OpLoad %vec4 %element@
%swizzled@ = OpVectorShuffle %vec4 %v@ %v@ 3 2 1 0
%scaled@ = OpVectorTimesScalar %vec4 %swizzled@ %scale@
%dot@ = OpDot %float %v@ %scaled@
%negative@ = OpFOrdLessThan %bool %dot@ %x@
OpSelectionMerge %join@ None
OpBranchConditional %negative@ %then@ %else@
%then@ = OpLabel
%first@ = OpCompositeExtract %float %v@ 0
%clamped@ = OpExtInst %float %glsl FClamp %first@ %dot@ %scale@
OpBranch %join@
%else@ = OpLabel
%converted@ = OpConvertUToF %float %index@
%product@ = OpFMul %float %converted@ %dot@
%splat@ = OpCompositeConstruct %vec4 %product@ %dot@ %x@ %scale@
OpStore %element@ %splat@
OpBranch %join@
%join@ = OpLabel
%term@ = OpPhi %float %clamped@ %then@ %product@ %else@
%old@ = OpLoad %float %sum@
%new@ = OpFAdd %float %old@ %term@
OpStore %sum@ %new@
OpBranch %continue@
%continue@ = OpLabel
%next@ = OpIAdd %uint %index@ %one
OpStore %i@ %next@
OpBranch %header@
%exit@ = OpLabel
%result@ = OpLoad %float %sum@
OpReturnValue %result@
OpFunctionEnd
";

const MAIN: &str = "%main = OpFunction %void None %main_type
%entry = OpLabel
%ids = OpLoad %uvec3 %id
%count = OpCompositeExtract %uint %ids 0
";

const CALL: &str = "%call@ = OpFunctionCall %float %f@ %scale@ %count\n";

/// Writes the module's assembly. Each function adds about 800 bytes to the binary.
pub fn write(out: &mut impl Write, functions: usize) -> io::Result<()> {
    let sections =
        [PREAMBLE, NAMES, DECORATIONS, GLOBALS, CONSTANTS, FUNCTION, MAIN, CALL, "OpReturn\nOpFunctionEnd\n"];
    for section in sections {
        // A section with `@` in it is repeated for each function.
        for number in 0..if section.contains('@') { functions } else { 1 } {
            out.write_all(section.replace('@', &number.to_string()).as_bytes())?;
        }
    }
    out.flush()
}
