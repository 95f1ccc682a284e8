@group(0) @binding(0) var<uniform> tint: vec4f;
struct Push { shift: vec2f, scale: f32 }
var<immediate> push: Push;
@fragment fn shade(@location(0) uvw: vec3f, @location(1) @interpolate(flat) layer: u32) -> @location(0) vec4f {
    return tint * push.scale;
}
