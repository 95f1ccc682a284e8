//! The debugger, as far as Rust alone can show. `editors/tests` has the sessions of a real client.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::conversation::{Client, check_folder};

#[test]
fn conversations() {
    check_folder("tests/library/debugger");
}

#[test]
fn a_binary_is_shown_in_its_source_file_until_that_is_edited() {
    let folder = tempfile::tempdir().unwrap();
    let (file, text) = (folder.path().join("a.wgsl"), include_str!("debugger/passes.wgsl"));
    fs::write(&file, text).unwrap();
    let mut build = Command::new(env!("CARGO_BIN_EXE_spirkit"));
    assert!(build.args(["as", "-g", "a.wgsl", "-o", "a.spv"]).current_dir(&folder).status().unwrap().success());
    let shown = || {
        let mut client = Client::new(folder.path());
        client.request("launch", json!({ "program": "a.spv", "args": ["--entry", "fill"] }));
        let source = client.request("loadedSources", json!({}))["sources"][0].clone();
        (source["path"].is_string(), client.request("source", json!({ "source": source }))["content"].clone())
    };
    assert_eq!(shown(), (true, text.into()));
    fs::write(&file, format!("// A new first line.\n{text}")).unwrap();
    assert_eq!(shown(), (false, text.into()));
}

#[test]
fn broken_framing_gets_an_error_and_ends_nothing() {
    let mut client = Client::new(Path::new("."));
    let broken: [&[u8]; 5] = [
        b"Content-Length: many\r\n\r\n",
        b"Content-Type: text\r\n\r\n{}",
        b"Content-Length: 99999999999\r\n\r\n",
        b"Content-Length: 3\r\n\r\n\xff{]",
        b"Content-Length: 2\r\n\r\n{\"longer\": true}",
    ];
    for bytes in broken {
        client.write(bytes);
        assert_eq!(client.read()["success"], false);
        assert_eq!(client.request("threads", json!({}))["threads"][0]["id"], 1);
    }
}

/// The pointer to each value in a message.
fn pointers(value: &Value, own: String, all: &mut Vec<String>) {
    match value {
        Value::Object(fields) => fields.iter().for_each(|(name, it)| pointers(it, format!("{own}/{name}"), all)),
        Value::Array(items) => items.iter().enumerate().for_each(|(at, it)| pointers(it, format!("{own}/{at}"), all)),
        _ => {}
    }
    all.push(own);
}

/// Sends messages to a session that has stopped on entry, and returns those that were refused. Each must get its
/// response in turn, and the debugger must end well.
fn refused_of(messages: &[Value]) -> Vec<&Value> {
    let mut client = Client::new(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/library/debugger"));
    let args = ["--groups", "2", "--in", "items=zeros:8"];
    client.request("launch", json!({ "program": "requests.wgsl", "args": args, "stopOnEntry": true }));
    client.request("configurationDone", json!({}));
    let is_refused = |message: &&Value| {
        let response = client.exchange(message);
        assert_eq!(response["request_seq"], message["seq"].as_i64().unwrap_or(0));
        assert!(response["success"] == true || response["message"].is_string(), "{response}");
        response["success"] == false
    };
    messages.iter().filter(is_refused).collect()
}

#[test]
fn every_malformed_request_gets_its_response() {
    let number = |(line, seq): (&str, u64)| {
        let mut message: Value = serde_json::from_str(line).unwrap();
        (message["seq"], message["type"]) = (seq.into(), "request".into());
        message
    };
    let sound: Vec<Value> = include_str!("debugger/requests.jsonl").lines().zip(1..).map(number).collect();
    assert_eq!(refused_of(&sound), [&Value::Null; 0]);

    let odd = r#"[null, true, -1, 0, 3, 65537, 4294967295, 18446744073709551615, 1.5, "", "é{", "%", "tile[-1]", [], {}, [[]]]"#;
    let mut odd: Vec<Value> = serde_json::from_str(odd).unwrap();
    odd.push("(".repeat(10_000).into());
    let mut state = 1u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    for _ in 0..20 {
        let mut messages = Vec::new();
        for message in &sound {
            let (mut damaged, mut all) = (message.clone(), Vec::new());
            pointers(message, String::new(), &mut all);
            *damaged.pointer_mut(&all[below(all.len())]).unwrap() = odd[below(odd.len())].clone();
            // The sound one shows what is left of the session.
            messages.extend([damaged, message.clone()]);
        }
        assert!(!refused_of(&messages).is_empty());
    }
}
