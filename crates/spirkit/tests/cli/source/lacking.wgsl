// FAIL: val %
const MIDDLE = mix(2.0, 4.0, 0.5);
@compute @workgroup_size(1) fn main() {}
