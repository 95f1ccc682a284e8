// RUN: run % --groups 1
// A built-in function in a constant takes each name as its own scope has it. Every result is 2.
@group(0) @binding(0) var<storage, read_write> results: array<f32, 7>;

const low = 1.0;
const same = low;
const split = 1.0
;
/* Comments /* nest */ const split = 7.0; */

@compute @workgroup_size(1)
fn main() {
    const commented = mix(split, 3.0, 0.5);
    results[0] = commented;

    for (const low = 7.0; false; ) {}
    const after_loop = mix(low, 3.0, 0.5);
    results[1] = after_loop;

    const early = low;
    const low = low + 6.0;
    const of_module = mix(same, 3.0, 0.5);
    const of_function = mix(early, 3.0, 0.5);
    const hiding = mix(low, -3.0, 0.5);
    results[2] = of_module;
    results[3] = of_function;
    results[4] = hiding;

    const x = vec2(1.0, 9.0);
    {
        const low = x.x;
        const inner = mix(low, 3.0, 0.5);
        results[5] = inner;
    }
    const outer = mix(low, -3.0, 0.5);
    results[6] = outer;
}
