//! The words that GLSL has taken.

use crate::print::names::Vocabulary;

pub static GLSL: Vocabulary = Vocabulary {
    keywords: "active asm atomic_uint attribute bool break buffer case cast centroid class coherent common const continue coopmat \
        default defined demote devicecoherent discard do double else enum extern external false filter fixed flat float \
        float16_t float32_t float64_t for goto half highp if in inline inout input int int8_t int16_t int32_t int64_t \
        interface invariant layout length long lowp mediump namespace noinline nonprivate nonuniformEXT noperspective out output \
        packed partition patch perprimitiveEXT pervertexEXT precise precision public queuefamilycoherent readonly resource \
        restrict return sample sampler samplerShadow shadercallcoherent shared short sizeof smooth static struct \
        subgroupcoherent subroutine superp switch template this true typedef uint uint8_t uint16_t uint32_t uint64_t uniform \
        union unsigned using varying void volatile while workgroupcoherent writeonly VULKAN",
    caseless: "",
    functions: "EmitVertex EndPrimitive allInvocations anyInvocation atomicAdd atomicAnd atomicCompSwap atomicCounter \
        atomicExchange atomicLoad atomicMax atomicMin atomicOr atomicStore atomicXor barrier controlBarrier coopMatLoad \
        coopMatMulAdd coopMatStore debugPrintfEXT doubleBitsToInt64 doubleBitsToUint64 float16BitsToInt16 float16BitsToUint16 \
        floatBitsToInt floatBitsToUint ftransform groupMemoryBarrier imageLoad imageSamples imageSize imageStore \
        imulExtended int16BitsToFloat16 int64BitsToDouble intBitsToFloat matrixCompMult memoryBarrier memoryBarrierBuffer \
        memoryBarrierImage memoryBarrierShared noise1 noise2 noise3 noise4 pack16 pack32 pack64 packFloat2x16 subgroupBarrier \
        subpassLoad texelFetch texelFetchOffset texture textureClampARB textureGather textureGatherOffset \
        textureGatherOffsets textureGrad textureGradOffset textureLod textureLodOffset textureOffset textureProj \
        textureProjGrad textureProjGradOffset textureProjLod textureProjLodOffset textureProjOffset textureQueryLevels \
        textureQueryLod textureSamples textureSize uaddCarry uint16BitsToFloat16 uint64BitsToDouble uintBitsToFloat \
        umulExtended frexp modf dFdx dFdy fwidth dFdxFine dFdyFine fwidthFine dFdxCoarse dFdyCoarse fwidthCoarse \
        interpolateAtCentroid interpolateAtSample interpolateAtOffset fma ldexp bitfieldExtract bitfieldInsert unpack8 unpack16 unpack32 unpackFloat2x16 usubBorrow",
    stems: "vec bvec dvec fvec hvec ivec uvec f16vec f32vec f64vec i8vec i16vec i32vec i64vec u8vec u16vec u32vec u64vec \
        mat dmat f16mat f32mat f64mat",
    prefixes: "gl_ GL_ SPEC_CONSTANT_ rayQuery rayPayload callableData hitAttributeEXT shaderRecordEXT accelerationStructureEXT \
        taskPayloadSharedEXT perprimitiveEXT EmitVertex EmitStreamVertex EndPrimitive EndStreamPrimitive traceRayEXT \
        imageAtomic subgroupMemoryBarrier subpassInput isubpassInput usubpassInput \
        image1D image2D image3D imageBuffer imageCube iimage uimage i64image u64image \
        sampler1D sampler2D sampler3D samplerBuffer samplerCube samplerExternal isampler usampler \
        texture1D texture2D texture3D textureBuffer textureCube itexture utexture shadow1D shadow2D",
};
