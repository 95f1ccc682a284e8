// The bug shows only when a workgroup is caught between its two stores.
// CHECK: --groups 64 --in state=zeros:64 --in ticket=0 --in sums=zeros:64 --portability --threads 1 => error[non-portable]
// CHECK: --groups 64 --in state=zeros:64 --in ticket=0 --in sums=zeros:64 --portability --threads 2 => error[non-portable]
@group(0) @binding(0) var<storage, read_write> state: array<atomic<u32>>;
@group(0) @binding(1) var<storage, read_write> ticket: atomic<u32>;
@group(0) @binding(2) var<storage, read_write> sums: array<u32>;
const PARTIAL = 1u << 30u;
const FULL = 2u << 30u;
@compute @workgroup_size(1)
fn main() {
    let t = atomicAdd(&ticket, 1u);
    var before = 0u;
    if t > 0u {
        atomicStore(&state[t], PARTIAL | 1u);
        var j = t - 1u;
        loop {
            let s = atomicLoad(&state[j]);
            if (s & FULL) != 0u { before += s - FULL; break; }
            if (s & PARTIAL) != 0u { before += s; j--; } // the bug: the flag is not taken off
        }
    }
    atomicStore(&state[t], FULL | (before + 1u));
    sums[t] = before;
}
