// The softmax of each row, by one workgroup a row.
//
//   spirkit check examples/softmax.wgsl --in columns=2 --in x=0,0,1,1 --in y=zeros:4 --expect y=0.5,0.5,0.5,0.5

const SIZE = 64u;

@group(0) @binding(0) var<uniform> columns: u32;
@group(0) @binding(1) var<storage, read> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;

var<workgroup> partial: array<f32, SIZE>;

// The greatest or the sum of all invocations' values.
fn reduce(lane: u32, value: f32, is_sum: bool) -> f32 {
    partial[lane] = value;
    for (var stride = SIZE / 2; stride > 0; stride /= 2) {
        workgroupBarrier();
        if lane < stride {
            let pair = vec2(partial[lane], partial[lane + stride]);
            partial[lane] = select(max(pair.x, pair.y), pair.x + pair.y, is_sum);
        }
    }
    return workgroupUniformLoad(&partial[0]);
}

@compute @workgroup_size(SIZE)
fn main(@builtin(workgroup_id) row: vec3u, @builtin(local_invocation_index) lane: u32) {
    let start = row.x * columns;
    var greatest = x[start];
    for (var i = lane; i < columns; i += SIZE) {
        greatest = max(greatest, x[start + i]);
    }
    greatest = reduce(lane, greatest, false);

    var sum = 0.0;
    for (var i = lane; i < columns; i += SIZE) {
        sum += exp(x[start + i] - greatest);
    }
    sum = reduce(lane, sum, true);

    for (var i = lane; i < columns; i += SIZE) {
        y[start + i] = exp(x[start + i] - greatest) / sum;
    }
}
