//! Walking and editing naga's IR, for which naga exports no tools.
//!
//! A function's expressions lie in an arena, each after its operands, and an `Emit` statement says where a range of
//! them is evaluated. What only a statement needs can be appended. To give an expression a new operand, the arena has
//! to be [rebuilt](rebuild).

use naga::{Arena, AtomicFunction, Block, Expression, Function, GatherMode, Handle, Module, Range, Span, Statement};
use naga::{ImageQuery, SampleLevel};

pub type Expressions = Arena<Expression>;
pub type Value = Handle<Expression>;

/// Valid WGSL that cannot be compiled.
pub struct Lacking(pub &'static str, pub Span);

pub fn functions(module: &mut Module) -> impl Iterator<Item = &mut Function> {
    let entries = module.entry_points.iter_mut().map(|entry| &mut entry.function);
    module.functions.iter_mut().map(|(_, function)| function).chain(entries)
}

pub fn inner_blocks(statement: &mut Statement) -> Vec<&mut Block> {
    match statement {
        Statement::Block(block) => vec![block],
        Statement::If { accept, reject, .. } => vec![accept, reject],
        Statement::Loop { body, continuing, .. } => vec![body, continuing],
        Statement::Switch { cases, .. } => cases.iter_mut().map(|case| &mut case.body).collect(),
        _ => Vec::new(),
    }
}

/// Hands `rewrite` each statement, inner ones first, and the block so far, to which it adds what takes its place.
pub fn rewrite_statements(
    block: &mut Block,
    rewrite: &mut impl FnMut(Statement, Span, &mut Block) -> Result<(), Lacking>,
) -> Result<(), Lacking> {
    for (mut statement, span) in std::mem::take(block).span_into_iter() {
        for inner in inner_blocks(&mut statement) {
            rewrite_statements(inner, rewrite)?;
        }
        rewrite(statement, span, block)?;
    }
    Ok(())
}

/// Appends an expression, and evaluates it at the end of `block`.
pub fn evaluate(expressions: &mut Expressions, block: &mut Block, expression: Expression, span: Span) -> Value {
    let value = expressions.append(expression, span);
    emit(expressions, block, [value], span);
    value
}

fn emit(expressions: &Expressions, block: &mut Block, values: impl IntoIterator<Item = Value>, span: Span) {
    for value in values.into_iter().filter(|&value| !expressions[value].needs_pre_emit()) {
        block.push(Statement::Emit(Range::new_from_bounds(value, value)), span);
    }
}

/// Copies the expressions to a new arena. `rewrite` gets each one's old handle and its copy, and gives what takes its
/// place, after appending any operands that this needs. They are evaluated where the old one was; those of an
/// argument, at the function's start.
pub fn rebuild(
    function: &mut Function,
    mut rewrite: impl FnMut(Value, Expression, &mut Expressions) -> Expression,
) -> Result<(), Lacking> {
    let (mut new, mut prologue) = (Expressions::new(), Block::new());
    let (mut moved, mut added) = (Vec::<Value>::new(), Vec::new());
    for (old, mut expression, span) in function.expressions.drain() {
        let start = new.len();
        let is_argument = matches!(expression, Expression::FunctionArgument(_));
        for operand in operands(&mut expression) {
            *operand = moved[operand.index()];
        }
        let expression = rewrite(old, expression, &mut new);
        moved.push(new.append(expression, span));
        added.push(new.range_from(start));
        if is_argument {
            emit(&new, &mut prologue, new.range_from(start), span);
        }
    }
    rewrite_statements(&mut function.body, &mut |mut statement, span, block| {
        if let Statement::Emit(range) = statement {
            emit(&new, block, range.flat_map(|old| added[old.index()].clone()), span);
            return Ok(());
        }
        for value in values(&mut statement).ok_or(Lacking("this, in a function that traces rays", span))? {
            *value = moved[value.index()];
        }
        block.push(statement, span);
        Ok(())
    })?;
    function.body.splice(..0, prologue);
    for init in function.local_variables.iter_mut().filter_map(|(_, local)| local.init.as_mut()) {
        *init = moved[init.index()];
    }
    let names = std::mem::take(&mut function.named_expressions).into_iter();
    function.named_expressions = names.map(|(old, name)| (moved[old.index()], name)).collect();
    function.expressions = new;
    Ok(())
}

fn operands(expression: &mut Expression) -> Vec<&mut Value> {
    use Expression as E;
    match expression {
        E::Literal(_) | E::Constant(_) | E::Override(_) | E::ZeroValue(_) => Vec::new(),
        E::FunctionArgument(_) | E::GlobalVariable(_) | E::LocalVariable(_) => Vec::new(),
        E::CallResult(_) | E::AtomicResult { .. } | E::WorkGroupUniformLoadResult { .. } => Vec::new(),
        E::RayQueryProceedResult | E::SubgroupBallotResult | E::SubgroupOperationResult { .. } => Vec::new(),
        E::Compose { components, .. } => components.iter_mut().collect(),
        E::AccessIndex { base: a, .. } | E::Splat { value: a, .. } | E::Swizzle { vector: a, .. } => vec![a],
        E::Load { pointer: a } | E::ArrayLength(a) | E::Relational { argument: a, .. } => vec![a],
        E::Unary { expr, .. } | E::Derivative { expr, .. } | E::As { expr, .. } | E::Bitcast { expr, .. } => vec![expr],
        E::RayQueryVertexPositions { query, .. } | E::RayQueryGetIntersection { query, .. } => vec![query],
        E::HitObjectQuery { hit_object, .. } => vec![hit_object],
        E::Access { base: a, index: b } | E::Binary { left: a, right: b, .. } => vec![a, b],
        E::CooperativeLoad { data, .. } => vec![&mut data.pointer, &mut data.stride],
        E::Select { condition: a, accept: b, reject: c } | E::CooperativeMultiplyAdd { a, b, c } => vec![a, b, c],
        E::Math { arg, arg1, arg2, arg3, .. } => [arg].into_iter().chain(arg1).chain(arg2).chain(arg3).collect(),
        E::ImageQuery { image, query: ImageQuery::Size { level: Some(level) } } => vec![image, level],
        E::ImageQuery { image, .. } => vec![image],
        E::ImageLoad { image, coordinate, array_index, sample, level } => {
            [image, coordinate].into_iter().chain(array_index).chain(sample).chain(level).collect()
        }
        E::ImageSample { image, sampler, coordinate, array_index, offset, level, depth_ref, .. } => {
            let level = match level {
                SampleLevel::Auto | SampleLevel::Zero => Vec::new(),
                SampleLevel::Exact(level) | SampleLevel::Bias(level) => vec![level],
                SampleLevel::Gradient { x, y } => vec![x, y],
            };
            let optional = [array_index, offset, depth_ref].into_iter().flatten();
            [image, sampler, coordinate].into_iter().chain(optional).chain(level).collect()
        }
    }
}

/// Its operands and results. `None` for naga's own extensions that trace rays.
fn values(statement: &mut Statement) -> Option<Vec<&mut Value>> {
    use Statement as S;
    fn comparand(function: &mut AtomicFunction) -> Option<&mut Value> {
        if let AtomicFunction::Exchange { compare } = function { compare.as_mut() } else { None }
    }
    Some(match statement {
        S::RayQuery { .. } | S::RayPipelineFunction(_) | S::HitObject { .. } => return None,
        S::Emit(_) | S::Block(_) | S::Break | S::Continue | S::Kill => Vec::new(),
        S::ControlBarrier(_) | S::MemoryBarrier(_) => Vec::new(),
        S::If { condition: a, .. } | S::Switch { selector: a, .. } => vec![a],
        S::Loop { break_if: a, .. } | S::Return { value: a } => a.iter_mut().collect(),
        S::Store { pointer: a, value: b } | S::WorkGroupUniformLoad { pointer: a, result: b } => vec![a, b],
        S::SubgroupCollectiveOperation { argument, result, .. } => vec![argument, result],
        S::SubgroupBallotFindBit { argument, result, .. } => vec![argument, result],
        S::SubgroupBallot { result, predicate } => [result].into_iter().chain(predicate).collect(),
        S::SubgroupGather { mode, argument, result } => [argument, result].into_iter().chain(lane(mode)).collect(),
        S::CooperativeStore { target, data } => vec![target, &mut data.pointer, &mut data.stride],
        S::Call { arguments, result, .. } => arguments.iter_mut().chain(result).collect(),
        S::DebugPrintf { arguments, .. } => arguments.iter_mut().collect(),
        S::Atomic { pointer, fun, value, result } => {
            [pointer, value].into_iter().chain(comparand(fun)).chain(result).collect()
        }
        S::ImageStore { image, coordinate, array_index, value } => {
            [image, coordinate, value].into_iter().chain(array_index).collect()
        }
        S::ImageAtomic { image, coordinate, array_index, fun, value } => {
            [image, coordinate, value].into_iter().chain(array_index).chain(comparand(fun)).collect()
        }
    })
}

/// The operand that says which lane is read.
pub fn lane(mode: &mut GatherMode) -> Option<&mut Value> {
    use GatherMode as G;
    match mode {
        G::BroadcastFirst | G::QuadSwap(_) => None,
        G::Broadcast(lane) | G::QuadBroadcast(lane) => Some(lane),
        G::Shuffle(lane) | G::ShuffleDown(lane) | G::ShuffleUp(lane) | G::ShuffleXor(lane) => Some(lane),
    }
}
