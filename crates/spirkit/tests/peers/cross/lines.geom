// --to glsl --profile 450 gives gl_in[1].gl_Position
// --to glsl --flip-y gives -gl_Position.y
// --to hlsl gives error[unsupported]: spirkit does not write a Geometry shader in HLSL
#version 450
layout(lines) in;
layout(points, max_vertices = 2) out;
layout(location = 0) in Corner { vec2 uv; flat int id; } corners[];
layout(location = 0) out vec2 uv;
void main() {
    gl_Position = gl_in[1].gl_Position;
    uv = corners[0].uv;
    EmitVertex();
    uv = corners[gl_PrimitiveIDIn & 1].uv * float(corners[1].id);
    EmitVertex();
}
