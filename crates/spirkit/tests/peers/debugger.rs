//! The debugger, on the languages that need a compiler installed.

#[path = "../library/conversation.rs"]
mod conversation;

#[test]
fn conversations() {
    conversation::check_folder("tests/peers/debugger");
}
