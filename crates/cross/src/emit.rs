//! What the passes build beyond the IR's own operations: intrinsics, and code for each part of a composite.

use std::borrow::Cow;

use spirkit_ir::{
    Decorations, Editor, Effect, Global, GlobalId, Intrinsic, Notation, Op, Origin, Pure, Scalar, ScalarKind, Space,
    Type, TypeId, Value,
};
use spirkit_spirv::BuiltIn;
use spirkit_spirv::limits::MAX_TRANSLATED_INSTRUCTIONS;

use crate::refusal::{Result, refuse};

/// Arrays longer than this are copied by a loop.
const UNROLLED: u32 = 4;

pub type Name = Cow<'static, str>;

pub fn intrinsic(notation: Notation, name: impl Into<Name>, effect: Effect) -> Op {
    Op::Intrinsic(Intrinsic { name: name.into(), notation, effect })
}

pub fn call(name: impl Into<Name>, effect: Effect) -> Op {
    intrinsic(Notation::Call, name, effect)
}

pub fn method(name: impl Into<Name>, effect: Effect) -> Op {
    intrinsic(Notation::Method, name, effect)
}

/// An intrinsic that has no name, and only computes.
pub fn notation(notation: Notation) -> Op {
    intrinsic(notation, "", Effect::None)
}

/// A global with no binding, decoration or initialiser.
pub fn variable(name: Option<String>, ty: TypeId, origin: Origin) -> Global {
    let decorations = Decorations::default();
    Global { name, ty, binding: None, built_in: None, initializer: None, decorations, used: true, origin }
}

pub trait Emit {
    /// An argument that is no value of the IR, such as `memory_order_relaxed` or `level(x)`.
    fn word(&mut self, name: impl Into<Name>, args: &[Value]) -> Value;
    /// `&pointer`, as a pointer to a `ty` in the same space.
    fn address(&mut self, pointer: Value, ty: TypeId) -> Value;
    /// A float in each component, as the nearest value of the type.
    fn float(&mut self, ty: TypeId, value: f64) -> Value;
    /// A number or a vector as another type of number, by its value.
    fn convert(&mut self, value: Value, to: Scalar) -> Value;
    /// A vector of these scalars and smaller vectors.
    fn join(&mut self, parts: &[Value]) -> Value;
    /// The first components of a vector.
    fn first(&mut self, vector: Value, count: u8) -> Value;
    /// A pointer to a built-in, which is added with this type if the shader has none.
    fn built_in(&mut self, space: Space, built_in: BuiltIn, ty: TypeId) -> Value;
    /// Loads a built-in that is one unsigned word.
    fn load_built_in(&mut self, built_in: BuiltIn) -> Value;
    /// The part of a composite at an index that may not be known.
    fn extract_at(&mut self, value: Value, index: Value) -> Value;
    /// The descriptor of `global` at the index that `handle` has in its own array, if it is in one.
    fn same_element(&mut self, handle: Value, global: GlobalId) -> Value;
    /// Whether the function is the entry point.
    fn is_entry(&self) -> bool;
    /// Whether [`each_part`](Self::each_part) makes a loop.
    fn loops_over(&self, ty: TypeId) -> bool;
    /// Builds something for the index of each part of a composite type.
    fn each_part(&mut self, ty: TypeId, build: impl FnMut(&mut Self, Value) -> Result) -> Result;
    /// A composite whose parts `build` makes from their indices.
    fn assemble(&mut self, ty: TypeId, build: impl FnMut(&mut Self, Value) -> Result<Value>) -> Result<Value>;
}

impl Emit for Editor<'_> {
    fn word(&mut self, name: impl Into<Name>, args: &[Value]) -> Value {
        let ty = args.first().map(|&arg| self.ty(arg)).unwrap_or_else(|| self.shader.numeric(Scalar::U32, 1));
        self.emit(intrinsic(Notation::Word, name, Effect::None), ty, args)
    }

    fn address(&mut self, pointer: Value, ty: TypeId) -> Value {
        let retyped = match self.space(pointer) {
            Some(space) if self.pointee(pointer) != ty => self.shader.pointer(space, ty),
            _ => self.ty(pointer),
        };
        self.emit(notation(Notation::Address), retyped, &[pointer])
    }

    fn float(&mut self, ty: TypeId, value: f64) -> Value {
        let bits = match self.shader.types[ty].scalar().map(|scalar| scalar.bits) {
            Some(16) => half::f16::from_f64(value).to_bits().into(),
            Some(32) => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        };
        self.splat(ty, bits)
    }

    fn convert(&mut self, value: Value, to: Scalar) -> Value {
        use ScalarKind::{Float, Signed};
        let (from, ty) = (self.scalar(value), self.like(value, to));
        let op = match (from.kind, to.kind) {
            _ if from == to => return value,
            (Float, Float) => Pure::FConvert,
            (Float, Signed) => Pure::ConvertFToS,
            (Float, _) => Pure::ConvertFToU,
            (Signed, Float) => Pure::ConvertSToF,
            (_, Float) => Pure::ConvertUToF,
            (kind, _) => return self.resize(value, to, kind == Signed),
        };
        self.pure(op, ty, &[value])
    }

    fn join(&mut self, parts: &[Value]) -> Value {
        let ty = self.shader.numeric(self.scalar(parts[0]), parts.iter().map(|&part| self.lanes(part)).sum());
        self.construct(ty, parts)
    }

    fn first(&mut self, vector: Value, count: u8) -> Value {
        self.swizzle(vector, &[0, 1, 2, 3][..count.into()])
    }

    fn built_in(&mut self, space: Space, built_in: BuiltIn, ty: TypeId) -> Value {
        let is_it = |&global: &GlobalId| {
            self.shader.globals[global].built_in == Some(built_in) && self.shader.space(global) == Some(space)
        };
        let global = self.shader.globals.handles().find(is_it).unwrap_or_else(|| {
            let ty = self.shader.pointer(space, ty);
            self.shader.globals.push(Global { built_in: Some(built_in), ..variable(None, ty, self.origin) })
        });
        self.global(global)
    }

    fn load_built_in(&mut self, built_in: BuiltIn) -> Value {
        let word = self.shader.numeric(Scalar::U32, 1);
        let pointer = self.built_in(Space::Input, built_in, word);
        let value = self.load(pointer);
        self.with_kind(value, ScalarKind::Unsigned)
    }

    fn extract_at(&mut self, value: Value, index: Value) -> Value {
        let whole = self.ty(value);
        match self.bits(index) {
            Some(index) if index < self.shader.part_count(whole).into() => self.extract(value, index as u32),
            _ if self.is_zero(value) => self.extract(value, 0),
            _ => {
                let is_vector = matches!(self.type_of(value), Type::Vector { .. });
                let op = if is_vector { Op::ExtractDynamic } else { notation(Notation::Subscript) };
                let ty = self.shader.part(whole, 0);
                self.emit(op, ty, &[value, index])
            }
        }
    }

    fn same_element(&mut self, handle: Value, global: GlobalId) -> Value {
        let new = self.global(global);
        let Some(descriptor) = self.function.source(handle).cloned() else { return new };
        self.redo(&descriptor, self.shader.resource_type(global), &[new, descriptor.args[1]])
    }

    fn is_entry(&self) -> bool {
        // The function that is being edited is empty in the shader.
        self.shader.functions[self.shader.entry.function].insts.is_empty()
    }

    fn loops_over(&self, ty: TypeId) -> bool {
        matches!(self.shader.types[ty], Type::Array { length, symbolic, .. } if length > UNROLLED || symbolic.is_some())
    }

    fn each_part(&mut self, ty: TypeId, mut build: impl FnMut(&mut Self, Value) -> Result) -> Result {
        if self.function.insts.len() > MAX_TRANSLATED_INSTRUCTIONS {
            return refuse(format!("this with under {MAX_TRANSLATED_INSTRUCTIONS} operations"), self.origin);
        }
        let count = self.shader.part_count(ty);
        if !self.loops_over(ty) {
            return (0..count).try_for_each(|index| {
                let index = self.uint(index);
                build(self, index)
            });
        }
        let count = match self.shader.types[ty] {
            Type::Array { symbolic: Some(length), .. } => self.constant(length),
            _ => self.uint(count),
        };
        let first = self.splat(self.ty(count), 0);
        self.repeat("i", first, |editor, exit, index| {
            let signed = editor.scalar(count).kind == ScalarKind::Signed;
            let done =
                editor.test(if signed { Pure::SGreaterThanEqual } else { Pure::UGreaterThanEqual }, &[index, count]);
            editor.jump_if(done, exit);
            build(editor, index)?;
            Ok(editor.apply_to(Pure::IAdd, index, 1))
        })
    }

    fn assemble(&mut self, ty: TypeId, mut build: impl FnMut(&mut Self, Value) -> Result<Value>) -> Result<Value> {
        if self.loops_over(ty) {
            let elements = self.variable(ty, Some("elements".into()));
            self.each_part(ty, |editor, index| {
                let part = build(editor, index)?;
                let pointer = editor.access(elements, &[index]);
                editor.store(pointer, part);
                Ok(())
            })?;
            return Ok(self.load(elements));
        }
        let mut parts = Vec::new();
        self.each_part(ty, |editor, index| build(editor, index).map(|part| parts.push(part)))?;
        Ok(self.emit(Op::Construct, ty, &parts))
    }
}
