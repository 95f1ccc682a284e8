// --to glsl gives gl_out[gl_InvocationID].gl_Position =
#version 450
layout(vertices = 3) out;
layout(location = 0) patch out vec4 centre;
void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
    barrier();
    centre = gl_out[0].gl_Position + gl_out[2].gl_Position;
    gl_TessLevelOuter[gl_InvocationID] = 4.0;
}
