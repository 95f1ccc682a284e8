@group(0) @binding(0) var<storage, read_write> data: array<u32>;
var<workgroup> tile: array<u32, 96>;

@compute @workgroup_size(96)
fn across(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) i: u32) {
    if group.x == 0 && i == 70 {
        data[0] = 1;
    }
    if group.x == 2 && i == 5 {
        data[1] = data[0];
    }
}

@compute @workgroup_size(96)
fn together(@builtin(local_invocation_index) i: u32) {
    data[i / 2] = i;
    data[i + 1000] = tile[i];
}

@compute @workgroup_size(96)
fn unset(@builtin(local_invocation_index) i: u32) {
    if i < 2 {
        tile[i] = 7;
    }
    let twice = tile[i] * 2;
    data[i] = twice;
}

@compute @workgroup_size(96)
fn divergent(@builtin(local_invocation_index) i: u32) {
    if data[0] + i < 80 {
        workgroupBarrier();
    }
}

@compute @workgroup_size(96)
fn stuck(@builtin(local_invocation_index) i: u32) {
    while i == 9 && data[0] == 0 {}
}

@compute @workgroup_size(1)
fn endless() {
    loop {
        data[0] += 1;
    }
}

var<workgroup> flag: atomic<u32>;

@compute @workgroup_size(96)
fn waiting(@builtin(local_invocation_index) i: u32) {
    if i == 0 {
        while atomicLoad(&flag) == 0 {}
        data[0] = 5;
    }
    if i == 95 {
        atomicStore(&flag, 1);
    }
}
