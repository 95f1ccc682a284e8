//! The ids of types, constants and imports: the module's own where it has them, and else new ones.

use rustc_hash::FxHashMap;
use spirkit_spirv::constants::sign_extended;
use spirkit_spirv::limits::MAX_INSTRUCTION_WORDS;
use spirkit_spirv::{Capability, ExtSet, Id, InstIndex, Module, Op, OperandKind, binary};

use crate::error::{Result, unsupported};
use crate::lift::class_of;
use crate::{
    ConstantId, ConstantValue, Decorations, Origin, Scalar, ScalarKind, Shader, Symbol, Type, TypeId, WholeModule,
};

pub(super) struct Declarations<'a> {
    pub module: &'a Module,
    pub shader: &'a Shader,
    pub bound: u32,
    /// What is added to each section.
    pub capabilities: Vec<u32>,
    pub imports: Vec<u32>,
    pub names: Vec<u32>,
    pub decorations: Vec<u32>,
    pub globals: Vec<u32>,
    types: FxHashMap<TypeId, Id>,
    constants: FxHashMap<ConstantId, Id>,
    /// By opcode, result type and operands: the declarations that mean the same wherever those are the same.
    known: FxHashMap<(Op, Option<Id>, Vec<u32>), Id>,
    glsl: Option<Id>,
    has_queries: bool,
}

impl<'a> Declarations<'a> {
    pub fn new(whole: &'a WholeModule<'a>) -> Self {
        let (module, mut known, mut glsl, mut has_queries) = (whole.module, FxHashMap::default(), None, false);
        for inst in module.globals() {
            has_queries |= inst.op() == Op::Capability && inst.value::<Capability>(0) == Capability::ImageQuery;
            let Some(id) = inst.result() else { continue };
            match inst.op() {
                Op::ExtInstImport if module.ext_set(id) == Some(ExtSet::Glsl) => glsl = Some(id),
                Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray | Op::Variable | Op::String => {}
                op => drop(known.entry((op, inst.result_type(), inst.args().to_vec())).or_insert(id)),
            }
        }
        let (capabilities, imports, names, decorations, globals, constants) = Default::default();
        // The header's bound is only a claim.
        let bound = module.instructions().filter_map(|inst| inst.result()).max().map_or(1, |id| id.0.saturating_add(1));
        let (shader, types) = (&whole.shader, whole.type_ids.clone());
        Self {
            module,
            shader,
            bound,
            capabilities,
            imports,
            names,
            decorations,
            globals,
            types,
            constants,
            known,
            glsl,
            has_queries,
        }
    }

    pub fn new_id(&mut self) -> Id {
        self.bound = self.bound.saturating_add(1);
        Id(self.bound - 1)
    }

    /// The id of the global or the function that has this origin.
    pub fn declared_at(&self, origin: Origin) -> Id {
        self.module.inst(InstIndex(origin.instruction)).result().unwrap_or_default()
    }

    pub fn declare(&mut self, op: Op, ty: Option<Id>, args: &[u32]) -> Id {
        let key = (op, ty, args.to_vec());
        if let Some(&id) = self.known.get(&key) {
            return id;
        }
        let id = self.new_id();
        let operands: Vec<_> = ty.into_iter().chain([id]).map(|id| id.0).chain(args.iter().copied()).collect();
        binary::push_instruction(&mut self.globals, op, &operands);
        self.known.insert(key, id);
        id
    }

    pub fn void(&mut self) -> Id {
        self.declare(Op::TypeVoid, None, &[])
    }

    pub fn glsl(&mut self) -> Id {
        if let Some(id) = self.glsl {
            return id;
        }
        let id = self.new_id();
        let mut operands = vec![id.0];
        binary::push_string(&mut operands, ExtSet::Glsl.name().as_bytes());
        binary::push_instruction(&mut self.imports, Op::ExtInstImport, &operands);
        *self.glsl.insert(id)
    }

    pub fn allow_image_queries(&mut self) {
        if !std::mem::replace(&mut self.has_queries, true) {
            binary::push_instruction(&mut self.capabilities, Op::Capability, &[Capability::ImageQuery.0]);
        }
    }

    fn scalar_type(&mut self, scalar: Scalar) -> Id {
        let bits = scalar.bits.into();
        match scalar.kind {
            ScalarKind::Bool => self.declare(Op::TypeBool, None, &[]),
            ScalarKind::Float => self.declare(Op::TypeFloat, None, &[bits]),
            kind => self.declare(Op::TypeInt, None, &[bits, (kind == ScalarKind::Signed).into()]),
        }
    }

    fn vector_type(&mut self, scalar: Scalar, size: u8) -> Id {
        let component = self.scalar_type(scalar);
        self.declare(Op::TypeVector, None, &[component.0, size.into()])
    }

    pub fn ty(&mut self, ty: TypeId) -> Result<Id> {
        if let Some(&id) = self.types.get(&ty) {
            return Ok(id);
        }
        let id = match self.shader.types[ty] {
            Type::Scalar(scalar) => self.scalar_type(scalar),
            Type::Vector { scalar, size } => self.vector_type(scalar, size),
            Type::Pointer { space, layout } => {
                let class =
                    class_of(space).ok_or_else(|| unsupported(format_args!("writing a pointer into {space:?}")))?;
                let pointee = self.ty(self.shader.layouts[layout].ty)?;
                self.declare(Op::TypePointer, None, &[class.0, pointee.0])
            }
            _ => return Err(unsupported(format_args!("writing the new type {}", self.shader.type_name(ty)))),
        };
        self.types.insert(ty, id);
        Ok(id)
    }

    pub fn uint(&mut self, value: u32) -> Id {
        let ty = self.scalar_type(Scalar::U32);
        self.declare(Op::Constant, Some(ty), &[value])
    }

    pub fn constant(&mut self, handle: ConstantId) -> Result<Id> {
        if let Some(&id) = self.constants.get(&handle) {
            return Ok(id);
        }
        let constant = &self.shader.constants[handle];
        if let Some(Symbol::Opaque(id)) = constant.symbol {
            return Ok(id);
        }
        let (op, args) = match (&constant.value, self.shader.types[constant.ty].scalar()) {
            (ConstantValue::Scalar(0), Some(Scalar::BOOL)) => (Op::ConstantFalse, Vec::new()),
            (ConstantValue::Scalar(_), Some(Scalar::BOOL) | None) => (Op::ConstantTrue, Vec::new()),
            (&ConstantValue::Scalar(bits), Some(scalar)) => (Op::Constant, literal(scalar, bits)),
            (ConstantValue::Composite(parts), _) => {
                let parts = parts.iter().map(|&part| Ok(self.constant(part)?.0));
                (Op::ConstantComposite, parts.collect::<Result<_>>()?)
            }
            (ConstantValue::Zero, _) => (Op::ConstantNull, Vec::new()),
            (ConstantValue::Undefined, _) => (Op::Undef, Vec::new()),
        };
        let ty = self.ty(constant.ty)?;
        let id = self.declare(op, Some(ty), &args);
        self.constants.insert(handle, id);
        Ok(id)
    }

    /// Gives a new id its name and its decorations.
    pub fn describe(&mut self, id: Id, name: Option<&str>, decorations: &Decorations) {
        if let Some(name) = name.filter(|name| name.len() / 4 + 3 <= MAX_INSTRUCTION_WORDS) {
            let mut operands = vec![id.0];
            binary::push_string(&mut operands, name.as_bytes());
            binary::push_instruction(&mut self.names, Op::Name, &operands);
        }
        for (decoration, words) in &decorations.0 {
            let parameter = decoration.info().and_then(|info| info.parameters().first());
            let op = match parameter.map(|parameter| parameter.kind) {
                Some(kind) if kind.is_id() => Op::DecorateId,
                Some(OperandKind::LiteralString) => Op::DecorateString,
                _ => Op::Decorate,
            };
            binary::push_instruction(&mut self.decorations, op, &[&[id.0, decoration.0], &words[..]].concat());
        }
    }
}

/// The words of a number. SPIR-V fills the word of a narrow signed one with its sign.
pub(super) fn literal(scalar: Scalar, mut bits: u64) -> Vec<u32> {
    if scalar.kind == ScalarKind::Signed {
        bits = sign_extended(bits, scalar.bits.into()) as u64;
    }
    if scalar.bits > 32 { vec![bits as u32, (bits >> 32) as u32] } else { vec![bits as u32] }
}
