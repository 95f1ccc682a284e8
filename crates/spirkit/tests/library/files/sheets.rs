//! CSV and JSON, as spreadsheets, pandas, NumPy and Python write them.

use super::Expect::{Read, Refused, Warned};
use super::{as_saved, check, without_byte_order_mark};

const PAIRS: &str = "[[1.5,-2.0],[1000.25,4.0]]";
const FLOATS: &str = "[1.5,-2.0,1000.25]";
const BODY: &str = r#"{"id":7,"mass":2.5,"at":[3.0,4.0]}"#;
const BODIES: &str = r#"[{"id":7,"mass":2.5,"at":[3.0,4.0]}]"#;

#[test]
fn encodings_and_line_ends_change_nothing() {
    for bytes in as_saved("X (µm),Höhe Y\n1.5,-2\n1000.25,4\n") {
        check("pairs", "My Data.CSV", bytes, Read(PAIRS));
    }
    for bytes in as_saved("[[1.5, -2],\n [1000.25, 4]]\n") {
        check("pairs", "a.JSON", bytes, Read(PAIRS));
    }
    check("pairs", "a.csv", without_byte_order_mark("1,2\n"), Refused("UTF-16 with a byte order mark"));
    check("pairs", "a.csv", b"1\xa0000,5;2\n", Refused("is not a number in UTF-8"));
}

#[test]
fn layouts_change_nothing() {
    for text in [
        "x,y\n1.5,-2\n\n1000.25,4,\n\n",
        "Readings, 3 May; raw\n\nx;y\n1,5;-2\n1.000,25;4",
        "sep=;\n1,5;\u{2212}2\n1 000,25;4",
        "\"1.5\", \"-2\"\n\"1,000.25\",\"4\"\n",
        "x,y\n\"1,5\",\"-2,0\"\n\"1000,25\",\"4,0\"\n",
        "# x y\n1.5e+00  -2.0e+00 # first\n#second\n 1.00025e+03 4\n# 2 rows\n",
        "# y,x\n-2,1.5\n4,1000.25\n",
        "name,x,y,state\np1,1.5,-2,seen\np2,1000.25,4,lost\n",
        "when,Y (m),X (m),note\n2024-05-01,-2,1.5,\n2024-05-02,4,1000.25,n/a\n",
        ",0,1\n0,1.5,-2\n1,1000.25,4\n",
        ",0,1\n9,1.5,-2\n4,1000.25,4\n",
        ",Unnamed: 0,x,y\n0,9,1.5,-2\n1,4,1000.25,4\n",
        "#,r,g\n1,1.5,-2\n2,1000.25,4\n",
        "colour,x,y\n#ff0000,1.5,-2\n#00ff00,1000.25,4\n",
        "x,y,change\n1.5,-2,\n1000.25,4,3\n",
        "Pairs Y,Pairs X\n-2,1.5\n4,1000.25\n",
        "\tx\ty\n1\t1,5\t-2\n2\t1000,25\t4\n",
    ] {
        check("pairs", "a.csv", text, Read(PAIRS));
    }
    check("floats", "a.csv", ",value\n4,1.5\n7,-2.0\n9,1000.25\n", Read(FLOATS));
    check("floats", "a.txt", "1.5 -2 1000.25", Read(FLOATS));
    check("bodies", "a.csv", "At_Y,Mass,ID,At_X\n4,2.5,7,3\n", Read(BODIES));
    check("body", "a.csv", "mass,2.5\nid,7\nat.x,3\nat.y,4\n", Read(BODY));
}

#[test]
fn doubts_are_told() {
    for (target, text, json, message) in [
        ("counts", "0,1\n7,8\n", "[0,1,7,8]", "the header that pandas adds"),
        ("pairs", "1.5,-2\n1000.25,4\n,\n", PAIRS, "line 3 has only empty cells"),
        ("floats", "16777217\n1e-60\n", "[16777216.0,0.0]", "16777217 became 16777216.0 in the f32 at line 1"),
    ] {
        check(target, "a.csv", text, Warned(json, message));
    }
}

#[test]
fn no_row_is_dropped_or_invented() {
    let bodies = |rows: &str| format!("name,id,mass,at_x,at_y\n{rows}");
    for (rows, message) in [
        ("a,1,,3,4\nb,5,,7,8\nc,9,10,11,12\n", "line 2, column 3 is empty"),
        ("a,,,,\nb,5,6,7,8\n", "line 2, column 2 is empty"),
        ("a,1,2,3,4\nb,5,,7,8\n", "line 3, column 3 is empty"),
        ("-,-,kg,m,m\na,1,2,3,4\n", "line 2, column 2: `-` is not a number"),
        ("a,1,2,3,4\nb,5,6,7,8\nTotal,6,8,10,12\n", "line 4, column 1: `Total` marks a row of totals"),
        ("a,1,2,3,4,5\n", "line 2, column 6: `5` has no heading"),
    ] {
        check("bodies", "a.csv", bodies(rows), Refused(message));
    }
    for (target, text, message) in [
        ("floats", "0\n5\n6\n7\n", "the header that pandas adds"),
        ("pairs", "0,1.5,-2\n1,1000.25,4\n", "found the shape [2, 3]"),
        ("pairs", "1\n2\n3\n4\n", "found the shape [4, 1]"),
        ("pairs", "1.5,-2\n,\n1000.25,4\n", "line 2, column 1 is empty"),
        ("pairs", "x,y,note\n1,2,\"a\n3,4,b\n", "line 2, column 3 opens a quotation"),
        ("pairs", "name,2020,2021\na,1,2\n", "line 1, column 1: `name` is not a number"),
        ("counts", "1,200\n3,400\n", "`1,200`, could be several numbers or one"),
        ("counts", "n\n7\n\n9\n", "line 3 is empty"),
        ("counts", "n\n7\n\"\"\n", "line 3, column 1 is empty"),
        ("counts", "n\nlost\n7\n", "line 2, column 1: `lost` is not a number"),
        ("floats", "O.5\n1.5\n", "line 1, column 1: `O.5` is not a number"),
    ] {
        check(target, "a.csv", text, Refused(message));
    }
}

#[test]
fn headings_must_name_the_members() {
    let message = "expected the columns `id`, `mass`, `at.x`, `at.y`, found `a`, `b`, `c`, `d`";
    check("bodies", "a.csv", "a,b,c,d\n1,2,3,4\n", Refused(message));
    check("bodies", "a.csv", "id,mass,ta.y,ta.x\n1,2,3,4\n", Refused("found `id`, `mass`, `ta.y`, `ta.x`"));
    check("pairs", "a.csv", "height,width\n1,2\n", Refused("expected the columns `x`, `y`"));
}

#[test]
fn faults_are_named() {
    for (target, text, message) in [
        ("pairs", "1;1,234\n2;5,678\n", "line 1: `1,234` could have a decimal mark"),
        ("floats", "1,5\n1.002,5\n", "`1,5`, could be two numbers or one with a decimal comma"),
        ("floats", "floats\n1,5\n2,5\n", "a number with a decimal comma"),
        ("floats", "1,5\n\n2\n", "line 3, column 2 is missing"),
        ("pairs", "x,y\n1,\n2,3\n", "line 2, column 2 is empty"),
        ("floats", "1.5\n\"\"\n2\n", "line 2, column 1 is empty"),
        ("floats", "x\n\"\"\n2\n", "line 2, column 1 is empty"),
        ("floats", "#N/A\n2\n", "line 1, column 1: `#N/A` is not a number"),
        ("floats", "1\n2\nTotal\n", "line 3, column 1: `Total` is not a number"),
        ("pairs", "1.5;2,5\n", "`2,5` is not a number"),
        ("pairs", "x,y\nabout 1,2\n3,4\n", "line 2, column 1: `about 1` is not a number"),
        ("pairs", "x,y,y\n1,2,3\n", "`y` is named more than once"),
        ("floats", "i,value\n0,1.5\n", "expected the columns `floats`, found `i`, `value`"),
        ("bodies", "id\n1\n2\n3\n4\n", "expected the columns `id`, `mass`, `at.x`, `at.y`"),
        ("body", "id,7\nweight,2.5\nx,3\ny,4\n", "expected the rows `id`, `mass`"),
        ("counts", "7\n2.5\n", "line 2, column 1: 2.5 is not a whole number"),
        ("counts", "7\nNaN\n", "line 2, column 1: NaN is not a whole number"),
        ("floats", "0x3f800000\n", "could be a number or the bits of an f32"),
        ("glow", "1,0,0,1\n", "first set the size"),
        ("floats", "x\n", "no rows of numbers"),
        ("floats", "\n", "the file is empty"),
        ("floats", "PK\x03\x04", "an archive, as .npz and .xlsx are"),
    ] {
        check(target, "a.csv", text, Refused(message));
    }
}

#[test]
fn json_is_read_as_python_writes_it() {
    check("floats", "a.json", "[NaN, -Infinity, 1e3]", Read(r#"["NaN","-inf",1000.0]"#));
    check("floats", "a.json", "[[1.5], [-2], [1000.25]]", Read(FLOATS));
    check("pairs", "a.json", r#"[{"x":1.5,"y":-2},{"y":4,"x":1000.25}]"#, Read(PAIRS));
    check("pairs", "a.jsonl", "[1.5,-2]\n[1000.25,4]\n", Read(PAIRS));
    check("pairs", "a.json", r#"{"x":{"0":1.5},"y":{"0":-2}}"#, Refused("orient=\"records\""));
    check("floats", "a.json", "[1, null]", Refused("`floats[1]`: expected f32, found null"));
    check("floats", "a.json", "[[1, 2], [3]]", Refused("its rows differ in length"));
    check("floats", "a.json", "[1,\n2,]", Refused("at line 2"));
    check("pairs", "a.json", r#"[{"x":1,"y":2,"x":3}]"#, Refused("two members with one name"));
    check("pairs", "a.json", r#"[{"x":1,"y":2},{"x":3}]"#, Refused("`pairs[1]`: it lacks `y`"));
    check("glow", "a.json", "[[[70000,0,0,1]]]", Refused("does not fit in f16"));
    check("body", "a.json", r#"{"at": [3, 4], "id" : 7, "mass": 2.5}"#, Read(BODY));
    check("body", "a.json", r#"{"id": 7, "at": {"x": 3, "z": 4}}"#, Refused("`body.at`: there is no member `z`"));
    check("body", "a.json", r#"{"id": 7, "id": 8}"#, Refused("two members with one name"));
    check("floats", "a.json", "[1000000000000]", Warned("[1000000000000.0]", "became 999999995904.0"));
    check("floats", "a.json", "[1e-60]", Warned("[0.0]", "1e-60 became 0.0"));
}

/// Cells that were kept as strings would take over 60 MB.
#[test]
#[cfg(target_os = "linux")]
fn a_sheet_takes_little_more_memory_than_its_file() {
    let desk = super::Desk::new().with("holder.wgsl", super::HOLDER).with("a.csv", "123.25\n".repeat(300_000));
    desk.run("as holder.wgsl -o holder.spv");
    let capped = "ulimit -d 30000 && exec \"$0\" run holder.spv -q --threads 1 --in 0.0=@a.csv --out 0.0=a.bin";
    let mut shell = std::process::Command::new("sh");
    let ran = super::finish(shell.args(["-c", capped, env!("CARGO_BIN_EXE_spirkit")]).current_dir(desk.path("")));
    assert_eq!(ran.status, Some(0), "{ran:?}");
    assert!(std::fs::read(desk.path("a.bin")).unwrap() == 123.25f32.to_le_bytes().repeat(300_000));
}
