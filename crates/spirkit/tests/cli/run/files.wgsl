// RUN: run % -q --in points=iota:2 --in weights=[0.1,-2] --out points=%tmp/p.npy --out points=%tmp/p.bin --out points=%tmp/p.csv --out points=%tmp/p.json
// RUN: run % --in points=@%tmp/p.npy --in weights=[0,0]
// RUN: run % --in points=@%tmp/p.bin --in weights=[0,0]
// RUN: run % --in points=@%tmp/p.csv --in weights=[0,0]
// RUN: run % --in points=@%tmp/p.json --in weights=[0,0]
//
// A title, semicolons, decimal commas and columns in another order, in UTF-16:
// RUN: run % --in points=@data/spreadsheet.csv --in weights=@data/spreadsheet.csv
// Big-endian doubles in Fortran order:
// RUN: run % --in points=@data/fortran.npy --in weights=[0,0]
// FAIL: run % --in weights=@data/ambiguous.csv
// FAIL: run % --in weights=@data/typo.csv
// FAIL: run % --in points=@data/ambiguous.csv
// USAGE: run % --out points=%tmp/p.xlsx
// USAGE: run % --out points=%tmp/p.png

@group(0) @binding(0) var<storage, read_write> points: array<vec3f>;
@group(0) @binding(1) var<storage, read> weights: array<f32>;

@compute @workgroup_size(2)
fn main(@builtin(local_invocation_index) i: u32) {
    points[i] += weights[i] + 1;
}
