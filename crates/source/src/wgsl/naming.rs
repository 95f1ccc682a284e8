//! For a debugger: has naga name every variable of the source, and give every statement a line.
//!
//! naga names only `var`s and the parameters of helper functions, and a statement that needs no code gets no line. So
//! statements are added that change no result:
//!
//! | After | Comes | So that |
//! |---|---|---|
//! | `let x = a + b;` | `{ var x = x; }` | a variable of that name holds the value |
//! | `let p = &a[i];` | `{ var p_pointee_ = *p; }` | a load shows the pointer, under a [name](crate::POINTEE_SUFFIX) |
//! | `const k = 3;` | `{ var k = k; k = k; }` | a variable holds the value, and the line has code |
//! | `const N = 64;`, outside functions | `var<private> N_constant_ = N;` | it has a type, and can be [named](name_constants) |
//! | `var sum = 0.0;` | `sum = sum;` | the line has code, though naga moves a constant to the function's start |
//! | `fn main(id: vec3u) {` | `{ var id = id; }` | an entry point's parameter is a variable too |
//! | a function's last statement | `return;` | the closing brace has code |

use std::collections::HashSet;

use naga::{Block, Constant, Function, Module, Span, Statement};

use super::edit::{self, rewrite_statements};
use crate::POINTEE_SUFFIX;
use crate::tokens::{range_of, wgsl_tokens};

const CONSTANT_SUFFIX: &str = "_constant_";

/// Which statements are added, beside those that always compile.
#[derive(Clone, Copy)]
pub struct Additions {
    /// Not all that a pointer can point at can be loaded.
    pub pointers: bool,
    /// No variable can hold some abstract values.
    pub constants: bool,
}

/// A source with those statements in it.
pub struct Named {
    pub text: String,
    /// Where each statement starts in `text`, and where in the source. Zero there stands for no line.
    statements: Vec<(usize, usize)>,
    /// How much of the source has been taken.
    copied: usize,
}

/// What is known of the function that is being read.
struct Body<'a> {
    has_result: bool,
    pointers: HashSet<&'a str>,
}

impl Named {
    pub fn new(source: &str, additions: Additions) -> Self {
        let mut named = Self { text: String::new(), statements: vec![(0, 0)], copied: 0 };
        let with_pointers = additions.pointers;
        let (mut statement, mut body) = (Vec::new(), None::<Body<'_>>);
        let (mut braces, mut parentheses) = (0usize, 0usize);
        for token in wgsl_tokens(source) {
            let range = range_of(token, source);
            if statement.is_empty() {
                named.copy(source, range.start);
                named.statements.push((named.text.len(), range.start));
            }
            match token {
                "(" => parentheses += 1,
                ")" => parentheses = parentheses.saturating_sub(1),
                "{" => {
                    if braces == 0 && statement.contains(&"fn") {
                        named.copy(source, range.end);
                        // What takes the parameters over has no line.
                        named.statements.last_mut().into_iter().for_each(|(_, start)| *start = 0);
                        body = Some(named.begin_function(&statement, with_pointers));
                    }
                    braces += 1;
                }
                "}" => {
                    braces = braces.saturating_sub(1);
                    if braces == 0 && body.take().is_some_and(|body| !body.has_result) {
                        named.text += "return;";
                    }
                }
                ";" if let (["const", name, ..], 0) = (&statement[..], parentheses)
                    && additions.constants =>
                {
                    named.copy(source, range.end);
                    named.name_constant(name, body.is_some());
                }
                ";" if let (Some(body), 0) = (&mut body, parentheses) => {
                    named.copy(source, range.end);
                    named.end_statement(&statement, body, with_pointers);
                }
                _ => {}
            }
            if matches!(token, "{" | "}" | ";") { statement.clear() } else { statement.push(token) }
        }
        named.copy(source, source.len());
        named.statements.push((named.text.len(), 0));
        named
    }

    /// Where in the source the statement starts that holds this offset of the text.
    pub fn statement_start(&self, offset: usize) -> usize {
        self.statements[self.statements.partition_point(|&(start, _)| start <= offset) - 1].1
    }

    fn copy(&mut self, source: &str, end: usize) {
        self.text += &source[std::mem::replace(&mut self.copied, end)..end];
    }

    fn begin_function<'a>(&mut self, header: &[&'a str], with_pointers: bool) -> Body<'a> {
        let is_entry = header.windows(2).any(|pair| matches!(pair, ["@", "compute" | "vertex" | "fragment"]));
        let mut body = Body { has_result: header.windows(2).any(|pair| pair == ["-", ">"]), pointers: HashSet::new() };
        for window in header.windows(3) {
            match *window {
                [name, ":", "ptr"] => self.name_pointer(name, &mut body, with_pointers),
                [name, ":", _] if is_entry => self.name_value(name),
                _ => {}
            }
        }
        body
    }

    fn end_statement<'a>(&mut self, statement: &[&'a str], body: &mut Body<'a>, with_pointers: bool) {
        match *statement {
            ["let", name, ..] => {
                let value = statement.iter().skip_while(|&&token| token != "=").skip(1);
                let value: Vec<&str> = value.copied().filter(|token| !matches!(*token, "(" | ")")).collect();
                match value[..] {
                    ["&", ..] => self.name_pointer(name, body, with_pointers),
                    [other] if body.pointers.contains(other) => self.name_pointer(name, body, with_pointers),
                    _ => self.name_value(name),
                }
            }
            ["var", "<", _, ">", name, ..] | ["var", name, ..] => self.text += &format!("{name} = {name};"),
            _ => {}
        }
    }

    fn name_value(&mut self, name: &str) {
        self.text += &format!("{{ var {name} = {name}; }}");
    }

    fn name_constant(&mut self, name: &str, is_local: bool) {
        if is_local {
            self.text += &format!("{{ var {name} = {name}; {name} = {name}; }}");
        } else {
            self.text += &format!("var<private> {name}{CONSTANT_SUFFIX} = {name};");
        }
    }

    fn name_pointer<'a>(&mut self, name: &'a str, body: &mut Body<'a>, with_pointers: bool) {
        body.pointers.insert(name);
        if with_pointers {
            self.text += &format!("{{ var {name}{POINTEE_SUFFIX} = *{name}; }}");
        }
    }
}

/// Gives each constant outside functions its name back, from the variable that was added for it.
pub fn name_constants(module: &mut Module) {
    let kept: HashSet<String> = module.constants.iter().filter_map(|(_, constant)| constant.name.clone()).collect();
    for (_, variable) in module.global_variables.iter() {
        if let Some(name) = variable.name.as_ref().and_then(|name| name.strip_suffix(CONSTANT_SUFFIX))
            && let Some(init) = variable.init
            && !kept.contains(name)
        {
            module.constants.append(Constant { name: Some(name.to_owned()), ty: variable.ty, init }, Span::UNDEFINED);
        }
    }
}

/// naga writes no line for a jump, so an `Emit` of nothing comes before each.
pub fn mend_lines(module: &mut Module) {
    for Function { body, expressions, .. } in edit::functions(module) {
        _ = rewrite_statements(body, &mut |statement, span, block| {
            if matches!(statement, Statement::Return { .. } | Statement::Break | Statement::Continue | Statement::Kill)
            {
                block.push(Statement::Emit(expressions.range_from(expressions.len())), span);
            }
            block.push(statement, span);
            Ok(())
        });
        place_emits(body);
    }
}

/// A load has the span of its pointer, which may be on an earlier line or on none. So each `Emit` takes the span of the
/// statement that it is for.
fn place_emits(block: &mut Block) {
    let mut statements: Vec<_> = block.span_iter_mut().collect();
    let mut next = Span::UNDEFINED;
    for (statement, span) in statements.iter_mut().rev() {
        edit::inner_blocks(statement).into_iter().for_each(place_emits);
        match (statement, span) {
            (Statement::Emit(_), Some(span)) if next.is_defined() => **span = next,
            (Statement::Emit(_), _) | (_, None) => {}
            (_, Some(span)) => next = **span,
        }
    }
}
