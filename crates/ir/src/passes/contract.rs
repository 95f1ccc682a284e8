//! Fuses a sum with the product that it alone uses, so that both engines round in the same places.
//!
//! A product that is used twice stays whole: its users would otherwise see different values. Halves are not fused,
//! since their arithmetic goes through wider floats and gains nothing.

use crate::scalar::Num;
use crate::{Edit, Editor, Function, InstId, Op, Pure, Shader, Value};

pub(super) fn fuse_multiply_adds(shader: &mut Shader) {
    for id in shader.functions.handles() {
        shader.edit(id, |editor| {
            let uses = editor.function.use_counts();
            let mut is_fused = vec![false; editor.function.insts.len()];
            editor.rewrite(|build, sum, _| {
                if let Some(product) = fuse(build, sum, &uses) {
                    is_fused[product.index()] = true;
                }
                Edit::Keep
            });
            for block in editor.function.blocks.values_mut() {
                block.insts.retain(|inst| is_fused.get(inst.index()) != Some(&true));
            }
        });
    }
}

/// Turns `sum` into an `Fma` if it can be one, and returns the product that is then unused.
fn fuse(build: &mut Editor<'_>, sum: InstId, uses: &[u32]) -> Option<InstId> {
    let inst = &build.function.insts[sum];
    let (Op::Pure(op @ (Pure::FAdd | Pure::FSub)), false, &[left, right]) = (&inst.op, inst.precise, &inst.args[..])
    else {
        return None;
    };
    let (scalar, size) = build.type_of(left).components()?;
    if scalar.num() == Num::F16 {
        return None;
    }
    let subtracts = *op == Pure::FSub;
    let sides = [(left, right, false), (right, left, true)];
    let (product, mut addend, is_second) = sides
        .into_iter()
        .find_map(|(side, other, is_second)| Some((lone_product(build.function, side, uses)?, other, is_second)))?;
    let [mut first, mut second] = [0, 1].map(|operand| build.function.insts[product].args[operand]);
    if build.function.insts[product].op == Op::Pure(Pure::VectorTimesScalar) {
        second = build.emit(Op::Construct, build.function.values[first].ty, &vec![second; size.into()]);
    }
    if subtracts {
        let negated = if is_second { &mut first } else { &mut addend };
        *negated = build.apply(Pure::FNegate, &[*negated]);
    }
    let inst = &mut build.function.insts[sum];
    (inst.op, inst.args) = (Op::Pure(Pure::Fma), [first, second, addend].into());
    Some(product)
}

fn lone_product(function: &Function, value: Value, uses: &[u32]) -> Option<InstId> {
    function.producer(value).filter(|&product| {
        let inst = &function.insts[product];
        matches!(inst.op, Op::Pure(Pure::FMul | Pure::VectorTimesScalar)) && !inst.precise && uses[value.index()] == 1
    })
}
