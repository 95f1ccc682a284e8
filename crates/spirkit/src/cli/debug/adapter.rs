//! The state of a session, and which request goes where.

use std::time::{Duration, Instant};

use dapts::NextArguments;
use serde_json::{Value, json};
use spirkit_debug::{Breakpoints, Client, Interrupt, Message, Motion, Move, Stop, View};
use spirkit_text::harmless;

use super::breakpoints::{FILTERS, Requested};
use super::command::{BreakpointKind, Command, Question};
use super::files::Files;
use super::launch::Launch;
use super::stops;
use super::variables::References;
use super::wire::{Closed, Request, Wire};

pub type Reply = Result<Value, String>;

/// How long a request that needs a stop waits for one, so that a script may send it straight after a step.
const PATIENCE: Duration = Duration::from_secs(1);

/// Where the program is.
#[derive(Clone, Copy)]
pub enum State<'a> {
    Unstarted,
    Moving(&'a View<'a>),
    Stopped(&'a View<'a>, &'a Stop),
    Ended,
}

/// What a request asks of the program.
enum Effect {
    Move(Move),
    Interrupt(Interrupt),
}

const QUIT: Effect = Effect::Interrupt(Interrupt::Quit);

pub struct Adapter {
    pub wire: Wire,
    pub files: Files,
    pub requested: Requested,
    pub breakpoints: Breakpoints,
    pub references: References,
    /// Whether the checker has found an error.
    pub has_errors: bool,
    /// Under `noDebug`: no breakpoints at all.
    pub ignored: Option<Breakpoints>,
    /// From its request until the client has set its breakpoints.
    launch: Option<Launch>,
    is_configured: bool,
    is_disconnected: bool,
    /// A request that waits for a stop, and since when.
    held: Option<(Request, Instant)>,
}

impl Adapter {
    pub fn new(wire: Wire) -> Self {
        Self {
            wire,
            files: Files::default(),
            requested: Requested::default(),
            breakpoints: Breakpoints::default(),
            references: References::default(),
            has_errors: false,
            ignored: None,
            launch: None,
            is_configured: false,
            is_disconnected: false,
            held: None,
        }
    }

    /// Serves until there is a program and the client is ready for it to start.
    pub fn await_launch(&mut self) -> Option<Launch> {
        while self.launch.is_none() || !self.is_configured {
            if let Some(Effect::Interrupt(Interrupt::Quit)) = self.serve_next(State::Unstarted) {
                self.terminate();
                return None;
            }
        }
        self.launch.take()
    }

    pub fn await_disconnect(&mut self) {
        while !self.is_disconnected {
            self.serve_next(State::Ended);
        }
    }

    pub fn terminate(&mut self) {
        self.wire.event("terminated", json!({}));
    }

    pub fn output(&mut self, category: &str, text: &str) {
        if !text.is_empty() {
            self.wire.event("output", json!({ "category": category, "output": as_lines(text) }));
        }
    }

    fn serve_next(&mut self, state: State<'_>) -> Option<Effect> {
        match self.held.take().map_or_else(|| self.wire.wait(), |(request, _)| Ok(request)) {
            Ok(request) => self.serve(&request, state),
            Err(Closed) => self.disconnect(),
        }
    }

    fn disconnect(&mut self) -> Option<Effect> {
        self.is_disconnected = true;
        Some(QUIT)
    }

    fn serve(&mut self, request: &Request, state: State<'_>) -> Option<Effect> {
        let mut effect = None;
        let reply = self.answer(request, state, &mut effect);
        let is_done = reply.is_ok();
        self.wire.respond(request, reply);
        match request.command {
            // Breakpoints can be taken at any time, before `launch` too.
            Command::Initialize if is_done => self.wire.event("initialized", json!({})),
            Command::Launch if is_done => self.revise_breakpoints(),
            _ => {}
        }
        effect
    }

    fn answer(&mut self, request: &Request, state: State<'_>, effect: &mut Option<Effect>) -> Reply {
        let arguments: Value = request.arguments()?;
        match (request.command, state) {
            (Command::Initialize, _) => {
                self.files.take_conventions(&arguments);
                return Ok(capabilities());
            }
            (Command::Launch, State::Unstarted) if self.launch.is_none() => {
                self.launch = Some(Launch::new(&arguments, self)?);
            }
            (Command::Launch, _) => return Err("a program has been launched already".into()),
            (Command::Attach, _) => return Err("there is nothing to attach to: use `launch`".into()),
            (Command::ConfigurationDone, _) => self.is_configured = true,
            (Command::Disconnect, _) => *effect = self.disconnect(),
            (Command::Terminate, _) => *effect = Some(QUIT),
            (Command::Pause, State::Moving(_)) => *effect = Some(Effect::Interrupt(Interrupt::Pause)),
            (Command::Pause, State::Stopped(..)) => {}
            (Command::Set(kind), _) => {
                *effect = Some(Effect::Interrupt(Interrupt::Breakpoints));
                return self.set_breakpoints(kind, request);
            }
            (Command::BreakpointLocations, _) => return self.breakpoint_locations(request.arguments()?),
            (Command::LoadedSources, _) => return Ok(self.files.all()),
            (Command::Source, _) => return self.files.content(&arguments),
            (Command::Threads, _) => return Ok(stops::threads(state)),
            (Command::Unsupported, _) => return Err(format!("the request `{}` is not supported", request.name)),
            (Command::Look(question), State::Stopped(view, stop)) => return self.look(question, request, view, stop),
            (Command::Move(motion), State::Stopped(view, stop)) => {
                let thread = request.arguments().and_then(|it: NextArguments| stops::invocation(view, it.thread_id));
                // Only a step needs a thread.
                let invocation = if let Motion::Step(_) = motion { thread? } else { thread.unwrap_or(stop.invocation) };
                *effect = Some(Effect::Move(Move { motion, invocation }));
                if motion == Motion::Continue {
                    return Ok(json!({ "allThreadsContinued": true }));
                }
            }
            (_, State::Unstarted) => return Err("the program has not started".into()),
            (_, State::Moving(_)) => return Err("the program is running".into()),
            (_, State::Ended) => return Err("the program has ended".into()),
        }
        Ok(Value::Null)
    }

    fn set_breakpoints(&mut self, kind: BreakpointKind, request: &Request) -> Reply {
        match kind {
            BreakpointKind::Line => self.set_line_breakpoints(request.arguments()?),
            BreakpointKind::Function => self.set_function_breakpoints(request.arguments()?),
            BreakpointKind::Data => self.set_data_breakpoints(request.arguments()?),
            BreakpointKind::Exception => self.set_exception_breakpoints(request.arguments()?),
        }
    }

    fn look(&mut self, question: Question, request: &Request, view: &View<'_>, stop: &Stop) -> Reply {
        match question {
            Question::StackTrace => self.stack_trace(view, request.arguments()?),
            Question::ExceptionInfo => stops::exception_info(view, stop, request.arguments()?),
            Question::Scopes => self.references.scopes(view, request.arguments()?),
            Question::Variables => self.references.variables(view, request.arguments()?),
            Question::Evaluate => self.references.evaluate(view, stop, request.arguments()?),
            Question::DataBreakpointInfo => self.data_breakpoint_info(view, stop, request.arguments()?),
        }
    }
}

fn as_lines(text: &str) -> String {
    format!("{}\n", harmless(text.strip_suffix('\n').unwrap_or(text)))
}

fn capabilities() -> Value {
    let filters = FILTERS.map(|(filter, label, is_on)| json!({ "filter": filter, "label": label, "default": is_on }));
    json!({
        "exceptionBreakpointFilters": filters,
        "supportsBreakpointLocationsRequest": true,
        "supportsClipboardContext": true,
        "supportsConditionalBreakpoints": true,
        "supportsConfigurationDoneRequest": true,
        "supportsDataBreakpoints": true,
        "supportsDelayedStackTraceLoading": true,
        "supportsEvaluateForHovers": true,
        "supportsExceptionInfoRequest": true,
        "supportsFunctionBreakpoints": true,
        "supportsHitConditionalBreakpoints": true,
        "supportsLoadedSourcesRequest": true,
        "supportsLogPoints": true,
        "supportsStepBack": true,
        "supportsTerminateRequest": true,
        "supportsValueFormattingOptions": true,
    })
}

impl Client for Adapter {
    fn breakpoints(&mut self) -> &mut Breakpoints {
        self.ignored.as_mut().unwrap_or(&mut self.breakpoints)
    }

    fn stopped(&mut self, view: &View<'_>, stop: &Stop) -> Option<Move> {
        self.references.forget();
        self.announce(view, stop);
        loop {
            match self.serve_next(State::Stopped(view, stop)) {
                Some(Effect::Move(next)) => return Some(next),
                Some(Effect::Interrupt(Interrupt::Quit)) => return None,
                _ => {}
            }
        }
    }

    fn poll(&mut self, view: &View<'_>) -> Option<Interrupt> {
        let request = match self.held.take_if(|(_, since)| since.elapsed() > PATIENCE) {
            Some((request, _)) => request,
            None if self.held.is_some() => return None,
            None => match self.wire.poll() {
                Ok(Some(request)) if request.command.needs_a_stop() => {
                    self.held = Some((request, Instant::now()));
                    return None;
                }
                Ok(request) => request?,
                Err(Closed) => return self.disconnect().map(|_| Interrupt::Quit),
            },
        };
        match self.serve(&request, State::Moving(view))? {
            Effect::Interrupt(interrupt) => Some(interrupt),
            Effect::Move(_) => None,
        }
    }

    fn print(&mut self, message: Message<'_>) {
        match message {
            Message::Printed(text) => self.output("stdout", text),
            Message::Logged(text, location) => {
                let mut body = self.files.locate(location);
                body["category"] = "console".into();
                body["output"] = as_lines(text).into();
                self.wire.event("output", body);
            }
            Message::Found(finding) => {
                self.has_errors |= finding.diagnostic.is_error();
                self.output("stderr", &finding.report.render(false));
            }
        }
    }
}
