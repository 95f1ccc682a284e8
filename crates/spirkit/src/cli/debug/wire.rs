//! The protocol's messages on standard input and output: JSON after a `Content-Length` header.

use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc::{self, Receiver, SyncSender, TryRecvError};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use spirkit_runtime::{Cancel, Deadline};
use spirkit_spirv::limits::MAX_REQUEST_BYTES;

use super::command::Command;

const MOST_HEADER_BYTES: u64 = 64 << 10;
const MOST_WAITING_REQUESTS: usize = 64;
/// How long after a client's farewell an engine that takes no requests may go on.
const GRACE: Duration = Duration::from_secs(1);

pub struct Request {
    seq: Value,
    pub command: Command,
    /// The command as the client spelled it.
    pub name: String,
    /// For a message that is no request: why not.
    pub arguments: Result<Value, String>,
}

impl Request {
    /// `None` for a client's response or event, which needs no answer.
    fn parse(message: Result<Vec<u8>, String>) -> Option<Self> {
        let parse =
            |bytes: Vec<u8>| serde_json::from_slice(&bytes).map_err(|why| format!("the message is not JSON: {why}"));
        let (message, fault) = match message.and_then(parse) {
            Ok(message) => (message, None),
            Err(why) => (Value::Null, Some(why)),
        };
        let arguments = match (message["type"].as_str(), &message["command"], &message["arguments"]) {
            (Some("response" | "event"), ..) => return None,
            (Some("request"), Value::String(_), Value::Null) => Ok(json!({})),
            (Some("request"), Value::String(_), arguments @ Value::Object(_)) => Ok(arguments.clone()),
            (Some("request"), Value::String(_), _) => Err("a request's `arguments` must be an object".into()),
            _ => Err(fault.unwrap_or("a request needs the `type` \"request\" and a `command`".into())),
        };
        let seq = if message["seq"].is_i64() { message["seq"].clone() } else { 0.into() };
        let name = message["command"].as_str().unwrap_or_default();
        Some(Self { seq, command: Command::named(name), name: name.into(), arguments })
    }

    pub fn arguments<T: DeserializeOwned>(&self) -> Result<T, String> {
        let arguments = self.arguments.as_ref().map_err(Clone::clone)?;
        T::deserialize(arguments).map_err(|why| format!("the arguments of `{}` are wrong: {why}", self.name))
    }
}

/// The client has gone.
pub struct Closed;

pub struct Wire {
    requests: Receiver<Request>,
    sent: u64,
    /// It is raised soon after the client has asked to end, or has gone.
    pub abandon: Cancel,
    _timer: Arc<OnceLock<io::Result<Deadline>>>,
}

impl Wire {
    pub fn open() -> Self {
        let (sender, requests) = mpsc::sync_channel(MOST_WAITING_REQUESTS);
        let abandon = Cancel::default();
        let (flag, timer) = (abandon.clone(), Arc::new(OnceLock::new()));
        let own_timer = timer.clone();
        let abandon_soon = move || _ = own_timer.get_or_init(|| Deadline::start(&flag, GRACE));
        thread::spawn(move || listen(io::stdin().lock(), sender, abandon_soon));
        Self { requests, sent: 0, abandon, _timer: timer }
    }

    pub fn wait(&self) -> Result<Request, Closed> {
        self.requests.recv().map_err(|_| Closed)
    }

    pub fn poll(&self) -> Result<Option<Request>, Closed> {
        match self.requests.try_recv() {
            Ok(request) => Ok(Some(request)),
            Err(TryRecvError::Empty) => Ok(None),
            Err(TryRecvError::Disconnected) => Err(Closed),
        }
    }

    pub fn respond(&mut self, request: &Request, reply: Result<Value, String>) {
        let mut response = json!({ "request_seq": request.seq, "command": request.name, "success": reply.is_ok() });
        match reply {
            Ok(Value::Null) => {}
            Ok(body) => response["body"] = body,
            Err(why) => {
                // The text is a variable, since braces in the format would be taken for one.
                let variables = json!({ "_why": why });
                let shows = request.command == Command::Launch;
                response["body"] =
                    json!({ "error": { "id": 1, "format": "{_why}", "variables": variables, "showUser": shows } });
                response["message"] = why.into();
            }
        }
        self.send("response", response);
    }

    pub fn event(&mut self, event: &str, body: Value) {
        self.send("event", json!({ "event": event, "body": body }));
    }

    fn send(&mut self, kind: &str, mut message: Value) {
        self.sent += 1;
        (message["seq"], message["type"]) = (self.sent.into(), kind.into());
        let text = message.to_string();
        let framed = format!("Content-Length: {}\r\n\r\n{text}", text.len());
        // A client that reads no more closes its other end too, which ends the session.
        _ = io::stdout().write_all(framed.as_bytes()).and_then(|()| io::stdout().flush());
    }
}

/// An object without the fields that are null, which the protocol wants left out.
pub fn without_nulls(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

fn listen(mut input: impl BufRead, requests: SyncSender<Request>, abandon_soon: impl Fn()) {
    while let Ok(message) = read_message(&mut input) {
        let Some(request) = Request::parse(message) else { continue };
        if matches!(request.command, Command::Disconnect | Command::Terminate) {
            abandon_soon();
        }
        if requests.send(request).is_err() {
            return;
        }
    }
    abandon_soon();
}

/// The content, or what is wrong with its header. It fails at the end of the input.
fn read_message(input: &mut impl BufRead) -> io::Result<Result<Vec<u8>, String>> {
    let (mut length, mut has_header) = (None, false);
    loop {
        let mut line = Vec::new();
        if input.take(MOST_HEADER_BYTES).read_until(b'\n', &mut line)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let line = String::from_utf8_lossy(&line).trim().to_ascii_lowercase();
        if line.is_empty() && has_header {
            break;
        }
        has_header |= !line.is_empty();
        // The content of a message that had no length, or too short a one, comes before the next header on its line.
        if let Some((_, number)) = line.rsplit_once("content-length:") {
            length = number.trim().parse::<u64>().ok();
        }
    }
    let Some(length) = length else { return Ok(Err("the message has no valid `Content-Length`".into())) };
    if length > MAX_REQUEST_BYTES {
        // Its content passes for the start of the next header.
        return Ok(Err(format!("the message is over the limit of {} MiB", MAX_REQUEST_BYTES >> 20)));
    }
    let mut content = vec![0; length as usize];
    input.read_exact(&mut content)?;
    Ok(Ok(content))
}
