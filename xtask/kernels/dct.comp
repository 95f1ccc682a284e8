#version 450
// The 8 x 8 cosine transform and quantisation of JPEG, on the brightness of an image.
layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0, rgba8) readonly uniform image2D picture;
layout(binding = 1) readonly buffer Tables { float basis[8][8]; float steps[64]; };
layout(binding = 2) writeonly buffer Coefficients { float coefficients[]; };

shared float block[8][8];
shared float across[8][8];

void main() {
    uvec2 p = gl_LocalInvocationID.xy;
    block[p.y][p.x] = dot(imageLoad(picture, ivec2(gl_GlobalInvocationID.xy)).rgb, vec3(0.299, 0.587, 0.114)) - 0.5;
    barrier();
    float sum = 0.0;
    for (int k = 0; k < 8; k++) sum += block[p.y][k] * basis[p.x][k];
    across[p.y][p.x] = sum;
    barrier();
    sum = 0.0;
    for (int k = 0; k < 8; k++) sum += across[k][p.x] * basis[p.y][k];
    uint number = gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
    coefficients[64 * number + gl_LocalInvocationIndex] = sum / (1.0 + steps[gl_LocalInvocationIndex]);
}
