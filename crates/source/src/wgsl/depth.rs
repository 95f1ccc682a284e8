//! Refuses WGSL that would overflow naga's stack: it limits brackets, but not chains of operators or of `else if`.

use spirkit_spirv::Diagnostic;
use spirkit_spirv::limits::MAX_WGSL_CHAIN_TOKENS;

use crate::Source;
use crate::tokens::{range_of, wgsl_tokens};

/// The tokens on the way to a place are a bound on the depth of the syntax tree there.
pub fn check(source: &Source<'_>) -> Result<(), Diagnostic> {
    // For each open bracket: the depth at it, and the deepest that its earlier items reached.
    let mut brackets = Vec::<(usize, usize)>::new();
    let (mut depth, mut previous) = (0, "");
    for token in wgsl_tokens(source.text()) {
        let ends_item = matches!(token, "," | ";") || previous == "}" && token != "else";
        if ends_item {
            let (start, deepest) = brackets.pop().unwrap_or_default();
            brackets.push((start, deepest.max(depth)));
            depth = start;
        }
        match token {
            "(" | "[" | "{" => brackets.push((depth, depth)),
            ")" | "]" => depth = depth.max(brackets.pop().unwrap_or_default().1),
            "}" => depth = brackets.pop().unwrap_or_default().0,
            _ => depth += 1,
        }
        if depth > MAX_WGSL_CHAIN_TOKENS {
            let message =
                format!("this expression or `else if` chain is over the limit of {MAX_WGSL_CHAIN_TOKENS} tokens");
            return Err(Diagnostic::error(message).at(source.span(range_of(token, source.text()))));
        }
        previous = token;
    }
    Ok(())
}
