// FAIL: as % -o %tmp/a.spv
@compute @workgroup_size(1)
fn main() {
    let total = cout + 1;
}
