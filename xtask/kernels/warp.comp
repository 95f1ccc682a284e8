#version 450
// Corrects a lens's distortion: a bilinear sample of an 8-bit picture for each pixel.
layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0) uniform sampler2D photo;
layout(binding = 1, rgba8) uniform writeonly image2D corrected;
layout(push_constant) uniform Params { float barrel; };

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy), size = imageSize(corrected);
    if (any(greaterThanEqual(pixel, size))) return;
    vec2 centred = (vec2(pixel) + 0.5) / vec2(size) - 0.5;
    float squared = dot(centred, centred);
    vec4 colour = textureLod(photo, 0.5 + centred * (1.0 + barrel * squared), 0.0);
    imageStore(corrected, pixel, vec4(colour.rgb * (1.0 - squared), colour.a));
}
