#version 450
layout(location=0) in vec2 uv;
layout(location=0) out vec4 colour;
layout(binding=0) uniform sampler2D tex;
void main() {
    vec2 p = gl_FragCoord.xy;
    vec4 t = texture(tex, uv);
    if (p.x > 6.0) discard;
    colour = t * p.x;
}
