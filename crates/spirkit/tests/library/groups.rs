//! With no count of workgroups, a run covers the inputs that were given, or says that it cannot tell.

use spirkit::{Error, ErrorKind, FindingKind, Run};

/// `count` ends as the number of workgroups along each axis.
fn run(size: &str, body: &str) -> Run {
    let shader = format!(
        "struct Params {{ n: u32, width: u32 }}
        @group(0) @binding(0) var<storage, read_write> x: array<u32>;
        @group(0) @binding(1) var<storage, read_write> y: array<u32>;
        @group(0) @binding(2) var<uniform> p: Params;
        @group(0) @binding(3) var<storage, read_write> count: array<atomic<u32>, 3>;
        @group(0) @binding(4) var photo: texture_2d<f32>;
        @group(0) @binding(5) var lookup: sampler;
        @group(0) @binding(6) var canvas: texture_storage_2d<r32float, write>;
        fn at(row: u32, column: u32) -> u32 {{ return row * p.width + column; }}
        @compute @workgroup_size({size})
        fn main(@builtin(global_invocation_id) g: vec3u, @builtin(workgroup_id) w: vec3u,
                @builtin(local_invocation_index) l: u32, @builtin(local_invocation_id) own: vec3u,
                @builtin(num_workgroups) all: vec3u) {{
            atomicMax(&count[0], w.x + 1); atomicMax(&count[1], w.y + 1); atomicMax(&count[2], w.z + 1);
            {body}
        }}"
    );
    Run::new(shader).unwrap().input_text("count", "zeros")
}

#[test]
fn the_indices_say_how_many_workgroups_there_are() -> Result<(), Error> {
    for (size, body, groups) in [
        ("64", "y[g.x] = x[g.x];", [16, 1]),
        ("64", "y[w.x] += x[w.x * 128 + l] + x[w.x * 128 + l + 64];", [8, 1]),
        ("64", "for (var k = 0u; k < 4; k++) { y[g.x] += x[4 * g.x + k]; }", [4, 1]),
        ("64", "y[g.x] = x[g.x >> 2];", [63, 1]),
        ("64", "x[g.x] += x[g.x + 500];", [8, 1]),
        ("64", "y[g.x] = x[max(i32(g.x) - 1, 0)] + x[min(g.x + 1, 999)];", [16, 1]),
        ("64", "y[g.x] = x[arrayLength(&x) - 1 - g.x];", [16, 1]),
        ("64", "x[at(g.x / p.width, g.x % p.width)] = 1;", [16, 1]),
        ("64", "x[g.y * all.x * 64 + g.x] = 1;", [16, 1]),
        ("64", "for (var i = g.x; i < arrayLength(&x); i += all.x * 64) { x[i] = 1; }", [1, 1]),
        ("64", "for (var i = g.x; i < arrayLength(&x); i += 256) { x[i] = 1; }", [4, 1]),
        ("64", "for (var i = l; i < p.width; i += 64) { y[w.x] += x[at(w.x, i)]; }", [20, 1]),
        ("8, 8", "x[at(g.y, g.x)] = 1;", [7, 3]),
        ("8, 8", "for (var k = 0u; k < p.n; k++) { y[at(g.y, g.x)] += x[at(k, g.x)]; }", [7, 3]),
        ("8", "for (var k = 0u; k < p.n; k++) { y[g.x] += x[at(k, g.x)]; }", [7, 1]),
        ("64", "x[at(g.y, g.x)] = 1;", [1, 20]),
        ("8, 8", "x[at(w.x * 8 + own.y, w.y * 8 + own.x)] = x[at(g.y, g.x)];", [7, 3]),
        ("64", "x[g.x] += x[(g.x + 1) % 1000];", [16, 1]),
        ("64", "x[l] = 1;", [1, 1]),
    ] {
        let output = run(size, body).input_text("x", "iota:1000").input("p", &[20, 50]).run()?;
        assert_eq!(output.get::<u32>("count")?[..2], groups, "{body}");
    }
    Ok(())
}

#[test]
fn so_do_a_guard_and_an_image() -> Result<(), Error> {
    let guarded = run("64", "if g.x < p.n { y[g.x] = 1; }").input("p.n", &[130]);
    assert_eq!(guarded.run()?.get::<u32>("count")?, [3, 1, 1]);

    let sampled = "textureSampleLevel(photo, lookup, vec2f(g.xy) / vec2f(textureDimensions(canvas)), 0)";
    let filter = run("8, 8", &format!("textureStore(canvas, g.xy, {sampled});")).input_text("photo", "zeros:33x16");
    assert_eq!(filter.run()?.get::<u32>("count")?, [5, 2, 1]);
    Ok(())
}

#[test]
fn what_was_not_given_grows_with_the_dispatch() -> Result<(), Error> {
    let spread = run("64", "if g.x < arrayLength(&x) { y[2 * g.x + 1] = x[g.x]; }");
    let y = spread.input_text("y", "zeros").input_text("x", "iota:100").check()?.get::<u32>("y")?;
    assert_eq!(y, (0..100).flat_map(|at| [0, at]).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn an_index_that_says_nothing_gives_no_partial_answer() -> Result<(), Error> {
    for index in ["g.x ^ 5", "(g.x + 1) % 128", "(g.x * 7) & 127", "(g.x ^ 5) % arrayLength(&x)", "(g.x % 128) ^ 1"] {
        let scrambled = run("64", &format!("x[{index}] = 1;")).input_text("x", "zeros:128");
        let error = scrambled.run().unwrap_err();
        assert!(error.kind() == ErrorKind::Argument && error.to_string().contains("cover `x`"), "{index}: {error}");
        assert_eq!(scrambled.groups(2, 1, 1).run()?.get::<u32>("x")?, [1; 128], "{index}");
    }
    Ok(())
}

#[test]
fn a_check_has_several_workgroups() {
    let racy = run("64", "if l == 0 { y[0] += x[g.x]; }");
    for racy in [racy.clone(), racy.input_text("x", "iota:1000")] {
        assert_eq!(racy.check().unwrap_err().diagnostics()[0].finding(), Some(FindingKind::DataRace));
    }
    assert_eq!(run("64", "").groups(0, 1, 1).check().unwrap_err().kind(), ErrorKind::Argument);
}
