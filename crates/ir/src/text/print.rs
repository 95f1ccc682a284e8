//! Writes the text form. Labels are given in the order of printing, so equal shaders give equal text.

use std::collections::VecDeque;
use std::fmt::{self, Write};

use rustc_hash::FxHashMap;

use super::VERSION;
use super::attributes::{Attributes, Word};
use super::lexer::{is_plain_name, quoted};
use crate::scalar::{float_value, sign_extend};
use crate::{
    BlockId, ConstantId, ConstantValue, Decorations, EntryPoint, Function, Inst, InstId, LayoutId, LayoutShape, Op,
    Origin, Scalar, ScalarKind, Shader, SourceLine, Symbol, Target, Terminator, Type, TypeId, Value, ValueDef,
};

impl fmt::Display for Shader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut printer = Printer::new(self);
        crate::with_stack(self.nesting(), || printer.everything())?;
        write!(f, "ir {VERSION}\n{}{}", printer.declarations, printer.out)
    }
}

/// What has a label. Values, locals and constructs are those of the current function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Item {
    Struct(TypeId),
    Layout(LayoutId),
    Constant(ConstantId),
    Global(usize),
    Function(usize),
    Local(usize),
    Value(Value),
    Construct(InstId),
}

#[derive(Default)]
struct Labels {
    given: FxHashMap<Item, String>,
    /// By sigil and name: how many labels have it.
    counts: FxHashMap<String, u32>,
}

impl Labels {
    fn add(&mut self, item: Item, sigil: char, name: Option<&str>) -> String {
        let stem = match name {
            Some(name) if !is_plain_name(name) => format!("{sigil}{}", quoted(name)),
            name => format!("{sigil}{}", name.unwrap_or_default()),
        };
        let count = self.counts.entry(stem.clone()).or_default();
        let label = match (name, *count) {
            (None, count) => format!("{stem}{count}"),
            (_, 0) => stem,
            (_, count) => format!("{stem}.{count}"),
        };
        *count += 1;
        self.given.insert(item, label.clone());
        label
    }

    /// `?` for something that is used before it is defined, so that a broken shader can be looked at.
    fn get(&self, item: Item) -> String {
        self.given.get(&item).map_or("?".into(), String::clone)
    }
}

struct Printer<'s> {
    shader: &'s Shader,
    /// Structs, layouts and constants, each written when it is first named.
    declarations: String,
    out: String,
    labels: Labels,
    local_labels: Labels,
    /// The layouts of structs are written after they are named, since they may be recursive.
    unwritten: VecDeque<LayoutId>,
    line: Option<SourceLine>,
}

fn attributes<T: Clone>(item: &T, describe: impl FnOnce(&mut Attributes, &mut T)) -> Attributes {
    let mut attributes = Attributes::default();
    describe(&mut attributes, &mut item.clone());
    attributes
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

/// The text after a space, unless there is none.
fn spaced(item: impl fmt::Display) -> String {
    format!(" {item}").trim_end().into()
}

impl<'s> Printer<'s> {
    fn new(shader: &'s Shader) -> Self {
        let (declarations, out, labels, local_labels, unwritten, line) = Default::default();
        Self { shader, declarations, out, labels, local_labels, unwritten, line }
    }

    fn everything(&mut self) -> fmt::Result {
        let shader = self.shader;
        // In order, so that a long chain of them needs no recursion.
        for (id, _) in shader.constants.iter().filter(|(_, constant)| constant.symbol.is_some()) {
            self.constant(id);
        }
        for (id, global) in shader.globals.iter() {
            let label = self.labels.add(Item::Global(id.index()), '@', global.name.as_deref());
            let text = self.variable(global.ty, attributes(global, Attributes::global), global.initializer);
            writeln!(self.out, "global {label}: {text}")?;
        }
        for (id, function) in shader.functions.iter() {
            let label = self.labels.add(Item::Function(id.index()), '@', function.name.as_deref());
            self.function(function, &label)?;
        }
        for export in &shader.exports {
            write!(self.out, "\nexport {}", self.labels.get(Item::Function(export.index())))?;
        }
        shader.entries().try_for_each(|entry| self.entry(entry))?;
        while let Some(layout) = self.unwritten.pop_front() {
            self.declare_layout(layout);
        }
        writeln!(self.out)
    }

    fn entry(&mut self, entry: &EntryPoint) -> fmt::Result {
        let (function, details) =
            (self.labels.get(Item::Function(entry.function.index())), attributes(entry, Attributes::entry));
        write!(self.out, "\nentry {function} {}{}", quoted(&entry.name), spaced(details))?;
        if entry.symbolic_workgroup_size != [None; 3] {
            let sizes =
                list(entry.symbolic_workgroup_size.iter().map(|size| size.map_or("_".into(), |it| self.constant(it))));
            write!(self.out, " ({sizes})")?;
        }
        Ok(())
    }

    fn variable(&mut self, ty: TypeId, attributes: Attributes, initializer: Option<ConstantId>) -> String {
        let text = self.ty(ty) + &spaced(attributes);
        text + &initializer.map_or(String::new(), |constant| format!(" = {}", self.constant(constant)))
    }

    fn ty(&mut self, id: TypeId) -> String {
        match self.shader.types[id] {
            Type::Array { element, length, symbolic } => {
                let symbolic = symbolic.map_or(String::new(), |constant| format!(", {}", self.constant(constant)));
                format!("array<{}, {length}{symbolic}>", self.ty(element))
            }
            Type::RuntimeArray { element } => format!("array<{}>", self.ty(element)),
            Type::Struct { ref name, ref members } => {
                if !self.labels.given.contains_key(&Item::Struct(id)) {
                    let members = list(members.iter().map(|member| {
                        member.name.as_deref().map_or(String::new(), |name| quoted(name) + ": ") + &self.ty(member.ty)
                    }));
                    let label = self.labels.add(Item::Struct(id), '$', name.as_deref());
                    self.declarations += &format!("struct {label} {{ {members} }}\n");
                }
                self.labels.get(Item::Struct(id))
            }
            Type::Pointer { space, layout } => format!("ptr<{}, {}>", space.write(), self.layout(layout)),
            Type::Image(image) => format!("image<{}>{}", image.scalar, attributes(&image, Attributes::image_type)),
            Type::SampledImage(image) => {
                format!("sampled_image<{}>{}", image.scalar, attributes(&image, Attributes::image_type))
            }
            Type::Descriptors { element, count, symbolic } => {
                let count = count.map_or(String::new(), |count| format!(", {count}"));
                let symbolic = symbolic.map_or(String::new(), |constant| format!(", {}", self.constant(constant)));
                format!("descriptors<{}{count}{symbolic}>", self.ty(element))
            }
            Type::Opaque { op, id } => format!("opaque<{op}, {}>", id.write()),
            _ => self.shader.type_name(id),
        }
    }

    fn is_written_as_type(&self, id: LayoutId) -> bool {
        let layouts = &self.shader.layouts;
        match layouts[id].shape {
            LayoutShape::Leaf => true,
            LayoutShape::Repeated { element, stride, .. } => {
                !layouts[id].explicit && stride == layouts[element].packed_stride() && self.is_written_as_type(element)
            }
            LayoutShape::Struct { .. } => false,
        }
    }

    fn layout(&mut self, id: LayoutId) -> String {
        let layout = &self.shader.layouts[id];
        if self.is_written_as_type(id) {
            return self.ty(layout.ty);
        }
        if !self.labels.given.contains_key(&Item::Layout(id)) {
            if let Type::Struct { name, .. } = &self.shader.types[layout.ty] {
                self.labels.add(Item::Layout(id), '&', name.as_deref());
                self.unwritten.push_back(id);
            } else {
                self.labels.add(Item::Layout(id), '&', None);
                self.declare_layout(id);
            }
        }
        self.labels.get(Item::Layout(id))
    }

    fn declare_layout(&mut self, id: LayoutId) {
        let layout = &self.shader.layouts[id];
        let ty = self.ty(layout.ty);
        let shape = match &layout.shape {
            LayoutShape::Leaf => String::new(),
            &LayoutShape::Repeated { element, .. } => format!("of {}", self.layout(element)),
            LayoutShape::Struct { members, .. } => {
                let members = members.iter().map(|member| {
                    format!(
                        "{}: {}{}",
                        member.offset,
                        self.layout(member.layout),
                        spaced(decorations(&member.decorations))
                    )
                });
                format!("{{ {} }}", list(members))
            }
        };
        let (label, details) = (self.labels.get(Item::Layout(id)), attributes(layout, Attributes::layout));
        self.declarations += &format!("layout {label}: {ty} {shape}{}\n", spaced(details));
    }

    fn constant(&mut self, id: ConstantId) -> String {
        if let Some(label) = self.labels.given.get(&Item::Constant(id)) {
            return label.clone();
        }
        let constant = &self.shader.constants[id];
        let ty = self.ty(constant.ty);
        let value = match (&constant.value, self.shader.types[constant.ty].scalar()) {
            (&ConstantValue::Scalar(bits), Some(scalar)) => number(scalar, bits),
            (ConstantValue::Composite(parts), _) => {
                format!("({})", list(parts.iter().map(|&part| self.constant(part))))
            }
            (ConstantValue::Undefined, _) => "undefined".into(),
            _ => "zero".into(),
        };
        let symbol = match &constant.symbol {
            None if constant.name.is_none() && !value.starts_with('(') => return format!("{value}:{ty}"),
            None => String::new(),
            Some(Symbol::Parameter(id)) => format!(" parameter {id}"),
            Some(Symbol::Opaque(id)) => format!(" opaque {}", id.write()),
            Some(Symbol::Computed { op, args }) => {
                let args = list(args.iter().map(|&arg| self.constant(arg)));
                format!(" computed {}{}({args})", op.name(), attributes(op, Attributes::op))
            }
        };
        let label = self.labels.add(Item::Constant(id), '#', constant.name.as_deref());
        self.declarations += &format!("constant {label}: {ty} = {value}{symbol}\n");
        label
    }

    fn function(&mut self, function: &Function, label: &str) -> fmt::Result {
        (self.local_labels, self.line) = (Labels::default(), None);
        let params = self.definitions(function, &function.blocks[function.body].params);
        let result = function.result.map_or(String::new(), |ty| format!(": {}", self.ty(ty)));
        let hint = spaced(attributes(&function.hint, |attributes, hint| attributes.optional("hint", hint)));
        writeln!(self.out, "\nfunction {label}({params}){result}{hint} {{")?;
        for (id, local) in function.locals.iter() {
            let label = self.local_labels.add(Item::Local(id.index()), '%', local.name.as_deref());
            let text = self.variable(local.ty, decorations(&local.decorations), local.initializer);
            writeln!(self.out, "  local {label}: {text}")?;
        }
        self.contents(function, function.body, 0)?;
        writeln!(self.out)
    }

    fn definitions(&mut self, function: &Function, values: &[Value]) -> String {
        list(values.iter().map(|&value| {
            let info = &function.values[value];
            let label = self.local_labels.add(Item::Value(value), '%', info.name.as_deref());
            format!("{label}: {}{}", self.ty(info.ty), spaced(decorations(&info.decorations)))
        }))
    }

    fn operands(&mut self, function: &Function, values: &[Value]) -> String {
        list(values.iter().map(|&value| match function.values[value].def {
            ValueDef::Constant(constant) => self.constant(constant),
            ValueDef::Global(global) => self.labels.get(Item::Global(global.index())),
            ValueDef::Local(local) => self.local_labels.get(Item::Local(local.index())),
            ValueDef::Param(_) | ValueDef::Result(_) => self.local_labels.get(Item::Value(value)),
        }))
    }

    /// Starts a line, after a comment if it comes from another line of source.
    fn indent(&mut self, origin: Origin, depth: usize) -> fmt::Result {
        let margin = "  ".repeat(depth);
        if let Some(line) = origin.line.map(|line| SourceLine { column: 0, ..line })
            && self.line.replace(line) != Some(line)
        {
            writeln!(self.out, "{margin}; {}:{}", self.shader.sources[line.file].name.escape_debug(), line.line)?;
        }
        self.out.write_str(&margin)
    }

    /// A block's instructions, its terminator and its closing brace.
    fn contents(&mut self, function: &Function, block: BlockId, depth: usize) -> fmt::Result {
        let block = &function.blocks[block];
        for &id in &block.insts {
            self.instruction(function, id, depth + 1)?;
            self.nested(function, &function.insts[id], depth + 1)?;
        }
        self.indent(block.origin, depth + 1)?;
        let values = self.operands(function, block.terminator.values());
        let text = match block.terminator {
            Terminator::Jump { target, .. } => {
                let (keyword, construct) = match target {
                    Target::Exit(construct) => ("exit", construct),
                    Target::Continue(construct) => ("continue", construct),
                    Target::Repeat(construct) => ("repeat", construct),
                    Target::FallThrough(construct) => ("fallthrough", construct),
                };
                format!("{keyword} {}({values})", self.local_labels.get(Item::Construct(construct)))
            }
            Terminator::Return(_) => format!("return({values})"),
            Terminator::Discard => "discard".into(),
            Terminator::Unreachable => "unreachable".into(),
        };
        write!(self.out, "{text}\n{}}}", "  ".repeat(depth))
    }

    fn instruction(&mut self, function: &Function, id: InstId, depth: usize) -> fmt::Result {
        let inst = &function.insts[id];
        self.indent(inst.origin, depth)?;
        let args = self.operands(function, &inst.args);
        if !inst.results.is_empty() {
            let results = self.definitions(function, &inst.results);
            write!(self.out, "{results} = ")?;
        }
        let subject = match &inst.op {
            Op::Call(callee) => self.labels.get(Item::Function(callee.index())),
            Op::Print(format) => quoted(format),
            Op::Intrinsic(intrinsic) => quoted(&intrinsic.name),
            Op::Debug(binding) => quoted(&self.shader.variables[binding.variable].name),
            Op::If { .. } | Op::Switch(_) | Op::Loop { .. } => self.local_labels.add(Item::Construct(id), '^', None),
            _ => String::new(),
        };
        let mut details = attributes(&inst.op, Attributes::op);
        details.optional("precise", &mut inst.precise.clone());
        details.optional("hint", &mut inst.hint.clone());
        write!(self.out, "{}{}{details}({args})", inst.op.name(), spaced(subject))
    }

    fn nested(&mut self, function: &Function, inst: &Inst, depth: usize) -> fmt::Result {
        for (position, block) in inst.op.blocks().enumerate() {
            match (&inst.op, position) {
                (Op::If { .. }, 1) => self.out += " else",
                (Op::Loop { .. }, 1) => self.out += " continuing",
                (Op::Switch(cases), _) => {
                    let selectors = cases[position].selectors.iter().map(u64::to_string);
                    write!(
                        self.out,
                        " case({})",
                        list(selectors.chain(cases[position].is_default.then(|| "default".into())))
                    )?;
                }
                _ => {}
            }
            let params = self.definitions(function, &function.blocks[block].params);
            writeln!(self.out, "{} {{", if params.is_empty() { params } else { format!(" ({params})") })?;
            self.contents(function, block, depth)?;
        }
        writeln!(self.out)
    }
}

fn decorations(decorations: &Decorations) -> Attributes {
    attributes(decorations, Attributes::decorations)
}

fn number(scalar: Scalar, bits: u64) -> String {
    let float = || float_value(scalar.num(), bits);
    match scalar.kind {
        ScalarKind::Bool => (bits != 0).to_string(),
        ScalarKind::Unsigned => bits.to_string(),
        ScalarKind::Signed => sign_extend(scalar.num(), bits).to_string(),
        ScalarKind::Float if !float().is_finite() => format!("{bits:#x}"),
        ScalarKind::Float if scalar.bits == 64 => format!("{:?}", float()),
        ScalarKind::Float => format!("{:?}", float() as f32),
    }
}
