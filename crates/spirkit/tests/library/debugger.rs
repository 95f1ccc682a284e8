//! The debugger, as far as Rust alone can show. `editors/tests` has the sessions of a real client.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::json;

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
