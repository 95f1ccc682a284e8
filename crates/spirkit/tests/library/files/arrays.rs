//! NumPy's files, and raw bytes.

use super::Expect::{Read, Refused, Warned};
use super::{Desk, HOLDER, check};

fn npy(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

fn list(descr: &str, count: usize, data: &[u8]) -> Vec<u8> {
    npy(descr, "False", &format!("({count},)"), data)
}

#[test]
fn dtypes_and_orders_change_nothing() {
    let by_columns = npy("'>i2'", "True", "(3, 2)", &[0, 1, 0, 3, 0, 5, 0, 2, 0, 4, 255, 250]);
    check("pairs", "a.NPY", by_columns, Read("[[1.0,2.0],[3.0,4.0],[5.0,-6.0]]"));
    check("floats", "a.npy", list("'<f2'", 2, &[0, 0x3e, 0, 0xfc]), Read(r#"[1.5,"-inf"]"#));
    check("floats", "a.npy", npy("'<f8'", "False", "()", &0.1f64.to_le_bytes()), Read("[0.1]"));
    check("counts", "a.npy", list("'|b1'", 2, &[1, 0]), Read("[1,0]"));
}

#[test]
fn fields_are_matched_by_name() {
    let descr = "[('name', '|S2'), ('at', '>i2', (2,)), ('', '|V1'), ('mass', '<f2'), ('id', '|u1')]";
    let item = [b'h', b'i', 0, 3, 0, 4, 9, 0, 0x41, 7];
    check("bodies", "a.npy", list(descr, 1, &item), Read(r#"[{"id":7,"mass":2.5,"at":[3.0,4.0]}]"#));
    check("counts", "a.npy", list(descr, 1, &item), Refused("expected the columns `counts`"));
}

#[test]
fn losses_and_faults_are_named() {
    let odd = list("'<i4'", 1, &16_777_217i32.to_le_bytes());
    check("floats", "a.npy", &odd, Warned("[16777216.0]", "16777217 became 16777216.0"));
    let transposed = npy("'|u1'", "False", "(2, 4)", &[1; 8]);
    check("pairs", "a.npy", transposed, Refused("the shape [2], found the shape [2, 4]"));
    check("counts", "a.npy", list("'|i1'", 1, &[255]), Refused("-1 does not fit in u32"));
    check("floats", "a.npy", list("'<f8'", 1, &1e39f64.to_le_bytes()), Refused("1e39 does not fit in f32"));
    check("floats", "a.npy", list("'<f4'", 3, &[0; 8]), Refused("takes 12 bytes, and the file holds 8"));
    check("floats", "a.npy", list("'<c8'", 1, &[0; 8]), Refused("the dtype '<c8' is no integer or float"));
    check("floats", "a.npy", list("'|O'", 1, &[0; 8]), Refused("the dtype '|O'"));
    check("floats", "a.npy", npy("'<f4'", "False", "(4294967296, 4294967296, 2)", &[]), Refused("the file holds 0"));
    check("floats", "a.bin", &odd, Refused("this is a NumPy array"));
    check("counts", "a.bin", [7, 0, 0, 0, 1], Refused("whose stride is 4"));
    check("floats", "a.bin", 1f64.to_le_bytes(), Warned("[0.0,1.875]", "were read as 2 values of f32"));
}

#[test]
fn shapes_must_fit() {
    let ones = |shape: &str, count| npy("'|u1'", "False", shape, &vec![1; count]);
    check("turns", "a.npy", ones("(1, 2, 3)", 6), Read("[[[1.0,1.0,1.0],[1.0,1.0,1.0]]]"));
    check("turns", "a.npy", ones("(1, 3, 2)", 6), Refused("the shape [2, 3], found the shape [1, 3, 2]"));
    check("levels", "a.npy", ones("(1, 1, 4)", 4), Read("[[[1,1,1,1]]]"));
    check("levels", "a.npy", ones("(2, 8)", 16), Refused("expected rows, columns and the 4 channels"));
    check("levels", "a.npy", ones("(2, 4)", 8), Refused("found the shape [2, 4]"));
}

#[test]
fn what_is_past_a_limit_is_not_read() {
    let desk = Desk::new().with("holder.wgsl", HOLDER);
    std::fs::File::create(desk.path("big.bin")).and_then(|file| file.set_len(3 << 30)).unwrap();
    assert!(desk.run("run holder.wgsl --in floats=@big.bin").err.contains("over the limit of 1 GiB"));
    assert!(desk.run("run holder.wgsl --in floats=zeros:600000000").err.contains("under 2 GiB"));
}

#[test]
fn a_binding_takes_the_variable_of_the_arrays_type() {
    let shader = "@group(0) @binding(0) var<storage, read_write> floats: array<f32>;
        @group(0) @binding(0) var<storage, read_write> words: array<u32>;
        @compute @workgroup_size(1) fn main() {}";
    let desk = Desk::new().with("a.wgsl", shader).with("a.npy", list("'<u4'", 1, &[7, 0, 0, 0]));
    desk.run("run a.wgsl --in 0.0=@a.npy --out words=read.json");
    assert_eq!(desk.text("read.json"), "[7]\n");
}

#[test]
fn other_formats_are_told_what_to_do() {
    let desk = Desk::new().with("holder.wgsl", HOLDER);
    for (name, advice) in
        [("a.npz", "numpy.save"), ("a.xlsx", "use .csv"), ("a.JPG", "use .png"), ("a.csv.gz", "unpack")]
    {
        let ran = desk.run(&format!("run holder.wgsl --in floats=@{name}"));
        assert!(ran.status == Some(2) && ran.err.contains(advice), "{ran:?}");
    }
}
