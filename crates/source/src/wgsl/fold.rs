//! Evaluates the built-in functions that naga cannot evaluate in a constant expression.
//!
//! naga still evaluates the arguments, in a *probe*: a module of just one, and the declarations that it needs. For
//! `mix(LOW, 4.0, 0.5)` that is `const LOW = 2.0; var<private> probe = LOW;`, and the same for the other two.

use std::ops::Range;

use half::f16;
use naga::{Expression, Handle, Literal, Module, Scalar, TypeInner};

use super::declarations::Declarations;
use crate::tokens::{range_of, wgsl_tokens};

/// A scalar, a vector or a matrix.
#[derive(Clone)]
struct Numbers {
    /// Column by column.
    values: Vec<f64>,
    rows: usize,
    scalar: Scalar,
}

/// If a call that can be evaluated starts at `start`: its extent, and the declaration of `name` as its value.
pub fn fold(text: &str, start: usize, name: &str) -> Option<(Range<usize>, String)> {
    let mut rest = wgsl_tokens(text.get(start..)?);
    let function = rest.next()?;
    // The type of a `bitcast` is one more argument, the first.
    let open = rest.find(|&token| token == "(")?;
    let template = text[start + function.len()..range_of(open, text).start].trim();
    let mut arguments: Vec<_> = template
        .strip_prefix('<')
        .and_then(|it| it.strip_suffix('>'))
        .map(|ty| format!("{ty}()"))
        .into_iter()
        .collect();
    if arguments.is_empty() && !template.is_empty() {
        return None;
    }
    let (mut depth, mut from) = (0usize, range_of(open, text).end);
    let end = loop {
        let token = rest.next()?;
        let at = range_of(token, text);
        match (token, depth) {
            ("(" | "[", _) => depth += 1,
            ("," | ")", 0) => {
                arguments.extend(Some(text[from..at.start].to_owned()).filter(|it| !it.trim().is_empty()));
                from = at.end;
                if token == ")" {
                    break at.end;
                }
            }
            (")" | "]", _) => depth = depth.checked_sub(1)?,
            _ => {}
        }
    };
    let declarations = Declarations::at(text, start);
    let takes_abstract_floats = !["bitcast", "quantizeToF16", "pack"].iter().any(|name| function.contains(name));
    let evaluate = |argument: &String| {
        // An abstract integer becomes an `i32`, unless it only fits a `u32`.
        let plain = probe(&declarations, argument).or_else(|| probe(&declarations, &format!("({argument}\n) + 0u")))?;
        if !takes_abstract_floats || plain.scalar != Scalar::F32 {
            return Some(plain);
        }
        // An abstract float has been rounded to an `f32`. As naga's double it keeps its digits.
        let wide = Numbers { scalar: Scalar::F64, ..plain.clone() }.type_name();
        probe(&declarations, &format!("{wide}({argument}\n)")).or(Some(plain))
    };
    let arguments: Vec<Numbers> = arguments.iter().map(evaluate).collect::<Option<_>>()?;
    let declaration = match (function, &arguments[..]) {
        ("frexp" | "modf", [x]) => split(function, x, name)?,
        _ => format!("const {name} = {};", apply(function, &arguments)?.literal()?),
    };
    Some((start..end, declaration))
}

fn probe(declarations: &Declarations<'_>, expression: &str) -> Option<Numbers> {
    let text = format!("enable wgpu_f64; {}", declarations.module_around(expression));
    let module = naga::front::wgsl::parse_str(&text).ok()?;
    let (_, variable) = module.global_variables.iter().next()?;
    let (columns, rows, scalar) = match module.types[variable.ty].inner {
        TypeInner::Scalar(scalar) => (1, 1, scalar),
        TypeInner::Vector { size, scalar } => (1, size as usize, scalar),
        TypeInner::Matrix { columns, rows, scalar } => (columns as usize, rows as usize, scalar),
        _ => return None,
    };
    Some(Numbers { values: flatten(&module, variable.init?)?, rows, scalar })
        .filter(|it| it.values.len() == columns * rows)
}

fn flatten(module: &Module, expression: Handle<Expression>) -> Option<Vec<f64>> {
    Some(match module.global_expressions[expression] {
        Expression::Literal(Literal::F64(value)) => vec![value],
        Expression::Literal(Literal::F32(value)) => vec![value.into()],
        Expression::Literal(Literal::F16(value)) => vec![value.into()],
        Expression::Literal(Literal::I32(value)) => vec![value.into()],
        Expression::Literal(Literal::U32(value)) => vec![value.into()],
        Expression::Constant(constant) => flatten(module, module.constants[constant].init)?,
        Expression::Splat { size, value } => flatten(module, value)?.repeat(size as usize),
        Expression::Compose { ref components, .. } => {
            components.iter().map(|&part| flatten(module, part)).collect::<Option<Vec<_>>>()?.concat()
        }
        Expression::ZeroValue(ty) => match module.types[ty].inner {
            TypeInner::Vector { size, .. } => vec![0.0; size as usize],
            TypeInner::Matrix { columns, rows, .. } => vec![0.0; columns as usize * rows as usize],
            _ => vec![0.0],
        },
        _ => return None,
    })
}

/// As the specification defines each. Floats that are not halves come out abstract, which converts to either width.
fn apply(function: &str, arguments: &[Numbers]) -> Option<Numbers> {
    let float = if arguments.iter().any(|it| it.scalar == Scalar::F16) { Scalar::F16 } else { Scalar::ABSTRACT_FLOAT };
    let vector = |values: Vec<f64>, scalar| Some(Numbers { rows: values.len(), values, scalar });
    let each = |formula: fn(f64, f64, f64) -> f64| {
        let count = arguments.iter().map(|it| it.values.len()).max()?;
        let at = |nth: usize, lane: usize| arguments.get(nth).map_or(0.0, |it| it.values[lane % it.values.len()]);
        vector((0..count).map(|lane| formula(at(0, lane), at(1, lane), at(2, lane))).collect(), float)
    };
    match (function, arguments) {
        ("mix", [_, _, _]) => each(|a, b, t| a * (1.0 - t) + b * t),
        ("smoothstep", [_, _, _]) => each(|low, high, x| {
            let t = ((x - low) / (high - low)).clamp(0.0, 1.0);
            t * t * (3.0 - 2.0 * t)
        }),
        ("ldexp", [_, _]) => each(|x, exponent, _| x * exponent.exp2()),
        ("quantizeToF16", [_]) => each(|x, _, _| f16::from_f64(x).into()),
        ("transpose", [m]) => {
            let values = (0..m.rows).flat_map(|row| m.values.iter().skip(row).step_by(m.rows).copied()).collect();
            Some(Numbers { values, rows: m.values.len() / m.rows, scalar: float })
        }
        ("determinant", [m]) if m.values.len() == m.rows * m.rows => {
            vector(vec![determinant(&m.values, m.rows)], float)
        }
        ("bitcast", [to, x]) => {
            let bits = pack(x.values.iter().map(|&value| to_bits(value, x.scalar)), x.scalar.width * 8);
            let fits = to.values.len() * usize::from(to.scalar.width) == x.values.len() * usize::from(x.scalar.width);
            let lanes = unpack(bits, to.scalar.width * 8, to.values.len());
            if fits { vector(lanes.map(|bits| from_bits(bits, to.scalar)).collect(), to.scalar) } else { None }
        }
        (_, [x]) => {
            let (is_packing, format) = function.strip_prefix("un").map_or((true, function), |rest| (false, rest));
            let (count, kind) = format.strip_prefix("pack")?.split_once('x')?;
            let (count, packed) = (count.parse::<u8>().ok()?, Packed::of(kind)?);
            if is_packing && x.values.len() == count.into() {
                vector(vec![pack(x.values.iter().map(|&value| packed.encode(value)), 32 / count) as f64], Scalar::U32)
            } else if !is_packing && let &[word] = &x.values[..] {
                let lanes = unpack(word as u128, 32 / count, count.into());
                vector(lanes.map(|bits| packed.decode(bits, 32 / count)).collect(), packed.scalar())
            } else {
                None
            }
        }
        _ => None,
    }
}

/// `frexp` and `modf`, whose results are structures.
fn split(function: &str, x: &Numbers, name: &str) -> Option<String> {
    let scalar = if x.scalar == Scalar::F16 { Scalar::F16 } else { Scalar::F32 };
    let part = |formula: &dyn Fn(f64) -> f64, scalar| Numbers {
        values: x.values.iter().map(|&it| formula(it)).collect(),
        rows: x.rows,
        scalar,
    };
    // WGSL leaves the result open for a subnormal double.
    let exponent = |x: f64| if x == 0.0 { 0.0 } else { (x.to_bits() >> 52 & 0x7ff) as f64 - 1022.0 };
    let (fraction, second, rest) = match function {
        "frexp" => (part(&|x| x / exponent(x).exp2(), scalar), "exp", part(&exponent, Scalar::I32)),
        _ => (part(&f64::fract, scalar), "whole", part(&f64::trunc, scalar)),
    };
    let members = format!("fract: {}, {second}: {}", fraction.type_name(), rest.type_name());
    Some(format!(
        "struct {name}_t {{ {members} }} const {name} = {name}_t({}, {});",
        fraction.literal()?,
        rest.literal()?
    ))
}

/// By the first column's minors.
fn determinant(values: &[f64], size: usize) -> f64 {
    if size == 1 {
        return values[0];
    }
    let term = |row: usize| {
        let minor: Vec<_> =
            values.iter().enumerate().skip(size).filter(|(at, _)| at % size != row).map(|it| *it.1).collect();
        values[row] * determinant(&minor, size - 1) * if row.is_multiple_of(2) { 1.0 } else { -1.0 }
    };
    (0..size).map(term).sum()
}

/// What the end of a `pack` function's name says of each lane.
#[derive(Clone, Copy)]
enum Packed {
    /// The range of a lane, and the integer that stands for 1.
    Normalised(f64, f64),
    Half,
    Integer {
        is_signed: bool,
        clamps: bool,
    },
}

impl Packed {
    fn of(kind: &str) -> Option<Self> {
        Some(match kind {
            "8unorm" => Self::Normalised(0.0, 255.0),
            "8snorm" => Self::Normalised(-1.0, 127.0),
            "16unorm" => Self::Normalised(0.0, 65535.0),
            "16snorm" => Self::Normalised(-1.0, 32767.0),
            "16float" => Self::Half,
            "I8" | "U8" | "I8Clamp" | "U8Clamp" => {
                Self::Integer { is_signed: kind.starts_with('I'), clamps: kind.len() > 2 }
            }
            _ => return None,
        })
    }

    fn scalar(self) -> Scalar {
        match self {
            Self::Integer { is_signed: true, .. } => Scalar::I32,
            Self::Integer { .. } => Scalar::U32,
            _ => Scalar::F32,
        }
    }

    fn encode(self, value: f64) -> u32 {
        match self {
            Self::Normalised(least, one) => (0.5 + one * value.clamp(least, 1.0)).floor() as i32 as u32,
            Self::Half => to_bits(value, Scalar::F16),
            Self::Integer { is_signed: true, clamps: true } => value.clamp(-128.0, 127.0) as i32 as u32,
            Self::Integer { clamps: true, .. } => value.min(255.0) as u32,
            Self::Integer { .. } => value as i64 as u32,
        }
    }

    fn decode(self, bits: u32, width: u8) -> f64 {
        let signed = f64::from((bits << (32 - width)) as i32 >> (32 - width));
        match self {
            Self::Normalised(0.0, one) => f64::from(bits) / one,
            Self::Normalised(least, one) => (signed / one).max(least),
            Self::Half => from_bits(bits, Scalar::F16),
            Self::Integer { is_signed: true, .. } => signed,
            Self::Integer { .. } => bits.into(),
        }
    }
}

/// The first lane takes the lowest bits.
fn pack(lanes: impl DoubleEndedIterator<Item = u32>, width: u8) -> u128 {
    lanes.rev().fold(0, |all, lane| all << width | u128::from(lane) & ((1 << width) - 1))
}

fn unpack(bits: u128, width: u8, count: usize) -> impl Iterator<Item = u32> {
    (0..count as u32).map(move |nth| (bits.unbounded_shr(nth * u32::from(width)) & ((1 << width) - 1)) as u32)
}

fn to_bits(value: f64, scalar: Scalar) -> u32 {
    match scalar {
        Scalar::F32 => (value as f32).to_bits(),
        Scalar::F16 => f16::from_f64(value).to_bits().into(),
        _ => value as i64 as u32,
    }
}

fn from_bits(bits: u32, scalar: Scalar) -> f64 {
    match scalar {
        Scalar::F32 => f32::from_bits(bits).into(),
        Scalar::F16 => f16::from_bits(bits as u16).into(),
        Scalar::I32 => (bits as i32).into(),
        _ => bits.into(),
    }
}

impl Numbers {
    /// Without the scalar, if that is abstract.
    fn type_name(&self) -> String {
        let scalar = match self.scalar {
            Scalar::F64 => "f64",
            Scalar::F32 => "f32",
            Scalar::F16 => "f16",
            Scalar::I32 => "i32",
            Scalar::U32 => "u32",
            _ => "",
        };
        let template = if scalar.is_empty() { String::new() } else { format!("<{scalar}>") };
        match (self.values.len() / self.rows, self.rows) {
            (1, 1) => scalar.to_owned(),
            (1, rows) => format!("vec{rows}{template}"),
            (columns, rows) => format!("mat{columns}x{rows}{template}"),
        }
    }

    /// `None` for an infinity or a NaN, which is an error in a constant.
    fn literal(&self) -> Option<String> {
        let is_integer = matches!(self.scalar, Scalar::I32 | Scalar::U32);
        let number =
            |value: &f64| value.is_finite().then(|| if is_integer { format!("{value}") } else { format!("{value:?}") });
        Some(format!(
            "{}({})",
            self.type_name(),
            self.values.iter().map(number).collect::<Option<Vec<_>>>()?.join(", ")
        ))
    }
}
