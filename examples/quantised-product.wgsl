// y = x · weightsᵀ, where each block of 32 weights is a scale and 32 levels of four bits.
//
//   spirkit run examples/quantised-product.wgsl --in 'size={rows:1,columns:2,blocks:1}' --in x=iota:32 --in y=zeros:2

enable f16;

struct Size { rows: u32, columns: u32, blocks: u32 }
// A weight is `scale * (level - 8)`. The levels run from the low bits of the first word on.
struct Block { scale: f32, levels: array<u32, 4> }

@group(0) @binding(0) var<uniform> size: Size;
@group(0) @binding(1) var<storage, read> weights: array<Block>;
@group(0) @binding(2) var<storage, read> x: array<f16>;
@group(0) @binding(3) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= size.columns || id.y >= size.rows {
        return;
    }
    var sum = 0.0;
    for (var block = 0u; block < size.blocks; block++) {
        let own = id.x * size.blocks + block;
        for (var k = 0u; k < 32; k++) {
            let level = extractBits(weights[own].levels[k / 8], k % 8 * 4, 4);
            sum += weights[own].scale * (f32(level) - 8) * f32(x[(id.y * size.blocks + block) * 32 + k]);
        }
    }
    y[id.y * size.columns + id.x] = sum;
}
