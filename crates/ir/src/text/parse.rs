//! Reads the text form.

use rustc_hash::FxHashMap;
use spirkit_spirv::limits::MAX_SHADER_NESTING;
use spirkit_spirv::{Diagnostic, Dim, ExecutionModel, ImageFormat};

use super::VERSION;
use super::attributes::op_named;
use super::lexer::{Label, Lexer};
use crate::error::Result;
use crate::scalar::float_bits;
use crate::stack::deeper;
use crate::{
    BlockId, Case, Constant, ConstantId, ConstantValue, DebugBinding, Decorations, EntryPoint, Function, FunctionId,
    Global, GlobalId, Hint, ImageType, InstId, Intrinsic, Layout, LayoutId, LayoutShape, Local, Member, MemberLayout,
    Op, Origin, Scalar, ScalarKind, Shader, SourceVariable, Symbol, Target, Terminator, Type, TypeId, Value, ValueDef,
};

/// Reads a shader as it is displayed, and verifies it.
pub fn parse(text: &str) -> std::result::Result<Shader, Diagnostic> {
    let mut parser = Parser {
        lexer: Lexer::new(text),
        shader: Shader::empty(String::new(), ExecutionModel::GLCompute),
        function: Function::new(None, None),
        labels: FxHashMap::default(),
        depth: 0,
    };
    parser.everything().map_err(|error| *error)?;
    // Origins count a module's instructions, and there is no module.
    crate::verify(&parser.shader).map_err(|error| error.at(spirkit_spirv::Location::Whole))?;
    Ok(parser.shader)
}

#[derive(Clone, Copy)]
enum Item {
    Struct(TypeId),
    Layout(LayoutId),
    Constant(ConstantId),
    Global(GlobalId),
    Function(FunctionId),
    Value(Value),
    Construct(InstId),
}

struct Parser<'t> {
    lexer: Lexer<'t>,
    shader: Shader,
    function: Function,
    labels: FxHashMap<&'t str, Item>,
    depth: usize,
}

/// Reads a label that must already name an item of one kind.
macro_rules! labelled {
    ($parser:expr, $sigil:literal, $kind:ident) => {{
        let label = $parser.lexer.label($sigil)?.text;
        match $parser.labels.get(label) {
            Some(&Item::$kind(handle)) => handle,
            _ => return $parser.lexer.fail(format_args!("`{label}` is not defined")),
        }
    }};
}

impl<'t> Parser<'t> {
    fn everything(&mut self) -> Result {
        self.lexer.expect("ir")?;
        self.lexer.expect(&VERSION.to_string())?;
        loop {
            match self.lexer.word()? {
                "struct" => self.declare_struct()?,
                "layout" => self.declare_layout()?,
                "constant" => self.declare_constant()?,
                "global" => self.declare_global()?,
                "function" => self.declare_function()?,
                "export" => self.shader.exports.push(labelled!(self, '@', Function)),
                "entry" => return self.entries(),
                other => return self.lexer.fail(format_args!("`{other}` starts no declaration")),
            }
        }
    }

    fn list<T>(&mut self, [start, end]: [&str; 2], mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.lexer.expect(start)?;
        let mut items = Vec::new();
        while self.lexer.has_item(end, items.len())? {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Reads a mark, and then something else.
    fn after<T>(&mut self, mark: &str, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.lexer.expect(mark)?;
        read(self)
    }

    fn optional<T>(&mut self, mark: &str, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.lexer.take(mark).then(|| read(self)).transpose()
    }

    fn deeper<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        if self.depth > MAX_SHADER_NESTING {
            return self.lexer.fail("this nests too deeply");
        }
        deeper(|| read(self)).inspect(|_| self.depth -= 1)
    }

    fn entries(&mut self) -> Result {
        self.shader.entry = self.entry()?;
        while self.lexer.take("entry") {
            let entry = self.entry()?;
            self.shader.other_entries.push(entry);
        }
        if self.lexer.peek().is_some() { self.lexer.expected("the end") } else { Ok(()) }
    }

    fn entry(&mut self) -> Result<EntryPoint> {
        let function = labelled!(self, '@', Function);
        let mut entry = EntryPoint { function, ..EntryPoint::new(self.lexer.string()?, ExecutionModel::GLCompute) };
        self.lexer.attributes(|attributes| attributes.entry(&mut entry))?;
        if self.lexer.peek() == Some('(') {
            let sizes = self.list(["(", ")"], |this| (!this.lexer.take("_")).then(|| this.constant()).transpose())?;
            entry.symbolic_workgroup_size = sizes.try_into().or_else(|_| self.lexer.fail("expected three sizes"))?;
        }
        Ok(entry)
    }

    fn declare_struct(&mut self) -> Result {
        let Label { text, name } = self.lexer.label('$')?;
        let members = self.list(["{", "}"], |this| {
            let name = (this.lexer.peek() == Some('"')).then(|| this.lexer.string()).transpose()?;
            Ok(Member { ty: if name.is_some() { this.after(":", Self::ty)? } else { this.ty()? }, name })
        })?;
        self.labels.insert(text, Item::Struct(self.shader.types.intern(Type::Struct { name, members })));
        Ok(())
    }

    fn ty(&mut self) -> Result<TypeId> {
        if self.lexer.peek() == Some('$') {
            return Ok(labelled!(self, '$', Struct));
        }
        let word = self.lexer.word()?;
        let mut ty = match super::attributes::Word::read(word) {
            Some(scalar) => Type::Scalar(scalar),
            None if word == "sampler" => Type::Sampler,
            None if word == "comparison_sampler" => Type::ComparisonSampler,
            None => self.after("<", |this| this.deeper(|this| this.generic_type(word)))?,
        };
        if let Type::Image(image) | Type::SampledImage(image) = &mut ty
            && self.lexer.is_touching()
        {
            self.lexer.attributes(|attributes| attributes.image_type(image))?;
        }
        Ok(self.shader.types.intern(ty))
    }

    /// What follows `name<`.
    fn generic_type(&mut self, name: &str) -> Result<Type> {
        let ty = match name.as_bytes() {
            &[b'v', b'e', b'c', size @ b'2'..=b'4'] => Type::Vector { scalar: self.lexer.read()?, size: size - b'0' },
            &[b'm', b'a', b't', columns @ b'2'..=b'4', b'x', rows @ b'2'..=b'4'] => {
                Type::Matrix { scalar: self.lexer.read()?, columns: columns - b'0', rows: rows - b'0' }
            }
            b"array" => match (self.ty()?, self.optional(",", |this| this.lexer.read())?) {
                (element, Some(length)) => {
                    Type::Array { element, length, symbolic: self.optional(",", Self::constant)? }
                }
                (element, None) => Type::RuntimeArray { element },
            },
            b"ptr" => Type::Pointer { space: self.lexer.read()?, layout: self.after(",", Self::layout)? },
            b"image" => Type::Image(plain_image(self.lexer.read()?)),
            b"sampled_image" => Type::SampledImage(plain_image(self.lexer.read()?)),
            b"descriptors" => Type::Descriptors {
                element: self.ty()?,
                count: self.optional(",", |this| this.lexer.read())?,
                symbolic: self.optional(",", Self::constant)?,
            },
            b"atomic" => Type::Atomic(self.lexer.read()?),
            b"packed" => {
                Type::PackedVector { scalar: self.lexer.read()?, size: self.after(",", |this| this.lexer.read())? }
            }
            b"opaque" => Type::Opaque { op: self.lexer.read()?, id: self.after(",", |this| this.lexer.read())? },
            b"cooperative" => Type::CooperativeMatrix {
                scalar: self.lexer.read()?,
                rows: self.after(",", |this| this.lexer.read())?,
                columns: self.after(",", |this| this.lexer.read())?,
                role: self.after(",", |this| this.lexer.read())?,
            },
            _ => return self.lexer.fail(format_args!("`{name}` is not a type")),
        };
        self.lexer.expect(">").map(|()| ty)
    }

    fn layout(&mut self) -> Result<LayoutId> {
        if self.lexer.peek() == Some('&') {
            let label = self.lexer.label('&')?.text;
            if let Some(&Item::Layout(layout)) = self.labels.get(label) {
                return Ok(layout);
            }
            // Of no size, so that the verifier refuses it if it is never declared.
            let ty = self.shader.types.intern(Type::Scalar(Scalar::U32));
            let layout = self.shader.layouts.reserve(Layout { size: 0, ..Layout::leaf(&self.shader.types, ty) });
            self.labels.insert(label, Item::Layout(layout));
            return Ok(layout);
        }
        let (ty, types) = (self.ty()?, &self.shader.types);
        let mut inner = std::iter::successors(Some(&types[ty]), |&ty| match *ty {
            Type::Array { element, .. } | Type::RuntimeArray { element } => Some(&types[element]),
            _ => None,
        });
        if inner.any(|ty| matches!(ty, Type::Struct { .. })) {
            return self.lexer.fail("a struct's layout must be declared");
        }
        self.shader
            .packed_layout(ty, &mut FxHashMap::default())
            .map_or_else(|| self.lexer.fail("this is too large"), Ok)
    }

    fn declare_layout(&mut self) -> Result {
        if self.lexer.peek() != Some('&') {
            return self.lexer.expected("`&`");
        }
        let (id, ty) = (self.layout()?, self.after(":", Self::ty)?);
        let shape = match self.optional("of", Self::layout)? {
            Some(element) => LayoutShape::Repeated { element, stride: 0, count: self.shader.types[ty].part_count() },
            None => LayoutShape::Struct {
                members: self.list(["{", "}"], Self::member_layout)?,
                decorations: Decorations::default(),
            },
        };
        let mut layout = Layout { ty, size: 0, alignment: 0, explicit: false, shape };
        self.lexer.attributes(|attributes| attributes.layout(&mut layout))?;
        self.shader.layouts.define(id, layout);
        Ok(())
    }

    fn member_layout(&mut self) -> Result<MemberLayout> {
        Ok(MemberLayout {
            offset: self.lexer.read()?,
            layout: self.after(":", Self::layout)?,
            decorations: self.decorations()?,
        })
    }

    fn decorations(&mut self) -> Result<Decorations> {
        let mut decorations = Decorations::default();
        self.lexer.attributes(|attributes| attributes.decorations(&mut decorations))?;
        Ok(decorations)
    }

    fn constant(&mut self) -> Result<ConstantId> {
        if self.lexer.peek() == Some('#') {
            return Ok(labelled!(self, '#', Constant));
        }
        let (word, ty) = (self.lexer.word()?, self.after(":", Self::ty)?);
        let value = self.literal(word, ty)?;
        Ok(self.shader.plain_constant(ty, value))
    }

    fn literal(&self, word: &str, ty: TypeId) -> Result<ConstantValue> {
        let value = match (word, &self.shader.types[ty]) {
            ("zero", _) => Some(ConstantValue::Zero),
            ("undefined", _) => Some(ConstantValue::Undefined),
            (_, &Type::Scalar(scalar)) => number(scalar, word).map(ConstantValue::Scalar),
            _ => None,
        };
        value.map_or_else(|| self.lexer.fail(format_args!("`{word}` is no value of this type")), Ok)
    }

    fn declare_constant(&mut self) -> Result {
        let (Label { text, name }, ty) = (self.lexer.label('#')?, self.after(":", Self::ty)?);
        self.lexer.expect("=")?;
        let value = if self.lexer.peek() == Some('(') {
            ConstantValue::Composite(self.list(["(", ")"], Self::constant)?)
        } else {
            let word = self.lexer.word()?;
            self.literal(word, ty)?
        };
        let parameter = self.optional("parameter", |this| this.lexer.read().map(Symbol::Parameter))?;
        let computed = self.optional("computed", |this| {
            let mut op = this.op()?;
            this.lexer.attributes(|attributes| attributes.op(&mut op))?;
            Ok(Symbol::Computed { op, args: this.list(["(", ")"], Self::constant)? })
        })?;
        let opaque = self.optional("opaque", |this| this.lexer.read().map(Symbol::Opaque))?;
        let constant =
            self.shader.constants.intern(Constant { ty, value, symbol: parameter.or(computed).or(opaque), name });
        self.labels.insert(text, Item::Constant(constant));
        Ok(())
    }

    fn declare_global(&mut self) -> Result {
        let (Label { text, name }, ty) = (self.lexer.label('@')?, self.after(":", Self::ty)?);
        let (binding, built_in, initializer, decorations, origin) = Default::default();
        let mut global = Global { name, ty, binding, built_in, initializer, decorations, used: true, origin };
        self.lexer.attributes(|attributes| attributes.global(&mut global))?;
        global.initializer = self.optional("=", Self::constant)?;
        self.labels.insert(text, Item::Global(self.shader.globals.push(global)));
        Ok(())
    }

    fn declare_function(&mut self) -> Result {
        let Label { text, name } = self.lexer.label('@')?;
        self.function.name = name;
        self.params(self.function.body)?;
        self.function.result = self.optional(":", Self::ty)?;
        self.lexer.attributes(|attributes| attributes.optional("hint", &mut self.function.hint))?;
        self.lexer.expect("{")?;
        while self.lexer.take("local") {
            let (Label { text, name }, ty, decorations) = self.definition()?;
            let initializer = self.optional("=", Self::constant)?;
            let local =
                self.function.locals.push(Local { name, ty, initializer, decorations, origin: Origin::default() });
            self.labels.insert(text, Item::Value(self.function.add_value(ty, ValueDef::Local(local))));
        }
        self.contents(self.function.body)?;
        self.labels.retain(|_, item| !matches!(item, Item::Value(_) | Item::Construct(_)));
        let function = std::mem::replace(&mut self.function, Function::new(None, None));
        self.labels.insert(text, Item::Function(self.shader.functions.push(function)));
        Ok(())
    }

    fn definition(&mut self) -> Result<(Label<'t>, TypeId, Decorations)> {
        Ok((self.lexer.label('%')?, self.after(":", Self::ty)?, self.decorations()?))
    }

    fn describe_value(&mut self, value: Value, label: Label<'t>, decorations: Decorations) {
        let info = &mut self.function.values[value];
        (info.name, info.decorations) = (label.name, decorations);
        self.labels.insert(label.text, Item::Value(value));
    }

    fn params(&mut self, block: BlockId) -> Result {
        for (label, ty, decorations) in self.list(["(", ")"], Self::definition)? {
            let value = self.function.add_param(block, ty);
            self.describe_value(value, label, decorations);
        }
        Ok(())
    }

    fn operands(&mut self) -> Result<Vec<Value>> {
        self.list(["(", ")"], |this| {
            let (ty, def) = match this.lexer.peek() {
                Some('%') => return Ok(labelled!(this, '%', Value)),
                Some('@') => {
                    let global = labelled!(this, '@', Global);
                    (this.shader.globals[global].ty, ValueDef::Global(global))
                }
                _ => {
                    let constant = this.constant()?;
                    (this.shader.constants[constant].ty, ValueDef::Constant(constant))
                }
            };
            Ok(this.function.add_value(ty, def))
        })
    }

    fn block(&mut self) -> Result<BlockId> {
        let block = self.function.add_block(Origin::default());
        if self.lexer.peek() == Some('(') {
            self.params(block)?;
        }
        self.after("{", |this| this.deeper(|this| this.contents(block))).map(|()| block)
    }

    /// Instructions, a terminator and the closing brace.
    fn contents(&mut self, block: BlockId) -> Result {
        while self.lexer.peek().is_some_and(|next| next == '%' || next.is_ascii_uppercase()) {
            let inst = self.instruction(block)?;
            self.owned_blocks(inst)?;
        }
        self.function.blocks[block].terminator = self.terminator()?;
        self.lexer.expect("}")
    }

    fn terminator(&mut self) -> Result<Terminator> {
        let target = match self.lexer.word()? {
            "exit" => Target::Exit,
            "continue" => Target::Continue,
            "repeat" => Target::Repeat,
            "fallthrough" => Target::FallThrough,
            "return" => {
                let values = self.operands()?;
                return if values.len() > 1 {
                    self.lexer.fail("too many values")
                } else {
                    Ok(Terminator::Return(values.first().copied()))
                };
            }
            "discard" => return Ok(Terminator::Discard),
            "unreachable" => return Ok(Terminator::Unreachable),
            other => return self.lexer.fail(format_args!("`{other}` is no instruction or terminator")),
        };
        Ok(Terminator::Jump { target: target(labelled!(self, '^', Construct)), values: self.operands()? })
    }

    /// A construct's blocks are placeholders.
    fn op(&mut self) -> Result<Op> {
        let block = self.function.body;
        let construct = match self.lexer.word()? {
            "Call" => return Ok(Op::Call(labelled!(self, '@', Function))),
            "Print" => return self.lexer.string().map(Op::Print),
            "Intrinsic" => {
                return Ok(Op::Intrinsic(Intrinsic { name: self.lexer.string()?.into(), ..Intrinsic::default() }));
            }
            "Debug" => return self.debug_binding(),
            "If" => Op::If { then: block, otherwise: block },
            "Loop" => Op::Loop { body: block, continuing: block },
            "Switch" => Op::Switch(Vec::new()),
            name => {
                return op_named(name).map_or_else(|| self.lexer.fail(format_args!("`{name}` is no operation")), Ok);
            }
        };
        self.labels.insert(self.lexer.label('^')?.text, Item::Construct(self.function.insts.next_handle()));
        Ok(construct)
    }

    /// Variables of the same name are one.
    fn debug_binding(&mut self) -> Result<Op> {
        let (name, variables) = (self.lexer.string()?, &mut self.shader.variables);
        let known = variables.iter().find(|(_, variable)| variable.name == name).map(|(id, _)| id);
        let variable = known.unwrap_or_else(|| variables.push(SourceVariable { name, ..SourceVariable::default() }));
        Ok(Op::Debug(DebugBinding { variable, in_memory: false, path: Vec::new() }))
    }

    fn instruction(&mut self, block: BlockId) -> Result<InstId> {
        let mut results = Vec::new();
        if self.lexer.peek() == Some('%') {
            while self.lexer.has_item("=", results.len())? {
                results.push(self.definition()?);
            }
        }
        let (mut op, mut precise, mut hint) = (self.op()?, false, Hint::None);
        self.lexer.attributes(|attributes| {
            attributes.op(&mut op);
            attributes.optional("precise", &mut precise);
            attributes.optional("hint", &mut hint);
        })?;
        let args = self.operands()?;
        let inst = self.function.append(block, op, &args, Origin::default());
        self.function.insts[inst].precise = precise;
        self.function.insts[inst].hint = hint;
        for (label, ty, decorations) in results {
            let value = self.function.add_result(inst, ty);
            self.describe_value(value, label, decorations);
        }
        Ok(inst)
    }

    fn owned_blocks(&mut self, inst: InstId) -> Result {
        self.function.insts[inst].op = match self.function.insts[inst].op {
            Op::If { .. } => Op::If { then: self.block()?, otherwise: self.after("else", Self::block)? },
            Op::Loop { .. } => Op::Loop { body: self.block()?, continuing: self.after("continuing", Self::block)? },
            Op::Switch(_) => {
                let mut cases = Vec::new();
                while self.lexer.take("case") {
                    let selectors = self.list(["(", ")"], |this| {
                        (!this.lexer.take("default")).then(|| this.lexer.read()).transpose()
                    })?;
                    let is_default = selectors.contains(&None);
                    cases.push(Case {
                        selectors: selectors.into_iter().flatten().collect(),
                        is_default,
                        block: self.block()?,
                    });
                }
                Op::Switch(cases)
            }
            _ => return Ok(()),
        };
        Ok(())
    }
}

fn plain_image(scalar: Scalar) -> ImageType {
    let (arrayed, multisampled, depth, storage) = Default::default();
    ImageType { scalar, dim: Dim::Dim2D, arrayed, multisampled, depth, storage, format: ImageFormat::Unknown }
}

fn number(scalar: Scalar, word: &str) -> Option<u64> {
    let bits = match (scalar.kind, word.strip_prefix("0x")) {
        (_, Some(digits)) => u64::from_str_radix(digits, 16).ok()?,
        (ScalarKind::Bool, _) => word.parse::<bool>().ok()?.into(),
        (ScalarKind::Unsigned, _) => word.parse().ok()?,
        (ScalarKind::Signed, _) => word.parse::<i64>().ok()? as u64,
        (ScalarKind::Float, _) if scalar.bits == 64 => word.parse::<f64>().ok()?.to_bits(),
        (ScalarKind::Float, _) => float_bits(scalar.num(), word.parse::<f32>().ok()?.into()),
    };
    Some(bits & scalar.num().mask())
}
