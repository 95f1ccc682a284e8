//! The file through which drivers tell `spirkit exec` what happened: an event a line, each appended in one write.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::time::Duration;

use serde_json::{Value, json};

use super::Summary;

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Text(String),
    Finding {
        is_error: bool,
        text: String,
    },
    /// `repeats` counts the findings that were not shown, as an earlier dispatch had them too.
    Dispatch {
        pipeline: String,
        checked: bool,
        repeats: u64,
        compile: Duration,
        run: Duration,
    },
    Dumped,
}

impl Event {
    /// What is printed when it happens.
    pub fn text(&self) -> &str {
        match self {
            Event::Text(text) | Event::Finding { text, .. } => text,
            Event::Dispatch { .. } | Event::Dumped => "",
        }
    }

    pub fn to_line(&self) -> String {
        let fields = match self {
            Event::Text(text) => json!(["text", text]),
            Event::Finding { is_error, text } => json!(["finding", is_error, text]),
            Event::Dispatch { pipeline, checked, repeats, compile, run } => {
                json!(["dispatch", pipeline, checked, repeats, compile.as_nanos() as u64, run.as_nanos() as u64])
            }
            Event::Dumped => json!(["dumped"]),
        };
        format!("{fields}\n")
    }

    fn from_line(line: &[u8]) -> Option<Self> {
        let fields: Value = serde_json::from_slice(line).ok()?;
        let text = |at: usize| fields[at].as_str().map(String::from);
        let time = |at: usize| fields[at].as_u64().map(Duration::from_nanos);
        Some(match fields[0].as_str()? {
            "text" => Event::Text(text(1)?),
            "finding" => Event::Finding { is_error: fields[1].as_bool()?, text: text(2)? },
            "dispatch" => {
                let (checked, repeats) = (fields[2].as_bool()?, fields[3].as_u64()?);
                Event::Dispatch { pipeline: text(1)?, checked, repeats, compile: time(4)?, run: time(5)? }
            }
            "dumped" => Event::Dumped,
            _ => return None,
        })
    }
}

/// Follows a journal while it grows.
pub struct JournalReader {
    file: BufReader<File>,
    unfinished: Vec<u8>,
}

impl JournalReader {
    pub fn new(file: File) -> Self {
        Self { file: BufReader::new(file), unfinished: Vec::new() }
    }

    /// Adds what is new to `summary`, and returns what there is to print of it.
    pub fn catch_up(&mut self, summary: &mut Summary) -> io::Result<String> {
        let mut text = String::new();
        while self.file.read_until(b'\n', &mut self.unfinished)? > 0 && self.unfinished.ends_with(b"\n") {
            if let Some(event) = Event::from_line(&std::mem::take(&mut self.unfinished)) {
                text += event.text();
                summary.add(&event);
            }
        }
        Ok(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_event_is_one_line_that_reads_back() {
        let (compile, run) = (Duration::from_nanos(5), Duration::from_secs(7));
        for event in [
            Event::Text("two\nlines".into()),
            Event::Finding { is_error: true, text: "\"é\"".into() },
            Event::Dispatch { pipeline: "a\tb".into(), checked: true, repeats: 2, compile, run },
            Event::Dumped,
        ] {
            assert_eq!(event.to_line().lines().count(), 1);
            assert_eq!(Event::from_line(event.to_line().as_bytes()), Some(event));
        }
    }
}
