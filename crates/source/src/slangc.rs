//! Mends or refuses what slangc 2026.14 compiles wrongly without a word.

use std::collections::{HashMap, HashSet};
use std::process::{Command, Stdio};

use spirkit_spirv::edit::Editor;
use spirkit_spirv::{Decoration, Diagnostic, ExecutionModel, Id, Inst, Module, Op, StorageClass, UNSUPPORTED};

use crate::scratch::Scratch;
use crate::tokens::{is_semantic, tokens};
use crate::{Options, Source, includes};

/// A source as slangc reads it, with its macros expanded and its includes in place.
pub struct Expanded {
    text: String,
    /// slangc ignores `#pragma pack_matrix`. A flag can stand for one that holds for the whole source.
    matrices: Matrices,
}

#[derive(Clone, Copy, PartialEq)]
enum Matrices {
    ColumnMajor,
    RowMajor,
    Mixed,
}

impl Expanded {
    pub fn new(source: &Source<'_>, scratch: &Scratch, options: &Options) -> Self {
        let has_directives = !options.defines.is_empty() || !options.flags.is_empty() || source.text().contains('#');
        let preprocessed = has_directives.then(|| preprocess(source, scratch, options)).flatten();
        let (text, warnings) = preprocessed.unwrap_or_else(|| (source.text().to_owned(), String::new()));
        // The text has lost its pragmas, but a warning quotes each one that counts.
        let quoted: Vec<_> = warnings.lines().flat_map(tokens).collect();
        let has_pragma = |order| quoted.windows(3).any(|it| it == ["pack_matrix", "(", order]);
        let matrices = if !has_pragma("row_major") {
            Matrices::ColumnMajor
        } else if !has_pragma("column_major") && starts_with_pragma(source, options) {
            Matrices::RowMajor
        } else {
            Matrices::Mixed
        };
        Self { text, matrices }
    }

    pub fn matrix_flag(&self) -> Option<&'static str> {
        (self.matrices == Matrices::RowMajor).then_some("-matrix-layout-row-major")
    }

    /// `module` is what slangc made of the source's function `entry`.
    pub fn mend(&self, module: Module, entry: &str) -> Result<Module, Diagnostic> {
        let tokens: Vec<_> = tokens(&self.text).collect();
        refuse_misplaced_triples(&module, &tokens)?;
        match self.matrices {
            Matrices::ColumnMajor => refuse_row_major_arrays(&module, &tokens)?,
            Matrices::RowMajor => {}
            Matrices::Mixed => {
                let help = "have only one, before any declaration";
                return Err(refusal("ignores `#pragma pack_matrix`".into(), help));
            }
        }
        number_targets(module, &tokens, entry)
    }
}

/// The text and the warnings. `None` if there are errors, which compiling will report.
fn preprocess(source: &Source<'_>, scratch: &Scratch, options: &Options) -> Option<(String, String)> {
    let mut command = Command::new("slangc");
    command.arg("-E").arg(scratch.input()).args(options.user_arguments(source)).stdin(Stdio::null());
    let output = command.output().ok().filter(|output| output.status.success())?;
    Some([&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned()).into())
}

/// Whether `#pragma pack_matrix` comes before all declarations, those of includes too.
fn starts_with_pragma(source: &Source<'_>, options: &Options) -> bool {
    tokens(&includes::spliced(source, options)).take_while(|&token| token != ";").any(|token| token == "pack_matrix")
}

fn refusal(what: String, help: &str) -> Diagnostic {
    Diagnostic::error(format!("slangc {what}")).with_code(UNSUPPORTED).with_help(format!("{help}, or install dxc"))
}

/// At a constant multiple of its size, a vector of three is taken from an array in which each has room for four.
fn refuse_misplaced_triples(module: &Module, tokens: &[&str]) -> Result<(), Diagnostic> {
    let raw: HashSet<&str> =
        tokens.windows(2).filter(|it| it[0].ends_with("ByteAddressBuffer")).map(|it| it[1]).collect();
    for chain in module.instructions().filter(|inst| inst.op() == Op::AccessChain) {
        let pointee = chain.result_type().and_then(|pointer| module.def(module.def(pointer)?.id(1)));
        let is_triple = pointee.is_some_and(|ty| ty.op() == Op::TypeVector && ty.literal(1) == 3);
        let is_past_the_first = module.constant_bits(chain.id(2)).is_some_and(|index| index > 0);
        if is_triple
            && is_past_the_first
            && let Some(name) = module.name(chain.id(0)).filter(|name| raw.contains(name.as_str()))
        {
            let what = format!("would misplace three numbers that are loaded or stored together in `{name}`");
            return Err(refusal(what, "load and store them one at a time"));
        }
    }
    Ok(())
}

/// `row_major` is ignored on the declaration of an array.
fn refuse_row_major_arrays(module: &Module, tokens: &[&str]) -> Result<(), Diagnostic> {
    let arrays: HashSet<&str> =
        tokens.windows(4).filter(|it| it[0] == "row_major" && it[3] == "[").map(|it| it[2]).collect();
    let mut members = module.globals().filter(|inst| inst.op() == Op::MemberName).map(|inst| inst.string(2));
    match members.find(|name| arrays.contains(name.as_str())) {
        Some(name) => {
            Err(refusal(format!("ignores `row_major` on the array `{name}`"), "put `row_major` in a typedef"))
        }
        None => Ok(()),
    }
}

/// Colour outputs are numbered from 0 in their order, whatever their `SV_Target`. This gives them its number.
fn number_targets(module: Module, tokens: &[&str], entry: &str) -> Result<Module, Diagnostic> {
    let is_fragment = module.entry_points().all(|it| it.value::<ExecutionModel>(0) == ExecutionModel::Fragment);
    if !is_fragment {
        return Ok(module);
    }
    let (targets, mut editor) = (targets_by_name(tokens, entry), Editor::new(&module));
    let is_output =
        |inst: &Inst<'_>| inst.op() == Op::Variable && inst.value::<StorageClass>(0) == StorageClass::Output;
    for id in module.globals().filter(is_output).filter_map(Inst::result) {
        let (Some(location), Some(path)) = (module.decoration(id, Decoration::Location), module.name(id)) else {
            continue;
        };
        let name = path.rsplit('.').next().unwrap_or_default();
        match targets.get(name.strip_prefix("entryPointParam_").unwrap_or(name)).map_or(&[][..], Vec::as_slice) {
            [] => {}
            numbers if numbers.contains(&location.literal()) => {}
            [first, others @ ..] if others.iter().all(|other| other == first) => {
                editor.replace_argument(location.inst, 2, Id(*first));
            }
            _ => {
                let what = format!("does not say which `SV_Target` the output `{name}` has");
                return Err(refusal(what, "give the outputs a `[[vk::location]]`"));
            }
        }
    }
    Module::from_words(editor.finish())
}

/// The numbers of the `SV_Target`s that each name is declared with, unless the declaration has a `[[vk::location]]`.
/// The entry point's name stands for its result.
fn targets_by_name<'a>(tokens: &[&'a str], entry: &'a str) -> HashMap<&'a str, Vec<u32>> {
    let (mut targets, mut opened, mut closed) = (HashMap::<_, Vec<_>>::default(), Vec::new(), "");
    let mut has_location = false;
    for (at, window) in tokens.windows(3).enumerate() {
        match window[0] {
            "location" if window[1] == "(" => has_location = true,
            ";" | "{" | "}" => has_location = false,
            "(" | "[" => opened.push(tokens[at.saturating_sub(1)]),
            ")" | "]" => closed = opened.pop().unwrap_or_default(),
            _ => {}
        }
        let name = match window[0] {
            ")" if closed != entry => continue,
            ")" | "]" => closed,
            name => name,
        };
        if !has_location && window[1] == ":" && is_semantic(window[2], "SV_Target") {
            targets.entry(name).or_default().push(window[2]["SV_Target".len()..].parse().unwrap_or(0));
        }
    }
    targets
}
