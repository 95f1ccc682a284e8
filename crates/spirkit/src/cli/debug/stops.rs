//! Where a program has stopped, and why. The invocations of the current workgroup are the threads.

use serde_json::{Value, json};
use spirkit_debug::{Finding, Frame, Reason, Site, Stop, View, Who};
use spirkit_spirv::Location;
use spirkit_spirv::limits::MAX_WORKGROUP_INVOCATIONS;
use spirkit_text::on_one_line;

use super::adapter::{Adapter, Reply, State};
use super::wire::without_nulls;

/// A frame's id counts threads within levels of the stack, from 1.
const FRAME_IDS_A_LEVEL: u64 = MAX_WORKGROUP_INVOCATIONS;

fn thread_id(invocation: usize) -> u64 {
    invocation as u64 + 1
}

pub fn invocation(view: &View<'_>, thread: u64) -> Result<usize, String> {
    let found = view.invocations().into_iter().find(|&invocation| thread_id(invocation) == thread);
    found.ok_or_else(|| format!("there is no thread {thread}"))
}

/// With no id, the innermost of the invocation that has stopped.
pub fn frame(view: &View<'_>, id: Option<u64>, stopped: usize) -> Result<Frame, String> {
    let Some(id) = id else { return view.frame(stopped).ok_or_else(|| "the shader has no statements".into()) };
    let level = id.wrapping_sub(1) / FRAME_IDS_A_LEVEL;
    let invocation = id.wrapping_sub(1) % FRAME_IDS_A_LEVEL;
    view.frames(invocation as usize).nth(level as usize).ok_or_else(|| format!("there is no frame {id}"))
}

pub fn threads(state: State<'_>) -> Value {
    let view = match state {
        State::Moving(view) | State::Stopped(view, _) => view,
        // A client needs a thread to be able to pause.
        State::Unstarted => return json!({ "threads": [{ "id": thread_id(0), "name": "invocation 0" }] }),
        State::Ended => return json!({ "threads": [] }),
    };
    let thread = |invocation| {
        let who = view.who(invocation);
        let name = match who {
            Who::Compute { groups, .. } if groups != [1; 3] => format!("{who} (global {})", who.id()),
            _ if view.is_helper(invocation) => format!("{who}, a helper"),
            _ => who.to_string(),
        };
        json!({ "id": thread_id(invocation), "name": name })
    };
    json!({ "threads": view.invocations().into_iter().map(thread).collect::<Value>() })
}

/// Each of its labels with its place, a line each.
fn sides(finding: &Finding) -> Vec<String> {
    let labels = finding.diagnostic.related.iter().map(|label| match &label.location {
        Location::Source(at) => format!("{} at {}:{}", label.message, at.file, at.line),
        _ => label.message.clone(),
    });
    labels.collect()
}

pub fn exception_info(view: &View<'_>, stop: &Stop, arguments: dapts::ExceptionInfoArguments) -> Reply {
    invocation(view, arguments.thread_id)?;
    let (finding, hint) = match &stop.reason {
        Reason::Finding(finding) if finding.has_other_side() => (finding, "Reverse Continue goes to the other access."),
        Reason::Finding(finding) => (finding, ""),
        Reason::OtherSide(finding) => (finding, "This is the earlier access. Continue goes to the later one."),
        _ => return Err("the program has not stopped at a finding".into()),
    };
    let (diagnostic, sides) = (&finding.diagnostic, sides(finding));
    let lines =
        [&diagnostic.message].into_iter().chain(&sides).chain(&diagnostic.help).map(String::as_str).chain([hint]);
    Ok(json!({
        "exceptionId": finding.kind.name(),
        "description": lines.collect::<Vec<_>>().join("\n").trim_end(),
        "breakMode": "always",
        "details": { "message": diagnostic.message, "typeName": finding.kind.name(), "stackTrace": sides.join("\n") },
    }))
}

impl Adapter {
    pub fn announce(&mut self, view: &View<'_>, stop: &Stop) {
        let (mut hit, mut text) = (None, None);
        let (reason, description) = match &stop.reason {
            Reason::Entry => ("entry", None),
            Reason::Step => ("step", None),
            Reason::Pause => ("pause", None),
            Reason::End => ("pause", Some("The dispatch has finished".to_owned())),
            &Reason::Breakpoint(id) => {
                hit = Some([id]);
                (if self.requested.is_at_function(id) { "function breakpoint" } else { "breakpoint" }, None)
            }
            &Reason::Access { breakpoint, writes } => {
                hit = Some([breakpoint]);
                let site = self.breakpoints.all.iter().find(|it| it.id == breakpoint).map(|it| &it.site);
                let name = if let Some(Site::Data { element, .. }) = site { &element.name } else { "it" };
                let action = if writes { "written" } else { "read" };
                let who = view.who(stop.invocation);
                ("data breakpoint", Some(format!("`{name}` was {action} by {who}")))
            }
            Reason::BadCondition { breakpoint, why } => {
                hit = Some([*breakpoint]);
                let description = format!("The breakpoint's condition cannot be evaluated: {why}");
                self.output("important", &description);
                ("breakpoint", Some(description))
            }
            Reason::Finding(finding) | Reason::OtherSide(finding) => {
                text = Some(finding.diagnostic.to_string());
                let side = if matches!(stop.reason, Reason::OtherSide(_)) { ", its earlier access" } else { "" };
                ("exception", Some(format!("{}{side}", finding.kind)))
            }
        };
        let body = json!({
            "reason": reason,
            "description": description,
            "text": text,
            "threadId": thread_id(stop.invocation),
            "allThreadsStopped": true,
            "hitBreakpointIds": hit,
        });
        self.wire.event("stopped", without_nulls(body));
    }

    pub fn stack_trace(&self, view: &View<'_>, arguments: dapts::StackTraceArguments) -> Reply {
        let invocation = invocation(view, arguments.thread_id)?;
        let describe = |(frame, level): (Frame, u64)| {
            let mut described = self.files.locate(view.location(frame));
            described["id"] = (level * FRAME_IDS_A_LEVEL + thread_id(invocation)).into();
            described["name"] = on_one_line(view.function(frame)).into();
            described
        };
        let start = arguments.start_frame.unwrap_or(0);
        let levels = arguments.levels.filter(|&it| it > 0).unwrap_or(u64::MAX);
        let frames = view.frames(invocation).zip(0..).skip(start as usize).take(levels as usize);
        Ok(
            json!({ "stackFrames": frames.map(describe).collect::<Value>(), "totalFrames": view.frames(invocation).count() }),
        )
    }
}
