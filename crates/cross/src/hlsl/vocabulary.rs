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
        vertexfragment vertices dx hlsl std vk int8_t4_packed uint8_t4_packed RaytracingAccelerationStructure \
        RasterizerOrderedBuffer ResourceDescriptorHeap SamplerDescriptorHeap BuiltInTriangleIntersectionAttributes nullptr \
        reordercoherent virtual void volatile while",
    caseless: "asm decl dword float matrix pass pixelshader string technique texture vector vertexshader",
    functions: "AllMemoryBarrier AllMemoryBarrierWithGroupSync D3DCOLORtoUBYTE4 DeviceMemoryBarrier \
        DeviceMemoryBarrierWithGroupSync GroupMemoryBarrier GroupMemoryBarrierWithGroupSync NonUniformResourceIndex abort \
        asfloat asint clip ddx ddy dst errorf f16tof32 f32tof16 fma fmod frexp fwidth isfinite ldexp lit log10 modf noise printf \
        radians rcp saturate select sincos tex1D tex2D tex3D texCUBE AcceptHitAndEndSearch AddUint64 Barrier CallShader \
        CheckAccessFullyMapped DispatchMesh DispatchRaysDimensions DispatchRaysIndex EvaluateAttributeAtSample \
        EvaluateAttributeCentroid EvaluateAttributeSnapped GeometryIndex GetAttributeAtVertex GetRemainingRecursionLevels \
        GetRenderTargetSampleCount GetRenderTargetSamplePosition HitKind IgnoreHit InstanceID InstanceIndex IsHelperLane \
        ObjectRayDirection ObjectRayOrigin ObjectToWorld ObjectToWorld3x4 ObjectToWorld4x3 PrimitiveIndex QuadAll QuadAny \
        RayFlags RayTCurrent RayTMin ReportHit SetMeshOutputCounts TraceRay WaveIsFirstLane WaveMatch WorldRayDirection \
        WorldRayOrigin WorldToObject WorldToObject3x4 WorldToObject4x3 asdouble asfloat16 asint16 asuint asuint16 ddx_coarse \
        ddx_fine ddy_coarse ddy_fine dot2add dot4add_i8packed dot4add_u8packed isnan isinf isnormal msad4 pack_clamp_s8 \
        pack_clamp_u8 pack_s8 pack_u8 sign source_mark unpack_s8s16 unpack_s8s32 unpack_u8u16 unpack_u8u32",
    stems: "bool double dword float float16_t float32_t float64_t half int int16_t int32_t int64_t min10float min12int \
        min16float min16int min16uint uint uint16_t uint32_t uint64_t",
    prefixes: "SPEC_CONSTANT_ SV_ gl_ GL_ Interlocked RWTexture Texture1D Texture2D Texture3D TextureCube WaveActive WaveGet WavePrefix \
        WaveMultiPrefix WaveRead QuadRead RasterizerOrdered FeedbackTexture Process2DQuad ProcessIsoline ProcessQuadTess \
        ProcessTriTess RAY_FLAG_ HIT_KIND_ COMMITTED_ CANDIDATE_ BUFFER_SIZE_UNIT tex1D tex2D tex3D texCUBE",
};
