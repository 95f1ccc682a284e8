use spirkit_interp::{CheckOptions, Checker, Interpreter, Schedule};
use spirkit_runtime::{Cancel, Dispatch, Kernel, KernelError, KernelOptions};
use spirkit_spirv::Module;

use crate::{buffers, output, prepared, wgsl};

fn interpreter(module: &Module, subgroup_size: u32) -> Interpreter {
    let (shader, options) = prepared(module, subgroup_size);
    Interpreter::new(shader, options).unwrap()
}

/// Runs at every subgroup size, in order and shuffled. `expected` takes the word's index and the subgroup size.
fn check(module: &Module, groups: u32, words: u32, expected: impl Fn(u32, u32) -> u32) {
    for size in KernelOptions::SUBGROUP_SIZES {
        let expected: Vec<u32> = (0..words).map(|at| expected(at, size)).collect();
        let (bindings, cancel) = (buffers(words as usize), Cancel::default());
        interpreter(module, size).dispatch(&Dispatch::new([groups, 1, 1], &bindings, &cancel)).unwrap();
        assert_eq!(output(&bindings), expected, "size {size}");

        let schedule = Schedule { is_contrary: size > 8, shuffle: Some(size.into()) };
        let ((shader, kernel), bindings) = (prepared(module, size), buffers(words as usize));
        let checker = Checker::new(shader, kernel, CheckOptions { schedule, ..CheckOptions::default() }).unwrap();
        checker.check(&Dispatch::new([groups, 1, 1], &bindings, &cancel)).unwrap();
        assert_eq!(output(&bindings), expected, "size {size}, shuffled");
    }
}

#[test]
fn lanes_take_their_own_ways() {
    let steps = "fn steps(start: u32) -> u32 {
        var n = start;
        for (var count = 0u; ; count++) {
            switch n % 2 { case 0: { n /= 2; continue; } default: { if n == 1 { return count; } } }
            n = 3 * n + 1;
        }
        return 0;
    }";
    let collatz = |n: u32| std::iter::successors(Some(n), |n| Some(if n % 2 == 0 { n / 2 } else { 3 * n + 1 }));
    let module = wgsl(steps, 70, "out[group * 70 + i] = steps(group * 70 + i + 1);");
    check(&module, 2, 140, |at, _| collatz(at + 1).take_while(|&n| n != 1).count() as u32);
}

#[test]
fn private_arrays_are_indexed_by_lane_and_bounded() {
    let body = "var a = array(1u, 2, 3, 4); a[i % 4] += 10; a[i + 4] = 99; out[i] = a[0] + a[i];";
    check(&wgsl("", 6, body), 1, 6, |at, _| [22, 13, 14, 15, 11, 1][at as usize]);
}

#[test]
fn barriers_wait_for_the_whole_workgroup() {
    let body = "tile[i] = i + group; workgroupBarrier(); out[group * 150 + i] = tile[149 - i];";
    check(&wgsl("var<workgroup> tile: array<u32, 150>;", 150, body), 3, 450, |at, _| 149 - at % 150 + at / 150);
}

#[test]
fn subgroups_reconverge_after_a_branch() {
    let body = "var n = 0u; if i % 4 == 1 { n = subgroupAdd(1u); } out[i] = subgroupMax(n) + 100 * subgroupAdd(1u);";
    check(&wgsl("", 128, body), 1, 128, |_, size| size / 4 + 100 * size);
}

#[test]
fn a_spin_on_another_subgroup_or_an_earlier_workgroup_ends() {
    let body = "if i == 0 {
            while atomicLoad(&flags[group]) == 0 {}
            out[group] = atomicLoad(&flags[group]);
        } else if i == 127 || i == 63 && subgroup_is_small {
            while group > 0 && atomicLoad(&flags[group - 1]) == 0 {}
            atomicStore(&flags[group], group + 1);
        }";
    let body = format!("let subgroup_is_small = subgroupAdd(1u) < 64; {body}");
    check(&wgsl("", 128, &body), 5, 5, |at, _| at + 1);
}

#[test]
fn cancelling_names_the_loop_that_does_not_end() {
    let body = "\nwhile out[0] == 0 {\nfor (var k = 0u; k < 3; k++) { out[1] += k; } }";
    let (bindings, cancel) = (buffers(2), Cancel::default());
    let kernel = interpreter(&wgsl("", 1, body), 8);
    let ended = std::thread::scope(|scope| {
        let running = scope.spawn(|| kernel.dispatch(&Dispatch::new([1; 3], &bindings, &cancel)));
        while output(&bindings)[1] == 0 && !running.is_finished() {
            std::thread::yield_now();
        }
        cancel.raise();
        running.join().unwrap()
    });
    let Err(KernelError::Cancelled { origin }) = ended else { panic!("{ended:?}") };
    assert_eq!(origin.unwrap().line.unwrap().line, 2);
}
