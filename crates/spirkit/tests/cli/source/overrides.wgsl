// RUN: reflect % --table -D width=32
// FAIL: reflect %
// USAGE: reflect % -D width=1e39
override width: u32;
@group(0) @binding(1) var<storage, read_write> data: array<vec3f>;

@compute @workgroup_size(width)
fn main() {
    data[0] = vec3f(1.0);
}
