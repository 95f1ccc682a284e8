//! Shaders and scripts as editors save them, and under any path.

use super::{Desk, as_saved, finish, without_byte_order_mark};

/// Its fourth line reads out of bounds.
const WGSL: &str = "// Größe
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@compute @workgroup_size(1) fn main() {
    data[0] = data[9] + 7;
}
";

fn script() -> String {
    let rest = "BUFFER b DATA_TYPE uint32 FILE TEXT \"my data.txt\"\nPIPELINE compute p\nATTACH s\n\
        BIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0\nEND\nRUN p 1 1 1\nEXPECT b IDX 0 EQ 7 2\n";
    format!("#!amber\n# Größe\nSHADER compute s WGSL FILE \"my shader.wgsl\"\n{rest}")
}

#[test]
fn a_source_keeps_its_lines_however_it_is_saved() {
    for bytes in as_saved(WGSL) {
        let ran = Desk::new().with("shader", bytes).run("check shader --in data=[1]");
        assert!(ran.out.contains("data: array<u32, 1> = [7]") && ran.err.contains("--> shader:4:5"), "{ran:?}");
    }
}

#[test]
fn assembly_listings_and_pastes_give_one_result_however_they_are_saved() {
    let desk = Desk::new().with("list", include_str!("../../../../../examples/list.spvasm"));
    let (clean, assembly) = (desk.run("run list").out, desk.run("dis list").out);
    let pasted = (1..).zip(assembly.lines()).map(|(number, line)| format!("{number} {line}\n")).collect();
    assert!(clean.contains("result.sum"));
    for text in [desk.text("list"), desk.run("dis list --dialect glslang").out, pasted] {
        for bytes in as_saved(&text) {
            let ran = Desk::new().with("saved", &bytes).run("run saved");
            assert_eq!(ran.out, clean, "{}\n{ran:?}", bytes.escape_ascii());
        }
    }
    assert!(desk.run("run list -D N=4").err.contains("-D does nothing"));
}

#[test]
fn a_script_and_its_files_pass_however_they_are_saved() {
    for ((script, shader), data) in as_saved(&script()).iter().zip(as_saved(WGSL)).zip(as_saved("# é\n1\n2\n")) {
        let desk =
            Desk::new().with("all/A.AMBER", script).with("all/my shader.wgsl", shader).with("all/my data.txt", data);
        assert_eq!(desk.run("test all").status, Some(0), "{}", script.escape_ascii());
    }
}

#[test]
fn what_is_no_shader_is_named() {
    for (command, bytes, message) in [
        ("run", Vec::new(), "the input is empty"),
        ("run", without_byte_order_mark(WGSL), "UTF-16 with a byte order mark"),
        ("test", without_byte_order_mark(&script()), "UTF-16 with a byte order mark"),
        ("run", WGSL.replace(" + 7", "\u{a0}+ 7").into(), "a special space (U+00A0)"),
        ("run", WGSL.replace('+', "\u{2013}").into(), "a typographic dash (U+2013)"),
    ] {
        let ran = Desk::new().with("A.WGSL", bytes).run(&format!("{command} A.WGSL"));
        assert!(ran.status == Some(1) && ran.err.contains(message), "{ran:?}");
    }
    let desk = Desk::new().with("a.amber", script()).with("notes", "hello");
    assert!(desk.run("run a.amber").err.contains("run a script with `spirkit test`"));
    assert!(desk.run("run notes").err.contains("end its name in .wgsl"));
    assert!(desk.run("notes").err.contains("spirkit run FILE"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_path_need_not_be_text() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let within = |before: &str, name: &str| {
        OsStr::from_bytes(&[before.as_bytes(), b"caf\xe9 x/", name.as_bytes()].concat()).to_owned()
    };
    let files = [("a.amber", script()), ("my shader.wgsl", WGSL.into()), ("my data.txt", "1 2".into())];
    let desk = files.iter().fold(Desk::new(), |desk, (name, text)| desk.with(within("", name), text));
    assert_eq!(finish(desk.command(["test"]).arg(within("", ""))).status, Some(0));
    let arguments =
        [within("", "my shader.wgsl"), within("--in=data=@", "my data.txt"), within("--out=data=", "o.csv")];
    assert_eq!(finish(desk.command(["run"]).args(arguments)).status, Some(0));
    assert_eq!(std::fs::read(desk.path(within("", "o.csv"))).unwrap(), b"7\n2\n");
}
