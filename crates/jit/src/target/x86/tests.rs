//! Instructions are decoded again by `iced-x86`, and must be the ones that were meant.

use iced_x86::{Decoder, DecoderOptions, Instruction, OpKind, Register};

use super::encode::Size;
use super::*;
use crate::lanes::{ANY, Builder, Conversion, FloatComparison, LogicOp, Rounding, ScalarOp, Shift, Store};

fn decode(code: Assembler) -> Vec<Instruction> {
    let (bytes, length) = code.finish();
    Decoder::new(64, &bytes[..length], DecoderOptions::NONE).into_iter().collect()
}

fn encoder(length: Length, is_evex: bool) -> Encoder {
    Encoder { code: Assembler::new(0, 16), length, is_evex }
}

/// Every base and index, with displacements on both sides of what fits in a byte at each scale.
fn addresses() -> impl Iterator<Item = (u8, Option<u8>, u8, i32)> {
    let indices = || (0..16).filter(|&index| index != RSP).map(Some).chain([None]);
    let displacements = [0, 4, -128, 127, 128, 508, 512, 64 * 127, 64 * 128, -64 * 128, -64 * 129, i32::MAX];
    let pairs = (0..16).flat_map(move |base| indices().map(move |index| (base, index)));
    pairs.flat_map(move |(base, index)| {
        displacements.map(|displacement| (base, index, index.map_or(0, |index| index % 4), displacement))
    })
}

#[test]
fn every_address_survives_each_encoding() {
    type Emit = fn(&mut Encoder, Rm);
    let forms: [(Length, bool, Emit); 5] = [
        (Length::Ymm, false, |asm, at| asm.legacy(8, &MOV, 9, at, &[])),
        (Length::Ymm, false, |asm, at| asm.vector(vector::LOAD, 9, 0, at)),
        (Length::Ymm, true, |asm, at| asm.vector(vector::WIDEN_HALVES, 9, 0, at)),
        (Length::Zmm, true, |asm, at| asm.vector(vector::LOAD, 9, 0, at)),
        (Length::Zmm, true, |asm, at| asm.vector(vector::BROADCAST.size(Size::Bytes(4)), 9, 0, at)),
    ];
    for (length, is_evex, emit) in forms {
        let mut asm = encoder(length, is_evex);
        for (base, index, shift, displacement) in addresses() {
            emit(&mut asm, Rm::Memory { base, index, shift, displacement });
        }
        let decoded = decode(asm.code);
        assert_eq!(decoded.len(), addresses().count());
        for (found, (base, index, shift, displacement)) in decoded.iter().zip(addresses()) {
            let general = |number: u8| Register::RAX + u32::from(number);
            assert!([Register::R9, Register::YMM9, Register::ZMM9].contains(&found.op0_register()));
            assert_eq!(found.op1_kind(), OpKind::Memory);
            assert_eq!(
                (found.memory_base(), found.memory_index()),
                (general(base), index.map_or(Register::None, general))
            );
            assert_eq!((found.memory_index_scale(), found.memory_displacement32()), (1 << shift, displacement as u32));
        }
    }
}

#[test]
fn every_register_survives_in_every_place() {
    for (length, is_evex, count) in [(Length::Ymm, false, 16), (Length::Ymm, true, 32), (Length::Zmm, true, 32)] {
        let triples = || (0..count).flat_map(|a: u8| (0..count).map(move |b| [a, b, (a * 7 + b) % count]));
        let mut asm = encoder(length, is_evex);
        triples().for_each(|[a, b, c]| asm.vector(shuffle::PERMUTE, a, b, Rm::Reg(c)));
        let first = if length == Length::Zmm { Register::ZMM0 } else { Register::YMM0 };
        let found: Vec<_> = decode(asm.code).iter().map(|found| [0, 1, 2].map(|at| found.op_register(at))).collect();
        assert_eq!(found, triples().map(|triple| triple.map(|number| first + u32::from(number))).collect::<Vec<_>>());
    }
}

/// Each operation, on the last registers that the machine has and with a displacement that EVEX scales.
fn listing(machine: Machine) -> String {
    use Class::{Mask as M, Scalar as S, Vector as V};
    let (at, width) = (Offset { shift: 2, displacement: 192 }, machine.lanes as u32);
    let mut cases: Vec<(Op, &[Class])> = vec![
        (Op::Scalar(ScalarOp::Shl, Width::W64), &[S, S]),
        (Op::Scalar(ScalarOp::UDiv, Width::W32), &[S, S]),
        (Op::Integer(IntegerOp::UMulHigh), &[V, V]),
        (Op::ShiftBy(Shift::RightSigned, 5), &[V]),
        (Op::Logic(LogicOp::AndNot, machine.mask_class()), &[M, M]),
        (Op::Float(FloatOp::Fma { negate_product: true, negate_addend: false }, Width::W64), &[V, V, V]),
        (Op::Float(FloatOp::Round(Rounding::Up), Width::W64), &[V]),
        (Op::CompareIntegers(IntegerComparison::SLt), &[V, V]),
        (Op::CompareFloats(FloatComparison::Le, Width::W64), &[V, V]),
        (Op::Blend, &[M, V, V]),
        (Op::MaskBits, &[M]),
        (Op::Splat, &[S]),
        (Op::First, &[V]),
        (Op::Permute, &[V, V]),
        (Op::Load(Load::Block(1), at), &[S, S, V]),
        (Op::Gather(192), &[S, V, M]),
    ];
    use Conversion::*;
    let conversions = [IntToDouble, DoubleToInt, FloatToDouble, DoubleToFloat, HalfToFloat, FloatToHalf, Widen, Narrow];
    cases.extend(conversions.map(|conversion| (Op::Convert(conversion), &[V][..])));
    let loads = [Load::Scalar(2), Load::Vector, Load::FirstBlock, Load::Splat, Load::WidenedBytes, Load::Half];
    cases.extend(loads.map(|kind| (Op::Load(kind, at), &[S, S][..])));
    let pieces = [(1, 9), (2, 5), (4, 0), (4, 3), (8, 0), (8, 1)].map(|(bytes, index)| Store::Piece { bytes, index });
    let stores = [Store::Vector, Store::Half, Store::Block(1)].into_iter().chain(pieces);
    cases.extend(stores.map(|kind| (Op::Store(kind, at), &[S, S, V][..])));
    cases.push((Op::Store(Store::Masked(4), at), &[S, S, V, M]));
    if machine.has_mask_registers {
        cases.extend([1, 2].map(|bytes| (Op::Store(Store::Masked(bytes), at), &[S, S, V, M][..])));
        cases.push((Op::Scatter(192), &[S, V, V, M]));
        cases.push((Op::TruthTable(0xca), &[V, V, V]));
        cases.push((Op::ShiftBy(Shift::RotateLeft, 7), &[V]));
        cases.extend([(Op::MaskToVector, &[M][..]), (Op::VectorToMask, &[V])]);
    }
    let mut builder = Builder::new(machine, 0);
    builder.effect(Op::Return(0), &[]);
    let mut function = builder.finish(0);
    type Source<'a> = &'a dyn Fn(u32) -> u32;
    let shuffles: [(Source, &[Class]); 5] = [
        (&|lane| lane ^ 1, &[V]),
        (&|lane| if lane < 4 { lane + 4 } else { ANY }, &[V]),
        (&|lane| (lane + 1) % width, &[V]),
        (&|lane| lane / 4 * 4 + lane % 4 / 2 + lane % 2 * width, &[V, V]),
        (&|lane| 2 * lane, &[V, V]),
    ];
    for (source, classes) in shuffles {
        let sources = function.constants.push(std::array::from_fn(|lane| source(lane as u32 % width)));
        cases.push((Op::Shuffle(sources), classes));
    }

    let mut text = format!("--- {} lanes in {} registers\n", machine.lanes, machine.vector_registers);
    for (op, classes) in cases {
        let mut x86 = X86::new(&function);
        let nth_last = |class: Class, nth: usize| {
            let set = x86.registers(if class == M { machine.mask_class() } else { class });
            Location::Register((0..64).rev().filter(|register| set >> register & 1 != 0).nth(nth).unwrap())
        };
        let args =
            std::array::from_fn(|nth| classes.get(nth).map_or(Location::None, |&class| nth_last(class, nth + 1)));
        let result = op.result_class().map_or(Location::None, |class| nth_last(class, 0));
        x86.inst(&Inst { op, result: NONE, args: [NONE; 4] }, result, args);
        let (bytes, length) = x86.asm.code.finish();
        write!(text, "{op:?}\n{}", disassemble(&bytes[..length])).unwrap();
    }
    text
}

/// `BLESS=1` rewrites the file.
#[test]
fn operations_become_the_instructions_in_their_file() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/x86.txt");
    let actual: String = AVX2.into_iter().chain(AVX512).map(listing).collect();
    if std::env::var_os("BLESS").is_some() {
        std::fs::write(path, &actual).unwrap();
    }
    assert!(actual == std::fs::read_to_string(path).unwrap(), "{path} now gives:\n{actual}");
}
