//! The file through which drivers tell `spirkit exec` what happened: a notice a line, each appended in one write.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::time::Duration;

use serde_json::{Value, json};

use super::Summary;

#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    Text(String),
    /// Something that the check could not see.
    BlindSpot(String),
    Finding {
        is_error: bool,
        text: String,
    },
    /// `repeats` counts the findings that were not shown, as an earlier dispatch had them too.
    Dispatch {
        pipeline: String,
        /// The hash of its code, since pipelines of different processes may share a name.
        code: u64,
        checked: bool,
        repeats: u64,
        compile: Duration,
        run: Duration,
    },
    Dumped,
}

impl Notice {
    /// What is printed when it happens.
    pub fn text(&self) -> &str {
        match self {
            Notice::Text(text) | Notice::Finding { text, .. } => text,
            Notice::BlindSpot(_) | Notice::Dispatch { .. } | Notice::Dumped => "",
        }
    }

    pub fn to_line(&self) -> String {
        let fields = match self {
            Notice::Text(text) => json!(["text", text]),
            Notice::BlindSpot(text) => json!(["blind spot", text]),
            Notice::Finding { is_error, text } => json!(["finding", is_error, text]),
            Notice::Dispatch { pipeline, code, checked, repeats, compile, run } => {
                let [compile, run] = [compile, run].map(|time| time.as_nanos() as u64);
                json!(["dispatch", pipeline, checked, repeats, compile, run, code])
            }
            Notice::Dumped => json!(["dumped"]),
        };
        format!("{fields}\n")
    }

    fn from_line(line: &[u8]) -> Option<Self> {
        let fields: Value = serde_json::from_slice(line).ok()?;
        let text = |at: usize| fields[at].as_str().map(String::from);
        let time = |at: usize| fields[at].as_u64().map(Duration::from_nanos);
        Some(match fields[0].as_str()? {
            "text" => Notice::Text(text(1)?),
            "blind spot" => Notice::BlindSpot(text(1)?),
            "finding" => Notice::Finding { is_error: fields[1].as_bool()?, text: text(2)? },
            "dispatch" => {
                let (checked, repeats, code) = (fields[2].as_bool()?, fields[3].as_u64()?, fields[6].as_u64()?);
                Notice::Dispatch { pipeline: text(1)?, code, checked, repeats, compile: time(4)?, run: time(5)? }
            }
            "dumped" => Notice::Dumped,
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
            if let Some(notice) = Notice::from_line(&std::mem::take(&mut self.unfinished)) {
                text += notice.text();
                summary.add(&notice);
            }
        }
        Ok(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_notice_is_one_line_that_reads_back() {
        let (compile, run) = (Duration::from_nanos(5), Duration::from_secs(7));
        for notice in [
            Notice::Text("two\nlines".into()),
            Notice::Finding { is_error: true, text: "\"é\"".into() },
            Notice::Dispatch { pipeline: "a\tb".into(), code: u64::MAX, checked: true, repeats: 2, compile, run },
            Notice::BlindSpot("races".into()),
            Notice::Dumped,
        ] {
            assert_eq!(notice.to_line().lines().count(), 1);
            assert_eq!(Notice::from_line(notice.to_line().as_bytes()), Some(notice));
        }
    }
}
