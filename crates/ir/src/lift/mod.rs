//! From a SPIR-V module to a [`Shader`].
//!
//! Only what the entry point reaches is lifted, so an unused type or function is never a reason to refuse. Nothing
//! here trusts the module, but most checks of types are left to the verifier, which always runs afterwards.

mod body;
mod carry;
mod constants;
mod control;
mod entry;
mod extents;
mod globals;
mod graph;
mod images;
mod instructions;
mod interface;
mod long_vectors;
mod memory;
pub(crate) mod opcodes;
mod scopes;
mod sources;
mod subgroups;
mod types;
mod variables;
mod whole;

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use spirkit_spirv::constants::{Constants, Parts};
use spirkit_spirv::limits::{MAX_SHADER_SIZE, MAX_TYPE_DEPTH};
use spirkit_spirv::{Decorated, Decoration, Diagnostic, Id, IdMap, Inst, Module};

use crate::error::{Locate, Result, UNSUPPORTED, malformed, unsupported};
use crate::{ConstantId, Decorations, FunctionId, GlobalId, Op, Shader, SourceFileId, TypeId};
use body::Instance;
pub use interface::{EntryPointInfo, LiftOptions, SpecConstantInfo, Specialization, entry_points, spec_constants};
pub use whole::WholeModule;
pub(crate) use whole::{class_of, is_position, is_scope};

/// Lifts one entry point, and verifies the result.
pub fn lift(module: &Module, options: &LiftOptions) -> std::result::Result<Shader, Diagnostic> {
    let entry = interface::choose_entry(module, options)?;
    let shader = Lifter::new(module, entry, options).run(entry).at(entry).map_err(|error| *error)?;
    crate::verify(&shader)?;
    Ok(shader)
}

/// What is shared by the functions of a shader.
struct Lifter<'m> {
    module: &'m Module,
    /// `None` when specialisation constants stay symbolic.
    specialization: Option<FxHashMap<u32, u64>>,
    carry_unknown: bool,
    /// `None` unless this is a [`WholeModule`].
    whole: Option<whole::Tables>,
    shader: Shader,
    types: types::Tables,
    constants: IdMap<ConstantId>,
    /// Worked out when an `OpSpecConstantOp` first needs it, with the composites that have been lifted from it.
    evaluated: OnceCell<Constants<'m>>,
    composites: FxHashMap<(Parts, TypeId), ConstantId>,
    globals: IdMap<GlobalId>,
    /// `None` unless debug variables are wanted.
    variables: Option<variables::Variables>,
    debug_results: bool,
    /// By the `OpString` of their names.
    source_files: IdMap<SourceFileId>,
    /// The functions that calls have asked for, by handle.
    instances: Vec<Instance<'m>>,
    instance_handles: FxHashMap<(Id, Vec<(TypeId, memory::Qualifiers)>), FunctionId>,
    /// Whether the entry point's default fast-math mode forbids contraction.
    always_precise: bool,
    /// Whether outputs go to transform feedback, and so have offsets that are no part of their layout.
    has_feedback: bool,
    type_depth: usize,
    work: u64,
}

impl<'m> Lifter<'m> {
    fn new(module: &'m Module, entry: Inst<'m>, options: &LiftOptions) -> Self {
        Self {
            module,
            specialization: match &options.specialization {
                Specialization::Keep => None,
                Specialization::Fold(values) => Some(values.iter().copied().collect()),
            },
            carry_unknown: options.carry_unknown,
            whole: None,
            shader: Shader { generator: module.generator(), ..Shader::empty(entry.string(2), entry.value(0)) },
            types: types::Tables::new(module),
            constants: module.id_map(),
            evaluated: OnceCell::new(),
            composites: FxHashMap::default(),
            globals: module.id_map(),
            variables: options.debug_variables.then(|| variables::Variables::new(module)),
            debug_results: options.debug_results,
            source_files: module.id_map(),
            instances: Vec::new(),
            instance_handles: FxHashMap::default(),
            always_precise: false,
            has_feedback: false,
            type_depth: 0,
            work: 0,
        }
    }

    fn run(mut self, entry: Inst<'m>) -> Result<Shader> {
        self.describe_entry(entry)?;
        self.instance(entry.id(1), Vec::new())?;
        self.lift_functions()?;
        if self.types.has_long_vectors {
            long_vectors::scalarize(&mut self.shader)?;
        }
        self.complete_globals(entry);
        Ok(self.shader)
    }

    /// Lifts the functions that have been asked for, and those that they call.
    fn lift_functions(&mut self) -> Result {
        while let Some(instance) = self.instances.get(self.shader.functions.len()).cloned() {
            let function = body::lift_function(self, &instance).at(instance.declaration)?;
            self.shader.functions.push(function);
        }
        // Once callees come before their callers, only a recursive call names a function that is not earlier.
        self.shader.order_functions();
        for (id, function) in self.shader.functions.iter() {
            if let Some((_, call)) =
                function.insts.iter().find(|(_, it)| matches!(it.op, Op::Call(callee) if callee >= id))
            {
                return Err(malformed("this call is recursive")).at(call.origin);
            }
        }
        Ok(())
    }

    fn def(&self, id: Id) -> Result<Inst<'m>> {
        self.module.def(id).ok_or_else(|| malformed(format_args!("{id} is not defined")))
    }

    fn name(&self, id: Id) -> Option<String> {
        interface::name_of(self.module, id)
    }

    fn is_decorated(&self, id: Id, decoration: Decoration) -> bool {
        self.module.decoration(id, decoration).is_some()
    }

    /// Whether what this error refuses is to be carried instead.
    fn carries(&self, error: &Diagnostic) -> bool {
        self.carry_unknown && error.code.as_deref() == Some(UNSUPPORTED)
    }

    /// Accounts for work that could otherwise grow faster than the module.
    fn spend(&mut self, work: usize) -> Result {
        self.work += work as u64;
        if self.work > MAX_SHADER_SIZE { Err(unsupported("a shader of this size")) } else { Ok(()) }
    }

    /// Follows a reference from one type or constant to another.
    fn descend<T>(&mut self, inst: Inst<'m>, follow: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.type_depth >= MAX_TYPE_DEPTH {
            return Err(too_deep()).at(inst);
        }
        self.type_depth += 1;
        let result = follow(self);
        self.type_depth -= 1;
        result.at(inst)
    }
}

fn too_deep() -> Box<Diagnostic> {
    malformed(format_args!("a type holds itself, or nests over {MAX_TYPE_DEPTH} deep"))
}

/// The decorations that the IR has no field for.
fn other_decorations<'m>(all: impl Iterator<Item = Decorated<'m>>) -> Decorations {
    const WITH_FIELDS: [Decoration; 5] = [
        Decoration::Offset,
        Decoration::MatrixStride,
        Decoration::ArrayStride,
        Decoration::DescriptorSet,
        Decoration::Binding,
    ];
    let others = all.filter(|it| !WITH_FIELDS.contains(&it.decoration));
    let words = |it: Decorated<'m>| it.parameters().flat_map(|parameter| parameter.words).copied().collect();
    Decorations(others.map(|it| (it.decoration, words(it))).collect())
}
