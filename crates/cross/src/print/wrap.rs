//! Breaks long lines after a comma or before an operator, as far outside their brackets as it can.

use super::INDENT;

pub const WIDTH: usize = 120;

/// The narrowest that deep indentation makes a line.
const NARROWEST: usize = 60;

/// A space at which a line may be broken.
#[derive(Clone, Copy)]
struct Gap {
    at: usize,
    /// Lower is better: how many brackets are open, then how tightly the operator there binds.
    cost: (u32, u8),
}

pub fn wrapped(indentation: &str, line: &str) -> String {
    let mut text = String::from(indentation);
    let mut room = WIDTH.saturating_sub(indentation.len()).max(NARROWEST);
    // A string may hold anything, and a signature has its own line breaks.
    let gaps = if line.len() <= room || line.contains(['"', '\n']) { Vec::new() } else { gaps(line) };
    let (mut start, mut rest) = (0, &gaps[..]);
    while line.len() - start > room && !rest.is_empty() {
        let fitting = rest.partition_point(|gap| gap.at - start <= room).max(1);
        // A break too near the start would gain little.
        let first = rest[..fitting].partition_point(|gap| gap.at - start < room / 4).min(fitting - 1);
        let best = (first..fitting).rev().min_by_key(|&at| rest[at].cost).unwrap_or(first);
        text.extend([&line[start..rest[best].at], "\n", indentation, INDENT, INDENT]);
        room -= if start == 0 { 2 * INDENT.len() } else { 0 };
        (start, rest) = (rest[best].at + 1, &rest[best + 1..]);
    }
    text + &line[start..]
}

fn gaps(line: &str) -> Vec<Gap> {
    let (bytes, mut gaps) = (line.as_bytes(), Vec::new());
    let (mut brackets, mut templates) = (0u32, 0);
    for at in 1..bytes.len() {
        let before = bytes[at - 1];
        match bytes[at] {
            b'(' | b'[' | b'{' => brackets += 1,
            b')' | b']' | b'}' => brackets = brackets.saturating_sub(1),
            // An operator has spaces around it.
            b'<' if before.is_ascii_alphanumeric() => templates += 1,
            b'>' if templates > 0 && !matches!(before, b' ' | b'-') => templates -= 1,
            b' ' if templates == 0 => {
                let strength = match &bytes[at + 1..] {
                    _ if matches!(before, b',' | b';') => 0,
                    [b'?' | b':', b' ', ..] | [b'&', b'&', b' ', ..] | [b'|', b'|', b' ', ..] => 1,
                    [b'+' | b'-' | b'&' | b'|' | b'^', b' ', ..] => 2,
                    [b'*' | b'/' | b'%', b' ', ..] => 3,
                    _ => continue,
                };
                gaps.push(Gap { at, cost: (brackets, strength) });
            }
            _ => {}
        }
    }
    gaps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn breaks_outside_calls_and_templates() {
        let term = "f(array<float, 2>{first_of_the_pair, second_of_the_pair}[i], other)";
        let expected = format!("    x = {term}\n            + {term};");
        assert_eq!(wrapped(INDENT, &format!("x = {term} + {term};")), expected);
    }

    #[test]
    fn leaves_strings_whole() {
        let line = format!("debugPrintfEXT(\"{}\");", "a, b + ".repeat(30));
        assert_eq!(wrapped("", &line), line);
    }
}
