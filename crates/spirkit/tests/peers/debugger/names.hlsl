cbuffer Settings : register(b0) { float scale; };
RWStructuredBuffer<float2> data : register(u1);

[numthreads(2, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
    float2 old = data[id.x];
    {
        float old = 3;
        data[id.x].y = old;
    }
    data[id.x].x = old.x * scale;
}
