//! Writes IR with the arithmetic that image instructions are written in, so that formats are converted by one code.

use std::ops::Deref;

use spirkit_ir::scalar::{Alu, Num, Prim};
use spirkit_ir::{
    Binding, Decorations, Editor, Function, Global, GlobalId, Op, Origin, Pure, Scalar, ScalarKind, Shader, Space,
    SubgroupOp, Target, Terminator, Type, TypeId, Value,
};
use spirkit_runtime::image::Math;
use spirkit_spirv::{BuiltIn, Decoration, ExecutionModel};

/// An [`Alu`] whose primitives become instructions. To an `Alu` a value is only bits, so this casts them as needed.
pub struct Emitter<'a>(Editor<'a>);

fn scalar_of(ty: Num) -> Scalar {
    let kind = match ty {
        Num::Bool => ScalarKind::Bool,
        Num::F16 | Num::F32 | Num::F64 => ScalarKind::Float,
        Num::I8 | Num::I16 | Num::I32 | Num::I64 => ScalarKind::Unsigned,
    };
    Scalar { kind, bits: ty.bits() as u8 }
}

impl Emitter<'_> {
    fn cast(&mut self, value: Value, to: Scalar) -> Value {
        let ty = self.0.shader.types.intern(Type::Scalar(to));
        self.0.bitcast(value, ty)
    }

    fn pure(&mut self, op: Pure, result: Num, args: &[Value]) -> Value {
        let value = self.0.compute(op, Type::Scalar(scalar_of(result)), args);
        // A depth must come out the same in every pipeline, so nothing here is fused.
        if let Some(inst) = self.0.function.producer(value) {
            self.0.function.insts[inst].precise = true;
        }
        value
    }
}

impl Alu for Emitter<'_> {
    type Value = Value;

    fn constant(&mut self, ty: Num, bits: u64) -> Value {
        self.0.literal(scalar_of(ty), bits)
    }

    fn apply(&mut self, op: Prim, ty: Num, args: &[Value]) -> Value {
        let mut args = args.to_vec();
        for (at, arg) in args.iter_mut().enumerate() {
            let wanted = match (op, at) {
                (Prim::Select, 0) => Num::Bool,
                (Prim::Shl | Prim::UShr | Prim::SShr, 1) => Num::I32,
                _ => ty,
            };
            *arg = self.cast(*arg, scalar_of(wanted));
        }
        let (op, result) = match op {
            Prim::Select => return self.0.select(args[0], args[1], args[2]),
            Prim::Resize(to) | Prim::SignExtend(to) if to == ty => return args[0],
            Prim::UMulHigh => unreachable!("no format and no fixed-function step needs a product's high half"),
            Prim::And if ty == Num::Bool => (Pure::LogicalAnd, ty),
            Prim::Or if ty == Num::Bool => (Pure::LogicalOr, ty),
            Prim::Xor if ty == Num::Bool => (Pure::LogicalNotEqual, ty),
            Prim::Add => (Pure::IAdd, ty),
            Prim::Sub => (Pure::ISub, ty),
            Prim::Mul => (Pure::IMul, ty),
            Prim::UDiv => (Pure::UDiv, ty),
            Prim::SDiv => (Pure::SDiv, ty),
            Prim::And => (Pure::BitwiseAnd, ty),
            Prim::Or => (Pure::BitwiseOr, ty),
            Prim::Xor => (Pure::BitwiseXor, ty),
            Prim::Shl => (Pure::ShiftLeftLogical, ty),
            Prim::UShr => (Pure::ShiftRightLogical, ty),
            Prim::SShr => (Pure::ShiftRightArithmetic, ty),
            Prim::UMin => (Pure::UMin, ty),
            Prim::UMax => (Pure::UMax, ty),
            Prim::SMin => (Pure::SMin, ty),
            Prim::SMax => (Pure::SMax, ty),
            Prim::Eq => (Pure::IEqual, Num::Bool),
            Prim::ULt => (Pure::ULessThan, Num::Bool),
            Prim::SLt => (Pure::SLessThan, Num::Bool),
            Prim::FAdd => (Pure::FAdd, ty),
            Prim::FSub => (Pure::FSub, ty),
            Prim::FMul => (Pure::FMul, ty),
            Prim::FDiv => (Pure::FDiv, ty),
            Prim::Fma => (Pure::Fma, ty),
            Prim::FSqrt => (Pure::Sqrt, ty),
            Prim::FMin => (Pure::FMin, ty),
            Prim::FMax => (Pure::FMax, ty),
            Prim::Floor => (Pure::Floor, ty),
            Prim::Ceil => (Pure::Ceil, ty),
            Prim::Trunc => (Pure::Trunc, ty),
            Prim::RoundEven => (Pure::RoundEven, ty),
            Prim::FEq => (Pure::FOrdEqual, Num::Bool),
            Prim::FLt => (Pure::FOrdLessThan, Num::Bool),
            Prim::FLe => (Pure::FOrdLessThanEqual, Num::Bool),
            Prim::Resize(to) => (Pure::UConvert, to),
            Prim::SignExtend(to) => (Pure::SConvert, to),
            Prim::FConvert(to) => (Pure::FConvert, to),
            Prim::IntToFloat(to) => (Pure::ConvertSToF, to),
            Prim::FloatToInt => (Pure::ConvertFToS, Num::I32),
        };
        self.pure(op, result, &args)
    }
}

/// [`Math`], with memory and control flow.
pub struct Code<'a>(Math<'a, Emitter<'a>>);

impl<'a> Deref for Code<'a> {
    type Target = Math<'a, Emitter<'a>>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// Writes where the editor stands.
pub fn emit<R>(editor: &mut Editor<'_>, write: impl FnOnce(&Code<'_>) -> R) -> R {
    let mut emitter = Emitter(Editor::new(editor.shader, editor.function, editor.block, editor.origin));
    write(&Code(Math::new(&mut emitter)))
}

/// Gives a shader a new entry point, and so makes it a compute shader. `write` gets a function that calls the old one.
pub fn wrap(shader: &mut Shader, workgroup: u32, write: impl FnOnce(&Code<'_>, &dyn Fn())) {
    let old = shader.entry.function;
    let origin = shader.functions[old].origin;
    let mut main = Function::new(None, None);
    (main.blocks[main.body].terminator, main.blocks[main.body].origin) = (Terminator::Return(None), origin);
    let new = shader.functions.push(main);
    let entry = &mut shader.entry;
    (entry.function, entry.stage, entry.workgroup_size) = (new, ExecutionModel::GLCompute, [workgroup, 1, 1]);
    shader.edit(new, |editor| emit(editor, |code| write(code, &|| _ = code.edit(|it| it.effect(Op::Call(old), &[])))));
}

/// Adds a variable of a number, a vector or an array of numbers.
pub fn add_global(shader: &mut Shader, space: Space, ty: Type, name: &str) -> GlobalId {
    let ty = shader.types.intern(ty);
    let ty = shader.pointer(space, ty);
    let (decorations, origin) = (Decorations::default(), Origin::default());
    let name = Some(name.into());
    shader.globals.push(Global {
        name,
        ty,
        binding: None,
        built_in: None,
        initializer: None,
        decorations,
        used: true,
        origin,
    })
}

impl<'a> Code<'a> {
    pub fn edit<R>(&self, edit: impl FnOnce(&mut Editor<'a>) -> R) -> R {
        edit(&mut self.0.alu().0)
    }

    pub fn boolean(&self, value: bool) -> Value {
        self.constant(Num::Bool, value.into())
    }

    pub fn is_set(&self, bits: Value) -> Value {
        self.not(self.equal(bits, self.int(0)))
    }

    pub fn any(&self, conditions: impl IntoIterator<Item = Value>) -> Value {
        conditions.into_iter().reduce(|a, b| self.either(a, b)).unwrap_or_else(|| self.boolean(false))
    }

    /// Unlike [`Math::both`], it does not look at `second` where `first` is false, where it may be unset.
    pub fn and_then(&self, first: Value, second: Value) -> Value {
        self.apply(Prim::Select, Num::Bool, &[first, second, self.boolean(false)])
    }

    /// One whose result has the type of its first operand.
    pub fn subgroup(&self, op: SubgroupOp, args: &[Value]) -> Value {
        self.edit(|editor| editor.emit(Op::Subgroup(op), editor.ty(args[0]), args))
    }

    /// What is written meanwhile is said to come from `origin`.
    pub fn blaming<R>(&self, origin: Origin, write: impl FnOnce() -> R) -> R {
        let outer = self.edit(|editor| std::mem::replace(&mut editor.origin, origin));
        let result = write();
        self.edit(|editor| editor.origin = outer);
        result
    }

    fn within<R>(&self, block: spirkit_ir::BlockId, write: impl FnOnce() -> R) -> R {
        let outer = self.edit(|editor| std::mem::replace(&mut editor.block, block));
        let result = write();
        self.edit(|editor| editor.block = outer);
        result
    }

    pub fn when(&self, condition: Value, write: impl FnOnce()) {
        let (_, then, _) = self.edit(|editor| editor.branch(condition));
        self.within(then, write);
    }

    /// A loop over offsets from `first` up to `end`. `write` is given one, and gives the next.
    pub fn walk(&self, first: Value, end: Value, write: impl FnOnce(Value) -> Value) {
        let (inst, [body, continuing], [at, next]) = self.edit(|editor| {
            let blocks = [(); 2].map(|()| editor.new_block(Vec::new(), Terminator::Unreachable));
            let inst = editor.effect(Op::Loop { body: blocks[0], continuing: blocks[1] }, &[first]);
            let ty = editor.ty(first);
            (inst, blocks, blocks.map(|block| editor.function.add_param(block, ty)))
        });
        let stepped = self.within(body, || {
            let is_done = self.not(self.below(at, end));
            self.edit(|editor| editor.jump_if(is_done, Target::Exit(inst)));
            write(at)
        });
        self.edit(|editor| {
            editor.function.blocks[body].terminator = Terminator::jump(Target::Continue(inst), &[stepped]);
            editor.function.blocks[continuing].terminator = Terminator::jump(Target::Repeat(inst), &[next]);
        });
    }

    pub fn variable(&self, global: GlobalId) -> Value {
        self.edit(|editor| editor.global(global))
    }

    pub fn get(&self, pointer: Value) -> Value {
        self.edit(|editor| editor.load(pointer))
    }

    /// Stores a scalar of the pointee's width.
    pub fn set(&self, pointer: Value, value: Value) {
        self.edit(|editor| {
            let value = editor.bitcast(value, editor.pointee(pointer));
            editor.store(pointer, value);
        });
    }

    /// A component of one of a compute shader's inputs.
    pub fn built_in(&self, built_in: BuiltIn, component: u32) -> Value {
        self.edit(|editor| {
            let size = spirkit_ir::compute_built_in_size(built_in).unwrap_or(1);
            let global = add_global(editor.shader, Space::Input, Type::vector(Scalar::U32, size), "built-in");
            editor.shader.globals[global].built_in = Some(built_in);
            let pointer = editor.global(global);
            let value = editor.load(pointer);
            if size == 1 { value } else { editor.extract(value, component) }
        })
    }

    /// The start of the buffer at a binding.
    pub fn buffer(&self, binding: Binding, name: &str, is_written: bool) -> Words<'_, 'a> {
        let pointer = self.edit(|editor| {
            let known = editor.shader.globals.iter().find(|(_, global)| global.binding == Some(binding));
            let global = known.map(|(id, _)| id).unwrap_or_else(|| {
                let element = editor.shader.types.intern(Type::Scalar(Scalar::U32));
                let id = add_global(editor.shader, Space::Storage, Type::RuntimeArray { element }, name);
                let global = &mut editor.shader.globals[id];
                global.binding = Some(binding);
                global.decorations.push(Decoration::Restrict, &[]);
                if !is_written {
                    global.decorations.push(Decoration::NonWritable, &[]);
                }
                id
            });
            editor.global(global)
        });
        Words { code: self, pointer }
    }
}

/// A pointer into a buffer.
#[derive(Clone, Copy)]
pub struct Words<'c, 'a> {
    code: &'c Code<'a>,
    pointer: Value,
}

impl Words<'_, '_> {
    fn pointer_type(self, scalar: Scalar) -> TypeId {
        self.code.edit(|editor| {
            let ty = editor.shader.types.intern(Type::Scalar(scalar));
            editor.shader.pointer(Space::Storage, ty)
        })
    }

    fn offset(self, index: Value, stride: u32, to: Scalar) -> Value {
        let ty = self.pointer_type(to);
        self.code.edit(|editor| editor.emit(Op::Offset { stride }, ty, &[self.pointer, index]))
    }

    pub fn skip(self, words: Value) -> Self {
        self.skip_each(words, 4)
    }

    pub fn skip_each(self, count: Value, bytes: u32) -> Self {
        Self { pointer: self.offset(count, bytes, Scalar::U32), ..self }
    }

    pub fn int(self, word: u32) -> Value {
        self.code.get(self.offset(self.code.int(word), 4, Scalar::U32))
    }

    pub fn float(self, word: u32) -> Value {
        self.code.get(self.offset(self.code.int(word), 4, Scalar::F32))
    }

    pub fn floats<const N: usize>(self, first: u32) -> [Value; N] {
        std::array::from_fn(|at| self.float(first + at as u32))
    }

    pub fn at_byte(self, byte: u32, ty: Num) -> Value {
        self.code.get(self.offset(self.code.int(byte), 1, scalar_of(ty)))
    }

    pub fn set(self, word: u32, value: Value) {
        self.code.set(self.offset(self.code.int(word), 4, Scalar::U32), value);
    }
}
