//! One entry point, or a whole module, with all that it uses.

use std::collections::BTreeSet;

use spirkit_spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel};

use crate::scalar::Num;
use crate::{
    Arena, Binding, Constant, ConstantId, Decorations, Function, FunctionId, Handle, Interner, Layout, LayoutId,
    LayoutShape, Origin, SourceFile, SourceVariable, Space, Type, TypeId,
};

#[derive(Clone, Debug)]
pub struct Shader {
    pub types: Interner<Type>,
    pub layouts: Interner<Layout>,
    pub constants: Interner<Constant>,
    pub globals: Arena<Global>,
    /// Callees come before their callers; there is no recursion.
    pub functions: Arena<Function>,
    pub entry: EntryPoint,
    /// Only a whole module has these two: its further entry points, and the functions that something else may call.
    pub other_entries: Vec<EntryPoint>,
    pub exports: Vec<FunctionId>,
    pub sources: Arena<SourceFile>,
    /// Those that an [`Op::Debug`](crate::Op::Debug) names.
    pub variables: Arena<SourceVariable>,
    /// The calls that were inlined. Each comes after any call that it was itself inlined into.
    pub call_sites: Arena<Origin>,
    /// The header's word that tells which tool wrote the module, or 0.
    pub generator: u32,
    /// What a translation's [intrinsics](crate::Intrinsic) need their target to enable.
    pub extensions: BTreeSet<&'static str>,
}

impl Shader {
    /// A shader with nothing in it, whose entry point is the first function that is added.
    pub(crate) fn empty(name: String, stage: ExecutionModel) -> Self {
        let entry = EntryPoint::new(name, stage);
        Self {
            types: Interner::default(),
            layouts: Interner::default(),
            constants: Interner::default(),
            globals: Arena::default(),
            functions: Arena::default(),
            entry,
            other_entries: Vec::new(),
            exports: Vec::new(),
            sources: Arena::default(),
            variables: Arena::default(),
            call_sites: Arena::default(),
            generator: 0,
            extensions: BTreeSet::new(),
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = &EntryPoint> {
        std::iter::once(&self.entry).chain(&self.other_entries)
    }

    /// Whether a resource cannot be written, or the shader promises that nothing writes it.
    pub fn is_read_only(&self, global: &Global) -> bool {
        let promises = |decorations: &Decorations| {
            let may_change = [Decoration::Aliased, Decoration::Volatile, Decoration::Coherent];
            decorations.has(Decoration::NonWritable)
                && !may_change.iter().any(|&decoration| decorations.has(decoration))
        };
        let ty = match self.types[global.ty] {
            Type::Descriptors { element, .. } => element,
            _ => global.ty,
        };
        promises(&global.decorations)
            || match self.types[ty] {
                Type::Pointer { space: Space::Uniform, .. } | Type::Sampler | Type::SampledImage(_) => true,
                Type::Image(image) => !image.storage,
                Type::Pointer { layout, .. } => match &self.layouts[layout].shape {
                    LayoutShape::Struct { members, .. } => members.iter().all(|member| promises(&member.decorations)),
                    _ => false,
                },
                _ => false,
            }
    }

    /// The space and layout behind a pointer type.
    pub fn pointee(&self, ty: TypeId) -> Option<(Space, LayoutId)> {
        match self.types[ty] {
            Type::Pointer { space, layout } => Some((space, layout)),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct EntryPoint {
    pub name: String,
    pub stage: ExecutionModel,
    pub function: FunctionId,
    /// Each at least 1; ones in a stage that has no workgroups.
    pub workgroup_size: [u32; 3],
    /// The specialisation constants behind `workgroup_size`, in a shader lifted with those kept.
    pub symbolic_workgroup_size: [Option<ConstantId>; 3],
    pub float_modes: FloatModes,
    /// The other execution modes, with their operands' values.
    pub modes: Vec<(ExecutionMode, Vec<u32>)>,
    /// Whether the module uses the Vulkan memory model rather than GLSL's.
    pub vulkan_memory_model: bool,
}

impl EntryPoint {
    /// One with no execution modes, whose function is the shader's first.
    pub(crate) fn new(name: String, stage: ExecutionModel) -> Self {
        Self {
            name,
            stage,
            function: FunctionId::from_index(0),
            workgroup_size: [1; 3],
            symbolic_workgroup_size: [None; 3],
            float_modes: FloatModes::default(),
            modes: Vec::new(),
            vulkan_memory_model: false,
        }
    }
}

/// The float controls of 16-, 32- and 64-bit floats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FloatModes(pub [FloatMode; 3]);

impl FloatModes {
    pub fn of(&self, float: Num) -> FloatMode {
        self.0[(float.bits() / 32) as usize]
    }

    pub(crate) fn of_mut(&mut self, float: Num) -> &mut FloatMode {
        &mut self.0[(float.bits() / 32) as usize]
    }
}

/// By default denormals are kept and results round to nearest even.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FloatMode {
    pub flush_denormals: bool,
    pub round_toward_zero: bool,
}

pub type GlobalId = Handle<Global>;

/// A module-scope variable. Globals on the same binding share memory, and so do workgroup blocks with explicit layouts.
#[derive(Clone, Debug)]
pub struct Global {
    pub name: Option<String>,
    /// A pointer, a handle, or [`Type::Descriptors`].
    pub ty: TypeId,
    pub binding: Option<Binding>,
    pub built_in: Option<BuiltIn>,
    /// Without one, private and workgroup memory starts as zeros, which the checker knows to be unset.
    pub initializer: Option<ConstantId>,
    pub decorations: Decorations,
    /// Whether any function names it. Unused resources are kept, as they are part of the interface.
    pub used: bool,
    pub origin: Origin,
}
