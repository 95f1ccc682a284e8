//! Where glslang's names differ from the grammar's.

use spirkit_spirv::grammar::Enumerant;
use spirkit_spirv::{Op, OperandKind};

/// The grammar's aliases that glslang prints in place of the main name.
const PREFERRED_ALIASES: &str = "\
    DecorateStringGOOGLE DemoteToHelperInvocationEXT DotProductInput4x8BitKHR DotProductInput4x8BitPackedKHR \
    DotProductInputAllKHR DotProductKHR GroupNonUniformPartitionNV GroupNonUniformPartitionedNV \
    InputAttachmentArrayDynamicIndexingEXT InputAttachmentArrayNonUniformIndexingEXT MakePointerAvailableKHR \
    MakePointerVisibleKHR MakeTexelAvailableKHR MakeTexelVisibleKHR MemberDecorateStringGOOGLE NonPrivatePointerKHR \
    NonPrivateTexelKHR OutputLinesNV OutputPrimitivesNV OutputTrianglesNV PartitionedExclusiveScanNV \
    PartitionedInclusiveScanNV PartitionedReduceNV PhysicalStorageBuffer64EXT PhysicalStorageBufferAddressesEXT \
    PhysicalStorageBufferEXT RuntimeDescriptorArrayEXT SDotAccSatKHR SDotKHR SUDotAccSatKHR SUDotKHR \
    SampledImageArrayNonUniformIndexingEXT ShaderNonUniformEXT ShaderViewportIndexLayerNV \
    StorageBufferArrayNonUniformIndexingEXT StorageImageArrayNonUniformIndexingEXT \
    StorageTexelBufferArrayDynamicIndexingEXT StorageTexelBufferArrayNonUniformIndexingEXT StorageUniform16 \
    StorageUniformBufferBlock16 SubgroupEqMaskKHR SubgroupGeMaskKHR SubgroupGtMaskKHR SubgroupLeMaskKHR \
    SubgroupLtMaskKHR TypeCooperativeVectorNV UDotAccSatKHR UDotKHR UniformBufferArrayNonUniformIndexingEXT \
    UniformTexelBufferArrayDynamicIndexingEXT UniformTexelBufferArrayNonUniformIndexingEXT VolatileTexelKHR \
    VulkanKHR VulkanMemoryModelDeviceScopeKHR VulkanMemoryModelKHR";

const OPCODES: &[(Op, &str)] = &[
    (Op::HitObjectGetHitKindNV, "HitObjectGetFrontFaceNV"),
    (Op::HitObjectReorderExecuteShaderEXT, "HitObjectReorderExecuteEXT"),
    (Op::ControlBarrierArriveINTEL, "ControlBarrierArriveEXT"),
    (Op::ControlBarrierWaitINTEL, "ControlBarrierWaitEXT"),
];

/// For each kind, the grammar's name and glslang's.
const ENUMERANTS: &[(OperandKind, &[(&str, &str)])] = &[
    (
        OperandKind::Capability,
        &[("Shader64BitIndexingEXT", "CapabilityShader64BitIndexingEXT"), ("SplitBarrierINTEL", "SplitBarrierEXT")],
    ),
    (
        OperandKind::ExecutionMode,
        &[
            ("SubgroupUniformControlFlowKHR", "SubgroupUniformControlFlow"),
            ("MaximallyReconvergesKHR", "MaximallyReconverges"),
        ],
    ),
    (
        OperandKind::Decoration,
        &[
            ("FPRoundingMode", "FP Rounding Mode"),
            ("FPFastMathMode", "FP Fast Math Mode"),
            ("LinkageAttributes", "Linkage Attributes"),
            ("SaturatedToLargestFloat8NormalConversionEXT", "DecorationSaturatedToLargestFloat8NormalConversionEXT"),
            ("WeightTextureQCOM", "DecorationWeightTextureQCOM"),
            ("BlockMatchTextureQCOM", "DecorationBlockMatchTextureQCOM"),
            ("BlockMatchSamplerQCOM", "DecorationBlockMatchSamplerQCOM"),
            ("PerPrimitiveEXT", "PerPrimitiveNV"),
            ("NonUniform", "DecorationNonUniformEXT"),
            ("RestrictPointer", "DecorationRestrictPointerEXT"),
            ("AliasedPointer", "DecorationAliasedPointerEXT"),
            ("HitObjectShaderRecordBufferNV", "DecorationHitObjectShaderRecordBufferNV"),
            ("HitObjectShaderRecordBufferEXT", "DecorationHitObjectShaderRecordBufferEXT"),
            ("CounterBuffer", "DecorationHlslCounterBufferGOOGLE"),
            ("UserSemantic", "DecorationHlslSemanticGOOGLE"),
        ],
    ),
    (OperandKind::BuiltIn, &[("WarpMaxIDARM", "BuiltInWarpMaxIDARM"), ("HitLSSRadiiNV", "HitLLSSRadiiNV")]),
    (
        OperandKind::CooperativeMatrixOperands,
        &[
            ("NoneKHR", "None"),
            ("MatrixASignedComponentsKHR", "ASignedComponentsKHR"),
            ("MatrixBSignedComponentsKHR", "BSignedComponentsKHR"),
            ("MatrixCSignedComponentsKHR", "CSignedComponentsKHR"),
            ("MatrixResultSignedComponentsKHR", "ResultSignedComponentsKHR"),
        ],
    ),
];

/// The instruction whose two operands glslang prints as if they were a result type and a result.
pub const OPERANDS_AS_HEAD: Op = Op::WritePackedPrimitiveIndices4x8NV;

/// The words for the Depth, Arrayed and MS operands of `OpTypeImage`, each present when its operand is not 0.
pub const IMAGE_FLAGS: [&str; 3] = ["depth", "array", "multi-sampled"];

/// The words for its Sampled operand, by value.
pub const IMAGE_SAMPLING: [&str; 3] = ["runtime", "sampled", "nonsampled"];

fn own_names(kind: OperandKind) -> impl Iterator<Item = (&'static str, &'static str)> {
    ENUMERANTS.iter().filter(move |row| row.0 == kind).flat_map(|row| row.1).copied()
}

fn preferred(mut aliases: impl Iterator<Item = &'static str>) -> Option<&'static str> {
    aliases.find(|alias| PREFERRED_ALIASES.split(' ').any(|preferred| preferred == *alias))
}

pub fn opcode_name(op: Op) -> &'static str {
    let own = OPCODES.iter().find(|row| row.0 == op).map(|row| row.1);
    own.or_else(|| preferred(op.info()?.aliases().map(|alias| &alias[2..]))).unwrap_or(&op.name()[2..])
}

pub fn opcode_named(name: &[u8]) -> Option<Op> {
    Op::from_name([b"Op", name].concat())
        .or_else(|| OPCODES.iter().find(|row| row.1.as_bytes() == name).map(|row| row.0))
}

pub fn enumerant_name(kind: OperandKind, enumerant: &Enumerant) -> &'static str {
    let own = own_names(kind).find(|row| row.0 == enumerant.name()).map(|row| row.1);
    own.or_else(|| preferred(enumerant.aliases())).unwrap_or(enumerant.name())
}

/// The enumerant that `text` starts with, whose first word is `word`, and the length of its name.
pub fn enumerant_at(kind: OperandKind, word: &[u8], text: &[u8]) -> Option<(&'static Enumerant, usize)> {
    let is_here = |own: &str| text.starts_with(own.as_bytes()) && own.len() >= word.len();
    match kind.enumerant_named(std::str::from_utf8(word).ok()?) {
        Some(enumerant) => Some((enumerant, word.len())),
        None => own_names(kind)
            .find(|row| is_here(row.1))
            .and_then(|(name, own)| Some((kind.enumerant_named(name)?, own.len()))),
    }
}
