//! Whatever a client sends, the debugger answers each request in turn, and ends well.
//!
//! Each seed makes a session from the sound one in `debugger/requests.jsonl`. `SPIRKIT_SEEDS=0..10000` tries more.

use std::io::{Seek, Write};
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

const ODD_VALUES: &str = r#"[null, true, -1, 0, 1, 2, 3, 7, 65537, 4294967295, 4294967296, 9007199254740993,
    18446744073709551615, 1.5, 1e308, "", " ", "é{", "{", "%", "% 0", "tile[-1]", "\u0000", "file://%ff", "indexed", "named",
    "read", [], {}, [[]], [null]]"#;

/// Parted by spaces.
const EXPRESSION_PIECES: &str = "items tile picture count id k pixel gl_GlobalInvocationID %sum .at .turn .count .xyzw .x \
    .length() [0] [1] [id.x] [-1] [4294967295u] [vec2u(1,2)] @0 @3 @70000 @id each( len( abs( min( isunset( all( vec4f( \
    i32( vec2<f16>( ( ) ) ) , + - * / % << >> & && || ! ~ == < ? : 0 1u 0.5 1e999 0xffffffffffffffff -2147483648i true";

const OPERANDS: &str = "items items[1] items[0].turn tile picture picture[0] count id id.x k local_invocation_index \
    0 1 3u (-1) 0.5 1e999 0xffffffffffffffff 2147483647i true";

/// Other programs, with their flags.
const LAUNCHES: [&str; 7] = [
    "script.amber",
    "idle.spv",
    "faults.wgsl --entry across --groups 3 --in data=zeros:2",
    "faults.wgsl --entry stuck --groups 1 --in data=zeros:1",
    "verdicts.wgsl --entry later --groups 3 --in data=zeros:9",
    "../../../../../examples/rings.wgsl --size 8x4 --only 5,1",
    "../../../../../examples/list.spvasm",
];

/// Requests that the sound session has no use for.
const OTHER_COMMANDS: [&str; 6] = ["attach", "restart", "setVariable", "restartFrame", "cancel", ""];

struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    /// Pieces in any order, which seldom parse.
    fn jumble(&mut self) -> String {
        (0..1 + self.below(7)).map(|_| self.word(EXPRESSION_PIECES)).collect()
    }

    fn word(&mut self, words: &'static str) -> &'static str {
        let words: Vec<&str> = words.split_whitespace().collect();
        words[self.below(words.len())]
    }

    /// One that parses, whatever its types.
    fn expression(&mut self, depth: usize) -> String {
        if depth == 0 {
            return self.word(OPERANDS).into();
        }
        let (one, other) = (self.expression(depth - 1), self.below(depth));
        let other = self.expression(other);
        match self.below(7) {
            0 => format!("{one}[{other}]"),
            1 => format!("{one}@({other})"),
            2 => format!("({one}){}", self.word(".at .turn .count .x .wzyx .0 .length()")),
            3 => format!("{}({one})", self.word("each len abs isunset isnan all vec4f i32 uint64_t f16 - ! ~ * &")),
            4 => format!("{}({one}, {other})", self.word("min max vec2u vec3f")),
            5 => format!("({one} ? {other} : id)"),
            _ => format!("({one} {} {other})", self.word("+ - * / % << >> & ^ | && || == <")),
        }
    }

    /// Makes one value in a message wrong or missing, or with `may_grow` huge. Most often it is among the arguments.
    fn damage(&mut self, message: &mut Value, may_grow: bool) {
        let mut pointers = Vec::new();
        match message.get("arguments") {
            Some(arguments) if !self.one_in(6) => add_pointers(arguments, "/arguments".into(), &mut pointers),
            _ => add_pointers(message, String::new(), &mut pointers),
        }
        let value = message.pointer_mut(self.pick(&pointers).as_str()).unwrap();
        match (self.below(4), value) {
            (0, Value::Object(fields)) if !fields.is_empty() => {
                let lost = fields.keys().nth(self.below(fields.len())).unwrap().clone();
                fields.remove(&lost);
            }
            (0, Value::Array(items)) if may_grow && !items.is_empty() => {
                *items = vec![items[0].clone(); *self.pick(&[200, 5000])]
            }
            (0, Value::String(text)) if may_grow => {
                *text = self.pick(&[&text[..], "(", "len(", "-", "{k}"]).repeat(10_000)
            }
            (1, Value::String(text)) => *text = self.jumble(),
            (2, Value::String(text)) => *text = self.expression(2),
            (1 | 2, value @ Value::Number(_)) => *value = self.below(40).into(),
            (_, value) => *value = self.pick(&serde_json::from_str::<Vec<Value>>(ODD_VALUES).unwrap()).clone(),
        }
    }

    /// Loses, repeats or changes some bytes of a message, most often in its header.
    fn damage_frame(&mut self, frame: &mut Vec<u8>) {
        let start = if self.one_in(3) { self.below(frame.len()) } else { self.below(frame.len().min(24)) };
        let end = frame.len().min(start + self.below(6));
        let long = vec![b'9'; 70_000];
        let pieces: [&[u8]; 8] = [b"", b"\r\n", b"\n\n", b"-", b"9", b"\xff\0", b"Content-Length: ", &long];
        frame.splice(start..end, self.pick(&pieces).iter().copied());
    }
}

/// The JSON pointer to each value in a message.
fn add_pointers(value: &Value, own: String, all: &mut Vec<String>) {
    match value {
        Value::Object(fields) => fields.iter().for_each(|(name, it)| add_pointers(it, format!("{own}/{name}"), all)),
        Value::Array(items) => items.iter().zip(0..3).for_each(|(it, at)| add_pointers(it, format!("{own}/{at}"), all)),
        _ => {}
    }
    all.push(own);
}

fn sound_session() -> Vec<Value> {
    let with_type = |line| {
        let mut message: Value = serde_json::from_str(line).unwrap();
        message["type"] = "request".into();
        message
    };
    include_str!("debugger/requests.jsonl").lines().map(with_type).collect()
}

fn damaged_session(dice: &mut Dice) -> Vec<Value> {
    let mut sound = sound_session();
    if dice.one_in(3) {
        let words: Vec<&str> = dice.pick(&LAUNCHES).split(' ').collect();
        sound[1]["arguments"] = json!({ "program": words[0], "args": words[1..], "stopOnEntry": dice.one_in(2) });
    }
    let (disorder, mut session) = (*dice.pick(&[1000, 8, 2]), Vec::new());
    for message in &sound {
        while dice.one_in(disorder) {
            // The last two end the session.
            let choices = if dice.one_in(20) { &sound[..] } else { &sound[..sound.len() - 2] };
            let mut stray = dice.pick(choices).clone();
            if dice.one_in(10) {
                stray["command"] = (*dice.pick(&OTHER_COMMANDS)).into();
            }
            session.push(stray);
        }
        for _ in 0..dice.below(4) {
            let mut damaged = message.clone();
            if dice.one_in(3) {
                dice.damage(&mut damaged, false);
            }
            dice.damage(&mut damaged, true);
            session.push(damaged);
        }
        if message["command"] == "evaluate" {
            for depth in [1, 1, 1, 1, 2, 2, 2, 3] {
                let mut asked = message.clone();
                asked["arguments"]["expression"] = dice.expression(depth).into();
                session.push(asked);
            }
        }
        // The sound one shows what is left of the session.
        if !dice.one_in(disorder * 4) {
            session.push(message.clone());
        }
    }
    session
}

fn frames(session: &mut [Value]) -> Vec<Vec<u8>> {
    let frame = |(message, seq): (&mut Value, u64)| {
        if message.is_object() {
            message["seq"] = seq.into();
        }
        let text = message.to_string();
        format!("Content-Length: {}\r\n\r\n{text}", text.len()).into_bytes()
    };
    session.iter_mut().zip(1..).map(frame).collect()
}

/// Sends all at once, which the debugger allows, and gives the responses.
fn responses_to(frames: &[Vec<u8>]) -> Result<Vec<Value>, String> {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(&frames.concat()).and_then(|()| input.rewind()).unwrap();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/library/debugger");
    let mut command = Command::new(env!("CARGO_BIN_EXE_spirkit"));
    let ended = command.arg("debug").current_dir(folder).stdin(input).output().unwrap();
    if !ended.status.success() {
        return Err(format!("{}: {}", ended.status, String::from_utf8_lossy(&ended.stderr)));
    }
    let (mut rest, mut responses) = (std::str::from_utf8(&ended.stdout).unwrap(), Vec::new());
    while !rest.is_empty() {
        let (header, after) = rest.split_once("\r\n\r\n").unwrap();
        let content;
        (content, rest) = after.split_at(header.strip_prefix("Content-Length: ").unwrap().parse().unwrap());
        let message: Value = serde_json::from_str(content).unwrap();
        if message["type"] == "response" {
            assert!(message["success"] == true || message["message"].is_string(), "{message}");
            responses.push(message);
        }
    }
    Ok(responses)
}

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("SPIRKIT_SEEDS") else { return 0..24 };
    let (first, end) = text.split_once("..").expect("SPIRKIT_SEEDS is a range, such as 0..1000");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn the_sound_session_is_refused_nothing() {
    let frames = frames(&mut sound_session());
    let responses = responses_to(&frames).unwrap();
    assert_eq!(responses.len(), frames.len());
    assert_eq!(responses.iter().find(|response| response["success"] == false), None);
}

#[test]
fn damaged_sessions_are_answered_to_their_end() {
    for seed in seeds() {
        let mut dice = Dice(seed);
        let mut session = damaged_session(&mut dice);
        let mut frames = frames(&mut session);
        let is_framed_well = !dice.one_in(4);
        if !is_framed_well {
            for _ in 0..1 + dice.below(8) {
                let at = dice.below(frames.len());
                dice.damage_frame(&mut frames[at]);
            }
        }
        let responses = responses_to(&frames).unwrap_or_else(|why| panic!("seed {seed}: {why}"));
        if is_framed_well {
            let end = responses.iter().position(|it| it["command"] == "disconnect" && it["success"] == true);
            let sent = &session[..end.map_or(session.len(), |at| at + 1)];
            let wanted: Vec<u64> = sent.iter().map(|it| it["seq"].as_u64().unwrap_or(0)).collect();
            let answered: Vec<u64> = responses.iter().map(|it| it["request_seq"].as_u64().unwrap()).collect();
            assert_eq!(answered, wanted, "seed {seed}");
        }
    }
}
