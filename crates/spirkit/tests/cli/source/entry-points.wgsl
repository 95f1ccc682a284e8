// An entry point needs only the overrides and the resources that it uses.
// RUN: run % --device interp --entry clear --in counts=7
// FAIL: run % --device interp --entry add
// RUN: reflect % --entry clear --table -D n=1
// RUN: reflect % -D n=1
override n: u32;
@group(0) @binding(0) var<storage, read_write> counts: u32;
@group(0) @binding(1) var<storage, read> samples: u32;
@compute @workgroup_size(1) fn clear() { counts = 0; }
@compute @workgroup_size(1) fn add() { counts += samples * n; }
@vertex fn place() -> @builtin(position) vec4f { return vec4f(); }
