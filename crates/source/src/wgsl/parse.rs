//! Gets standard WGSL past naga's parser, which lacks a few of its words.
//!
//! Where the parser stops at one of them, that very token gives way to a stand-in of the same length, so every span
//! stays right. [`super::lower`] then gives the stand-ins their meaning in naga's IR. A constant call that naga cannot
//! evaluate gives way to the name of [its value](super::fold).

use std::collections::BTreeMap;
use std::ops::Range;

use naga::front::wgsl::{ParseError, parse_str};
use naga::{Expression, Function, Literal, SwizzleComponent};
use spirkit_spirv::limits::MAX_WGSL_STAND_INS;

use super::edit::{Expressions, Value, functions};
use super::fold::fold;
use crate::tokens::{range_of, wgsl_tokens};

/// The names in `enable` and `requires` that naga refuses, though it or this crate has what they stand for.
const PROVIDED: &[&str] = &[
    "linear_indexing",
    "subgroup_id",
    "subgroup_uniformity",
    "subgroups",
    "swizzle_assignment",
    "uniform_buffer_standard_layout",
    "unrestricted_pointer_parameters",
];

/// A declaration may follow its uses, so this goes after the source.
const ELECT: &str = "\nfn subgroupElect() -> bool { return subgroupExclusiveAdd(1u) == 0u; }";

#[derive(Default)]
pub struct StandIns {
    /// The swizzle that was taken off an assignment's target, by its offset in the source.
    pub swizzles: BTreeMap<usize, Vec<SwizzleComponent>>,
    /// Whether `vertex_index` stands for `global_invocation_index`, or `instance_index` for `workgroup_index`.
    pub has_linear_index: bool,
    /// Whether the source turns on naga's extension for `i16`.
    pub has_short_integers: bool,
}

pub fn parse(source: &str) -> Result<(naga::Module, StandIns), ParseError> {
    let mut text = without_provided_directives(source);
    let mut stand_ins = StandIns { has_short_integers: source.contains("wgpu_int16"), ..StandIns::default() };
    let (mut has_elect, mut rounds) = (false, 0);
    loop {
        rounds += 1;
        let error = match parse_str(&text) {
            Ok(mut module) => match abstract_call(&mut module) {
                Some(call) if rounds <= MAX_WGSL_STAND_INS && fold_within(&mut text, call.clone(), rounds) => continue,
                _ => return Ok((module, stand_ins)),
            },
            Err(error) => error,
        };
        let Some(range) = error.labels().next().and_then(|(span, _)| span.to_range()) else { return Err(error) };
        let is_unknown_built_in = error.message().starts_with("unknown builtin");
        match text.get(range.clone()).unwrap_or_default() {
            _ if rounds > MAX_WGSL_STAND_INS => return Err(error),
            "subgroupElect" if !std::mem::replace(&mut has_elect, true) => text += ELECT,
            word @ ("global_invocation_index" | "workgroup_index") if is_unknown_built_in => {
                let stand_in = if word == "workgroup_index" { "instance_index" } else { "vertex_index" };
                overwrite(&mut text, range, stand_in);
                stand_ins.has_linear_index = true;
            }
            target if error.notes().any(|note| note.contains("swizzles")) => {
                let Some((vector, letters)) = target.rsplit_once('.') else { return Err(error) };
                let start = range.start + vector.len();
                // A second swizzle on one target would have to be composed with the first.
                let is_chained = stand_ins.swizzles.contains_key(&range.end);
                match components(letters.trim()) {
                    Some(components) if !is_chained => {
                        stand_ins.swizzles.insert(start, components);
                        overwrite(&mut text, start..range.end, "");
                    }
                    _ => return Err(error),
                }
            }
            _ if is_unevaluated(&error) => {
                if !fold_within(&mut text, range, rounds) {
                    return Err(error);
                }
            }
            _ => return Err(error),
        }
    }
}

/// Replaces the first call that starts in `range` and can be evaluated. False if there is none.
fn fold_within(text: &mut String, range: Range<usize>, number: usize) -> bool {
    // No call is shorter than this name.
    let name = format!("ŧ{number}");
    let words = wgsl_tokens(text.get(range).unwrap_or_default()).filter(|word| word.starts_with(char::is_lowercase));
    let folded = words.map(|word| range_of(word, text).start).find_map(|start| fold(text, start, &name));
    let Some((call, declaration)) = folded else { return false };
    overwrite(text, call, &name);
    *text += &format!("\n{declaration}");
    true
}

/// A call that naga has left for run time, although abstract numbers do not exist then.
fn abstract_call(module: &mut naga::Module) -> Option<Range<usize>> {
    fn is_abstract(expressions: &Expressions, value: Value) -> bool {
        match &expressions[value] {
            Expression::Literal(literal) => matches!(literal, Literal::AbstractFloat(_) | Literal::AbstractInt(_)),
            Expression::Splat { value, .. } => is_abstract(expressions, *value),
            Expression::Compose { components, .. } => components.iter().any(|&part| is_abstract(expressions, part)),
            _ => false,
        }
    }
    functions(module).find_map(|Function { expressions, .. }| {
        let is_it = |it: &Expression| matches!(*it, Expression::Math { arg, .. } if is_abstract(expressions, arg));
        expressions.get_span(expressions.fetch_if(is_it)?).to_range()
    })
}

fn is_unevaluated(error: &ParseError) -> bool {
    error.message().contains("Not implemented as constant")
        || error.notes().any(|note| note.contains("are not constant"))
}

/// `None` unless each letter names another component.
fn components(letters: &str) -> Option<Vec<SwizzleComponent>> {
    let mut components = Vec::new();
    for letter in letters.chars() {
        let component = SwizzleComponent::XYZW["xyzw".find(letter).or("rgba".find(letter))?];
        if components.contains(&component) {
            return None;
        }
        components.push(component);
    }
    Some(components)
}

/// Pads `word` with spaces.
fn overwrite(text: &mut String, range: Range<usize>, word: &str) {
    text.replace_range(range.clone(), &(word.to_owned() + &" ".repeat(range.len().saturating_sub(word.len()))));
}

/// Directives come first, each as a keyword, a list and a semicolon.
fn without_provided_directives(source: &str) -> String {
    let (mut text, mut tokens) = (source.to_owned(), wgsl_tokens(source));
    while let Some(keyword @ ("enable" | "requires" | "diagnostic")) = tokens.next() {
        let mut list = Vec::new();
        let Some(end) = tokens.by_ref().inspect(|&token| list.push(token)).find(|&token| token == ";") else { break };
        list.pop();
        let (provided, others): (Vec<&[&str]>, _) = list.chunks(2).partition(|item| PROVIDED.contains(&item[0]));
        let mut blanked = provided.concat();
        if others.is_empty() && !provided.is_empty() {
            blanked.extend([keyword, end]);
        }
        if keyword != "diagnostic" {
            blanked.into_iter().for_each(|token| overwrite(&mut text, range_of(token, source), ""));
        }
    }
    text
}
