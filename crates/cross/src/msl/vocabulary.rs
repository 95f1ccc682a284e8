//! The words that MSL has taken.

use crate::print::names::Vocabulary;

pub static MSL: Vocabulary = Vocabulary {
    keywords: "INFINITY MAXFLOAT NAN NULL alignas alignof and and_eq array asm assert auto bitand bitor break case catch char16_t \
        char32_t class coherent compl const const_cast constant constexpr continue decltype default defined delete device do \
        dynamic_cast else enum explicit export extern false for fragment friend goto if inline kernel metal mutable namespace \
        new noexcept not not_eq nullptr object_data operator or or_eq private protected ptrdiff_t public ray_data register \
        reinterpret_cast return signed size_t sizeof static static_assert static_cast struct switch template this thread \
        thread_local threadgroup threadgroup_imageblock throw true try typedef typeid typename typeof union unsigned using \
        vertex virtual void volatile wchar_t while xor xor_eq",
    caseless: "",
    functions: "Descriptor ray_settings raytracing absdiff access addsat as_type atomic bias ceil component copysign cospi depth2d depth2d_array \
        depth2d_ms depthcube depthcube_array distance_squared divide exp10 fabs fast fdim filter frexp gradient2d gradient3d \
        gradientcube hadd ilogb int8_t int16_t int32_t int64_t is_function_constant_defined isfinite isnormal isordered \
        isunordered length_squared level log10 mad24 madhi madsat matrix max3 median3 mem_flags min3 modf mul24 mulhi \
        nextafter powr precise rhadd rotate sampler saturate signbit simd simd_vote simdgroup_barrier sincos sinpi subsat tanpi \
        clz ctz dfdx dfdy discard_fragment fwidth min_lod_clamp threadgroup_barrier uint8_t uint16_t uint32_t uint64_t uniform vec",
    stems: "bfloat bool char double float half int long short uchar uint ulong ushort",
    prefixes: "SPEC_CONSTANT_ FLT_ HALF_ M_PI M_E_ M_LN M_LOG M_SQRT INT_M UINT_M METAL_ atomic_ memory_order memory_coherence simd_ quad_shuffle packed_ thread_scope \
        texture1d texture2d texture3d texture_buffer texturecube",
};
