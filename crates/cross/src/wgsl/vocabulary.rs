//! The words that WGSL has taken.

use crate::print::names::Vocabulary;

pub static WGSL: Vocabulary = Vocabulary {
    keywords: "NULL Self abstract active alias alignas alignof as asm asm_fragment async attribute auto await become \
        binding_array break case cast catch class co_await co_return co_yield coherent column_major common compile \
        compile_fragment concept const const_assert const_cast consteval constexpr constinit continue continuing crate debugger \
        decltype default delete demote demote_to_helper diagnostic discard do dynamic_cast else enable enum explicit export \
        extends extern external fallthrough false filter final finally fn for friend from fxgroup get goto groupshared highp if \
        impl implements import inline instanceof interface layout let loop lowp macro macro_rules match mediump meta mod module \
        move mut mutable namespace new nil noexcept noinline nointerpolation non_coherent noncoherent noperspective null \
        nullptr of operator override package packoffset partition pass patch pixelfragment precise precision premerge priv \
        protected pub public readonly ref regardless register reinterpret_cast require requires resource restrict return self \
        set shared sizeof smooth snorm static static_assert static_cast std struct subroutine super switch target template this \
        thread_local throw trait true try type typedef typeid typename typeof union unless unorm unsafe unsized use using var \
        varying virtual volatile wgsl where while with writeonly yield",
    caseless: "",
    functions: "array arrayLength atomic atomicAdd atomicAnd atomicCompareExchangeWeak atomicExchange atomicLoad atomicMax \
        atomicMin atomicOr atomicStore atomicSub atomicXor bitcast bool f16 f32 f64 function i32 i64 private ptr read \
        read_write sampler sampler_comparison storage storageBarrier textureBarrier textureDimensions textureGather \
        textureGatherCompare textureLoad textureNumLayers textureNumLevels textureNumSamples textureSampleCompareLevel \
        textureSample textureSampleGrad textureSampleLevel textureStore u32 u64 uniform workgroup workgroupBarrier write",
    stems: "vec mat",
    prefixes: "texture_1d texture_2d texture_3d texture_cube texture_depth texture_multisampled texture_storage \
        r32 rg32 rgba8 rgba16 rgba32",
};
