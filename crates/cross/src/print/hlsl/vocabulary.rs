//! The words that HLSL has taken.

use crate::print::names::Vocabulary;

pub static HLSL: Vocabulary = Vocabulary {
    keywords: "AppendStructuredBuffer BlendState Buffer ByteAddressBuffer CompileShader ComputeShader ConstantBuffer \
        ConsumeStructuredBuffer DepthStencilState DepthStencilView DomainShader GeometryShader HullShader InputPatch \
        LineStream NULL OutputPatch PixelShader PointStream RWBuffer RWByteAddressBuffer RWStructuredBuffer RasterizerState \
        RayDesc RayQuery RenderTargetView SamplerComparisonState SamplerState StructuredBuffer SubpassInput SubpassInputMS Texture \
        TextureBuffer TriangleStream VertexShader and asm asm_fragment auto break case catch cbuffer centroid char class \
        column_major compile compile_fragment const const_cast continue default defined delete discard do dynamic_cast else \
        enum explicit export extern false for friend fxgroup globallycoherent goto groupshared if in indices inline inout \
        interface layout line lineadj linear long matrix mutable namespace new nointerpolation noperspective operator or out \
        packoffset pass payload pixelfragment point precise primitives private protected public register reinterpret_cast return \
        row_major sample sampler sampler1D sampler2D sampler3D samplerCUBE sampler_state shared short signed sizeof snorm \
        stateblock stateblock_state static static_cast string struct switch tbuffer technique technique10 technique11 template \
        texture this throw triangle triangleadj true try typedef typename uniform union unorm unsigned using vector \
        vertexfragment vertices virtual void volatile while",
    functions: "AllMemoryBarrier AllMemoryBarrierWithGroupSync D3DCOLORtoUBYTE4 DeviceMemoryBarrier \
        DeviceMemoryBarrierWithGroupSync GroupMemoryBarrier GroupMemoryBarrierWithGroupSync NonUniformResourceIndex abort \
        asfloat asint clip ddx ddy dst errorf f16tof32 f32tof16 fma fmod frexp fwidth isfinite ldexp lit log10 modf noise printf \
        radians rcp saturate select sincos tex1D tex2D tex3D texCUBE",
    stems: "bool double dword float float16_t float32_t float64_t half int int16_t int32_t int64_t min10float min12int \
        min16float min16int min16uint uint uint16_t uint32_t uint64_t",
    prefixes: "SPEC_CONSTANT_ SV_ gl_ GL_ Interlocked RWTexture Texture1D Texture2D Texture3D TextureCube WaveActive WaveGet WavePrefix",
};
