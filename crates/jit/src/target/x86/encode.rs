//! The three encodings of an instruction: legacy, VEX and EVEX.

use super::assembler::{Assembler, Referent};

/// The register or memory operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rm {
    Reg(u8),
    /// For a gather or a scatter, `index` is a vector register.
    Memory {
        base: u8,
        index: Option<u8>,
        shift: u8,
        displacement: i32,
    },
    /// An entry of the assembler's pool.
    Constant(u32),
}

impl Rm {
    pub fn at(base: u8, displacement: i32) -> Self {
        Rm::Memory { base, index: None, shift: 0, displacement }
    }

    /// The X and B bits of a prefix.
    fn extensions(self) -> u8 {
        match self {
            Rm::Reg(base) | Rm::Memory { base, index: None, .. } => base >> 3,
            Rm::Memory { base, index: Some(index), .. } => (index >> 3 & 1) << 1 | base >> 3,
            Rm::Constant(_) => 0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    /// Also what an instruction on general registers has.
    Xmm,
    Ymm,
    Zmm,
}

/// How many bytes of memory an instruction moves, which is what EVEX counts a short displacement in.
#[derive(Clone, Copy)]
pub enum Size {
    /// The vector's length divided by this.
    Fraction(u8),
    Bytes(u8),
}

/// An instruction but for its registers, as the manuals write it: `VEX.256.66.0F38.W0 40` is
/// `opcode(0x66, 0x0f38, 0x40)`, and so is its EVEX form.
#[derive(Clone, Copy)]
pub struct Opcode {
    prefix: u8,
    map: u8,
    byte: u8,
    w: bool,
    /// `None` is the length of the function's vectors.
    length: Option<Length>,
    size: Size,
    immediate: Option<u8>,
    /// The mask register, of which zero is none, and whether lanes that are off become zero.
    mask: u8,
    zeroing: bool,
    /// Whether the memory operand is one word for all lanes.
    splats: bool,
}

pub const fn opcode(prefix: u8, map: u16, byte: u8) -> Opcode {
    let prefix = match prefix {
        0 => 0,
        0x66 => 1,
        0xf3 => 2,
        0xf2 => 3,
        _ => panic!("there is no such prefix"),
    };
    let map = match map {
        0x0f => 1,
        0x0f38 => 2,
        0x0f3a => 3,
        _ => panic!("there is no such map"),
    };
    Opcode {
        prefix,
        map,
        byte,
        w: false,
        length: None,
        size: Size::Fraction(1),
        immediate: None,
        mask: 0,
        zeroing: false,
        splats: false,
    }
}

impl Opcode {
    pub const fn w(self, w: bool) -> Self {
        Self { w, ..self }
    }

    pub const fn plus(self, offset: u8) -> Self {
        Self { byte: self.byte + offset, ..self }
    }

    pub const fn length(self, length: Length) -> Self {
        Self { length: Some(length), ..self }
    }

    pub const fn size(self, size: Size) -> Self {
        Self { size, ..self }
    }

    pub const fn with(self, immediate: u8) -> Self {
        Self { immediate: Some(immediate), ..self }
    }

    pub const fn splatting(self) -> Self {
        Self { splats: true, size: Size::Bytes(4), ..self }
    }

    pub const fn masked(self, mask: u8) -> Self {
        Self { mask, ..self }
    }

    pub const fn zeroing(self, mask: u8) -> Self {
        Self { mask, zeroing: true, ..self }
    }
}

pub struct Encoder {
    pub code: Assembler,
    /// Of the function's vectors.
    pub length: Length,
    pub is_evex: bool,
}

impl Encoder {
    /// A short displacement counts in units of `scale` bytes.
    #[inline]
    fn operands(&mut self, reg: u8, rm: Rm, scale: i32, immediate: &[u8]) {
        let (code, reg) = (&mut self.code, (reg & 7) << 3);
        match rm {
            Rm::Reg(rm) => code.bytes(&[0xc0 | reg | rm & 7]),
            Rm::Constant(at) => {
                code.bytes(&[reg | 5]);
                code.reference(Referent::Constant(at), immediate.len());
            }
            Rm::Memory { base, index, shift, displacement } => {
                let (mode, length, displacement) = match i8::try_from(displacement >> scale.ilog2()) {
                    Ok(_) if displacement == 0 && base & 7 != 5 => (0x00, 0, 0),
                    Ok(short) if displacement & (scale - 1) == 0 => (0x40, 1, short.into()),
                    _ => (0x80, 4, displacement),
                };
                match index {
                    None if base & 7 != 4 => code.bytes(&[mode | reg | base & 7]),
                    _ => code.bytes(&[mode | reg | 4, shift << 6 | (index.unwrap_or(4) & 7) << 3 | base & 7]),
                }
                displacement.to_le_bytes()[..length].iter().for_each(|&byte| code.bytes(&[byte]));
            }
        }
        immediate.iter().for_each(|&byte| code.bytes(&[byte]));
    }

    /// An instruction on general registers of `bytes` bytes.
    pub fn legacy(&mut self, bytes: u8, opcode: &[u8], reg: u8, rm: Rm, immediate: &[u8]) {
        if bytes == 2 {
            self.code.bytes(&[0x66]);
        }
        let rex = u8::from(bytes == 8) << 3 | reg >> 3 << 2 | rm.extensions();
        // Without a prefix, the byte registers 4 to 7 would be the high bytes of the first four.
        if rex != 0 || bytes == 1 {
            self.code.bytes(&[0x40 | rex]);
        }
        opcode.iter().for_each(|&byte| self.code.bytes(&[byte]));
        self.operands(reg, rm, 1, immediate);
    }

    /// An instruction that has both encodings. `second` is the operand in `vvvv`; zero where there is none.
    pub fn vector(&mut self, op: Opcode, reg: u8, second: u8, rm: Rm) {
        if self.is_evex { self.evex(op, reg, second, rm) } else { self.vex(op, reg, second, rm) }
    }

    pub fn vex(&mut self, op: Opcode, reg: u8, second: u8, rm: Rm) {
        let tail = (!second & 15) << 3 | (op.length.unwrap_or(self.length) as u8) << 2 | op.prefix;
        if op.map == 1 && !op.w && rm.extensions() == 0 {
            self.code.bytes(&[0xc5, (!reg & 8) << 4 | tail, op.byte]);
        } else {
            let head = (!reg & 8) << 4 | (!rm.extensions() & 3) << 5 | op.map;
            self.code.bytes(&[0xc4, head, u8::from(op.w) << 7 | tail, op.byte]);
        }
        self.operands(reg, rm, 1, op.immediate.as_slice());
    }

    fn evex(&mut self, op: Opcode, reg: u8, second: u8, rm: Rm) {
        let length = op.length.unwrap_or(self.length) as u8;
        // The fifth bit of a vector index goes where that of `second` would.
        let fifth = if let Rm::Memory { index: Some(index), .. } = rm { second | index } else { second };
        self.code.bytes(&[
            0x62,
            (!reg & 8) << 4 | (!rm.extensions() & 3) << 5 | !reg & 16 | op.map,
            u8::from(op.w) << 7 | (!second & 15) << 3 | 4 | op.prefix,
            u8::from(op.zeroing) << 7 | length << 5 | u8::from(op.splats) << 4 | (!fifth & 16) >> 1 | op.mask,
            op.byte,
        ]);
        let scale = match op.size {
            Size::Fraction(divisor) => (16 << length) >> divisor.ilog2(),
            Size::Bytes(bytes) => bytes.into(),
        };
        self.operands(reg, rm, scale, op.immediate.as_slice());
    }
}
