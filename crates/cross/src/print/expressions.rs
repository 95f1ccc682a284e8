//! Values and places.

use std::borrow::Cow;

use spirkit_ir::{
    ConstantValue, FunctionId, GlobalId, GraphicsOp, Inst, Op, Pure, Scalar, ScalarKind, Scan, Space, SubgroupOp, Type,
    TypeId, Value, ValueDef,
};

use super::Writer;
use super::code::{Binding, Code, fill};
use crate::Language;
use crate::intrinsics::{self, Spelling};
use crate::passes::memory::Special;
use crate::tree::Condition;

/// Each comparison and the one that holds when it does not.
const OPPOSITES: [(Pure, Pure); 11] = [
    (Pure::IEqual, Pure::INotEqual),
    (Pure::LogicalEqual, Pure::LogicalNotEqual),
    (Pure::ULessThan, Pure::UGreaterThanEqual),
    (Pure::UGreaterThan, Pure::ULessThanEqual),
    (Pure::SLessThan, Pure::SGreaterThanEqual),
    (Pure::SGreaterThan, Pure::SLessThanEqual),
    (Pure::FOrdEqual, Pure::FUnordNotEqual),
    (Pure::FOrdLessThan, Pure::FUnordGreaterThanEqual),
    (Pure::FOrdLessThanEqual, Pure::FUnordGreaterThan),
    (Pure::FOrdGreaterThan, Pure::FUnordLessThanEqual),
    (Pure::FOrdGreaterThanEqual, Pure::FUnordLessThan),
];

impl<'p> Writer<'p> {
    /// The instruction that is written in a value's place.
    pub fn inlined(&self, value: Value) -> Option<&'p Inst> {
        let function = self.frame.function;
        self.frame.inlining.inlined(function, value).map(|inst| &function.insts[inst])
    }

    pub fn bits(&self, value: Value) -> Option<u64> {
        self.program.bits(self.frame.function.as_constant(value)?)
    }

    /// The global that a pointer or a handle is derived from.
    pub fn root_global(&self, value: Value) -> Option<GlobalId> {
        self.frame.function.as_global(self.frame.function.root(value))
    }

    pub fn space(&self, pointer: Value) -> Space {
        self.program.pointee(self.ty(pointer)).map_or(Space::Function, |(space, _)| space)
    }

    /// For a pointer other than an address, what it points to.
    pub fn value(&mut self, value: Value) -> Code {
        if let Some(inst) = self.inlined(value) {
            let outer = std::mem::replace(&mut self.origin, inst.origin);
            let code = self.expression(inst);
            self.origin = outer;
            return code;
        }
        match self.frame.function.values[value].def {
            ValueDef::Constant(_) if self.program.is_reference(self.ty(value)) => {
                self.refuse("a null or undefined pointer or handle")
            }
            ValueDef::Constant(constant) => self.constant(constant),
            ValueDef::Global(global) => self.globals.get(&global).cloned().unwrap_or_default().into(),
            ValueDef::Local(local) => self.frame.locals[&local].clone().into(),
            ValueDef::Param(_) if self.language == Language::Wgsl && self.is_by_reference(self.frame.id, value) => {
                Code::from(&self.frame.values[&value]).prefixed("*")
            }
            _ => self.frame.values[&value].clone().into(),
        }
    }

    pub fn values(&mut self, values: &[Value]) -> Vec<Code> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    /// A value where it initialises a declaration.
    pub fn initializer(&mut self, value: Value) -> Code {
        let constant =
            self.frame.function.as_constant(value).filter(|&it| self.program.shader.constants[it].symbol.is_none());
        match constant {
            Some(constant) if self.program.part_count(self.ty(value)) <= 8 => self.plain_constant(constant),
            _ => self.value(value),
        }
    }

    pub fn is_by_reference(&self, function: FunctionId, param: Value) -> bool {
        let ty = self.program.shader.functions[function].values[param].ty;
        self.program.is_reference(ty) && !self.program.by_value.contains(&(function, param))
    }

    /// What a pointer points to.
    pub fn place(&mut self, pointer: Value) -> Code {
        let code = self.value(pointer);
        let is_address =
            self.space(pointer) == Space::Physical && self.inlined(pointer).is_none_or(|inst| inst.op != Op::Access);
        if is_address && self.language == Language::Msl { code.prefixed("*") } else { code }
    }

    /// The type that a pointer's target is declared with.
    pub fn pointee(&self, pointer: Value) -> TypeId {
        let Some((space, layout)) = self.program.shader.pointee(self.ty(pointer)) else { return self.ty(pointer) };
        let is_address = space == Space::Physical && self.inlined(pointer).is_none_or(|inst| inst.op != Op::Access);
        self.program
            .references
            .get(&layout)
            .filter(|_| is_address)
            .map_or(self.program.shader.layouts[layout].ty, |it| it.ty)
    }

    pub fn access(&mut self, base: Value, indices: &[Value]) -> Code {
        let (mut code, mut ty) = (self.place(base), self.pointee(base));
        let mut shape = Cow::Borrowed(self.shape(ty));
        for &index in indices {
            code = match self.bits(index) {
                Some(known) if !self.program.specials.contains_key(&ty) => self.part(&code, ty, &shape, known),
                _ => self.indexed(&code, index),
            };
            ty = self.program.aggregate_part(ty, self.bits(index).unwrap_or(0) as u32).unwrap_or(ty);
            shape = match *shape {
                Type::Matrix { scalar, rows, .. } => Cow::Owned(Type::Vector { scalar, size: rows }),
                _ => Cow::Borrowed(self.shape(ty)),
            };
        }
        code
    }

    fn indexed(&mut self, whole: &Code, index: Value) -> Code {
        let constant = self.frame.function.as_constant(index).map(|it| &self.program.shader.constants[it].value);
        if let Some(ConstantValue::Composite(components)) = constant {
            return whole.swizzle(components.iter().map(|&it| self.program.bits(it).unwrap_or(0) as u8));
        }
        let index = self.index(index);
        whole.suffixed(format_args!("[{index}]"))
    }

    /// An integer whose type does not matter, so that a constant needs no suffix.
    pub fn index(&mut self, index: Value) -> Code {
        self.bits(index)
            .filter(|&bits| bits < 1 << 31)
            .map_or_else(|| self.value(index), |bits| bits.to_string().into())
    }

    fn part(&mut self, whole: &Code, ty: TypeId, shape: &Type, index: u64) -> Code {
        match shape {
            Type::Struct { .. } => {
                let member = &self.member_names(ty)[index as usize];
                match (whole.text.as_str(), whole.text.strip_prefix('*').filter(|_| whole.binding == Binding::Unary)) {
                    ("", _) => member.into(),
                    (_, Some(pointer)) if self.language == Language::Msl => {
                        format!("{pointer}->{}", self.members[&ty][index as usize]).into()
                    }
                    _ => whole.suffixed(format_args!(".{}", self.members[&ty][index as usize])),
                }
            }
            _ if shape.part_count().is_some_and(|count| index >= count.into())
                && !matches!(shape, Type::Array { symbolic: Some(_), .. } | Type::CooperativeMatrix { .. })
                || index >= 1 << 31 =>
            {
                self.refuse("a constant index that is out of range")
            }
            Type::Vector { .. } => whole.swizzle([index as u8]),
            _ => whole.suffixed(format_args!("[{index}]")),
        }
    }

    pub fn expression(&mut self, inst: &Inst) -> Code {
        let (args, result) = (&inst.args[..], inst.results.first().map(|&result| self.ty(result)));
        if let Some((scalar, lanes)) = result.and_then(|ty| self.shape(ty).components()) {
            // Naming the type enables or refuses it.
            self.number_type(scalar, lanes);
        }
        if let Some(code) = self.dialect.operation(self, inst) {
            return code;
        }
        match (&inst.op, result) {
            (Op::Access, _) => self.access(args[0], &args[1..]),
            (Op::Load(_), _) => self.place(args[0]),
            (Op::Store(_), _) => self.assignment(args[0], args[1]),
            (Op::Construct, Some(ty)) => {
                let is_aggregate = self.program.is_aggregate(ty);
                let parts = args
                    .iter()
                    .map(|&arg| if is_aggregate { self.initializer(arg) } else { self.value(arg) })
                    .collect();
                self.construct(ty, parts)
            }
            (Op::Extract(path), _) => {
                let (whole, ty) = (self.value(args[0]), self.ty(args[0]));
                self.part(&whole, ty, self.shape(ty), path[0].into())
            }
            (Op::ExtractDynamic | Op::Descriptor { .. }, _) => {
                let whole = self.value(args[0]);
                self.indexed(&whole, args[1])
            }
            (Op::Shuffle(components), _) => self.value(args[0]).swizzle(components.iter().map(|it| it.unwrap_or(0))),
            (Op::Recast, Some(ty))
                if matches!(self.program.specials.get(&self.ty(args[0])), Some(Special::Packed(_))) =>
            {
                Code::call(self.type_name(ty), &self.values(args))
            }
            (Op::Pure(Pure::LogicalNot), _) if self.lanes(args[0]) == 1 => {
                self.condition(Condition { value: args[0], negated: true })
            }
            (&Op::If { then, otherwise }, _) => {
                let blocks = &self.frame.function.blocks;
                self.conditional(args[0], [then, otherwise].map(|arm| blocks[arm].terminator.values()[0]))
            }
            (&Op::Call(callee), _) => self.call(callee, args),
            (Op::Assume(_), _) => Code::default(),
            _ => self.intrinsic(inst),
        }
    }

    fn conditional(&mut self, value: Value, arms: [Value; 2]) -> Code {
        let known = arms.map(|arm| self.bits(arm).filter(|_| *self.shape(self.ty(arm)) == Type::Scalar(Scalar::BOOL)));
        let (negated, operator, other) = match known {
            [Some(then), Some(otherwise)] if then != otherwise => {
                return self.condition(Condition { value, negated: then == 0 });
            }
            [_, Some(0)] => (false, "&&", arms[0]),
            [_, Some(_)] => (true, "||", arms[0]),
            [Some(0), _] => (true, "&&", arms[1]),
            [Some(_), _] => (false, "||", arms[1]),
            _ => return self.value(value).conditional(&self.value(arms[0]), &self.value(arms[1])),
        };
        self.condition(Condition { value, negated }).binary(operator, &self.value(other))
    }

    pub fn condition(&mut self, Condition { value, negated }: Condition) -> Code {
        if !negated {
            return self.value(value);
        }
        if let Some(inst @ &Inst { op: Op::Pure(op), .. }) = self.inlined(value) {
            if op == Pure::LogicalNot {
                return self.value(inst.args[0]);
            }
            let pairs = OPPOSITES.into_iter().flat_map(|(first, second)| [(first, second), (second, first)]);
            if let Some((_, opposite)) = pairs.into_iter().find(|&(this, _)| this == op) {
                return self.intrinsic(&Inst { op: Op::Pure(opposite), ..inst.clone() });
            }
        }
        self.bits(value).map_or_else(|| self.value(value).prefixed("!"), |bits| (bits == 0).to_string().into())
    }

    /// With `+=`, `++` and the like where they say the same.
    fn assignment(&mut self, pointer: Value, value: Value) -> Code {
        let place = self.place(pointer);
        let update = self.inlined(value).and_then(|inst| {
            let Spelling::Template(template) = intrinsics::find(self.program, self.frame.function, inst)?.spelling
            else {
                return None;
            };
            let operator = template.strip_prefix("$0 ")?.strip_suffix(" $1")?;
            let is_plain = inst
                .args
                .iter()
                .all(|&arg| self.shape(self.ty(arg)).components().is_some_and(|it| it.0 != Scalar::BOOL));
            let reads = self
                .inlined(inst.args[0])
                .is_some_and(|load| matches!(load.op, Op::Load(_) | Op::Shuffle(_) | Op::Extract(_)));
            (is_plain && reads && self.ty(inst.args[0]) == self.ty(value) && self.value(inst.args[0]) == place)
                .then_some((operator, inst.args[1]))
        });
        let text = match update {
            Some((operator @ ("+" | "-"), one))
                if self.scalar(value).is_integer() && self.lanes(value) == 1 && self.bits(one) == Some(1) =>
            {
                format!("{}{operator}{operator}", place.tight())
            }
            Some((operator, operand)) => format!("{place} {operator}= {}", self.value(operand)),
            None => format!("{place} = {}", self.value(value)),
        };
        Code::new(text, Binding::Loose)
    }

    fn call(&mut self, callee: FunctionId, args: &[Value]) -> Code {
        let Some(name) = self.functions.get(&callee).filter(|_| !self.frame.is_constant).cloned() else {
            return self.refuse("this operation on specialisation constants");
        };
        let pass = |&arg: &Value| match self.value(arg) {
            code if self.language != Language::Wgsl || !self.program.is_reference(self.ty(arg)) => code,
            code if code.binding == Binding::Unary => code.text[1..].into(),
            code => code.prefixed("&"),
        };
        let mut args: Vec<_> = args.iter().map(pass).collect();
        if self.language == Language::Msl {
            args.extend(super::msl::passed_globals(self, callee).into_iter().map(|(name, _)| name.into()));
        }
        Code::call(name, &args)
    }

    fn intrinsic(&mut self, inst: &Inst) -> Code {
        let args = self.values(&inst.args);
        let spelling = intrinsics::find(self.program, self.frame.function, inst).map(|it| it.spelling);
        let is_helper_or_cast = !matches!(spelling, Some(Spelling::Template(template)) if !template.starts_with("$R"));
        let code = match spelling {
            Some(Spelling::Template(template)) => self.template(inst, template, &args),
            Some(Spelling::Helper { name, body }) => self.call_helper(inst, name, body, &args),
            _ => return self.refuse(describe(&inst.op)),
        };
        // C++ widens small integers in arithmetic, and glslang widens 16 bits in HLSL's functions.
        let is_widened = |&result: &Value| match (self.language, self.scalar(result)) {
            (Language::Msl, scalar) => {
                scalar.is_integer() && scalar.bits < 32 && self.lanes(result) == 1 && code.binding != Binding::Primary
            }
            (Language::Hlsl, scalar) => scalar.bits == 16 && code.binding == Binding::Primary && !is_helper_or_cast,
            _ => false,
        };
        if inst.results.iter().any(is_widened) {
            return Code::call(self.type_name(self.ty(inst.results[0])), &[code]);
        }
        code
    }

    fn template(&mut self, inst: &Inst, template: &str, args: &[Code]) -> Code {
        fill(template, args, &mut |letter| {
            let result = self.ty(inst.results[0]);
            let second = self.program.aggregate_part(result, 1).unwrap_or(result);
            match (letter, &inst.op) {
                ('A', _) => self.type_name(self.ty(inst.args[0])),
                ('X' | 'Y', _) => self.member_names(result)[usize::from(letter == 'Y')].clone(),
                ('U', _) => self.number_type(Scalar::U32, self.lanes(inst.args[0])),
                ('F', _) => self.number_type(Scalar::F32, self.lanes(inst.args[0])),
                ('M', _) => self.type_name(second),
                ('I', _) => {
                    self.number_type(Scalar { kind: ScalarKind::Signed, bits: 32 }, self.program.lanes(second) as u8)
                }
                (
                    'N',
                    Op::Subgroup(
                        SubgroupOp::Arithmetic(_, Scan::Clustered(size)) | SubgroupOp::Rotate { cluster: Some(size) },
                    ),
                ) => format!("{size}u"),
                _ => self.type_name(result),
            }
        })
    }

    /// Calls a function with an instruction's operands and result, whose `body` is a template of statements.
    pub fn call_helper(&mut self, inst: &Inst, name: &str, body: &str, args: &[Code]) -> Code {
        let params: Vec<_> = inst
            .args
            .iter()
            .zip(["a", "b", "c", "d"])
            .map(|(&arg, name)| self.declarator(self.ty(arg), name))
            .collect();
        let result = self.type_name(self.ty(inst.results[0]));
        let body = self.template(inst, body, &[]).text;
        Code::call(self.helper(name, &params.join(", "), &result, &body), args)
    }

    /// Declares a function once. Helpers come before the module's functions, and name no global.
    pub fn helper(&mut self, name: &str, params: &str, result: &str, body: &str) -> String {
        if self.frame.is_constant {
            return self.refuse("this value in a constant");
        }
        let key = format!("{name} {params} {result} {body}");
        if let Some(name) = self.helpers.get(&key) {
            return name.clone();
        }
        let name = self.names.global(name);
        let head = if self.language == Language::Wgsl {
            format!("fn {name}({params}) -> {result}")
        } else {
            format!("{result} {name}({params})")
        };
        self.helper_texts.push(format!("{head} {{\n    {}\n}}\n", body.replace("; ", ";\n    ")));
        self.helpers.insert(key, name.clone());
        name
    }
}

fn describe(op: &Op) -> String {
    match op {
        Op::Pure(op) => format!("the operation {}", op.name()),
        Op::Subgroup(SubgroupOp::Arithmetic(reduction, Scan::Clustered(_))) => {
            format!("a clustered subgroup {reduction:?}")
        }
        Op::Subgroup(SubgroupOp::Arithmetic(reduction, scan)) => format!("the {scan:?} subgroup {reduction:?}"),
        Op::Subgroup(op) => format!("the subgroup operation {op:?}"),
        Op::Graphics(GraphicsOp::ResidencyCode | GraphicsOp::IsResident) => "sparse images".into(),
        Op::Clock(_) => "a clock".into(),
        Op::Graphics(op) => format!("{op:?} in this stage"),
        Op::Cooperative(_) => "cooperative matrices".into(),
        Op::Print(_) => "debugPrintf".into(),
        Op::PointerToInt | Op::IntToPointer => "device addresses".into(),
        _ => "this instruction".into(),
    }
}
