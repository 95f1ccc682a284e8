//! Functions: scopes, jumps, calls, and the bounds on their size.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use spirkit_spirv::ExecutionModel;
use spirkit_spirv::limits::{MAX_SHADER_NESTING, MAX_SHADER_SIZE, MAX_VALUE_SCALARS, MAX_VARIABLE_BYTES};

use super::computations::{Signless, computation_fits, mismatch};
use super::declarations::{Measures, check_initializer, variable_size};
use super::effects::Signature;
use super::require;
use crate::error::{Locate, Result, malformed, unsupported};
use crate::stack::deeper;
use crate::{
    BlockId, Case, CooperativeOp, EntryPoint, Function, Inst, InstId, Op, OpaqueOperand, Origin, Shader, Space, Target,
    Terminator, Type, TypeId, Value, ValueDef,
};

type Types = SmallVec<[TypeId; 8]>;

/// What a function comes to with every call inlined.
#[derive(Clone, Copy, Default)]
struct Cost {
    size: u64,
    nesting: usize,
    variable_bytes: u64,
}

impl Cost {
    fn add(&mut self, other: Cost) -> Result {
        self.size += other.size;
        self.nesting = self.nesting.max(other.nesting);
        self.variable_bytes += other.variable_bytes;
        if self.size > MAX_SHADER_SIZE {
            Err(unsupported(format_args!(
                "a shader of over {MAX_SHADER_SIZE} scalar operations, with its calls inlined,"
            )))
        } else if self.nesting > MAX_SHADER_NESTING {
            Err(unsupported(format_args!("nesting of control flow and calls over {MAX_SHADER_NESTING} deep")))
        } else if self.variable_bytes > MAX_VARIABLE_BYTES.into() {
            Err(unsupported(format_args!("a shader with over {MAX_VARIABLE_BYTES} bytes of variables")))
        } else {
            Ok(())
        }
    }
}

pub(super) fn check_all(shader: &Shader, measures: &Measures) -> Result {
    let mut costs = Vec::new();
    for (_, function) in shader.functions.iter() {
        costs.push(Checker::new(shader, measures, &costs, function).check()?);
    }
    shader.entries().try_for_each(|entry| check_entry(shader, entry))?;
    require!(shader.exports.iter().all(|&export| shader.functions.get(export).is_some()), "an export is no function");
    let mut cost = costs[shader.entry.function.index()];
    for (_, global) in shader.globals.iter().filter(|(_, global)| global.used) {
        let variable_bytes =
            variable_size(shader, measures, global.ty, global.initializer.is_some()).at(global.origin)?;
        cost.add(Cost { variable_bytes, ..Cost::default() }).at(global.origin)?;
    }
    Ok(())
}

fn check_entry(shader: &Shader, entry: &EntryPoint) -> Result {
    let main = shader.functions.get(entry.function).ok_or_else(|| malformed("the entry point has no function"))?;
    if main.result.is_some() || !main.blocks[main.body].params.is_empty() {
        return Err(malformed("the entry point must take and return nothing")).at(main.blocks[main.body].origin);
    }
    require!(!entry.workgroup_size.contains(&0), "the workgroup is empty");
    let mut sizes = entry.symbolic_workgroup_size.iter().flatten();
    require!(sizes.all(|&size| shader.constants.get(size).is_some()), "the workgroup size is no constant");
    Ok(())
}

struct Checker<'a> {
    shader: &'a Shader,
    measures: &'a Measures,
    /// Of the functions that may be called.
    callees: &'a [Cost],
    function: &'a Function,
    cost: Cost,
    in_scope: Vec<bool>,
    /// The values in scope, in the order in which they came into it.
    defined: Vec<Value>,
    seen_blocks: Vec<bool>,
    seen_insts: Vec<bool>,
    /// By instruction, for the enclosing constructs: which of their blocks is being checked.
    inside: Vec<Option<usize>>,
    depth: usize,
}

impl<'a> Checker<'a> {
    fn new(shader: &'a Shader, measures: &'a Measures, callees: &'a [Cost], function: &'a Function) -> Self {
        Self {
            shader,
            measures,
            callees,
            function,
            cost: Cost::default(),
            in_scope: vec![false; function.values.len()],
            defined: Vec::new(),
            seen_blocks: vec![false; function.blocks.len()],
            seen_insts: vec![false; function.insts.len()],
            inside: vec![None; function.insts.len()],
            depth: 0,
        }
    }

    fn check(mut self) -> Result<Cost> {
        let (shader, function) = (self.shader, self.function);
        let types = function.values.iter().map(|(_, value)| value.ty);
        let mut types = types.chain(function.locals.iter().map(|(_, local)| local.ty)).chain(function.result);
        require!(types.all(|ty| shader.types.get(ty).is_some()), "a value has no type");
        for (_, local) in function.locals.iter() {
            self.check_local(local).at(local.origin)?;
        }
        self.check_block(function.body)?;
        if let Some(result) = function.result {
            self.check_value_type(result).at(function.blocks[function.body].origin)?;
        }
        Ok(self.cost)
    }

    fn check_local(&mut self, local: &crate::Local) -> Result {
        require!(
            matches!(self.shader.pointee(local.ty), Some((Space::Function, _))),
            "a local must be in Function memory"
        );
        check_initializer(self.shader, local.ty, local.initializer)?;
        self.check_origin(local.origin)?;
        let variable_bytes = variable_size(self.shader, self.measures, local.ty, local.initializer.is_some())?;
        self.cost.add(Cost { variable_bytes, ..Cost::default() })
    }

    fn check_origin(&self, origin: Origin) -> Result {
        require!(origin.line.is_none_or(|line| self.shader.sources.get(line.file).is_some()), "a line is in no file");
        require!(
            origin.call.is_none_or(|call| self.shader.call_sites.get(call).is_some()),
            "a call site does not exist"
        );
        Ok(())
    }

    fn check_value_type(&self, ty: TypeId) -> Result {
        let (shader, measure) = (self.shader, self.measures[ty]);
        require!(!measure.is_unsized, "a value cannot hold a runtime array");
        if measure.scalars > MAX_VALUE_SCALARS {
            return Err(unsupported(format_args!("a value of over {MAX_VALUE_SCALARS} scalars")));
        }
        if let Some((space, layout)) = shader.pointee(ty)
            && !matches!(space, Space::Function | Space::Private)
            && self.measures[shader.layouts[layout].ty].is_opaque
        {
            return Err(unsupported(format_args!("a handle, logical pointer or cooperative matrix in {space} memory")));
        }
        Ok(())
    }

    /// Brings values into scope.
    fn define(&mut self, values: &[Value], def: ValueDef) -> Result {
        for &value in values {
            let info = self.function.values.get(value).filter(|info| info.def == def);
            let info = info.ok_or_else(|| malformed(format_args!("value {value:?} is defined elsewhere")))?;
            require!(!std::mem::replace(&mut self.in_scope[value.index()], true), "value {value:?} is defined twice");
            self.check_value_type(info.ty)?;
            self.defined.push(value);
        }
        Ok(())
    }

    fn leave_scope(&mut self, kept: usize) {
        self.defined.drain(kept..).for_each(|value| self.in_scope[value.index()] = false);
    }

    /// The types of operands, which must be in scope.
    fn operand_types(&self, values: &[Value]) -> Result<Types> {
        let mut types = Types::new();
        for &value in values {
            types.push(self.operand_type(value)?);
        }
        Ok(types)
    }

    fn operand_type(&self, value: Value) -> Result<TypeId> {
        let shader = self.shader;
        let info = self.function.values.get(value).ok_or_else(|| malformed("an operand does not exist"))?;
        let declared = match info.def {
            ValueDef::Param(_) | ValueDef::Result(_) => {
                require!(self.in_scope[value.index()], "an operand is not defined on every path to this instruction");
                return Ok(info.ty);
            }
            ValueDef::Constant(_) if self.measures[info.ty].has_handle => {
                return Err(unsupported("a null or undefined handle"));
            }
            ValueDef::Constant(constant) => shader.constants.get(constant).map(|constant| constant.ty),
            ValueDef::Global(global) => shader.globals.get(global).filter(|global| global.used).map(|global| global.ty),
            ValueDef::Local(local) => self.function.locals.get(local).map(|local| local.ty),
        };
        require!(declared == Some(info.ty), "value {value:?} does not agree with its declaration");
        self.check_value_type(info.ty)?;
        Ok(info.ty)
    }

    fn types_of(&self, values: &[Value]) -> Result<Types> {
        let types = values.iter().map(|&value| self.function.values.get(value).map(|info| info.ty));
        types.collect::<Option<_>>().ok_or_else(|| malformed("a value does not exist"))
    }

    fn param_types(&self, block: BlockId) -> Result<Types> {
        self.types_of(&self.function.blocks.get(block).ok_or_else(|| malformed("a block does not exist"))?.params)
    }

    fn spend(&mut self, moved: &[TypeId]) -> Result {
        let size = moved.iter().fold(1u64, |size, &ty| size + self.measures[ty].scalars.min(MAX_SHADER_SIZE));
        self.cost.add(Cost { size, nesting: self.depth, variable_bytes: 0 })
    }

    /// Leaves the block's parameters in scope.
    fn check_block(&mut self, id: BlockId) -> Result {
        let block = self.function.blocks.get(id).ok_or_else(|| malformed("a block does not exist"))?;
        require!(!std::mem::replace(&mut self.seen_blocks[id.index()], true), "block {id:?} has two owners");
        self.define(&block.params, ValueDef::Param(id)).at(block.origin)?;
        let kept = self.defined.len();
        for &id in &block.insts {
            let inst = self.function.insts.get(id).ok_or_else(|| malformed("an instruction does not exist"))?;
            self.check_inst(id, inst).at(inst.origin)?;
            self.check_nested(id, inst)?;
            self.define(&inst.results, ValueDef::Result(id)).at(inst.origin)?;
        }
        self.check_origin(block.origin)?;
        self.check_terminator(&block.terminator).at(block.origin)?;
        self.leave_scope(kept);
        Ok(())
    }

    fn check_nested(&mut self, id: InstId, inst: &Inst) -> Result {
        let kept = self.defined.len();
        self.depth += 1;
        for (position, block) in inst.op.blocks().enumerate() {
            self.inside[id.index()] = Some(position);
            self.spend(&[]).at(inst.origin)?;
            deeper(|| self.check_block(block))?;
        }
        self.depth -= 1;
        self.inside[id.index()] = None;
        self.leave_scope(kept);
        Ok(())
    }

    fn check_inst(&mut self, id: InstId, inst: &Inst) -> Result {
        require!(!std::mem::replace(&mut self.seen_insts[id.index()], true), "instruction {id:?} is in two places");
        self.check_origin(inst.origin)?;
        let (shader, function) = (self.shader, self.function);
        let (args, results) = (self.operand_types(&inst.args)?, self.types_of(&inst.results)?);
        results.iter().try_for_each(|&ty| self.check_value_type(ty))?;
        let signature = Signature { shader, args: &args, result: results.first().copied() };
        let constant = |position: usize| shader.constant_bits(function.as_constant(inst.args[position])?);
        let has_no_params =
            || inst.op.blocks().all(|block| self.param_types(block).is_ok_and(|types| types.is_empty()));
        let fits = match (&inst.op, &args[..]) {
            (Op::If { .. }, &[condition]) => signature.signless(condition) == Some(Signless::BOOL) && has_no_params(),
            (Op::Switch(cases), &[selector]) => {
                signature.signless(selector).is_some_and(|it| cases_fit(cases, it)) && has_no_params()
            }
            (&Op::Loop { body, .. }, _) => self.param_types(body)? == args,
            _ if results.len() > 1 => false,
            (Op::Debug(binding), &[_]) => shader.variables.get(binding.variable).is_some() && results.is_empty(),
            (Op::Intrinsic(_), _) => true,
            (Op::Opaque(op), _) => op.operands.iter().filter(|it| **it == OpaqueOperand::Value).count() == args.len(),
            (&Op::Call(callee), _) => {
                let cost = *self
                    .callees
                    .get(callee.index())
                    .ok_or_else(|| malformed("a callee must come before its caller"))?;
                self.cost.add(Cost { nesting: self.depth + cost.nesting + 1, ..cost })?;
                let callee = &shader.functions[callee];
                let params = callee.blocks[callee.body].params.iter().map(|&param| callee.values[param].ty);
                params.eq(args.iter().copied()) && callee.result == signature.result
            }
            (op, _) => {
                signature.result.is_some_and(|result| computation_fits(shader, op, &args, result) == Some(true))
                    || signature.fits(op, constant) == Some(true)
            }
        };
        if !fits {
            return Err(mismatch(shader, &inst.op, &args, &results));
        }
        match inst.op {
            Op::Extract(_) | Op::Access | Op::Debug(_) => {}
            Op::Cooperative(CooperativeOp::MulAdd { .. }) => self.spend_on_product(args[0], results[0])?,
            _ => self.spend(&args)?,
        }
        self.spend(&results)
    }

    fn spend_on_product(&mut self, left: TypeId, product: TypeId) -> Result {
        let Type::CooperativeMatrix { columns: inner, .. } = self.shader.types[left] else { return Ok(()) };
        self.cost.add(Cost { size: self.measures[product].scalars * u64::from(inner), ..Cost::default() })
    }

    fn check_terminator(&mut self, terminator: &Terminator) -> Result {
        let given = self.operand_types(terminator.values())?;
        let wanted = match *terminator {
            Terminator::Jump { target, .. } => self.expected_by(target)?,
            Terminator::Return(_) => self.function.result.into_iter().collect(),
            Terminator::Discard if self.shader.entry.stage != ExecutionModel::Fragment => {
                return Err(malformed("only a fragment shader can discard"));
            }
            Terminator::Discard | Terminator::Unreachable => Types::new(),
        };
        if given != wanted {
            let list = |types: &Types| types.iter().map(|&ty| self.shader.type_name(ty)).collect::<Vec<_>>().join(", ");
            return Err(malformed(format_args!(
                "this carries ({}) where ({}) is expected",
                list(&given),
                list(&wanted)
            )));
        }
        self.spend(&given)
    }

    fn expected_by(&self, target: Target) -> Result<Types> {
        let (Target::Exit(id) | Target::Continue(id) | Target::Repeat(id) | Target::FallThrough(id)) = target;
        let position = self.inside.get(id.index()).copied().flatten();
        let position = position.ok_or_else(|| malformed("the jump names a construct that does not enclose it"))?;
        let construct = &self.function.insts[id];
        match (target, &construct.op, position) {
            (Target::Exit(_), ..) => self.types_of(&construct.results),
            (Target::Continue(_), &Op::Loop { continuing, .. }, 0) => self.param_types(continuing),
            (Target::Repeat(_), &Op::Loop { body, .. }, 1) => self.param_types(body),
            (Target::FallThrough(_), Op::Switch(cases), _) if position + 1 < cases.len() => Ok(Types::new()),
            _ => Err(malformed("the jump cannot be made from here")),
        }
    }
}

fn cases_fit(cases: &[Case], selector: Signless) -> bool {
    let mut seen = FxHashSet::default();
    let mut selectors = cases.iter().flat_map(|case| &case.selectors);
    selector.is_scalar_integer()
        && cases.iter().filter(|case| case.is_default).count() == 1
        && selectors.all(|&value| value & !selector.num.mask() == 0 && seen.insert(value))
}
