//! Writes a lowered shader as text. What all targets share is here; a [`Dialect`] adds the rest.
//!
//! Types, constants and helpers are declared on their first use, so each comes after what it needs and none is
//! declared in vain.

pub mod code;
pub mod constants;
mod dialect;
mod expressions;
mod globals;
pub mod names;
mod statements;
mod types;
mod wrap;

use std::cell::OnceCell;
use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::{
    ConstantId, Function, FunctionId, GlobalId, LocalId, Op, Origin, Pure, Role, Scalar, Shader, Type, TypeId, Value,
};

use self::code::{Code, joined};
pub use self::dialect::Dialect;
use self::names::Names;
use crate::Constant;
use crate::emit::Name;
use crate::refusal::{Refusal, Result};
use crate::spelling::{Spelling, Types};
use crate::tree::Trees;
use crate::tree::inline::Inlining;

const INDENT: &str = "    ";

/// The function that is being written.
pub struct Frame<'p> {
    pub id: FunctionId,
    pub function: &'p Function,
    inlining: Inlining,
    values: FxHashMap<Value, Code>,
    /// The names of the variables that have been declared.
    locals: Vec<String>,
    /// The variables that are stored once and then only read, where a dialect has noted them.
    pub unchanging: FxHashSet<LocalId>,
    /// The variable that holds the entry point's outputs, in a target that returns them.
    pub outputs: Option<String>,
    /// Whether it stands for a constant, and so may call nothing of ours.
    is_constant: bool,
}

pub struct Writer<'p> {
    pub shader: &'p Shader,
    dialect: &'p dyn Dialect,
    named_by_callees: OnceCell<Vec<BTreeSet<GlobalId>>>,
    /// The function that gives each computed constant.
    computations: FxHashMap<ConstantId, FunctionId>,
    pub frame: Frame<'p>,

    pub names: Names,
    pub globals: FxHashMap<GlobalId, String>,
    /// What a host looks a resource up by, where that is not the global's name.
    pub host_names: FxHashMap<GlobalId, String>,
    /// The elements of each array of resources that is declared one by one.
    elements: FxHashMap<GlobalId, Vec<String>>,
    functions: FxHashMap<FunctionId, String>,
    struct_names: OnceCell<FxHashSet<&'p str>>,
    /// The few types of numbers and vectors that have been written, by their components.
    numbers: Vec<((Scalar, u8), String)>,
    introduced: FxHashSet<TypeId>,
    /// The types that have been given names.
    pub types: FxHashMap<TypeId, String>,
    /// Those of them that have only been announced, and are yet to be defined.
    pub announced: BTreeSet<TypeId>,
    pub members: FxHashMap<TypeId, Vec<String>>,
    constants: FxHashMap<ConstantId, Code>,
    parameters: Vec<Constant>,
    always_named: FxHashSet<ConstantId>,
    /// The constants that are not known until a pipeline is made.
    pipeline_constants: FxHashSet<ConstantId>,

    /// The extensions to enable.
    pub features: BTreeSet<&'static str>,
    /// The paragraphs of types and constants.
    pub declarations: Vec<String>,
    text: String,
    depth: usize,

    pub origin: Origin,
    /// The first. Writing goes on after it, so that no step needs to be fallible.
    refusal: Option<Refusal>,
}

pub struct Printed {
    pub source: String,
    pub entry: String,
    /// What a host knows each global as.
    pub names: FxHashMap<GlobalId, String>,
    pub constants: Vec<Constant>,
}

pub fn run(shader: &Shader, dialect: &dyn Dialect, mut trees: Trees) -> Result<Printed> {
    let names = Names::new(dialect.vocabulary(), called_functions(shader, dialect));
    let mut out = Writer::new(shader, dialect, names);
    out.name_interface();
    out.declare_parameters();
    dialect.begin(&mut out);
    for global in out.globals_in_order() {
        out.origin = shader.globals[global].origin;
        dialect.declare_global(&mut out, global);
    }
    let (globals, mut names) = (std::mem::take(&mut out.text), out.globals.clone());
    for id in shader.call_order([shader.entry.function].into_iter()) {
        trees.remove(&id).into_iter().for_each(|tree| out.function(id, tree));
    }
    let functions = std::mem::take(&mut out.text);
    let preamble = dialect.preamble(&mut out);
    if let Some(refusal) = out.refusal {
        return Err(refusal);
    }
    let parts = [preamble, join_paragraphs(&out.declarations), globals, functions];
    let parts: Vec<_> = parts.iter().map(|part| part.trim_matches('\n')).filter(|part| !part.is_empty()).collect();
    names.extend(out.host_names);
    let entry = out.functions[&shader.entry.function].clone();
    Ok(Printed { source: parts.join("\n\n") + "\n", entry, names, constants: out.parameters })
}

/// Those of these globals that the target cannot declare.
pub fn undeclarable(shader: &Shader, dialect: &dyn Dialect, globals: &[GlobalId]) -> Vec<GlobalId> {
    if globals.is_empty() {
        return Vec::new();
    }
    let mut out = Writer::new(shader, dialect, Names::default());
    out.name_interface();
    out.declare_parameters();
    let is_refused = |&global: &GlobalId| {
        // A type is refused only where it is first named.
        out.types.clear();
        out.numbers.clear();
        out.introduced.clear();
        out.refusal = None;
        dialect.declare_global(&mut out, global);
        out.refusal.is_some()
    };
    globals.iter().copied().filter(is_refused).collect()
}

/// The target's functions that the shader calls, and those of all its spellings.
fn called_functions(shader: &Shader, dialect: &dyn Dialect) -> Vec<Name> {
    let spelt = |op: &Op, types| match dialect.spelling(op, types)? {
        Spelling::Call(name) => Some(name),
        Spelling::Reversed(name) | Spelling::Generic(name) => Some(name.into()),
        _ => None,
    };
    let floats = Types { operand: Scalar::F32, is_vector: true, result: Scalar::F32 };
    let mut names: Vec<_> = Pure::ALL.iter().filter_map(|&op| spelt(&Op::Pure(op), floats)).collect();
    let is_call = |op: &Op| match op {
        Op::Intrinsic(intrinsic) => !intrinsic.name.is_empty(),
        _ => matches!(op, Op::Subgroup(_) | Op::Graphics(_) | Op::Pure(Pure::Bitcast)),
    };
    for (function, inst) in shader.insts_where(is_call) {
        match &inst.op {
            Op::Intrinsic(intrinsic) => names.push(intrinsic.name.clone()),
            op => names.extend(spelt(op, Types::of(shader, function, inst))),
        }
    }
    names
}

/// With a blank line around each that has several lines.
fn join_paragraphs(paragraphs: &[String]) -> String {
    let (mut text, mut was_long) = (String::new(), false);
    for paragraph in paragraphs {
        let is_long = paragraph.contains('\n');
        text += if is_long || was_long { "\n\n" } else { "\n" };
        text += paragraph.trim_end();
        was_long = is_long;
    }
    text
}

impl<'p> Frame<'p> {
    fn new(shader: &'p Shader, id: FunctionId, inlining: Inlining, is_constant: bool) -> Self {
        let ((values, unchanging), function) = (Default::default(), &shader.functions[id]);
        let locals = vec![String::new(); function.locals.len()];
        Self { id, function, inlining, values, locals, unchanging, outputs: None, is_constant }
    }
}

impl<'p> Writer<'p> {
    fn new(shader: &'p Shader, dialect: &'p dyn Dialect, names: Names) -> Self {
        let entry = shader.entry.function;
        let computation = |(id, function): (FunctionId, &Function)| match function.role {
            Role::Constant(constant) => Some((constant, id)),
            _ => None,
        };
        Self {
            shader,
            dialect,
            named_by_callees: OnceCell::new(),
            computations: shader.functions.iter().filter_map(computation).collect(),
            frame: Frame::new(shader, entry, Inlining::EVERYTHING, true),
            names,
            globals: FxHashMap::default(),
            host_names: FxHashMap::default(),
            elements: FxHashMap::default(),
            functions: FxHashMap::default(),
            struct_names: OnceCell::new(),
            numbers: Vec::new(),
            introduced: FxHashSet::default(),
            types: FxHashMap::default(),
            announced: BTreeSet::new(),
            members: FxHashMap::default(),
            constants: FxHashMap::default(),
            parameters: Vec::new(),
            always_named: constants::always_named(shader),
            pipeline_constants: FxHashSet::default(),
            features: shader.extensions.clone(),
            declarations: Vec::new(),
            text: String::new(),
            depth: 0,
            origin: Origin::default(),
            refusal: None,
        }
    }

    /// Gives text to go on with.
    pub fn refuse<T: Default>(&mut self, what: impl Into<String>) -> T {
        self.refusal.get_or_insert_with(|| Refusal { what: what.into(), origin: self.origin, help: None });
        T::default()
    }

    /// The same, for what another profile has.
    pub fn refuse_in_profile<T: Default>(&mut self, what: &str, help: &'static str) -> T {
        self.refusal.get_or_insert_with(|| Refusal { what: what.into(), origin: self.origin, help: Some(help) });
        T::default()
    }

    pub fn enable(&mut self, feature: &'static str) {
        self.features.insert(feature);
    }

    /// The features, for a target in which each is a line of its own.
    pub fn feature_lines(&self) -> String {
        self.features.iter().rev().map(|line| format!("{line}\n")).collect()
    }

    pub fn type_at(&self, ty: TypeId) -> &'p Type {
        &self.shader.types[ty]
    }

    pub fn ty(&self, value: Value) -> TypeId {
        self.frame.function.values[value].ty
    }

    pub fn scalar(&self, value: Value) -> Scalar {
        self.type_at(self.ty(value)).scalar().unwrap_or(Scalar::BOOL)
    }

    pub fn lanes(&self, value: Value) -> u8 {
        self.shader.lanes(self.ty(value)) as u8
    }

    pub fn is_entry(&self) -> bool {
        self.frame.id == self.shader.entry.function
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        if !line.as_ref().is_empty() {
            self.indent();
        }
        self.text += line.as_ref();
        self.text.push('\n');
    }

    fn indent(&mut self) {
        (0..self.depth).for_each(|_| self.text.push_str(INDENT));
    }

    /// Writes a line of code with what ends it, broken where it is too long.
    pub fn code_line(&mut self, code: &str, end: &str) {
        if self.depth * INDENT.len() + code.len() + end.len() <= wrap::WIDTH {
            self.indent();
            self.text.push_str(code);
            self.text.push_str(end);
        } else {
            self.text += &wrap::wrapped(&INDENT.repeat(self.depth), &joined([code, end]));
        }
        self.text.push('\n');
    }

    /// Writes a line that ends in a brace, and indents.
    pub fn open(&mut self, head: impl AsRef<str>) {
        self.code_line(head.as_ref(), " {");
        self.depth += 1;
        self.names.enter_scope();
    }

    pub fn close(&mut self, tail: &str) {
        self.names.leave_scope();
        self.depth -= 1;
        self.indent();
        self.text.extend(["}", tail, "\n"]);
    }

    /// Opens a function. Long lists of parameters get a line for each.
    pub fn open_signature(&mut self, before: &str, params: &[String], after: &str) {
        let line = format!("{before}({}){after}", params.join(", "));
        let long = || format!("{before}(\n    {}\n){after}", params.join(",\n    "));
        self.open(if line.len() + " {".len() > wrap::WIDTH { long() } else { line });
    }
}
