//! Shader modules, and the scan that lets a pipeline put off all other work until its first use.

use spirkit_spirv::{Capability, Class, ExtSet, Module, Op};
use vulkanalia_sys as vk;

use crate::ffi::{Allocator, In, Out, Status};
use crate::output;

pub struct ShaderModule {
    pub module: Module,
    pub scan: Scan,
}

pub struct Scan {
    /// It has something that the engines may refuse. Only lifting tells whether an entry point uses it.
    pub doubtful: bool,
    /// Roughly how many instructions an invocation runs; `None` if it may loop.
    pub steps: Option<u64>,
}

macro_rules! capabilities {
    ($($name:ident)+) => { &[$(Capability::$name),+] };
}

/// Those that the engines have in full.
const CAPABILITIES: &[Capability] = capabilities! {
    Matrix Shader Float16 Float64 Int8 Int16 Int64 Int64Atomics
    StorageBuffer16BitAccess UniformAndStorageBuffer16BitAccess StoragePushConstant16
    StorageBuffer8BitAccess UniformAndStorageBuffer8BitAccess StoragePushConstant8
    VariablePointers VariablePointersStorageBuffer PhysicalStorageBufferAddresses
    VulkanMemoryModel VulkanMemoryModelDeviceScope
    WorkgroupMemoryExplicitLayoutKHR WorkgroupMemoryExplicitLayout8BitAccessKHR
    WorkgroupMemoryExplicitLayout16BitAccessKHR
    DenormPreserve DenormFlushToZero SignedZeroInfNanPreserve RoundingModeRTE RoundingModeRTZ
    DotProduct DotProductInputAll DotProductInput4x8Bit DotProductInput4x8BitPacked
    AtomicFloat16AddEXT AtomicFloat32AddEXT AtomicFloat64AddEXT
    AtomicFloat16MinMaxEXT AtomicFloat32MinMaxEXT AtomicFloat64MinMaxEXT
    GroupNonUniform GroupNonUniformVote GroupNonUniformArithmetic GroupNonUniformBallot GroupNonUniformShuffle
    GroupNonUniformShuffleRelative GroupNonUniformClustered GroupNonUniformQuad GroupNonUniformRotateKHR
    SubgroupBallotKHR SubgroupVoteKHR CooperativeMatrixKHR ExpectAssumeKHR ReplicatedCompositesEXT
    ImageQuery ImageBuffer SampledBuffer Image1D Sampled1D ImageCubeArray SampledCubeArray ImageGatherExtended
    StorageImageMultisample ImageMSArray StorageImageExtendedFormats Int64ImageEXT
    StorageImageReadWithoutFormat StorageImageWriteWithoutFormat
    RuntimeDescriptorArray ShaderNonUniform UniformBufferArrayDynamicIndexing SampledImageArrayDynamicIndexing
    StorageBufferArrayDynamicIndexing StorageImageArrayDynamicIndexing
    UniformTexelBufferArrayDynamicIndexing StorageTexelBufferArrayDynamicIndexing
    UniformBufferArrayNonUniformIndexing SampledImageArrayNonUniformIndexing StorageBufferArrayNonUniformIndexing
    StorageImageArrayNonUniformIndexing UniformTexelBufferArrayNonUniformIndexing
    StorageTexelBufferArrayNonUniformIndexing
};

/// Those of the `Shader` capability that need a fragment or a group of neighbours, as derivatives do.
const FRAGMENT_OPS: &[Op] = &[
    Op::Kill,
    Op::TerminateInvocation,
    Op::ImageQueryLod,
    Op::ImageSampleImplicitLod,
    Op::ImageSampleDrefImplicitLod,
    Op::ImageSampleProjImplicitLod,
    Op::ImageSampleProjDrefImplicitLod,
];

impl Scan {
    fn of(module: &Module) -> Self {
        let (mut doubtful, mut loops, mut calls) = (false, false, 0);
        for inst in module.instructions() {
            match inst.op() {
                Op::LoopMerge => loops = true,
                Op::FunctionCall => calls += 1,
                Op::Capability => doubtful |= !CAPABILITIES.contains(&inst.value(0)),
                Op::ExtInstImport => {
                    let is_glsl = inst.result().and_then(|id| module.ext_set(id)) == Some(ExtSet::Glsl);
                    doubtful |= !is_glsl && !inst.string(0).starts_with("NonSemantic.");
                }
                op => doubtful |= FRAGMENT_OPS.contains(&op) || inst.info().is_none_or(is_unavailable),
            }
        }
        Self { doubtful, steps: if loops { None } else { Some(module.instructions().len() as u64 * (calls + 1)) } }
    }
}

/// Programs use instructions whose capability they do not declare, too.
fn is_unavailable(info: &spirkit_spirv::grammar::InstructionInfo) -> bool {
    let needs = info.availability.capabilities;
    info.class == Class::Derivative || !(needs.is_empty() || needs.iter().any(|need| CAPABILITIES.contains(need)))
}

pub fn create(
    _: vk::Device,
    info: In<vk::ShaderModuleCreateInfo>,
    _: Allocator,
    handle: Out<vk::ShaderModule>,
) -> Status {
    let module = Module::from_bytes(info.part(|it| &it.code).pointee().bytes(info.code_size))
        .or_else(|why| output::fail(format_args!("a shader module cannot be read: {}", why.message)))?;
    handle.create(ShaderModule { scan: Scan::of(&module), module })
}
