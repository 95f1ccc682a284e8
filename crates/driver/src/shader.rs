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
    pub needs: Needs,
    /// Roughly how many instructions an invocation runs; `None` if it may loop.
    pub steps: Option<u64>,
}

/// What a module has. Only lifting tells whether an entry point uses it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Needs {
    Nothing,
    /// Something that only a draw is sure to have.
    Drawing,
    /// Something that the engines may refuse.
    Unknown,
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

const DRAWING_CAPABILITIES: &[Capability] = capabilities! {
    ClipDistance CullDistance DemoteToHelperInvocation DerivativeControl DrawParameters InputAttachment
    InterpolationFunction MinLod MultiView SampleRateShading StorageInputOutput16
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
        let (mut needs, mut loops, mut calls) = (Needs::Nothing, false, 0);
        for inst in module.instructions() {
            match inst.op() {
                Op::LoopMerge => loops = true,
                Op::FunctionCall => calls += 1,
                Op::Capability => needs = needs.max(Needs::of(inst.value(0))),
                Op::ExtInstImport => {
                    let is_glsl = inst.result().and_then(|id| module.ext_set(id)) == Some(ExtSet::Glsl);
                    if !is_glsl && !inst.string(0).starts_with("NonSemantic.") {
                        needs = Needs::Unknown;
                    }
                }
                op if FRAGMENT_OPS.contains(&op) => needs = needs.max(Needs::Drawing),
                _ => needs = needs.max(inst.info().map_or(Needs::Unknown, Needs::of_instruction)),
            }
        }
        Self { needs, steps: if loops { None } else { Some(module.instructions().len() as u64 * (calls + 1)) } }
    }
}

impl Needs {
    fn of(capability: Capability) -> Self {
        if CAPABILITIES.contains(&capability) {
            Self::Nothing
        } else if DRAWING_CAPABILITIES.contains(&capability) {
            Self::Drawing
        } else {
            Self::Unknown
        }
    }

    /// Programs use instructions whose capability they do not declare, too.
    fn of_instruction(info: &spirkit_spirv::grammar::InstructionInfo) -> Self {
        if info.class == Class::Derivative {
            return Self::Drawing;
        }
        info.availability.capabilities().iter().map(|&any| Self::of(any)).min().unwrap_or(Self::Nothing)
    }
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
