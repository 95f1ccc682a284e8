//! The requests that set breakpoints.

use std::sync::Arc;

use dapts::DataBreakpointAccessType as Access;
use serde_json::{Value, json};
use spirkit_debug::{Breakpoint, BreakpointId, Element, File, Site, Sources, Stop, View};
use spirkit_spirv::limits::MAX_BREAKPOINTS;

use super::adapter::{Adapter, Reply};
use super::files::{FileName, find};
use super::wire::without_nulls;
use crate::Compiler;

/// Each filter of exceptions, with its label and whether it starts on.
pub const FILTERS: [(&str, &str, bool); 3] = [
    ("errors", "Errors of the checker", true),
    ("warnings", "Warnings of the checker", true),
    ("end", "End of each dispatch", false),
];

/// The breakpoints as the client has asked for them, whether or not they could be set.
#[derive(Default)]
pub struct Requested {
    all: Vec<(BreakpointId, Wish)>,
    latest_id: BreakpointId,
    /// By `dataId`.
    elements: Vec<Element>,
}

#[derive(Clone, PartialEq)]
struct Wish {
    target: Target,
    condition: Option<String>,
    hit_condition: Option<String>,
    message: Option<String>,
}

#[derive(Clone, PartialEq)]
enum Target {
    Line(FileName, u32),
    Function(String),
    Data(String, Access),
}

impl Requested {
    pub fn is_at_function(&self, id: BreakpointId) -> bool {
        self.all.iter().any(|(own, wish)| *own == id && matches!(wish.target, Target::Function(_)))
    }

    fn site(&self, target: &Target, files: &[Arc<File>]) -> Result<Site, String> {
        let (file, line) = match target {
            Target::Line(name, line) => {
                let file = find(files, name).ok_or("the program has no code in this file")?;
                let line = file.line_with_code(*line).ok_or("no code runs at this line")?;
                (file.name.clone(), line)
            }
            Target::Function(name) => {
                let start = files.iter().find_map(|file| Some((file.name.clone(), file.start_of(name.trim())?)));
                start.ok_or_else(|| format!("the program calls no function `{name}`"))?
            }
            Target::Data(id, access) => {
                let element = id.parse().ok().and_then(|at: usize| self.elements.get(at));
                let element = element.ok_or("this `dataId` is not one that the debugger gave out")?.clone();
                if *access != Access::Write && !element.are_reads_seen() {
                    return Err("only the writes to a local or private variable can be watched".into());
                }
                return Ok(Site::Data { element, reads: *access != Access::Write, writes: *access != Access::Read });
            }
        };
        Ok(Site::Line { file, line })
    }

    fn resolve(&self, id: BreakpointId, wish: &Wish, files: &[Arc<File>]) -> Result<Breakpoint, String> {
        fn parse<T: std::str::FromStr>(text: &Option<String>) -> Result<Option<T>, T::Err> {
            text.as_deref().filter(|text| !text.trim().is_empty()).map(str::parse).transpose()
        }
        let mut breakpoint = Breakpoint::new(id, self.site(&wish.target, files)?);
        breakpoint.condition = parse(&wish.condition).map_err(|why| format!("in the condition: {why}"))?;
        breakpoint.hit_condition = parse(&wish.hit_condition)?;
        breakpoint.message = parse(&wish.message).map_err(|why| format!("in the message: {why}"))?;
        Ok(breakpoint)
    }
}

impl Adapter {
    pub fn set_line_breakpoints(&mut self, arguments: dapts::SetBreakpointsArguments) -> Reply {
        let name = self.files.name(&arguments.source)?;
        let target = |line| Target::Line(name.clone(), self.files.line_from_client(line));
        let wishes = match (arguments.breakpoints, arguments.lines) {
            (Some(breakpoints), _) => {
                let wish = |dapts::SourceBreakpoint { line, condition, hit_condition, log_message, .. }| Wish {
                    target: target(line),
                    condition,
                    hit_condition,
                    message: log_message,
                };
                breakpoints.into_iter().map(wish).collect()
            }
            (None, lines) => {
                let lines = lines.into_iter().flatten().map(|line| u32::try_from(line).unwrap_or(u32::MAX));
                lines
                    .map(|line| Wish { target: target(line), condition: None, hit_condition: None, message: None })
                    .collect()
            }
        };
        let files = self.files_for(&name);
        self.replace(wishes, &files, |target| matches!(target, Target::Line(own, _) if *own == name))
    }

    pub fn set_function_breakpoints(&mut self, arguments: dapts::SetFunctionBreakpointsArguments) -> Reply {
        let wish = |dapts::FunctionBreakpoint { name, condition, hit_condition }| Wish {
            target: Target::Function(name),
            condition,
            hit_condition,
            message: None,
        };
        let wishes = arguments.breakpoints.into_iter().map(wish).collect();
        self.replace(wishes, &self.files.loaded(), |target| matches!(target, Target::Function(_)))
    }

    pub fn set_data_breakpoints(&mut self, arguments: dapts::SetDataBreakpointsArguments) -> Reply {
        let wish = |dapts::DataBreakpoint { data_id, access_type, condition, hit_condition }| Wish {
            target: Target::Data(data_id, access_type.unwrap_or(Access::Write)),
            condition,
            hit_condition,
            message: None,
        };
        let wishes = arguments.breakpoints.into_iter().map(wish).collect();
        self.replace(wishes, &[], |target| matches!(target, Target::Data(..)))
    }

    pub fn set_exception_breakpoints(&mut self, arguments: dapts::SetExceptionBreakpointsArguments) -> Reply {
        let with_options = arguments.filter_options.into_iter().flatten().map(|options| options.filter_id);
        let chosen: Vec<String> = arguments.filters.into_iter().chain(with_options).collect();
        let breakpoints = &mut self.breakpoints;
        [breakpoints.at_errors, breakpoints.at_warnings, breakpoints.at_ends] =
            FILTERS.map(|(filter, ..)| chosen.iter().any(|it| it == filter));
        let describe = |name: &String| json!({ "verified": FILTERS.iter().any(|(filter, ..)| filter == name) });
        Ok(json!({ "breakpoints": chosen.iter().map(describe).collect::<Value>() }))
    }

    pub fn breakpoint_locations(&mut self, arguments: dapts::BreakpointLocationsArguments) -> Reply {
        let name = self.files.name(&arguments.source)?;
        let file = find(&self.files_for(&name), &name);
        let wanted = arguments.line..=arguments.end_line.unwrap_or(arguments.line);
        let lines = file.iter().flat_map(|file| file.lines_with_code()).map(|line| self.files.line_for_client(line));
        let places = lines.filter(|line| wanted.contains(line)).map(|line| json!({ "line": line }));
        Ok(json!({ "breakpoints": places.collect::<Value>() }))
    }

    pub fn data_breakpoint_info(
        &mut self,
        view: &View<'_>,
        stop: &Stop,
        arguments: dapts::DataBreakpointInfoArguments,
    ) -> Reply {
        let element = self.references.find(view, stop, &arguments).and_then(|(name, value)| {
            Element::of(view, &value, name.clone())
                .ok_or_else(|| format!("`{name}` is in no memory that can be written"))
        });
        let element = match element {
            Ok(element) => element,
            Err(why) => return Ok(json!({ "dataId": null, "description": why })),
        };
        let accesses = if element.are_reads_seen() { &["write", "read", "readWrite"][..] } else { &["write"] };
        let elements = &mut self.requested.elements;
        let description = element.name.clone();
        let id = elements.iter().position(|known| *known == element).unwrap_or_else(|| {
            elements.push(element);
            elements.len() - 1
        });
        Ok(
            json!({ "dataId": id.to_string(), "description": description, "accessTypes": accesses, "canPersist": false }),
        )
    }

    /// Sets those that came before the program anew, and tells the client of each.
    pub fn revise_breakpoints(&mut self) {
        let files = self.files.loaded();
        self.breakpoints.all.clear();
        for (id, wish) in self.requested.all.clone() {
            let breakpoint = self.set(id, &wish, &files, None);
            self.wire.event("breakpoint", json!({ "reason": "changed", "breakpoint": breakpoint }));
        }
    }

    /// Before there is a program, a file that compiles with no flags already tells which of its lines have code.
    fn files_for(&self, name: &FileName) -> Vec<Arc<File>> {
        let (None, FileName::Path(path)) = (&self.files.sources, name) else { return self.files.loaded() };
        let (sources, mut compiler) = (Sources::default(), Compiler::new());
        compiler.options.debug_variables = true;
        if let Some(Ok(module)) = path.is_file().then(|| compiler.open(path)) {
            sources.add(&module.origin, module.spirv);
        }
        sources.files()
    }

    /// Puts new breakpoints in the place of those of one kind. One that is as it was keeps its id and its hits.
    fn replace(&mut self, wishes: Vec<Wish>, files: &[Arc<File>], is_replaced: impl Fn(&Target) -> bool) -> Reply {
        let kept = self.requested.all.iter().filter(|(_, wish)| !is_replaced(&wish.target)).count();
        if kept + wishes.len() > MAX_BREAKPOINTS {
            return Err(format!("a session may have up to {MAX_BREAKPOINTS} breakpoints"));
        }
        let mut old: Vec<_> = self.requested.all.extract_if(.., |(_, wish)| is_replaced(&wish.target)).collect();
        let is_old = |breakpoint: &mut Breakpoint| old.iter().any(|&(id, _)| id == breakpoint.id);
        let mut earlier: Vec<_> = self.breakpoints.all.extract_if(.., is_old).collect();
        let mut answers = Vec::new();
        for wish in wishes {
            let same = old.iter().position(|(_, known)| *known == wish).map(|at| old.swap_remove(at).0);
            let id = same.unwrap_or_else(|| {
                self.requested.latest_id += 1;
                self.requested.latest_id
            });
            let earlier = earlier.iter().position(|breakpoint| breakpoint.id == id).map(|at| earlier.swap_remove(at));
            answers.push(self.set(id, &wish, files, earlier));
            self.requested.all.push((id, wish));
        }
        Ok(json!({ "breakpoints": answers }))
    }

    /// Returns what the client is told of it.
    fn set(&mut self, id: BreakpointId, wish: &Wish, files: &[Arc<File>], earlier: Option<Breakpoint>) -> Value {
        let mut breakpoint = match self.requested.resolve(id, wish, files) {
            Ok(breakpoint) => breakpoint,
            Err(why) => {
                let line =
                    if let Target::Line(_, line) = wish.target { Some(self.files.line_for_client(line)) } else { None };
                let is_pending = self.files.sources.is_none() && files.is_empty();
                let (reason, why) =
                    if is_pending { ("pending", "no program has been launched".into()) } else { ("failed", why) };
                return without_nulls(
                    json!({ "id": id, "verified": false, "reason": reason, "message": why, "line": line }),
                );
            }
        };
        let mut answer = json!({ "id": id, "verified": true });
        if let Site::Line { file, line } = &breakpoint.site {
            answer["source"] = self.files.source(file);
            answer["line"] = self.files.line_for_client(*line).into();
        }
        if let Some(earlier) = earlier {
            breakpoint.inherit_hits(earlier);
        }
        self.breakpoints.all.push(breakpoint);
        answer
    }
}
