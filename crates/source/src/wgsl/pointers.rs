//! Pointer parameters. WGSL passes a pointer to any part of any variable; SPIR-V, only one to a whole variable of the
//! invocation's own.
//!
//! So a function is copied for each *path* that its callers pass, and the copy walks that path itself:
//!
//! ```text
//! fn put(cell: ptr<workgroup, u32>) { *cell = 9; }   →   fn put(i: u32) { tile[i].count = 9; }
//! put(&tile[x].count);                                →   put(x);
//! ```

use std::collections::HashMap;

use naga::{AddressSpace, Arena, Expression, Function, FunctionArgument, GlobalVariable, Handle, Module, Scalar};
use naga::{Span, Statement, Type, TypeInner, UniqueArena};
use spirkit_spirv::limits::MAX_WGSL_FUNCTION_COPIES;

use super::edit::{Expressions, Lacking, Value, evaluate, rebuild, rewrite_statements};

/// How a copy comes by one of the original's arguments.
#[derive(Clone, PartialEq, Eq, Hash)]
struct AccessPath {
    root: PathStart,
    /// Each is a constant index, or else one more argument.
    steps: Vec<Option<u32>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum PathStart {
    Global(Handle<GlobalVariable>),
    /// An argument of this type.
    Passed(Handle<Type>),
}

struct Copier<'a> {
    originals: &'a Arena<Function>,
    types: &'a mut UniqueArena<Type>,
    /// Each comes after those that it calls, as naga requires.
    copies: Arena<Function>,
    known: HashMap<(Handle<Function>, Vec<AccessPath>), Handle<Function>>,
}

pub fn pass_paths(module: &mut Module) -> Result<(), Lacking> {
    let space = |types: &UniqueArena<Type>, argument: &FunctionArgument| types[argument.ty].inner.pointer_space();
    let takes_pointer = |function: &Function| function.arguments.iter().any(|it| space(&module.types, it).is_some());
    if !module.functions.iter().any(|(_, function)| takes_pointer(function)) {
        return Ok(());
    }
    let originals = module.functions.take();
    let mut copier =
        Copier { originals: &originals, types: &mut module.types, copies: Arena::new(), known: HashMap::new() };
    // Those that nothing calls must still be validated.
    for (handle, function) in originals.iter() {
        if function.arguments.iter().all(|it| matches!(space(copier.types, it), None | Some(AddressSpace::Function))) {
            copier.copy(handle, function.arguments.iter().map(AccessPath::whole).collect())?;
        }
    }
    for entry in &mut module.entry_points {
        copier.redirect_calls(&mut entry.function)?;
    }
    module.functions = copier.copies;
    Ok(())
}

impl AccessPath {
    fn whole(argument: &FunctionArgument) -> Self {
        Self { root: PathStart::Passed(argument.ty), steps: Vec::new() }
    }
}

impl Copier<'_> {
    fn ty(&mut self, inner: TypeInner) -> Handle<Type> {
        self.types.insert(Type { name: None, inner }, Span::UNDEFINED)
    }

    fn copy(&mut self, original: Handle<Function>, paths: Vec<AccessPath>) -> Result<Handle<Function>, Lacking> {
        let (key, span) = ((original, paths), self.originals.get_span(original));
        if let Some(&copy) = self.known.get(&key) {
            return Ok(copy);
        }
        if self.copies.len() > self.originals.len() + MAX_WGSL_FUNCTION_COPIES {
            return Err(Lacking("room for so many different pointers to be passed", span));
        }
        let mut function = self.originals[original].clone();
        if !key.1.iter().cloned().eq(function.arguments.iter().map(AccessPath::whole)) {
            self.walk_paths(&mut function, &key.1)?;
        }
        self.redirect_calls(&mut function)?;
        let copy = self.copies.append(function, span);
        self.known.insert(key, copy);
        Ok(copy)
    }

    /// Replaces each argument with the end of its path.
    fn walk_paths(&mut self, function: &mut Function, paths: &[AccessPath]) -> Result<(), Lacking> {
        let index_type = self.ty(TypeInner::Scalar(Scalar::U32));
        let originals = std::mem::take(&mut function.arguments);
        let mut arguments = Vec::new();
        // naga lists the arguments first among the expressions, once each and in order.
        rebuild(function, |_, expression, expressions| {
            let Expression::FunctionArgument(nth) = expression else { return expression };
            let (path, name) = (&paths[nth as usize], &originals[nth as usize].name);
            let mut argument = |ty, name| {
                arguments.push(FunctionArgument { name, ty, binding: None });
                Expression::FunctionArgument(arguments.len() as u32 - 1)
            };
            let mut pointer = match path.root {
                PathStart::Global(global) => Expression::GlobalVariable(global),
                PathStart::Passed(ty) => argument(ty, name.clone()),
            };
            for &step in &path.steps {
                let base = expressions.append(pointer, Span::UNDEFINED);
                pointer = match step {
                    Some(index) => Expression::AccessIndex { base, index },
                    None => {
                        let index = expressions.append(argument(index_type, None), Span::UNDEFINED);
                        Expression::Access { base, index }
                    }
                };
            }
            pointer
        })?;
        function.arguments = arguments;
        Ok(())
    }

    fn redirect_calls(&mut self, caller: &mut Function) -> Result<(), Lacking> {
        let Function { body, expressions, arguments: parameters, local_variables, .. } = caller;
        rewrite_statements(body, &mut |statement, span, block| {
            let Statement::Call { function, arguments, result } = statement else {
                block.push(statement, span);
                return Ok(());
            };
            let declared = &self.originals[function].arguments;
            if declared.len() != arguments.len() {
                return Err(Lacking("a call with another number of arguments than the function has", span));
            }
            let (mut paths, mut passed) = (Vec::new(), Vec::new());
            for (argument, parameter) in arguments.into_iter().zip(declared) {
                let is_pointer = self.types[parameter.ty].inner.pointer_space().is_some();
                let (variable, steps, indices) = follow(expressions, argument);
                let root = match expressions[variable] {
                    Expression::GlobalVariable(global) if is_pointer => PathStart::Global(global),
                    Expression::LocalVariable(local) if is_pointer && !steps.is_empty() => {
                        let base = local_variables[local].ty;
                        PathStart::Passed(self.ty(TypeInner::Pointer { base, space: AddressSpace::Function }))
                    }
                    Expression::FunctionArgument(nth) if is_pointer => PathStart::Passed(parameters[nth as usize].ty),
                    _ => {
                        paths.push(AccessPath::whole(parameter));
                        passed.push(argument);
                        continue;
                    }
                };
                if let PathStart::Passed(_) = root {
                    passed.push(variable);
                }
                for expr in indices {
                    passed.push(evaluate(expressions, block, Expression::As { expr, target: Scalar::U32 }, span));
                }
                paths.push(AccessPath { root, steps });
            }
            let function = self.copy(function, paths)?;
            if let Some(result) = result {
                *expressions.get_mut(result) = Expression::CallResult(function);
            }
            block.push(Statement::Call { function, arguments: passed, result }, span);
            Ok(())
        })
    }
}

/// Where a chain of accesses starts, its steps, and the indices among them that are not constant.
fn follow(expressions: &Expressions, mut pointer: Value) -> (Value, Vec<Option<u32>>, Vec<Value>) {
    let (mut steps, mut indices) = (Vec::new(), Vec::new());
    loop {
        match expressions[pointer] {
            Expression::AccessIndex { base, index } => {
                steps.insert(0, Some(index));
                pointer = base;
            }
            Expression::Access { base, index } => {
                steps.insert(0, None);
                indices.insert(0, index);
                pointer = base;
            }
            _ => return (pointer, steps, indices),
        }
    }
}
