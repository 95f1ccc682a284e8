//! What is known of a module before its rules are checked.

mod entry_points;
mod opcodes;
mod pattern;
mod stages;
mod ty;
mod types;

use std::fmt::Display;
use std::ops::Range;

pub use entry_points::{EntryPoint, Reach};
pub use opcodes::*;
pub use pattern::*;
use rustc_hash::FxHashSet;
use spirkit_spirv::{
    AddressingModel, Api, BuiltIn, Capability, Decoration, Id, IdMap, Inst, InstIndex, MemoryModel, Module, Op,
    StorageClass, Version,
};
pub use stages::Stages;
pub use ty::Ty;
use types::Types;
pub use types::{Holds, Scalar};

use crate::Options;
use crate::report::{Check, either};

/// A function's place in the module.
pub struct Function {
    /// Its instructions, from `OpFunction` to `OpFunctionEnd`.
    pub range: Range<u32>,
    /// Its blocks, each from its label to its terminator.
    pub blocks: Vec<Range<u32>>,
    /// The instructions that name another function to run, each with that function.
    pub calls: Vec<(InstIndex, Id)>,
}

/// The module, the options, and tables that many rules read.
pub struct Context<'m> {
    pub module: &'m Module,
    pub options: &'m Options,
    pub version: Version,
    pub vulkan: bool,
    pub addressing: AddressingModel,
    pub memory_model: MemoryModel,
    pub functions: Vec<Function>,
    pub entry_points: Vec<EntryPoint<'m>>,
    /// For each function, the entry points that run it.
    pub reach: Vec<Reach>,
    /// Whether `Shader` is declared.
    pub shader: bool,
    /// The types of which only loads, stores and conversions are allowed, for want of a capability.
    pub storage_only: Holds,
    function_numbers: IdMap<usize>,
    capabilities: Vec<bool>,
    extensions: FxHashSet<String>,
    types: Types,
}

impl<'m> Context<'m> {
    pub fn new(module: &'m Module, options: &'m Options, functions: Vec<Function>) -> Self {
        let mut cx = Self {
            module,
            options,
            version: module.version(),
            vulkan: options.env.is_vulkan(),
            addressing: AddressingModel::Logical,
            memory_model: MemoryModel::GLSL450,
            functions,
            entry_points: Vec::new(),
            reach: Vec::new(),
            shader: false,
            storage_only: Holds::NOTHING,
            function_numbers: module.id_map(),
            capabilities: Vec::new(),
            extensions: FxHashSet::default(),
            types: Types::new(module),
        };
        for inst in module.globals() {
            match inst.op() {
                Op::Capability => cx.declare(inst.value(0)),
                Op::Extension => drop(cx.extensions.insert(inst.string(0))),
                Op::MemoryModel => (cx.addressing, cx.memory_model) = (inst.value(0), inst.value(1)),
                _ => {}
            }
        }
        cx.shader = cx.has(Capability::Shader);
        for (capability, ty) in
            [(Capability::Int8, Holds::INT8), (Capability::Int16, Holds::INT16), (Capability::Float16, Holds::FLOAT16)]
        {
            if cx.shader && !cx.has(capability) {
                cx.storage_only = cx.storage_only | ty;
            }
        }
        for (number, function) in cx.functions.iter().enumerate() {
            cx.function_numbers.insert(cx.inst(function.range.start).result().unwrap_or_default(), number);
        }
        cx.entry_points = entry_points::collect(&cx);
        cx.reach = entry_points::reach(&cx);
        cx
    }

    /// Declares a capability and those that it implies.
    fn declare(&mut self, capability: Capability) {
        let Some(info) = capability.info() else { return };
        if self.has(capability) {
            return;
        }
        let index = capability.0 as usize;
        self.capabilities.resize(self.capabilities.len().max(index + 1), false);
        self.capabilities[index] = true;
        info.availability.capabilities().iter().for_each(|&implied| self.declare(implied));
    }

    #[inline]
    pub fn has(&self, capability: Capability) -> bool {
        self.capabilities.get(capability.0 as usize).is_some_and(|&declared| declared)
    }

    #[inline]
    pub fn has_any(&self, capabilities: &[Capability]) -> bool {
        capabilities.iter().any(|&capability| self.has(capability))
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.contains(name)
    }

    /// Demands one of `capabilities` for `what`.
    #[inline]
    pub fn require(&self, capabilities: &[Capability], what: impl Display) -> Check {
        ensure!(self.has_any(capabilities), "{what} needs the capability {}", either(capabilities);
            lacks(format_args!("OpCapability {}", capabilities[0])));
        Ok(())
    }

    /// Whether the environment is Vulkan 1.`minor` or later.
    pub fn vulkan_since(&self, minor: u8) -> bool {
        matches!(self.options.env.api(), Api::Vulkan(version) if version >= Version::new(1, minor))
    }

    pub fn is_opencl(&self) -> bool {
        matches!(self.options.env.api(), Api::OpenCl(_) | Api::OpenClEmbedded(_))
    }

    /// Whether pointers are abstract, those to `PhysicalStorageBuffer` aside.
    #[inline]
    pub fn is_logical(&self) -> bool {
        matches!(self.addressing, AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64)
    }

    #[inline]
    pub fn relaxes_pointers(&self) -> bool {
        self.options.relax_logical_pointer || self.options.before_hlsl_legalization
    }

    #[inline]
    pub fn inst(&self, index: u32) -> Inst<'m> {
        self.module.inst(InstIndex(index))
    }

    #[inline]
    pub fn insts(&self, range: Range<u32>) -> impl Iterator<Item = Inst<'m>> + Clone + use<'m> {
        let module = self.module;
        range.map(move |index| module.inst(InstIndex(index)))
    }

    /// Calls `visit` on every instruction, with the number of the function that holds it.
    #[inline]
    pub fn for_each_inst(&self, mut visit: impl FnMut(Inst<'m>, Option<usize>)) {
        let mut next = 0;
        for inst in self.module.instructions() {
            let index = inst.index().0;
            next += usize::from(self.functions.get(next).is_some_and(|function| function.range.end <= index));
            visit(inst, self.functions.get(next).filter(|function| function.range.start <= index).map(|_| next));
        }
    }

    /// The position in `functions` of the function `id`.
    pub fn function_number(&self, id: Id) -> Option<usize> {
        self.function_numbers.get(id).copied()
    }

    /// Each call in a function, with the position of the function that it calls.
    pub fn callees(&self, function: usize) -> impl Iterator<Item = (InstIndex, usize)> {
        self.functions[function].calls.iter().filter_map(|&(call, callee)| Some((call, self.function_number(callee)?)))
    }

    /// The opcode that defines `id`, or `OpNop`.
    #[inline]
    pub fn op_of(&self, id: Id) -> Op {
        self.module.def(id).map_or(Op::Nop, Inst::op)
    }

    /// The type `id`. If it is no type, the answer matches nothing.
    #[inline]
    pub fn ty(&self, id: Id) -> Ty<'_> {
        Ty::new(&self.types, self.module, id)
    }

    /// The type of the value `id`.
    #[inline]
    pub fn type_of(&self, id: Id) -> Ty<'_> {
        self.ty(self.module.type_of(id).unwrap_or_default())
    }

    /// The result type of `inst`.
    #[inline]
    pub fn result_of(&self, inst: Inst<'_>) -> Ty<'_> {
        self.ty(inst.result_type().unwrap_or_default())
    }

    /// The type of what a variable holds.
    pub fn contents(&self, variable: Inst<'_>) -> Ty<'_> {
        if variable.op() == Op::UntypedVariableKHR {
            self.ty(variable.id(1))
        } else {
            self.result_of(variable).pointee()
        }
    }

    /// The value of an integer constant that specialisation cannot change.
    #[inline]
    pub fn int_value(&self, id: Id) -> Option<u64> {
        let is_fixed = matches!(self.op_of(id), Op::Constant | Op::ConstantNull) && self.type_of(id).is(INT);
        if is_fixed { self.module.constant_bits(id) } else { None }
    }

    pub fn is_decorated(&self, id: Id, decoration: Decoration) -> bool {
        self.module.decoration(id, decoration).is_some()
    }

    /// The first parameter of a decoration of `id`.
    pub fn decoration_value(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.module.decoration(id, decoration).map(|it| it.literal())
    }

    /// Whether the variable `id` is a descriptor heap.
    pub fn is_heap(&self, id: Id) -> bool {
        matches!(
            self.decoration_value(id, Decoration::BuiltIn).map(BuiltIn),
            Some(BuiltIn::SamplerHeapEXT | BuiltIn::ResourceHeapEXT)
        )
    }

    /// The instruction from which `pointer` is derived by access chains and copies.
    pub fn root_of(&self, pointer: Id) -> Option<Inst<'m>> {
        let mut root = self.module.def(pointer)?;
        // Longer chains are given up on, which keeps each look-up short.
        for _ in 0..64 {
            let base = match root.op() {
                Op::AccessChain
                | Op::InBoundsAccessChain
                | Op::PtrAccessChain
                | Op::InBoundsPtrAccessChain
                | Op::CopyObject => 0,
                op if is_untyped_chain(op) => 1,
                _ => return Some(root),
            };
            root = self.module.def(root.id(base))?;
        }
        None
    }

    /// Whether memory of this class is laid out by decorations.
    pub fn has_explicit_layout(&self, class: StorageClass) -> bool {
        match class {
            StorageClass::Uniform
            | StorageClass::StorageBuffer
            | StorageClass::PhysicalStorageBuffer
            | StorageClass::PushConstant => true,
            StorageClass::Workgroup => self.has(Capability::WorkgroupMemoryExplicitLayoutKHR),
            _ => false,
        }
    }
}
