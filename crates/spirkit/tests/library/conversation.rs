//! Holds conversations with `spirkit debug` that are written down in files.
//!
//! In such a file a line that starts with `> ` is a command, and the indented lines after it are what came of it, which
//! `BLESS=1` rewrites. Other lines are comments. Commands run in the file's folder.
//!
//! | Command | Does |
//! |---|---|
//! | `launch PROGRAM FLAG...` | begins a session, which is to stop on entry |
//! | `break LINE [if CONDITION]; ...`, `watch EXPRESSION` | replace the breakpoints of their kind |
//! | `start`, `continue`, `next` and the protocol's other moves | show the stop, and its stack |
//! | `thread ID` | chooses the thread for what follows |
//! | `scope NAME`, `print EXPRESSION; ...`, `open EXPRESSION [START COUNT]` | show variables of the innermost frame |
//! | `COMMAND {ARGUMENTS}` | sends any request, and shows its response |

use std::collections::VecDeque;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

pub fn check_folder(folder: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).canonicalize().unwrap();
    let paths = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let conversations: Vec<PathBuf> = paths.filter(|path| path.extension().is_some_and(|it| it == "txt")).collect();
    assert!(!conversations.is_empty());
    for path in conversations {
        let (expected, mut actual, mut client) = (fs::read_to_string(&path).unwrap(), String::new(), None);
        for line in expected.lines().filter(|line| !line.starts_with("  ")) {
            actual += &format!("{line}\n");
            let Some(command) = line.strip_prefix("> ") else { continue };
            if command.starts_with("launch ") || command.starts_with("initialize ") {
                client.take_if(|client: &mut Client| client.has_launched);
            }
            let client = client.get_or_insert_with(|| Client::new(&folder));
            let shown = client.perform(command).join("\n").replace(&format!("{}/", folder.display()), "");
            actual.extend(shown.lines().map(|line| format!("  {line}\n")).filter(|line| !line.trim().is_empty()));
        }
        if std::env::var_os("BLESS").is_some() {
            fs::write(&path, &actual).unwrap();
        } else if let Some((expected, actual)) = expected.lines().zip(actual.lines()).find(|(one, other)| one != other)
        {
            panic!("{}:\nexpected {expected}\n     got {actual}", path.display());
        } else {
            assert_eq!(expected, actual, "{}", path.display());
        }
    }
}

pub struct Client {
    child: Child,
    output: BufReader<ChildStdout>,
    events: VecDeque<Value>,
    shown: Vec<String>,
    has_launched: bool,
    source: Value,
    thread: Value,
}

impl Client {
    pub fn new(folder: &Path) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_spirkit"));
        let mut child =
            command.arg("debug").current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let (events, shown) = Default::default();
        Self { child, output, events, shown, has_launched: false, source: Value::Null, thread: 1.into() }
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.child.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub fn read(&mut self) -> Value {
        let mut header = String::new();
        while !header.ends_with("\r\n\r\n") {
            assert!(self.output.read_line(&mut header).unwrap() > 0, "the debugger has ended");
        }
        let mut content = vec![0; header.trim().strip_prefix("Content-Length: ").unwrap().parse().unwrap()];
        self.output.read_exact(&mut content).unwrap();
        serde_json::from_slice(&content).unwrap()
    }

    /// Sends a message, and waits for the response.
    pub fn exchange(&mut self, message: &Value) -> Value {
        let text = message.to_string();
        self.write(format!("Content-Length: {}\r\n\r\n{text}", text.len()).as_bytes());
        loop {
            match self.read() {
                event if event["type"] == "event" => self.events.push_back(event),
                response => return response,
            }
        }
    }

    /// The response's body. An error is shown, and gives null.
    pub fn request(&mut self, command: &str, arguments: Value) -> Value {
        let response =
            self.exchange(&json!({ "seq": 1, "type": "request", "command": command, "arguments": arguments }));
        if response["success"] == true {
            return response.get("body").cloned().unwrap_or(json!({}));
        }
        self.shown.push(format!("refused: {}", text_of(&response["message"])));
        Value::Null
    }

    /// Returns the lines that a command shows.
    pub fn perform(&mut self, command: &str) -> Vec<String> {
        let (verb, rest) = command.split_once(' ').unwrap_or((command, ""));
        let items = || rest.split("; ").filter(|item| !item.is_empty());
        match verb {
            _ if rest.starts_with('{') => {
                let body = self.request(verb, serde_json::from_str(rest).unwrap());
                self.shown.extend(
                    body.as_object()
                        .filter(|fields| !fields.is_empty() && verb != "initialize")
                        .map(|_| body.to_string()),
                );
            }
            "launch" => {
                let words: Vec<&str> = rest.split(' ').collect();
                self.has_launched = !self
                    .request("launch", json!({ "program": words[0], "args": words[1..], "stopOnEntry": true }))
                    .is_null();
                self.source = self.request("loadedSources", json!({}))["sources"][0].clone();
            }
            "break" => {
                let breakpoint = |item: &str| {
                    let (line, condition) = item.split_once(" if ").unwrap_or((item, ""));
                    json!({ "line": line.parse::<u32>().unwrap(), "condition": condition })
                };
                let breakpoints: Value = items().map(breakpoint).collect();
                let body = self.request("setBreakpoints", json!({ "source": self.source, "breakpoints": breakpoints }));
                let describe = |it: &Value| it.get("message").map_or(format!("at {}", it["line"]), text_of);
                self.shown.extend(body["breakpoints"].as_array().unwrap().iter().map(describe));
            }
            "watch" => {
                let infos: Vec<Value> =
                    items().map(|name| self.in_frame("dataBreakpointInfo", json!({ "name": name }))).collect();
                let (known, unknown): (Vec<_>, Vec<_>) = infos.into_iter().partition(|info| info["dataId"].is_string());
                self.shown.extend(unknown.iter().map(|info| text_of(&info["description"])));
                self.request("setDataBreakpoints", json!({ "breakpoints": known }));
            }
            "thread" => self.thread = rest.parse::<u64>().unwrap().into(),
            "print" => {
                for expression in items() {
                    let body = self.in_frame("evaluate", json!({ "expression": expression }));
                    self.shown.extend(body.get("result").map(|result| variable(expression, &body, result)));
                }
            }
            "scope" => {
                let scopes = self.in_frame("scopes", json!({}));
                let scope = scopes["scopes"].as_array().unwrap().iter().find(|scope| scope["name"] == rest).unwrap();
                self.list(json!({ "variablesReference": scope["variablesReference"] }));
            }
            "open" => {
                let words: Vec<&str> = rest.split(' ').collect();
                let number = |at: usize| words.get(at).map(|word| word.parse::<u64>().unwrap());
                let reference =
                    self.in_frame("evaluate", json!({ "expression": words[0] }))["variablesReference"].clone();
                self.list(json!({ "variablesReference": reference, "start": number(1), "count": number(2) }));
            }
            _ => {
                let command = if verb == "start" { "configurationDone" } else { verb };
                if !self.request(command, json!({ "threadId": self.thread })).is_null() {
                    self.await_stop();
                }
            }
        }
        std::mem::take(&mut self.shown)
    }

    fn frames(&mut self) -> Vec<Value> {
        self.request("stackTrace", json!({ "threadId": self.thread }))["stackFrames"]
            .as_array()
            .cloned()
            .unwrap_or_default()
    }

    fn in_frame(&mut self, command: &str, mut arguments: Value) -> Value {
        arguments["frameId"] = self.frames()[0]["id"].clone();
        self.request(command, arguments)
    }

    fn list(&mut self, arguments: Value) {
        let body = self.request("variables", arguments);
        let all = body["variables"].as_array().unwrap().iter();
        self.shown.extend(all.map(|it| variable(&text_of(&it["name"]), it, &it["value"])));
    }

    fn await_stop(&mut self) {
        loop {
            let Value::Object(event) = self.events.pop_front().unwrap_or_else(|| self.read()) else { continue };
            let body = &event["body"];
            match event["event"].as_str().unwrap() {
                "output" => self.shown.extend(text_of(&body["output"]).lines().take(3).map(|line| format!("| {line}"))),
                "exited" => self.shown.push(format!("exited with {}", body["exitCode"])),
                "terminated" => return,
                "stopped" => {
                    self.thread = body["threadId"].clone();
                    let threads = self.request("threads", json!({}));
                    let thread =
                        threads["threads"].as_array().unwrap().iter().find(|it| it["id"] == self.thread).unwrap();
                    let stack: Vec<_> =
                        self.frames().iter().map(|it| format!("{}:{}", text_of(&it["name"]), it["line"])).collect();
                    let reason = text_of(body.get("description").unwrap_or(&body["reason"]));
                    return self.shown.push(format!("{reason}: {}, {}", stack.join(" < "), text_of(&thread["name"])));
                }
                _ => {}
            }
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        _ = std::io::copy(&mut self.output, &mut std::io::sink());
        assert!(self.child.wait().unwrap().success() || std::thread::panicking());
    }
}

fn text_of(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn variable(name: &str, described: &Value, value: &Value) -> String {
    format!("{name}: {} = {}", text_of(&described["type"]), text_of(value))
}
