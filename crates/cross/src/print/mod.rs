//! Writes a program as text. What all targets share is here; a [`Dialect`] adds the rest.
//!
//! Types, constants and helpers are declared on their first use, so each comes after what it needs and none is
//! declared in vain.

mod code;
mod constants;
mod expressions;
mod globals;
mod glsl;
mod hlsl;
mod images;
mod msl;
mod names;
mod statements;
mod types;
mod wgsl;
mod wrap;

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::{
    ConstantId, Function, FunctionId, GlobalId, Inst, LayoutId, LocalId, Origin, Scalar, Type, TypeId, Value,
};

use self::code::Code;
use self::names::{Names, Vocabulary};
use crate::bindings::Bindings;
use crate::effects::Summaries;
use crate::program::{Program, Refusal, Result};
use crate::tree::inline::Inlining;
use crate::{Language, SetBy, Translation};

const INDENT: &str = "    ";

/// What differs between the targets.
trait Dialect {
    fn vocabulary(&self) -> &'static Vocabulary;
    /// Any type but a struct of the module.
    fn type_name(&self, out: &mut Writer, ty: TypeId) -> String;
    fn number_type(&self, out: &mut Writer, scalar: Scalar, lanes: u8) -> String;
    /// A scalar that is not a bool.
    fn literal(&self, out: &mut Writer, scalar: Scalar, bits: u64) -> Code;
    fn construct(&self, out: &mut Writer, ty: TypeId, parts: Vec<Code>) -> Code;
    /// A composite of zeros or a null address, where the target has a short way to write it.
    fn zero(&self, out: &mut Writer, ty: TypeId) -> Option<Code>;
    /// The declaration of a specialisation constant that the pipeline sets.
    fn pipeline_constant(&self, out: &mut Writer, _id: u32, _ty: TypeId, _name: &str, _default: &str) -> String {
        out.refuse("a constant that the pipeline sets")
    }
    /// An instruction that is not in the tables, or that this target writes in a way of its own.
    fn operation(&self, out: &mut Writer, inst: &Inst) -> Option<Code>;
    /// Writes an instruction that [is a statement](crate::tree::inline::is_statement), and declares its result.
    fn statement(&self, out: &mut Writer, inst: &Inst, result: &str);
    /// Writes what comes before a function's body, up to and including its brace.
    fn open_function(&self, out: &mut Writer, name: &str, params: Vec<String>);
    /// Declares the globals.
    fn globals(&self, out: &mut Writer);
    /// What comes first, once all else has been written.
    fn preamble(&self, out: &mut Writer) -> String;
}

/// The function that is being written.
struct Frame<'p> {
    id: FunctionId,
    function: &'p Function,
    inlining: Inlining,
    values: FxHashMap<Value, String>,
    locals: FxHashMap<LocalId, String>,
    /// The variables that WGSL can declare with `let`.
    unchanging: FxHashSet<LocalId>,
    /// Whether it stands for a constant, and so may call nothing of ours.
    is_constant: bool,
}

struct Writer<'p> {
    program: &'p Program,
    dialect: &'static dyn Dialect,
    language: Language,
    summaries: Summaries,
    bindings: Bindings,
    frame: Frame<'p>,

    names: Names,
    globals: FxHashMap<GlobalId, String>,
    /// The sampler halves of combined images and samplers.
    samplers: FxHashMap<GlobalId, String>,
    functions: FxHashMap<FunctionId, String>,
    structs: FxHashMap<TypeId, String>,
    members: FxHashMap<TypeId, Vec<String>>,
    references: FxHashMap<LayoutId, String>,
    /// The references that have been named, but not yet defined.
    undefined: Vec<LayoutId>,
    /// The structs that have been declared, but not yet defined.
    announced: FxHashSet<TypeId>,
    constants: FxHashMap<ConstantId, Code>,
    /// By their text, with the name left out.
    helpers: FxHashMap<String, String>,
    parameters: Vec<crate::Constant>,
    /// The constants that are not known until a pipeline is made.
    pipeline_constants: FxHashSet<ConstantId>,
    /// The GLSL blocks that have no instance name.
    anonymous: FxHashSet<GlobalId>,

    /// The extensions to enable.
    features: BTreeSet<&'static str>,
    /// The paragraphs of types and constants.
    declarations: Vec<String>,
    helper_texts: Vec<String>,
    text: String,
    depth: usize,

    origin: Origin,
    /// The first. Writing goes on after it, so that no step needs to be fallible.
    refusal: Option<Refusal>,
}

pub fn run(program: &Program) -> Result<Translation> {
    let mut out = Writer::new(program)?;
    let dialect = out.dialect;
    out.name_interface();
    out.declare_parameters();
    dialect.globals(&mut out);
    let globals = std::mem::take(&mut out.text);
    program.call_order().into_iter().for_each(|id| out.function(id));
    let functions = std::mem::take(&mut out.text);
    let preamble = dialect.preamble(&mut out);
    if let Some(refusal) = out.refusal {
        return Err(refusal);
    }
    let parts = [preamble, join_paragraphs(&out.declarations), globals, out.helper_texts.join("\n"), functions];
    let parts: Vec<_> = parts.iter().map(|part| part.trim_matches('\n')).filter(|part| !part.is_empty()).collect();
    Ok(Translation {
        source: parts.join("\n\n") + "\n",
        entry: out.functions[&program.shader.entry.function].clone(),
        workgroup_size: program.shader.entry.workgroup_size,
        resources: out.resources(),
        constants: out.parameters,
        warnings: program.warnings.clone(),
    })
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
    fn new(program: &'p Program, id: FunctionId, inlining: Inlining, is_constant: bool) -> Self {
        let function = &program.shader.functions[id];
        let (values, locals, unchanging) = Default::default();
        Self { id, function, inlining, values, locals, unchanging, is_constant }
    }
}

impl<'p> Writer<'p> {
    fn new(program: &'p Program) -> Result<Self> {
        let (language, entry) = (program.options.language, program.shader.entry.function);
        let dialect: &dyn Dialect = match language {
            Language::Glsl => &glsl::Glsl,
            Language::Hlsl => &hlsl::Hlsl,
            Language::Msl => &msl::Msl,
            Language::Wgsl => &wgsl::Wgsl,
        };
        Ok(Self {
            program,
            dialect,
            language,
            summaries: Summaries::new(program),
            bindings: Bindings::new(program)?,
            frame: Frame::new(program, entry, Inlining::everything(&program.shader.functions[entry]), true),
            names: Names::new(language, dialect.vocabulary()),
            globals: FxHashMap::default(),
            samplers: FxHashMap::default(),
            functions: FxHashMap::default(),
            structs: FxHashMap::default(),
            members: FxHashMap::default(),
            references: FxHashMap::default(),
            undefined: Vec::new(),
            announced: FxHashSet::default(),
            constants: FxHashMap::default(),
            helpers: FxHashMap::default(),
            parameters: Vec::new(),
            pipeline_constants: FxHashSet::default(),
            anonymous: glsl::anonymous_blocks(program),
            features: BTreeSet::new(),
            declarations: Vec::new(),
            helper_texts: Vec::new(),
            text: String::new(),
            depth: 0,
            origin: Origin::default(),
            refusal: None,
        })
    }

    /// How a constant's default may be overridden in this target. Only Vulkan sizes any array by one.
    fn set_by(&self, sizes_an_array: bool) -> SetBy {
        match self.language {
            Language::Glsl if self.program.options.is_vulkan() => SetBy::Pipeline,
            Language::Msl | Language::Wgsl if !sizes_an_array => SetBy::Pipeline,
            Language::Wgsl => SetBy::Editing,
            _ => SetBy::Macro,
        }
    }

    /// Gives text to go on with.
    fn refuse<T: Default>(&mut self, what: impl Into<String>) -> T {
        self.refusal.get_or_insert_with(|| Refusal { what: what.into(), origin: self.origin, help: None });
        T::default()
    }

    /// The same, for what another profile has.
    fn refuse_in_profile<T: Default>(&mut self, what: &str, help: &'static str) -> T {
        self.refusal.get_or_insert_with(|| Refusal { what: what.into(), origin: self.origin, help: Some(help) });
        T::default()
    }

    fn enable(&mut self, feature: &'static str) {
        self.features.insert(feature);
    }

    fn shape(&self, ty: TypeId) -> &'p Type {
        &self.program.shader.types[ty]
    }

    fn ty(&self, value: Value) -> TypeId {
        self.frame.function.values[value].ty
    }

    fn scalar(&self, value: Value) -> Scalar {
        self.shape(self.ty(value)).scalar().unwrap_or(Scalar::BOOL)
    }

    fn lanes(&self, value: Value) -> u8 {
        self.program.lanes(self.ty(value)) as u8
    }

    fn is_entry(&self) -> bool {
        self.frame.id == self.program.shader.entry.function
    }

    fn line(&mut self, line: impl AsRef<str>) {
        if !line.as_ref().is_empty() {
            self.text.extend(std::iter::repeat_n(INDENT, self.depth));
        }
        self.text += line.as_ref();
        self.text.push('\n');
    }

    /// Writes a line of code, broken where it is too long.
    fn code_line(&mut self, line: &str) {
        let indentation = INDENT.repeat(self.depth);
        self.text += &wrap::wrapped(&indentation, line);
        self.text.push('\n');
    }

    /// Writes a line that ends in a brace, and indents.
    fn open(&mut self, head: impl AsRef<str>) {
        self.code_line(&format!("{} {{", head.as_ref()));
        self.depth += 1;
        self.names.enter_scope();
    }

    fn close(&mut self, tail: &str) {
        self.names.leave_scope();
        self.depth -= 1;
        self.line(format!("}}{tail}"));
    }

    /// Opens a function. Long lists of parameters get a line for each.
    fn open_signature(&mut self, before: &str, params: &[String], after: &str) {
        let line = format!("{before}({}){after}", params.join(", "));
        let long = format!("{before}(\n    {}\n){after}", params.join(",\n    "));
        self.open(if line.len() + " {".len() > wrap::WIDTH { long } else { line });
    }
}
