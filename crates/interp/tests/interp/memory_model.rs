//! Message passing through a flag, in each way that the Vulkan memory model does or does not allow.

use spirkit_interp::{CheckOptions, Kind};

use crate::checking::{check_with, kinds};

/// Each invocation in turn waits for the flag to show its number, adds to the data that all share, and moves the flag on.
const RELAY: &str = r#"
OpCapability Shader
OpCapability VulkanMemoryModel
OpMemoryModel Logical Vulkan
OpEntryPoint GLCompute %main "main" %data %flag %id
OpExecutionMode %main LocalSize SIZE 1 1
OpDecorate %id BuiltIn GlobalInvocationId
OpDecorate %block Block
OpMemberDecorate %block 0 Offset 0
OpDecorate %data DescriptorSet 0
OpDecorate %data Binding 0
OpDecorate %flag DescriptorSet 0
OpDecorate %flag Binding 1
%void = OpTypeVoid
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%uvec3 = OpTypeVector %uint 3
%block = OpTypeStruct %uint
%function = OpTypeFunction %void
%to_block = OpTypePointer StorageBuffer %block
%to_uint = OpTypePointer StorageBuffer %uint
%to_id = OpTypePointer Input %uvec3
%0 = OpConstant %uint 0
%one = OpConstant %uint 1
%eight = OpConstant %uint 8
%workgroup = OpConstant %uint 2
%queue = OpConstant %uint 5
%relaxed = OpConstant %uint 0
%acquire = OpConstant %uint 0x42
%release = OpConstant %uint 0x44
%release_shared = OpConstant %uint 0x104
%data = OpVariable %to_block StorageBuffer
%flag = OpVariable %to_block StorageBuffer
%id = OpVariable %to_id Input
%main = OpFunction %void None %function
%start = OpLabel
%ids = OpLoad %uvec3 %id
%x = OpCompositeExtract %uint %ids 0
%turn = OpUDiv %uint %x SPACING
%rest = OpUMod %uint %x SPACING
%takes_part = OpIEqual %bool %rest %0
%at_data = OpAccessChain %to_uint %data %0
%at_flag = OpAccessChain %to_uint %flag %0
OpSelectionMerge %end None
OpBranchConditional %takes_part %wait %end
%wait = OpLabel
%seen = OpAtomicLoad %uint %at_flag SCOPE ACQUIRE
%is_due = OpIEqual %bool %seen %turn
OpLoopMerge %go %wait None
OpBranchConditional %is_due %go %wait
%go = OpLabel
BEFORE
%old = OpLoad %uint %at_data VISIBLE
%new = OpIAdd %uint %old %one
OpStore %at_data %new AVAILABLE
AFTER
%ticket = OpAtomicIAdd %uint %at_flag SCOPE RELEASE %one
OpBranch %end
%end = OpLabel
OpReturn
OpFunctionEnd"#;

const CORRECT: [(&str, &str); 7] = [
    ("SCOPE", "%queue"),
    ("ACQUIRE", "%acquire"),
    ("RELEASE", "%release"),
    ("VISIBLE", "MakePointerVisible|NonPrivatePointer %queue"),
    ("AVAILABLE", "MakePointerAvailable|NonPrivatePointer %queue"),
    ("BEFORE", ""),
    ("AFTER", ""),
];

/// Whether it races between four workgroups, and between the four subgroups of one.
fn races(changes: &[(&str, &str)]) -> [bool; 2] {
    [(4, "1", "%one"), (1, "32", "%eight")].map(|(groups, size, spacing)| {
        let shape = [("SIZE", size), ("SPACING", spacing)];
        let text = changes
            .iter()
            .chain(&CORRECT)
            .chain(&shape)
            .fold(RELAY.to_owned(), |text, (hole, word)| text.replace(hole, word));
        let module = spirkit_text::assemble(text, &Default::default()).unwrap().into_module().unwrap();
        let found = kinds(&check_with(&module, groups, CheckOptions::default()));
        assert!(found.iter().all(|&kind| kind == Kind::DataRace), "{found:?}");
        !found.is_empty()
    })
}

#[test]
fn release_and_acquire_order_by_atomics_or_by_fences() {
    assert_eq!(races(&[]), [false; 2]);
    let acquire_fence = [("ACQUIRE", "%relaxed"), ("BEFORE", "OpMemoryBarrier %queue %acquire")];
    let release_fence = [("RELEASE", "%relaxed"), ("AFTER", "OpMemoryBarrier %queue %release")];
    assert_eq!(races(&acquire_fence), [false; 2]);
    assert_eq!(races(&[acquire_fence, release_fence].concat()), [false; 2]);
}

#[test]
fn both_sides_are_needed_in_the_right_place_and_for_the_right_memory() {
    assert_eq!(races(&[("ACQUIRE", "%relaxed")]), [true; 2]);
    assert_eq!(races(&[("RELEASE", "%relaxed")]), [true; 2]);
    assert_eq!(races(&[("RELEASE", "%release_shared")]), [true; 2]);
    assert_eq!(races(&[("RELEASE", "%relaxed"), ("BEFORE", "OpMemoryBarrier %queue %release")]), [true; 2]);
}

#[test]
fn scopes_must_hold_both_sides() {
    assert_eq!(races(&[("SCOPE", "%workgroup")]), [true, false]);
    assert_eq!(races(&[("RELEASE", "%relaxed"), ("AFTER", "OpMemoryBarrier %workgroup %release")]), [true, false]);
    assert_eq!(races(&[("AVAILABLE", "MakePointerAvailable|NonPrivatePointer %workgroup")]), [true, false]);
}

#[test]
fn private_accesses_are_never_ordered() {
    assert_eq!(races(&[("VISIBLE", "")]), [true; 2]);
}
