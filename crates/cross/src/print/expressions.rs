//! Values and places.

use spirkit_ir::{
    FunctionId, GlobalId, Inst, Intrinsic, LayoutId, Notation, Op, Pure, Scalar, Scan, Space, SubgroupOp, Type, TypeId,
    Value, ValueDef,
};

use super::Writer;
use super::code::{Code, Precedence, joined};
use crate::spelling::{Operator, Spelling, Types};
use crate::tree::Condition;

/// Each comparison and the one that holds when it does not.
const OPPOSITES: [(Pure, Pure); 7] = [
    (Pure::IEqual, Pure::INotEqual),
    (Pure::LogicalEqual, Pure::LogicalNotEqual),
    (Pure::ULessThan, Pure::UGreaterThanEqual),
    (Pure::UGreaterThan, Pure::ULessThanEqual),
    (Pure::SLessThan, Pure::SGreaterThanEqual),
    (Pure::SGreaterThan, Pure::SLessThanEqual),
    (Pure::FOrdEqual, Pure::FUnordNotEqual),
];

impl<'p> Writer<'p> {
    /// The instruction that is written in a value's place.
    pub fn inlined(&self, value: Value) -> Option<&'p Inst> {
        let function = self.frame.function;
        self.frame.inlining.inlined(function, value).map(|inst| &function.insts[inst])
    }

    pub fn bits(&self, value: Value) -> Option<u64> {
        self.shader.fixed_bits(self.frame.function.as_constant(value)?)
    }

    /// The global that a pointer or a handle is derived from.
    pub fn root_global(&self, value: Value) -> Option<GlobalId> {
        self.frame.function.as_global(self.frame.function.root(value))
    }

    pub fn space(&self, pointer: Value) -> Space {
        self.shader.pointee_type(self.ty(pointer)).map_or(Space::Function, |(space, _)| space)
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
            ValueDef::Constant(_) if self.shader.is_reference(self.ty(value)) => {
                self.refuse("a null or undefined pointer or handle")
            }
            ValueDef::Constant(constant) => self.constant(constant),
            ValueDef::Global(global) => self.globals.get(&global).cloned().unwrap_or_default().into(),
            ValueDef::Local(local) => self.frame.locals[local.index()].as_str().into(),
            _ => self.frame.values[&value].clone(),
        }
    }

    pub fn values(&mut self, values: &[Value]) -> Vec<Code> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    /// A value where it initialises a declaration.
    pub fn initializer(&mut self, value: Value) -> Code {
        let constant = self.frame.function.as_constant(value).filter(|&it| self.shader.constants[it].symbol.is_none());
        match constant {
            Some(constant)
                if self.shader.is_aggregate(self.ty(value)) && self.shader.part_count(self.ty(value)) <= 8 =>
            {
                self.plain_constant(constant)
            }
            _ => self.value(value),
        }
    }

    /// What a pointer points to.
    pub fn place(&mut self, pointer: Value) -> Code {
        let code = self.value(pointer);
        let is_derived = self.inlined(pointer).is_some_and(|inst| inst.op.derives_reference());
        if self.space(pointer) == Space::Physical && !is_derived { self.dialect.dereference(code) } else { code }
    }

    /// The type that a pointer points to.
    pub fn pointee(&self, pointer: Value) -> TypeId {
        self.shader.pointee_type(self.ty(pointer)).map_or(self.ty(pointer), |(_, ty)| ty)
    }

    fn access(&mut self, base: Value, indices: &[Value]) -> Code {
        let mut code = self.place(base);
        let mut layout = self.shader.pointee(self.ty(base)).map_or(LayoutId::from_index(0), |(_, layout)| layout);
        let global = self.frame.function.as_global(base);
        let mut enclosing = global.and_then(|global| self.dialect.enclosing_array(self.shader, global));
        for &index in indices {
            code = match self.bits(index) {
                _ if let Some(array) = enclosing.take() => {
                    let element = self.indexed(&array.into(), index);
                    self.dialect.member(&element, &code.text)
                }
                Some(known) => self.part(&code, self.shader.layouts[layout].ty, known),
                None => self.indexed(&code, index),
            };
            layout = self.shader.part_layout(layout, self.bits(index)).0;
        }
        code
    }

    fn indexed(&mut self, whole: &Code, index: Value) -> Code {
        whole.subscript(&self.index(index))
    }

    /// An integer whose type does not matter, so that a constant needs no suffix.
    pub fn index(&mut self, index: Value) -> Code {
        match self.bits(index) {
            Some(bits) if bits < 1 << 31 && self.lanes(index) == 1 => bits.to_string().into(),
            _ => self.value(index),
        }
    }

    fn part(&mut self, whole: &Code, ty: TypeId, index: u64) -> Code {
        let is_in_range = match self.type_at(ty) {
            Type::Array { symbolic: Some(_), .. } | Type::CooperativeMatrix { .. } | Type::RuntimeArray { .. } => {
                index < 1 << 31
            }
            sized => sized.part_count().is_some_and(|count| index < count.into()),
        };
        match self.type_at(ty) {
            _ if !is_in_range => self.refuse("a constant index that is out of range"),
            Type::Struct { .. } => {
                let dialect = self.dialect;
                let member = &self.member_names(ty)[index as usize];
                // The members of a block with no name are globals.
                if whole.text.is_empty() { member.into() } else { dialect.member(whole, member) }
            }
            Type::Vector { .. } => whole.swizzle([index as u8]),
            _ => whole.subscript(&index.to_string().into()),
        }
    }

    pub fn expression(&mut self, inst: &Inst) -> Code {
        let (args, result) = (&inst.args[..], inst.results.first().map(|&result| self.ty(result)));
        if let Some((scalar, lanes)) = result.and_then(|ty| self.type_at(ty).components()) {
            // Naming the type enables or refuses it.
            self.named_number(scalar, lanes);
        }
        if let Some(code) = self.dialect.expression(self, inst) {
            return code;
        }
        match (&inst.op, result) {
            (Op::Access, _) => self.access(args[0], &args[1..]),
            (Op::Load(_), _) => self.place(args[0]),
            (Op::Store(_), _) => {
                let place = self.place(args[0]);
                self.assign(place, args[1])
            }
            (Op::Construct, Some(ty)) => {
                let is_aggregate = self.shader.is_aggregate(ty);
                let parts = args
                    .iter()
                    .map(|&arg| if is_aggregate { self.initializer(arg) } else { self.value(arg) })
                    .collect();
                self.construct(ty, parts)
            }
            (Op::Extract(path), _) => {
                let whole = self.value(args[0]);
                self.part(&whole, self.ty(args[0]), path[0].into())
            }
            (Op::ExtractDynamic | Op::Descriptor { .. } | Op::Image(_), _) => {
                let whole = self.value(args[0]);
                self.indexed(&whole, args[1])
            }
            (Op::Shuffle(components), _) => self.value(args[0]).swizzle(components.iter().map(|it| it.unwrap_or(0))),
            // A vector packs by itself.
            (Op::Recast, Some(ty))
                if matches!(self.type_at(ty), Type::PackedVector { .. }) && self.inlined(inst.results[0]).is_some() =>
            {
                self.value(args[0])
            }
            (Op::Recast, Some(ty)) => Code::call(self.type_name(ty), &self.values(args)),
            (Op::Pure(Pure::LogicalNot), _) if self.lanes(args[0]) == 1 => {
                self.condition(Condition { value: args[0], negated: true })
            }
            (&Op::If { then, otherwise }, _) => {
                let blocks = &self.frame.function.blocks;
                self.conditional(args[0], [then, otherwise].map(|arm| blocks[arm].terminator.values()[0]))
            }
            (&Op::Call(callee), _) => self.call(callee, args),
            (Op::Intrinsic(intrinsic), _) => self.intrinsic(intrinsic, args, result),
            _ => self.spelt(inst),
        }
    }

    fn conditional(&mut self, value: Value, arms: [Value; 2]) -> Code {
        let is_logical = *self.type_at(self.ty(arms[0])) == Type::Scalar(Scalar::BOOL);
        let known = if is_logical { arms.map(|arm| self.bits(arm)) } else { [None; 2] };
        let (negated, operator, other) = match known {
            [Some(then), Some(otherwise)] if then != otherwise => {
                return self.condition(Condition { value, negated: then == 0 });
            }
            [_, Some(0)] => (false, Operator::And, arms[0]),
            [_, Some(_)] => (true, Operator::Or, arms[0]),
            [Some(0), _] => (true, Operator::And, arms[1]),
            [Some(_), _] => (false, Operator::Or, arms[1]),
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
                let opposite = Inst { op: Op::Pure(opposite), ..inst.clone() };
                if self.spelling(&opposite).is_some() {
                    return self.spelt(&opposite);
                }
            }
        }
        self.bits(value).map_or_else(|| self.value(value).prefixed("!"), |bits| (bits == 0).to_string().into())
    }

    /// With `+=`, `++` and the like where they say the same.
    fn assign(&mut self, place: Code, value: Value) -> Code {
        let text = match self.update(&place, value) {
            Some((operator @ (Operator::Add | Operator::Subtract), one))
                if self.scalar(value).is_integer() && self.lanes(value) == 1 && self.bits(one) == Some(1) =>
            {
                joined([&place.tight(), operator.symbol(), operator.symbol()])
            }
            Some((operator, operand)) => joined([&place.text, " ", operator.symbol(), "= ", &self.value(operand).text]),
            None => joined([&place.text, " = ", &self.value(value).text]),
        };
        Code::new(text, Precedence::Loose)
    }

    /// The operator and its second operand, if a value is computed from what is at `place`.
    fn update(&mut self, place: &Code, value: Value) -> Option<(Operator, Value)> {
        let inst = self.inlined(value)?;
        let (Op::Pure(_), &[first, second]) = (&inst.op, &inst.args[..]) else { return None };
        let is_number = |&arg: &Value| self.type_at(self.ty(arg)).components().is_some_and(|it| it.0 != Scalar::BOOL);
        let reads = matches!(self.inlined(first)?.op, Op::Load(_) | Op::Shuffle(_) | Op::Extract(_));
        if !(reads && inst.args.iter().all(is_number) && self.ty(first) == self.ty(value)) {
            return None;
        }
        let Spelling::Infix(operator) = self.spelling(inst)? else { return None };
        if self.value(first) == *place { Some((operator, second)) } else { None }
    }

    fn call(&mut self, callee: FunctionId, args: &[Value]) -> Code {
        let (Some(name), false) = (self.functions.get(&callee).cloned(), self.frame.is_constant) else {
            return self.refuse("this operation on specialisation constants");
        };
        let pass = |&arg: &Value| match self.value(arg) {
            place if self.shader.is_reference(self.ty(arg)) => self.dialect.reference_argument(place),
            value => value,
        };
        let mut args: Vec<_> = args.iter().map(pass).collect();
        args.extend(self.dialect.extra_arguments(self, callee));
        Code::call(name, &args)
    }

    fn spelling(&self, inst: &Inst) -> Option<Spelling> {
        self.dialect.spelling(&inst.op, Types::of(self.shader, self.frame.function, inst))
    }

    fn spelt(&mut self, inst: &Inst) -> Code {
        let spelling = self.spelling(inst);
        if let Some(Spelling::Infix(operator)) = spelling {
            return self.value(inst.args[0]).binary(operator, &self.value(inst.args[1]));
        }
        let mut args = self.values(&inst.args);
        let result = |out: &mut Self| out.type_name(out.ty(inst.results[0]));
        if let Op::Subgroup(
            SubgroupOp::Arithmetic(_, Scan::Clustered(size)) | SubgroupOp::Rotate { cluster: Some(size) },
        ) = inst.op
        {
            args.push(self.literal(Scalar::U32, size.into()));
        }
        match spelling {
            Some(Spelling::Prefix(symbol)) => args[0].prefixed(symbol),
            Some(Spelling::Conditional) => args[0].conditional(&args[1], &args[2]),
            Some(Spelling::Call(name)) => Code::call(name, &args),
            Some(Spelling::Reversed(name)) => {
                args.reverse();
                Code::call(name, &args)
            }
            Some(Spelling::Generic(name)) => Code::call(format!("{name}<{}>", result(self)), &args),
            Some(Spelling::Conversion) => Code::call(result(self), &args),
            _ => self.refuse("this use of a pointer or a handle"),
        }
    }

    fn intrinsic(
        &mut self,
        Intrinsic { name, notation, .. }: &Intrinsic,
        args: &[Value],
        result: Option<TypeId>,
    ) -> Code {
        let subject = result.or(args.last().map(|&last| self.ty(last)));
        let ty = |out: &mut Self| subject.map(|ty| out.type_name(ty)).unwrap_or_default();
        match (notation, subject) {
            (Notation::Word, _) if args.is_empty() => name.as_ref().into(),
            (Notation::Call | Notation::Word, _) => Code::call(name, &self.arguments(args)),
            (Notation::GenericCall, _) => Code::call(format!("{name}<{}>", ty(self)), &self.arguments(args)),
            (Notation::Sum, _) => {
                let operator = if name == Operator::Add.symbol() { Operator::Add } else { Operator::Subtract };
                self.value(args[0]).binary(operator, &self.value(args[1]))
            }
            (Notation::Method, _) => self.method(name, args),
            (Notation::GenericMethod, _) => {
                let name = format!("{name}<{}>", ty(self));
                self.method(&name, args)
            }
            (Notation::Field, _) => self.place(args[0]).member(name),
            (Notation::Subscript, _) => {
                let whole = self.value(args[0]);
                self.indexed(&whole, args[1])
            }
            (Notation::SubscriptStore, _) => {
                let whole = self.value(args[0]);
                let place = self.indexed(&whole, args[1]);
                self.assign(place, args[2])
            }
            (Notation::SwizzleStore, _) => {
                let components: Vec<_> = args[2..].iter().map(|&it| self.bits(it).unwrap_or(0) as u8).collect();
                let place = self.place(args[0]).swizzle(components);
                self.assign(place, args[1])
            }
            (Notation::Splat, Some(ty)) => {
                let scalar = self.values(args);
                self.dialect.construct(self, ty, scalar)
            }
            (Notation::Conversion, Some(ty)) if matches!(self.type_at(ty), Type::Matrix { .. }) => {
                let matrix = self.values(args);
                self.dialect.construct(self, ty, matrix)
            }
            (Notation::Conversion | Notation::Splat, _) => Code::call(ty(self), &self.values(args)),
            (Notation::Implicit, _) => self.value(args[0]),
            (Notation::Address, _) => self.place(args[0]).address(),
        }
    }

    /// A call of a method of the first operand.
    pub fn method(&mut self, name: &str, args: &[Value]) -> Code {
        self.place(args[0]).member(&Code::call(name, &self.arguments(&args[1..])).text)
    }

    /// A pointer among an intrinsic's operands stands for what it points to.
    fn arguments(&mut self, args: &[Value]) -> Vec<Code> {
        args.iter().map(|&arg| self.place(arg)).collect()
    }
}
