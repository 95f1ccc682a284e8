RWStructuredBuffer<float> data;
groupshared float tile[4];
struct S { float a; int b; };
float twice(float x, out int y) {
    y = 3;
    let z = x * 2;
    return z;
}
[numthreads(4,1,1)]
void main(uint3 id : SV_GroupThreadID) {
    uint i = id.x;
    int q;
    S s; s.a = 1; s.b = 2;
    tile[i] = twice(data[i], q);
    GroupMemoryBarrierWithGroupSync();
    for (uint k = 0; k < 2; k++) {
        float t = tile[k];
        data[i] += t * s.a;
    }
}
