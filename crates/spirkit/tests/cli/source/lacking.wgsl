// FAIL: val %
@group(0) @binding(0) var video: texture_external;
@compute @workgroup_size(1) fn main() { _ = textureDimensions(video); }
