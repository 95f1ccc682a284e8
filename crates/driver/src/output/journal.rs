//! The file through which drivers tell `spirkit exec`, or the pytest plugin, what happened: a notice a line, as a JSON
//! object, each appended in one write.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::time::Duration;

use serde_json::{Value, json};
use spirkit_interp::{Baseline, Coverage, Record};

use super::Summary;

#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    Text(String),
    /// Something that the check could not see.
    BlindSpot(String),
    Finding {
        is_error: bool,
        text: String,
        /// The same as a result of SARIF.
        sarif: Value,
    },
    /// `repeats` counts the findings that were not shown, as earlier work had them too.
    Ran {
        pipeline: String,
        /// The hash of its code, since pipelines of different processes may share a name.
        code: u64,
        call: Call,
        /// The draws of one pass come together.
        count: u64,
        checked: bool,
        repeats: u64,
        compile: Duration,
        run: Duration,
    },
    Record(Record),
    Dumped(Call),
}

/// How a pipeline is run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Dispatch,
    Draw,
}

impl Call {
    fn from_json(is_draw: &Value) -> Self {
        if is_draw.as_bool() == Some(true) { Self::Draw } else { Self::Dispatch }
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Draw { "draw" } else { "dispatch" })
    }
}

impl Notice {
    /// What is printed when it happens.
    pub fn text(&self) -> &str {
        match self {
            Notice::Text(text) | Notice::Finding { text, .. } => text,
            Notice::BlindSpot(_) | Notice::Ran { .. } | Notice::Record(_) | Notice::Dumped(_) => "",
        }
    }

    pub fn to_line(&self) -> String {
        let fields = match self {
            Notice::Text(text) => json!({ "notice": "text", "text": text }),
            Notice::BlindSpot(text) => json!({ "notice": "blind spot", "text": text }),
            Notice::Finding { is_error, text, sarif } => {
                json!({ "notice": "finding", "is_error": is_error, "text": text, "sarif": sarif })
            }
            Notice::Ran { pipeline, code, call, count, checked, repeats, compile, run } => {
                let times = [compile, run].map(|time| time.as_nanos() as u64);
                json!({
                    "notice": "dispatch",
                    "pipeline": pipeline,
                    "code": code,
                    "is_draw": *call == Call::Draw,
                    "count": count,
                    "checked": checked,
                    "repeats": repeats,
                    "times": times,
                })
            }
            Notice::Record(Record { baseline, accepted, coverage }) => {
                let [baseline, accepted] = [baseline, accepted].map(Baseline::to_json);
                json!({ "notice": "record", "baseline": baseline, "accepted": accepted, "coverage": coverage.0 })
            }
            Notice::Dumped(call) => json!({ "notice": "dumped", "is_draw": *call == Call::Draw }),
        };
        format!("{fields}\n")
    }

    fn from_line(line: &[u8]) -> Option<Self> {
        let fields: Value = serde_json::from_slice(line).ok()?;
        let text = |name: &str| fields[name].as_str().map(String::from);
        let time = |at: usize| fields["times"][at].as_u64().map(Duration::from_nanos);
        Some(match fields["notice"].as_str()? {
            "text" => Notice::Text(text("text")?),
            "blind spot" => Notice::BlindSpot(text("text")?),
            "finding" => Notice::Finding {
                is_error: fields["is_error"].as_bool()?,
                text: text("text")?,
                sarif: fields["sarif"].clone(),
            },
            "dispatch" => Notice::Ran {
                pipeline: text("pipeline")?,
                code: fields["code"].as_u64()?,
                call: Call::from_json(&fields["is_draw"]),
                count: fields["count"].as_u64()?,
                checked: fields["checked"].as_bool()?,
                repeats: fields["repeats"].as_u64()?,
                compile: time(0)?,
                run: time(1)?,
            },
            "record" => Notice::Record(Record {
                baseline: text("baseline")?.parse().ok()?,
                accepted: text("accepted")?.parse().ok()?,
                coverage: Coverage(serde_json::from_value(fields["coverage"].clone()).ok()?),
            }),
            "dumped" => Notice::Dumped(Call::from_json(&fields["is_draw"])),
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
            Notice::Finding { is_error: true, text: "\"é\"".into(), sarif: json!({ "ruleId": "hang" }) },
            Notice::Ran {
                pipeline: "a\tb".into(),
                code: u64::MAX,
                call: Call::Draw,
                count: 3,
                checked: true,
                repeats: 2,
                compile,
                run,
            },
            Notice::BlindSpot("races".into()),
            Notice::Record(Record {
                coverage: Coverage([("a.wgsl".into(), [(3, true)].into())].into()),
                ..Record::default()
            }),
            Notice::Dumped(Call::Draw),
        ] {
            assert_eq!(notice.to_line().lines().count(), 1);
            assert_eq!(Notice::from_line(notice.to_line().as_bytes()), Some(notice));
        }
    }
}
