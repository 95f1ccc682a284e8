//! Scopes, variables and expressions.

use std::ops::Range;

use dapts::{EvaluateArgumentsContext as Context, VariablesArgumentsFilter as Filter};
use serde_json::json;
use spirkit_debug::{Frame, Parts, Scope, Stop, Style, Value, View};
use spirkit_text::on_one_line;

use super::adapter::Reply;
use super::stops::frame;
use super::wire::without_nulls;

/// A client that asks for more elements at once gets them in groups, each of which opens in turn.
const MOST_AT_ONCE: u64 = 10_000;
const GROUPS_AT_ONCE: u64 = 100;

/// What can be opened.
#[derive(Clone)]
enum Container {
    Scope(Frame, Scope),
    /// Some of its parts. `path` is an expression that gives the value.
    Value {
        value: Value,
        path: String,
        parts: Range<u64>,
    },
}

/// What `variablesReference`s stand for. Those of an earlier stop are never given out again.
#[derive(Default)]
pub struct References {
    forgotten: usize,
    containers: Vec<Container>,
}

fn style(format: Option<dapts::ValueFormat>) -> Style {
    Style { is_hexadecimal: format.and_then(|format| format.hex).unwrap_or(false), is_whole: false }
}

fn scope_name(scope: Scope) -> &'static str {
    match scope {
        Scope::Locals => "Locals",
        Scope::BuiltIns => "Built-ins",
        Scope::Globals => "Globals",
        Scope::Workgroup => "Workgroup",
        Scope::Resources => "Buffers and images",
        Scope::AllInvocations => "All invocations",
    }
}

/// The expression for a part, given its name as [`View::part`] has it.
fn path_to(path: &str, name: &str) -> String {
    let is_plain = path.chars().all(|it| it.is_alphanumeric() || "_%.[]".contains(it)) || path.starts_with("each(");
    let whole = if is_plain { path.to_owned() } else { format!("({path})") };
    match name {
        "*" => format!("*{whole}"),
        _ if name.starts_with('[') => whole + name,
        _ => format!("{whole}.{name}"),
    }
}

fn path_in(scope: Scope, name: &str) -> String {
    if scope == Scope::AllInvocations { format!("each({name})") } else { name.to_owned() }
}

impl References {
    pub fn forget(&mut self) {
        // A reference must fit in 31 bits.
        self.forgotten = (self.forgotten + self.containers.len()) % (1 << 30);
        self.containers.clear();
    }

    fn add(&mut self, container: Container) -> usize {
        self.containers.push(container);
        self.forgotten + self.containers.len()
    }

    fn get(&self, reference: u32) -> Result<Container, String> {
        let container = (reference as usize).checked_sub(self.forgotten + 1).and_then(|at| self.containers.get(at));
        container.cloned().ok_or_else(|| format!("the `variablesReference` {reference} is not of this stop"))
    }

    pub fn scopes(&mut self, view: &View<'_>, arguments: dapts::ScopesArguments) -> Reply {
        let frame = frame(view, Some(arguments.frame_id), 0)?;
        let mut scopes = Vec::new();
        for scope in Scope::ALL {
            let count = view.variables(frame, scope).len();
            if count > 0 || scope == Scope::Locals {
                scopes.push(without_nulls(json!({
                    "name": scope_name(scope),
                    "presentationHint": (scope == Scope::Locals).then_some("locals"),
                    "variablesReference": self.add(Container::Scope(frame, scope)),
                    "namedVariables": count,
                    "expensive": false,
                })));
            }
        }
        Ok(json!({ "scopes": scopes }))
    }

    pub fn variables(&mut self, view: &View<'_>, arguments: dapts::VariablesArguments) -> Reply {
        let container = self.get(arguments.variables_reference)?;
        let style = style(arguments.format);
        let page = |all: Range<u64>, kind: Filter| {
            if arguments.filter.is_some_and(|wanted| wanted != kind) {
                return 0..0;
            }
            let start = all.start.saturating_add(arguments.start.unwrap_or(0)).min(all.end);
            let count = arguments.count.filter(|&count| count > 0).unwrap_or(u64::MAX);
            start..all.end.min(start.saturating_add(count))
        };
        let variables: Vec<_> = match container {
            Container::Scope(frame, scope) => {
                let mut all = view.variables(frame, scope);
                let page = page(0..all.len() as u64, Filter::Named);
                let shown = all.drain(page.start as usize..page.end as usize);
                shown.map(|(name, value)| self.variable(view, &name, value, path_in(scope, &name), style)).collect()
            }
            Container::Value { value, path, parts } => {
                let kind = if let Parts::Indexed(_) = view.parts(&value) { Filter::Indexed } else { Filter::Named };
                let page = page(parts, kind);
                if page.end - page.start > MOST_AT_ONCE {
                    return Ok(json!({ "variables": self.groups(&value, &path, page) }));
                }
                let parts = page.map(|at| view.part(&value, at));
                parts.map(|(name, part)| self.variable(view, &name, part, path_to(&path, &name), style)).collect()
            }
        };
        Ok(json!({ "variables": variables }))
    }

    fn groups(&mut self, value: &Value, path: &str, all: Range<u64>) -> Vec<serde_json::Value> {
        let size = 10u64.pow((all.end - all.start).div_ceil(GROUPS_AT_ONCE).saturating_sub(1).ilog10() + 1);
        let group = |start: u64| {
            let end = all.end.min(start + size);
            let reference =
                self.add(Container::Value { value: value.clone(), path: path.to_owned(), parts: start..end });
            let name = format!("[{start}..{}]", end - 1);
            json!({ "name": name, "value": "", "variablesReference": reference, "indexedVariables": end - start })
        };
        all.clone().step_by(size as usize).map(group).collect()
    }

    fn variable(&mut self, view: &View<'_>, name: &str, value: Value, path: String, style: Style) -> serde_json::Value {
        let (text, evaluate_name) = (view.show(&value, style), path.clone());
        let mut variable = self.describe(view, value, path);
        variable["name"] = on_one_line(name).into();
        variable["value"] = text.into();
        variable["evaluateName"] = evaluate_name.into();
        variable
    }

    /// What a variable and the result of an expression have in common.
    fn describe(&mut self, view: &View<'_>, value: Value, path: String) -> serde_json::Value {
        let parts = view.parts(&value);
        let ty = on_one_line(&view.type_name(&value));
        let (named, indexed) = match parts {
            Parts::None => (None, None),
            Parts::Named(count) => (Some(count), None),
            Parts::Indexed(count) => (None, Some(count)),
        };
        let reference = match parts.count() {
            0 => 0,
            count => self.add(Container::Value { value, path, parts: 0..count }),
        };
        without_nulls(
            json!({ "type": ty, "variablesReference": reference, "namedVariables": named, "indexedVariables": indexed }),
        )
    }

    pub fn evaluate(&mut self, view: &View<'_>, stop: &Stop, arguments: dapts::EvaluateArguments) -> Reply {
        let value = view.evaluate(frame(view, arguments.frame_id, stop.invocation)?, &arguments.expression.parse()?)?;
        let text = view
            .show(&value, Style { is_whole: arguments.context == Some(Context::Clipboard), ..style(arguments.format) });
        let mut body = self.describe(view, value, arguments.expression.trim().to_owned());
        body["result"] = text.into();
        Ok(body)
    }

    /// The child of a container or else the expression that a client wants to watch, with an expression for it.
    pub fn find(
        &self,
        view: &View<'_>,
        stop: &Stop,
        arguments: &dapts::DataBreakpointInfoArguments,
    ) -> Result<(String, Value), String> {
        let name = arguments.name.trim();
        let container = arguments.variables_reference.filter(|&it| it > 0);
        let frame = match container.map(|reference| self.get(reference)).transpose()? {
            None => frame(view, arguments.frame_id, stop.invocation)?,
            Some(Container::Scope(frame, scope)) => {
                match view.variables(frame, scope).into_iter().find(|it| it.0 == name) {
                    Some(variable) => return Ok(variable),
                    None => frame,
                }
            }
            Some(Container::Value { value, path, parts }) => {
                let found = match view.parts(&value) {
                    Parts::Indexed(count) => name.trim_matches(['[', ']']).parse().ok().filter(|&at| at < count),
                    _ => parts.into_iter().find(|&at| view.part(&value, at).0 == name),
                };
                let (name, part) = view.part(&value, found.ok_or_else(|| format!("`{path}` has no `{name}`"))?);
                return Ok((path_to(&path, &name), part));
            }
        };
        Ok((name.to_owned(), view.evaluate(frame, &name.parse()?)?))
    }
}
