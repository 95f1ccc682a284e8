// --to glsl --profile 300es gives uniform mediump sampler2D albedo;
// --to glsl --profile 300es gives out mediump vec4 colour;
// --to glsl --profile 300es gives mediump float shade
// --to glsl --profile 300es gives mediump vec4 tint;
// --to glsl --profile 300es gives mediump float halved(mediump float x)
// --to glsl --profile 300es gives mediump float strength;
// --to glsl --profile 300es lacks mediump float reach;
// --to glsl --profile 300es lacks mediump float exact(
// --to glsl --profile 300es lacks mediump vec2
// --to glsl --profile 330 lacks mediump
#version 450
precision highp float;
precision highp int;
layout(binding = 0) uniform mediump sampler2D albedo;
layout(binding = 1) uniform Paint { mediump vec4 tint; } paint;
layout(location = 0) in highp vec2 uv;
layout(location = 0) out mediump vec4 colour;
mediump float halved(mediump float x) { return x * 0.5; }
struct Light { mediump float strength; highp float reach; };
float exact(Light light) { return light.reach * light.strength; }
void main() {
    mediump float shade = texture(albedo, uv).x;
    colour = paint.tint * halved(shade) * exact(Light(shade, uv.x));
}
