//! Room on the stack for code that recurses once for each level of a shader's nesting.
//!
//! The caller's thread may be a test's or a Vulkan program's, so a deep shader is followed on a stack of our own.

use std::cell::Cell;

use crate::{Op, Shader};

/// Up to this many levels, any thread's stack will do.
const SHALLOW: usize = 32;

/// Several times what the hungriest stage takes in a debug build. Pages that are not touched cost nothing.
const BYTES_PER_LEVEL: usize = 64 << 10;

/// Does `work`, which may recurse through `levels` of [nesting](Shader::nesting).
pub fn with_stack<T>(levels: usize, work: impl FnOnce() -> T) -> T {
    if levels <= SHALLOW { work() } else { stacker::grow((levels + SHALLOW) * BYTES_PER_LEVEL, work) }
}

/// Does the work one level down, for recursion that cannot know beforehand how deep it will go.
pub(crate) fn deeper<T>(work: impl FnOnce() -> T) -> T {
    // Counted, since to find the end of the main thread's stack takes longer than a small shader does.
    thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });
    let depth = DEPTH.replace(DEPTH.get() + 1);
    let result =
        if depth < SHALLOW { work() } else { stacker::maybe_grow(4 * BYTES_PER_LEVEL, 64 * BYTES_PER_LEVEL, work) };
    DEPTH.set(depth);
    result
}

impl Shader {
    /// How deep constructs and calls nest once every call is inlined.
    pub fn nesting(&self) -> usize {
        let mut depths: Vec<usize> = Vec::new();
        for (_, function) in self.functions.iter() {
            let (mut deepest, mut blocks) = (0, vec![(function.body, 1)]);
            while let Some((block, depth)) = blocks.pop() {
                deepest = deepest.max(depth);
                for op in function.blocks[block].insts.iter().map(|&inst| &function.insts[inst].op) {
                    blocks.extend(op.blocks().map(|inner| (inner, depth + 1)));
                    if let Op::Call(callee) = op {
                        deepest = deepest.max(depth + depths.get(callee.index()).unwrap_or(&0));
                    }
                }
            }
            depths.push(deepest);
        }
        depths.into_iter().max().unwrap_or(0)
    }
}
