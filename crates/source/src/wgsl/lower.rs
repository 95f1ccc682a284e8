//! Passes over naga's IR that say, in the terms that naga has, what standard WGSL means.

use naga::{BinaryOperator, Binding, Block, BuiltIn, EntryPoint, Expression, Function, FunctionArgument, GatherMode};
use naga::{Literal, MathFunction, Module, PredeclaredType, Scalar, ShaderStage, Span, Statement, SwizzleComponent};
use naga::{Type, TypeInner, UniqueArena, VectorSize};

use super::edit::{self, Expressions, Lacking, Value, evaluate, rebuild, rewrite_statements};
use super::parse::StandIns;

pub fn lower(module: &mut Module, stand_ins: &StandIns) -> Result<(), Lacking> {
    let constants: Vec<_> = module.constants.iter().map(|(_, it)| module.global_expressions[it.init].clone()).collect();
    for Function { body, expressions, result, .. } in edit::functions(module) {
        rewrite_statements(body, &mut |mut statement, span, block| {
            match (&mut statement, &result) {
                (Statement::SubgroupGather { mode, .. }, _) => unsign_lane(mode, &constants, expressions, block, span),
                // naga ends every function with a bare `return`, even where nothing gets there.
                (Statement::Return { value: value @ None }, Some(result)) if block.iter().any(never_ends) => {
                    *value = Some(expressions.append(Expression::ZeroValue(result.ty), span));
                }
                (&mut Statement::Store { pointer, value }, _) => {
                    if let Some((_, swizzle)) = span.to_range().and_then(|it| stand_ins.swizzles.range(it).next()) {
                        store_swizzle(pointer, swizzle, value, expressions, block, span);
                        return Ok(());
                    }
                }
                _ => {}
            }
            block.push(statement, span);
            Ok(())
        })?;
    }
    for entry in &mut module.entry_points {
        if stand_ins.has_linear_index && entry.stage == ShaderStage::Compute {
            compute_linear_indices(entry, &mut module.types)?;
        }
    }
    // A shader with 16-bit integers of its own may share the type.
    if !stand_ins.has_short_integers {
        widen_exponents(module);
    }
    super::pointers::pass_paths(module)
}

/// naga makes the exponent of `frexp` as wide as its float, but it is always an `i32`.
fn widen_exponents(module: &mut Module) {
    for (predeclared, &result) in &module.special_types.predeclared_types {
        let mut ty = module.types[result].clone();
        if let PredeclaredType::FrexpResult { size, scalar: Scalar::F16 } = *predeclared
            && let TypeInner::Struct { members, span } = &mut ty.inner
        {
            let inner =
                size.map_or(TypeInner::Scalar(Scalar::I32), |size| TypeInner::Vector { size, scalar: Scalar::I32 });
            // It takes the narrow type's place, since a member's type must come before its structure.
            if module.types[members[1].ty].inner.scalar() != Some(Scalar::I32) {
                module.types.replace(members[1].ty, Type { name: Some("exponent".into()), inner });
            }
            (members[1].offset, *span) = (16, 32);
            module.types.replace(result, ty);
        }
    }
}

/// WGSL takes a lane's number as `i32` too. That of a broadcast must stay a constant.
fn unsign_lane(
    mode: &mut GatherMode,
    constants: &[Expression],
    values: &mut Expressions,
    block: &mut Block,
    span: Span,
) {
    let is_broadcast = matches!(mode, GatherMode::Broadcast(_) | GatherMode::QuadBroadcast(_));
    let Some(lane) = edit::lane(mode) else { return };
    let given = match &values[*lane] {
        Expression::Constant(constant) => &constants[constant.index()],
        other => other,
    };
    let unsigned = match *given {
        Expression::Literal(Literal::I32(number @ 0..)) => Expression::Literal(Literal::U32(number as u32)),
        Expression::Literal(_) => return,
        _ if is_broadcast => return,
        _ => Expression::As { expr: *lane, target: Scalar::U32 },
    };
    *lane = evaluate(values, block, unsigned, span);
}

/// Whether it is a loop that nothing breaks out of.
fn never_ends(statement: &Statement) -> bool {
    fn breaks(statement: &Statement) -> bool {
        match statement {
            Statement::Break => true,
            Statement::Block(block) => block.iter().any(breaks),
            Statement::If { accept, reject, .. } => accept.iter().chain(reject.iter()).any(breaks),
            _ => false,
        }
    }
    matches!(statement, Statement::Loop { body, break_if: None, .. } if !body.iter().any(breaks))
}

/// `v.zx = e` was parsed as `v = e`, and becomes `v.z = e.x; v.x = e.y`.
fn store_swizzle(
    vector: Value,
    swizzle: &[SwizzleComponent],
    mut value: Value,
    expressions: &mut Expressions,
    block: &mut Block,
    span: Span,
) {
    // Only the operator of `v.zx += e` has the span of its whole statement.
    if let Expression::Binary { op, left, mut right } = expressions[value]
        && expressions.get_span(value) == span
    {
        let size = [VectorSize::Bi, VectorSize::Tri, VectorSize::Quad][swizzle.len().clamp(2, 4) - 2];
        let pattern = std::array::from_fn(|nth| swizzle[nth % swizzle.len()]);
        // Its operands differ in size, so it must not stay, even unused.
        *expressions.get_mut(value) = Expression::AccessIndex { base: left, index: 0 };
        if let Expression::Splat { value, .. } = expressions[right] {
            right = evaluate(expressions, block, Expression::Splat { size, value }, span);
        }
        let left = evaluate(expressions, block, Expression::Swizzle { size, vector: left, pattern }, span);
        value = evaluate(expressions, block, Expression::Binary { op, left, right }, span);
    }
    for (index, component) in (0..).zip(swizzle) {
        let pointer = Expression::AccessIndex { base: vector, index: component.index() };
        let pointer = evaluate(expressions, block, pointer, span);
        let value = evaluate(expressions, block, Expression::AccessIndex { base: value, index }, span);
        block.push(Statement::Store { pointer, value }, span);
    }
}

/// An id's linear index in a grid of extent `n` is `dot(id, (1, n.x, n.x * n.y))`.
fn compute_linear_indices(entry: &mut EntryPoint, types: &mut UniqueArena<Type>) -> Result<(), Lacking> {
    let span = entry.function.expressions.iter().next().map(|(it, _)| entry.function.expressions.get_span(it));
    let span = span.unwrap_or_default();
    let mut ty = |inner| types.insert(Type { name: None, inner }, Span::UNDEFINED);
    let uvec3 = ty(TypeInner::Vector { size: VectorSize::Tri, scalar: Scalar::U32 });
    let old = std::mem::take(&mut entry.function.arguments);
    let index_of = |argument: &FunctionArgument| match argument.binding {
        Some(Binding::BuiltIn(BuiltIn::VertexIndex)) => Some((BuiltIn::GlobalInvocationId, entry.workgroup_size)),
        Some(Binding::BuiltIn(BuiltIn::InstanceIndex)) => Some((BuiltIn::WorkGroupId, [1; 3])),
        _ => None,
    };
    let is_fixed = entry.workgroup_size_overrides.is_none_or(|[x, y, _]| x.is_none() && y.is_none());
    if old.iter().any(|it| index_of(it).is_some()) && !(is_fixed && old.iter().all(|it| it.binding.is_some())) {
        return Err(Lacking("a linear index beside a structure of built-ins, or an overridden workgroup size", span));
    }
    let mut new = Vec::<FunctionArgument>::new();
    let mut argument = |wanted: FunctionArgument| {
        let same = new.iter().position(|it| it.binding.is_some() && it.binding == wanted.binding);
        Expression::FunctionArgument(same.unwrap_or_else(|| {
            new.push(wanted);
            new.len() - 1
        }) as u32)
    };
    rebuild(&mut entry.function, |_, expression, expressions| {
        let Expression::FunctionArgument(nth) = expression else { return expression };
        let Some((id, size)) = index_of(&old[nth as usize]) else { return argument(old[nth as usize].clone()) };
        let mut add = |expression| expressions.append(expression, span);
        let [id, groups] = [id, BuiltIn::NumWorkGroups]
            .map(|it| add(argument(FunctionArgument { name: None, ty: uvec3, binding: Some(Binding::BuiltIn(it)) })));
        let mut strides = vec![add(Expression::Literal(Literal::U32(1)))];
        for axis in 0..2 {
            let count = add(Expression::AccessIndex { base: groups, index: axis as u32 });
            let factors = [count, add(Expression::Literal(Literal::U32(size[axis])))];
            let multiply = |left, right| add(Expression::Binary { op: BinaryOperator::Multiply, left, right });
            strides.push(factors.into_iter().fold(strides[axis], multiply));
        }
        let strides = add(Expression::Compose { ty: uvec3, components: strides });
        Expression::Math { fun: MathFunction::Dot, arg: id, arg1: Some(strides), arg2: None, arg3: None }
    })?;
    entry.function.arguments = new;
    Ok(())
}

/// A `let` is no constant, so dividing or shifting by one is never an error. naga's validator sees its value all the
/// same, unless that is behind a `select`.
pub fn hide_values_of_lets(function: &mut Function) -> Result<(), Lacking> {
    fn holds_let(function: &Function, value: Value) -> bool {
        function.named_expressions.contains_key(&value)
            || match &function.expressions[value] {
                Expression::Splat { value, .. } => holds_let(function, *value),
                Expression::Compose { components, .. } => components.iter().any(|&it| holds_let(function, it)),
                _ => false,
            }
    }
    use BinaryOperator::{Divide, Modulo, ShiftLeft, ShiftRight};
    let is_checked = |expression: &Expression| match *expression {
        Expression::Binary { op: Divide | Modulo | ShiftLeft | ShiftRight, right, .. } => holds_let(function, right),
        _ => false,
    };
    let checked: Vec<bool> = function.expressions.iter().map(|(_, expression)| is_checked(expression)).collect();
    if !checked.contains(&true) {
        return Ok(());
    }
    rebuild(function, |old, mut expression, expressions| {
        if let Expression::Binary { right, .. } = &mut expression
            && checked[old.index()]
        {
            let condition = expressions.append(Expression::Literal(Literal::Bool(true)), Span::UNDEFINED);
            let select = Expression::Select { condition, accept: *right, reject: *right };
            *right = expressions.append(select, Span::UNDEFINED);
        }
        expression
    })
}
