//! Takes a constant expression out of its source, with the constants and types that it needs.
//!
//! They all become declarations of one module, where no name may hide another. So a constant of a function gets its
//! offset in its name: `const k = 1; fn f() { const k = k + 1; }` gives `const k = 1; const k_at_22 = k + 1;`.

use std::collections::{BTreeSet, HashMap};

use crate::tokens::{range_of, wgsl_tokens};

/// What an expression can name, where it stands.
#[derive(Default)]
pub struct Declarations<'a> {
    directives: String,
    /// The text of each, by its new name.
    texts: HashMap<String, String>,
    /// For a name that the open scopes declare, the new name that each gives it, the innermost last.
    locals: HashMap<&'a str, Vec<String>>,
}

impl<'a> Declarations<'a> {
    pub fn at(text: &'a str, offset: usize) -> Self {
        let all: Vec<_> = wgsl_tokens(text).collect();
        let mut found = Self::default();
        // The names that each open scope has declared. That of a `for` opens before its brace.
        let (mut scopes, mut is_in_for) = (Vec::<Vec<&str>>::new(), false);
        for (nth, &token) in all.iter().enumerate() {
            let start = range_of(token, text).start;
            match token {
                "{" if is_in_for => is_in_for = false,
                "{" | "for" => {
                    scopes.push(Vec::new());
                    is_in_for = token == "for";
                }
                "}" => {
                    let names = scopes.pop().unwrap_or_default();
                    if start < offset {
                        names.into_iter().for_each(|name| _ = found.locals.entry(name).or_default().pop());
                    }
                }
                "const" | "alias" | "enable" | "struct" => {
                    let closer = if token == "struct" { "}" } else { ";" };
                    let Some(last) = all[nth..].iter().find(|&&it| it == closer) else { break };
                    let (name, end) = (all[nth + 1], range_of(last, text).end);
                    match scopes.last_mut() {
                        None if token == "enable" => found.directives += &text[start..end],
                        None => _ = found.texts.insert(name.to_owned(), text[start..end].to_owned()),
                        Some(scope) if end <= offset => {
                            found.add_local(name, start, &text[range_of(name, text).end..end]);
                            scope.push(name);
                        }
                        Some(_) => {}
                    }
                }
                _ => {}
            }
        }
        found
    }

    /// `rest` is what follows its name.
    fn add_local(&mut self, name: &'a str, offset: usize, rest: &str) {
        let new_name = format!("{name}_at_{offset}");
        self.texts.insert(new_name.clone(), format!("const {new_name}{}", self.renamed(rest)));
        self.locals.entry(name).or_default().push(new_name);
    }

    fn renamed(&self, code: &str) -> String {
        let (mut renamed, mut copied, mut previous) = (String::new(), 0, "");
        for token in wgsl_tokens(code) {
            // A word after a dot is a member, or the end of a number.
            if let Some(new_name) = self.locals.get(token).and_then(|names| names.last())
                && previous != "."
            {
                let range = range_of(token, code);
                renamed.extend([&code[copied..range.start], new_name]);
                copied = range.end;
            }
            previous = token;
        }
        renamed + &code[copied..]
    }

    /// A module whose only variable starts as `expression`.
    pub fn module_around(&self, expression: &str) -> String {
        let expression = self.renamed(expression);
        let (mut needed, mut pending) = (BTreeSet::new(), vec![expression.as_str()]);
        while let Some(code) = pending.pop() {
            let named = wgsl_tokens(code).filter_map(|word| self.texts.get(word));
            pending.extend(named.map(String::as_str).filter(|&text| needed.insert(text)));
        }
        let needed = Vec::from_iter(needed).join("\n");
        format!("{}\n{needed}\nvar<private> spirkit_probe = {expression}\n;", self.directives)
    }
}
