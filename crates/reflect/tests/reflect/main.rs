//! Malformed modules are reflected as far as they go. The command's tests hold the expected outputs.

use spirkit_reflect::{HostStructs, diff, facts, reflect, unfed_inputs};
use spirkit_spirv::Module;

const MODULE: &str = r#"
    OpEntryPoint GLCompute %main "main" %buffer %image %input
    OpExecutionModeId %main LocalSizeId %n %half %n
    OpDecorate %n SpecId 1
    OpDecorate %matrices ArrayStride 64
    OpMemberDecorate %Node 0 Offset 0
    OpMemberDecorate %Node 0 MatrixStride 16
    OpMemberDecorate %Node 1 Offset 256
    OpDecorate %addresses ArrayStride 8
    %int = OpTypeInt 32 1
    %float = OpTypeFloat 32
    %vector = OpTypeVector %float 3
    %matrix = OpTypeMatrix %vector 4
    %n = OpSpecConstant %int -2147483648
    %half = OpSpecConstantOp %int SDiv %n %n
    %matrices = OpTypeArray %matrix %half
    %Node = OpTypeStruct %matrices %addresses
    %address = OpTypePointer PhysicalStorageBuffer %Node
    %addresses = OpTypeRuntimeArray %address
    %to_node = OpTypePointer StorageBuffer %Node
    %buffer = OpVariable %to_node StorageBuffer
    %plain = OpTypeImage %float 2D 0 0 0 2 Rgba8
    %sampled = OpTypeSampledImage %plain
    %to_image = OpTypePointer UniformConstant %sampled
    %image = OpVariable %to_image UniformConstant
    %to_input = OpTypePointer Input %matrices
    %input = OpVariable %to_input Input
    %main = OpFunction %int None %int
    %start = OpLabel
    %local = OpVariable %to_node Function
    OpBranch %next
    %next = OpLabel
    %joined = OpPhi %int %n %start
    OpCopyMemory %local %buffer
    OpBranch %next
    OpFunctionEnd"#;

/// Small numbers make every id refer to every other, which gives cycles and operands of the wrong kind.
#[test]
fn no_changed_word_makes_it_panic_or_hang() {
    let words = spirkit_text::assemble(MODULE, &Default::default()).unwrap().into_words();
    let (original, mut reflected) = (Module::from_words(words.clone()).unwrap(), 0);
    for position in 5..words.len() {
        for value in (0..words[3]).chain([64, u32::MAX]) {
            let mut changed = words.clone();
            changed[position] = value;
            if let Ok(module) = Module::from_words(changed) {
                let interface = reflect(&module, None).unwrap();
                serde_json::from_str::<serde_json::Value>(&interface.to_json()).unwrap();
                assert!(interface.to_table().ends_with('\n'));
                _ = (HostStructs::default().add(&interface), facts(&module), unfed_inputs(&interface, &interface));
                _ = diff(&original, &module);
                reflected += 1;
            }
        }
    }
    assert!(diff(&original, &original).is_empty());
    assert!(reflected > 500, "only {reflected} of the changed modules could be read");
}
