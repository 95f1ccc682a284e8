use spirkit_spirv::Op;

use crate::{SAMPLE, check_refused, listing, module, read};

fn each_line(text: &str, paste: impl Fn(usize, &str) -> String) -> String {
    text.lines().zip(1..).map(|(line, number)| paste(number, line) + "\n").collect()
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn glued(text: &str) -> String {
    each_line(text, |number, line| format!("{number}{line}"))
}

fn blame(text: &str) -> String {
    each_line(text, |n, line| format!("{n}{}{line}", ["0badc0deAda L.", "12345678bob", "fee1dead2x"][n / 9 % 3]))
}

fn array(words: &[u32]) -> String {
    let rows = words.chunks(6).map(|row| row.iter().map(|word| format!(" {word:#010x},")).collect::<String>() + "\n");
    format!("// main.h\nconst uint32_t code[{}] = {{\n{}}};\n", words.len(), rows.collect::<String>())
}

pub type Style = (&'static str, fn(&str) -> String);

/// The ways of pasting that keep lines apart.
pub const STYLES: &[Style] = &[
    ("glued numbers", glued),
    ("cat -n", |text| each_line(text, |number, line| format!("{number:6}\t{line}"))),
    ("blame", blame),
    ("page", |text| {
        format!("Fix it.\n72 lines\n{}\n|\nAbout us\n", each_line(text, |_, it| format!("{}\n|", it.trim())))
    }),
    ("markdown", |text| format!("It fails:\n```sh\nrun\n```\n```spirv\n{text}```\nWhy?\n")),
    ("diff", |text| format!("--- a/a\n+++ b/a\n@@ -0,0 +1,72 @@\n{}", each_line(text, |_, it| format!("+{it}")))),
    ("mail", |text| each_line(text, |_, line| format!("> {line}"))),
    ("crlf", |text| text.replace('\n', "\r\n")),
];

/// Those that are tried alone or last.
pub const FINAL_STYLES: &[Style] = &[
    ("one line", one_line),
    ("numbers from 98", |text| each_line(text, |number, line| format!("{:3} | {line}", number + 97))),
    ("number cells", |text| each_line(text, |number, line| format!("{number}\n{line}"))),
    ("git blame", |text| {
        each_line(text, |n, line| format!("^0badc0d (Ada L. 2025-01-31 12:00:00 +0000 {n:2}) {line}"))
    }),
    ("colours", |text| each_line(text, |_, line| format!("\x1b[1;34m{line}\x1b[0m"))),
    ("byte order mark", |text| format!("\u{feff}{text}")),
];

#[test]
fn styles_and_their_combinations_are_undone() {
    let module = module(SAMPLE);
    let mut refused = Vec::new();
    for (form, text) in
        [("assembly", SAMPLE.to_owned()), ("listing", listing(&module)), ("array", array(module.words()))]
    {
        for (inner, first) in STYLES.iter().chain([&("clean", str::to_owned as fn(&str) -> String)]) {
            for (outer, second) in STYLES.iter().chain(FINAL_STYLES).filter(|(outer, _)| outer != inner) {
                match read(second(&first(&text))) {
                    Ok(words) => assert!(words == module.words(), "{form}, {inner}, {outer}"),
                    Err(_) => refused.push((form, *inner, *outer)),
                }
            }
        }
    }
    // In these the outer gutter cannot be told from what it wraps.
    let expected = [
        ("listing", "glued numbers", "number cells"),
        ("listing", "cat -n", "number cells"),
        ("array", "page", "blame"),
    ];
    assert_eq!(refused, expected);
}

#[test]
fn other_encodings_are_read() {
    let module = module(SAMPLE);
    let bytes = module.to_bytes();
    let utf16: Vec<u8> = format!("\u{feff}{SAMPLE}").encode_utf16().flat_map(u16::to_be_bytes).collect();
    let forms = [
        utf16.clone(),
        SAMPLE.replace("  ", "\u{a0} ").into_bytes(),
        SAMPLE.replace('"', "&quot;").into_bytes(),
        format!("const CODE: &[u8] = &{bytes:?};").into_bytes(),
        format!("{bytes:#04x?}").into_bytes(),
        module.words().iter().flat_map(|word| format!("{word:08x} ").into_bytes()).collect(),
    ];
    for form in forms {
        assert_eq!(read(form).unwrap(), module.words());
    }
    assert!(read(&utf16[2..]).unwrap_err().help.unwrap().contains("UTF-16"));
}

#[test]
fn a_diff_gives_the_new_file() {
    let diff = "@@ -1,2 +1,2 @@\n OpCapability Shader\n-OpKill\n+OpNop\n\\ No newline at end of file\n";
    assert_eq!(read(diff).unwrap(), module("OpCapability Shader OpNop").words());
}

#[test]
fn clean_text_is_never_altered() {
    let text = "; ```\nOpCapability Shader\n%s = OpString \"\n1 a\n2 b\n3 c\n|\n|\n@@ -1 +4 @@\n\x1b[0m\u{a0}\"\n";
    let found = spirkit_text::read(text.as_bytes(), &Default::default()).unwrap();
    assert_eq!((found.assembled.words(), &found.note), (module(text).words(), &None));
}

#[test]
fn a_gutter_is_taken_out_of_strings_too() {
    let text = "OpCapability Shader\n%s = OpString \"one\n two\"\nOpNop\n";
    assert_eq!(read(STYLES[1].1(text)).unwrap(), module(text).words());
}

#[test]
fn places_are_in_the_text_as_pasted() {
    for (pasted, line) in [(format!("Title\n{}", blame(SAMPLE)), 13), (one_line(&glued(SAMPLE)), 1)] {
        let found = spirkit_text::read(pasted.as_bytes(), &Default::default()).unwrap();
        let module = found.assembled.into_module().unwrap();
        let place = module.instructions().find(|inst| inst.op() == Op::Source).unwrap().place().unwrap();
        assert_eq!((place.line, &pasted[place.span.range()]), (line, "OpSource GLSL 450"));
    }
    check_refused(&blame(&SAMPLE.replace("OpTypeBool", "OpTypeBol")), "unknown opcode", "OpTypeBol");
}

#[test]
fn guesses_are_refused() {
    let commented = SAMPLE.replace("OpSource", "; OpSource");
    check_refused(&one_line(&commented), "may or may not be in a comment", "; OpSource");
    assert_eq!(read(one_line(&glued(&commented))).unwrap(), module(&commented).words());

    let gap: String = glued(SAMPLE).lines().filter(|line| !line.starts_with("45")).flat_map(|it| [it, "\n"]).collect();
    check_refused(&one_line(&gap), "cannot be followed past this one", "44");
    assert!(read(&gap).is_err());

    check_refused("@@ -4,2 +4,3 @@\n OpNop\n+OpNop\n", "leaves out part", "@@ -4,2 +4,3 @@");
    check_refused(&format!("```\n{SAMPLE}```\nor\n```\n{SAMPLE}```"), "second module", "```");
    check_refused(
        &format!("Before:\n{SAMPLE}After:\n{SAMPLE}"),
        "second module",
        "               OpMemoryModel Logical GLSL450",
    );
}

#[test]
fn a_damaged_instruction_is_not_taken_for_page_furniture() {
    let body = &SAMPLE[SAMPLE.find("OpCapability").unwrap()..];
    check_refused(&body[1..], "expected an instruction", "pCapability");
    check_refused(&format!("OpCapabilty Float64\n{body}"), "unknown opcode", "OpCapabilty");
    check_refused(&format!("{body}%f = OpFunktion"), "unknown opcode", "OpFunktion");
}
