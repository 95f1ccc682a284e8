//! A shader on its way to a target: the IR, and what the passes have decided about it.

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::{
    ConstantId, ConstantValue, Decorations, Function, FunctionId, Global, GlobalId, Inst, Layout, LayoutId, Op, Origin,
    Scalar, Shader, Shape, Space, Type, TypeId, Value,
};
use spirkit_spirv::{BuiltIn, Diagnostic, InstIndex};

use crate::Options;
use crate::passes::memory::{Buffer, Special};

/// Why a shader cannot be written in the target.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// Completes "GLSL cannot express ...".
    pub what: String,
    pub origin: Origin,
    /// What the caller can do about it.
    pub help: Option<&'static str>,
}

/// A diagnostic at the instruction that something came from, if it came from one.
pub fn located(diagnostic: Diagnostic, origin: Origin) -> Diagnostic {
    diagnostic.at(Some(InstIndex(origin.instruction)).filter(|at| at.0 > 0))
}

pub type Result<T, E = Refusal> = std::result::Result<T, E>;

pub fn refuse<T>(what: impl Into<String>, origin: Origin) -> Result<T> {
    Err(Refusal { what: what.into(), origin, help: None })
}

pub struct Program {
    pub shader: Shader,
    pub options: Options,
    /// The globals to declare.
    pub globals: Vec<GlobalId>,
    /// How each buffer is declared.
    pub buffers: FxHashMap<GlobalId, Buffer>,
    /// How what lies behind each type of device address is declared.
    pub references: FxHashMap<LayoutId, Buffer>,
    /// Struct types that stand for a type of the target which the IR lacks.
    pub specials: FxHashMap<TypeId, Special>,
    /// Pointer parameters that are only read, so that callers pass the value.
    pub by_value: FxHashSet<(FunctionId, Value)>,
    /// For each constant computed from specialisation constants, a function that returns it.
    pub computed: FxHashMap<ConstantId, FunctionId>,
    pub constant_functions: FxHashSet<FunctionId>,
    /// Functions written for operations that the target lacks, by name and parameter types.
    pub helpers: FxHashMap<(&'static str, Vec<TypeId>), FunctionId>,
    /// The loads that WGSL writes as `workgroupUniformLoad`.
    pub uniform_loads: FxHashSet<(FunctionId, Value)>,
    /// The specialisation constants that give arrays of descriptors their lengths.
    pub descriptor_lengths: FxHashMap<GlobalId, ConstantId>,
    pub warnings: Vec<Diagnostic>,
}

impl Program {
    pub fn new(shader: Shader, options: &Options) -> Self {
        Self {
            globals: shader.globals.handles().collect(),
            shader,
            options: options.clone(),
            buffers: FxHashMap::default(),
            references: FxHashMap::default(),
            specials: FxHashMap::default(),
            by_value: FxHashSet::default(),
            computed: FxHashMap::default(),
            constant_functions: FxHashSet::default(),
            helpers: FxHashMap::default(),
            uniform_loads: FxHashSet::default(),
            descriptor_lengths: FxHashMap::default(),
            warnings: Vec::new(),
        }
    }

    /// Notes a promise of the module that the target does not keep. `what` completes "GLSL ...".
    pub fn warn(&mut self, what: impl std::fmt::Display, origin: Origin) {
        let warning = Diagnostic::warning(format!("{} {what}", self.options.target())).with_code("inexact");
        self.warnings.push(located(warning, origin));
    }

    /// The variable of a built-in that is one word, which is added if the module has none.
    pub fn built_in_word(&mut self, built_in: BuiltIn, origin: Origin) -> GlobalId {
        let built_in = Some(built_in);
        if let Some(&global) = self.globals.iter().find(|&&global| self.shader.globals[global].built_in == built_in) {
            return global;
        }
        let word = self.numeric(Scalar::U32, 1);
        let (ty, decorations) = (self.pointer(Space::Input, word), Decorations::default());
        let global =
            Global { name: None, ty, binding: None, built_in, initializer: None, decorations, used: true, origin };
        let global = self.shader.globals.push(global);
        self.globals.push(global);
        global
    }

    /// The instructions of every function.
    pub fn insts(&self) -> impl Iterator<Item = (&Function, &Inst)> {
        let functions = self.shader.functions.iter().map(|(_, function)| function);
        functions.flat_map(|function| function.live_insts().map(move |inst| (function, &function.insts[inst])))
    }

    /// A pointer type whose layout says only what it holds, for memory whose offsets are the target's business.
    pub fn pointer(&mut self, space: Space, ty: TypeId) -> TypeId {
        let bare = Layout { ty, size: 0, alignment: 1, explicit: false, shape: Shape::Leaf };
        let layout = self.shader.layouts.intern(bare);
        self.shader.types.intern(Type::Pointer { space, layout })
    }

    /// A scalar or a vector.
    pub fn numeric(&mut self, scalar: Scalar, lanes: u32) -> TypeId {
        self.shader.types.intern(Type::vector(scalar, lanes as u8))
    }

    pub fn array(&mut self, element: TypeId, length: u32) -> TypeId {
        self.shader.types.intern(Type::Array { element, length, symbolic: None })
    }

    pub fn zero(&mut self, ty: TypeId) -> ConstantId {
        self.shader.plain_constant(ty, ConstantValue::Zero)
    }

    /// A vector's size, or else 1.
    pub fn lanes(&self, ty: TypeId) -> u32 {
        self.shader.types[ty].components().map_or(1, |(_, lanes)| lanes.into())
    }

    /// How many parts a composite has; 0 where that is not known.
    pub fn part_count(&self, ty: TypeId) -> u32 {
        match &self.shader.types[ty] {
            Type::CooperativeMatrix { .. } => 0,
            shape => shape.part_count().unwrap_or(0),
        }
    }

    /// The type of a composite's part. Only a struct heeds the index.
    pub fn part(&mut self, ty: TypeId, index: u32) -> TypeId {
        self.shader.types.intern_part(ty, if self.is_struct(ty) { index } else { 0 }).unwrap_or(ty)
    }

    /// The type of a struct's member or an array's element.
    pub fn aggregate_part(&self, ty: TypeId, index: u32) -> Option<TypeId> {
        match &self.shader.types[ty] {
            Type::Array { element, .. } | Type::RuntimeArray { element } => Some(*element),
            Type::Struct { members, .. } => Some(members.get(index as usize)?.ty),
            _ => None,
        }
    }

    pub fn is_struct(&self, ty: TypeId) -> bool {
        matches!(self.shader.types[ty], Type::Struct { .. })
    }

    pub fn struct_name(&self, ty: TypeId) -> Option<&str> {
        match &self.shader.types[ty] {
            Type::Struct { name, .. } => name.as_deref(),
            _ => None,
        }
    }

    pub fn is_aggregate(&self, ty: TypeId) -> bool {
        matches!(self.shader.types[ty], Type::Struct { .. } | Type::Array { .. })
    }

    /// The space of a pointer, and the type that it points to.
    pub fn pointee(&self, ty: TypeId) -> Option<(Space, TypeId)> {
        self.shader.pointee(ty).map(|(space, layout)| (space, self.shader.layouts[layout].ty))
    }

    /// Whether values of the type only name something: handles, and pointers other than device addresses.
    pub fn is_reference(&self, ty: TypeId) -> bool {
        match self.shader.types[ty] {
            Type::Pointer { space, .. } => space != Space::Physical,
            Type::Image(_) | Type::Sampler | Type::SampledImage(_) | Type::Descriptors { .. } => true,
            _ => false,
        }
    }

    /// The type of one of a global's descriptors, or else of the global.
    pub fn resource_type(&self, global: GlobalId) -> TypeId {
        let ty = self.shader.globals[global].ty;
        match self.shader.types[ty] {
            Type::Descriptors { element, .. } => element,
            _ => ty,
        }
    }

    /// For an array of descriptors, its length if it has one.
    pub fn descriptor_count(&self, global: GlobalId) -> Option<Option<u32>> {
        match self.shader.types[self.shader.globals[global].ty] {
            Type::Descriptors { count, .. } => Some(count),
            _ => None,
        }
    }

    /// The space of a global that is not a handle.
    pub fn space(&self, global: GlobalId) -> Option<Space> {
        Some(self.shader.pointee(self.resource_type(global))?.0)
    }

    /// The type that each index of an access chain steps into, as far as structs and arrays go.
    pub fn indexed_types(&self, function: &Function, access: &Inst) -> Vec<Option<TypeId>> {
        let mut ty = self.pointee(function.values[access.args[0]].ty).map(|(_, ty)| ty);
        let step = |&index| {
            let index = function.as_constant(index).and_then(|index| self.bits(index)).unwrap_or(0);
            let part = ty.and_then(|ty| self.aggregate_part(ty, index as u32));
            std::mem::replace(&mut ty, part)
        };
        access.args[1..].iter().map(step).collect()
    }

    /// Whether a pointer is to a vector's component, whose address WGSL and MSL cannot take.
    pub fn is_component(&self, function: &Function, pointer: Value) -> bool {
        let Some(access) = function.source(pointer).filter(|inst| inst.op == Op::Access) else { return false };
        let last = self.indexed_types(function, access).pop();
        last.is_some_and(|ty| ty.is_none_or(|ty| matches!(self.shader.types[ty], Type::Vector { .. })))
    }

    /// The bits of a scalar constant that no pipeline can change.
    pub fn bits(&self, constant: ConstantId) -> Option<u64> {
        let constant = &self.shader.constants[constant];
        match constant.value {
            _ if constant.symbol.is_some() => None,
            ConstantValue::Scalar(bits) => Some(bits),
            ConstantValue::Zero | ConstantValue::Undefined => Some(0),
            ConstantValue::Composite(_) => None,
        }
    }

    /// The functions that the entry point reaches, callees first.
    pub fn call_order(&self) -> Vec<FunctionId> {
        let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
        let mut stack = vec![(self.shader.entry.function, false)];
        while let Some((id, finished)) = stack.pop() {
            if finished {
                order.push(id);
            } else if seen.insert(id) {
                stack.push((id, true));
                let function = &self.shader.functions[id];
                stack.extend(function.live_insts().collect::<Vec<_>>().into_iter().rev().filter_map(|inst| {
                    match function.insts[inst].op {
                        Op::Call(callee) => Some((callee, false)),
                        _ => None,
                    }
                }));
            }
        }
        order
    }
}
