//! Damage to the words and lines of a text.

use super::Dice;

/// Numbers at the edges of their types, and marks that mean something to some reader.
const ODD_WORDS: &str = "0 1 -1 2 3 7 64 255 256 4096 65536 2147483647 2147483648 4294967295 4294967296 \
    9223372036854775807 -9223372036854775808 18446744073709551615 18446744073709551616 0x 0xffffffff -0x1p-1080 \
    0x1.8p+128 0.5 1e39 1e999 1e-999 nan -inf é \u{feff} \u{1b}[1m \" \\ # % ! ; : | ( ) [ ] { } , \n \r\n \t";

/// Replaces a word, or drops, repeats or moves a line.
pub fn text(input: &[u8], dice: &mut Dice) -> Option<Vec<u8>> {
    match dice.below(3) {
        0 => change_word(input, dice),
        1 => change_line(input, dice),
        _ => None,
    }
}

fn change_word(input: &[u8], dice: &mut Dice) -> Option<Vec<u8>> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.-%".contains(byte);
    let mut pieces: Vec<&[u8]> = input.chunk_by(|left, right| is_in_word(left) == is_in_word(right)).collect();
    let words: Vec<usize> = (0..pieces.len()).filter(|&at| is_in_word(&pieces[at][0])).collect();
    let at = *dice.pick(&words)?;
    pieces[at] = match dice.below(5) {
        0 => b"",
        1 | 2 => pieces[*dice.pick(&words)?],
        _ => dice.pick(ODD_WORDS.split(' '))?.as_bytes(),
    };
    Some(pieces.concat())
}

fn change_line(input: &[u8], dice: &mut Dice) -> Option<Vec<u8>> {
    let mut lines: Vec<&[u8]> = input.split_inclusive(|&byte| byte == b'\n').collect();
    let (from, to) = (dice.below(lines.len()), dice.below(lines.len()));
    let line = *lines.get(from)?;
    match dice.below(3) {
        0 => _ = lines.remove(from),
        1 => lines.insert(to, line),
        _ => lines.swap(from, to),
    }
    Some(lines.concat())
}
