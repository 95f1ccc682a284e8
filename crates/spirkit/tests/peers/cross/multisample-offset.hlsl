// --to glsl --stage frag --verify lacks [rejected]
Texture2DMS<float4> samples;
float4 main(float4 at : SV_Position) : SV_Target { return samples.Load(int2(at.xy), 1, int2(1, 0)); }
