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
    check("pairs", "a.npy", transposed, Warned("[[1.0,1.0],[1.0,1.0],[1.0,1.0],[1.0,1.0]]", "transpose it"));
    check("counts", "a.npy", list("'|i1'", 1, &[255]), Refused("-1 does not fit in u32"));
    check("floats", "a.npy", list("'<f8'", 1, &1e39f64.to_le_bytes()), Refused("1e39 does not fit in f32"));
    check("floats", "a.npy", list("'<f4'", 3, &[0; 8]), Refused("takes 12 bytes, and the file holds 8"));
    check("floats", "a.npy", list("'<c8'", 1, &[0; 8]), Refused("the dtype '<c8' is no integer or float"));
    check("floats", "a.npy", list("'|O'", 1, &[0; 8]), Refused("the dtype '|O'"));
    check("floats", "a.npy", npy("'<f4'", "False", "(4294967296, 4294967296, 2)", &[]), Refused("the file holds 0"));
    check("floats", "a.bin", &odd, Refused("this is a NumPy array"));
    check("counts", "a.bin", [7, 0, 0, 0, 1], Warned("[7]", "its stride is 4"));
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
