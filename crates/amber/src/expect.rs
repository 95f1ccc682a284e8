//! Judges expectations, and says how they fail.

use std::cmp::Ordering;
use std::fmt;

use spirkit_data::{Number, ScalarExt};
use spirkit_ir::{Arena, Scalar, ScalarKind};

use crate::element::Field;
use crate::number::{float_bits, widened};
use crate::script::{Buffer, Comparison, Distance, Expectation, Tolerance, Tolerances, Values};

/// For floats with no tolerance of their own. It is less than one step of an f32.
const DEFAULT_TOLERANCE: Tolerance = Tolerance::Percent(1e-6);
/// Half a step of an 8-bit component, on a scale of 0 to 1.
const DEFAULT_COLOUR_TOLERANCE: Tolerance = Tolerance::Absolute(0.002);
const MAX_DIFFERENCES_SHOWN: usize = 8;

/// A one-line summary, and a line for each of the first differences.
pub struct Mismatch {
    pub summary: String,
    pub details: Vec<String>,
}

impl From<String> for Mismatch {
    fn from(summary: String) -> Self {
        Self { summary, details: Vec::new() }
    }
}

pub fn judge(expectation: &Expectation, buffer: &Buffer, buffers: &Arena<Buffer>) -> Result<(), Mismatch> {
    match *expectation {
        Expectation::Values { ref values, comparison, ref tolerances } => {
            listed(buffer, values, comparison, tolerances)
        }
        Expectation::Colour { origin, size, ref colour, scale, ref tolerances } => {
            rectangle(buffer, origin, size, (colour, scale), tolerances)
        }
        Expectation::SameAs(other) => {
            same(buffer, &buffers[other]).and_then(|()| same_stencils(buffer, &buffers[other]))
        }
        Expectation::Near { other, distance, limit } => {
            let (name, found) = match distance {
                Distance::RootMeanSquare => ("root mean square error", root_mean_square(buffer, &buffers[other])),
                Distance::EarthMovers => ("earth mover's distance", earth_movers(buffer, &buffers[other])),
            };
            let between = format!("`{}` and `{}`", buffer.name, buffers[other].name);
            if found <= limit {
                Ok(())
            } else {
                Err(format!("the {name} of {between} is {found}, over {limit}").into())
            }
        }
    }
}

fn listed(buffer: &Buffer, values: &Values, comparison: Comparison, tolerances: &Tolerances) -> Result<(), Mismatch> {
    let Values { offset, ref element, ref bits } = *values;
    let end = offset.saturating_add(element.field(bits.len() - 1).end());
    if end > buffer.bytes.len() as u64 {
        return Err(format!("`{}` has {} bytes, and these values need {end}", buffer.name, buffer.bytes.len()).into());
    }
    let mut differences = Differences::default();
    for (index, &wanted) in bits.iter().enumerate() {
        let Field { offset: within, scalar, row } = element.field(index);
        let at = offset + within;
        let found = scalar.load(&buffer.bytes, at);
        let tolerance = tolerances.of_component(row);
        if !holds(scalar, found, comparison, wanted, tolerance) {
            differences.add(|| {
                let within = tolerance.map(|tolerance| format!(" within {tolerance}")).unwrap_or_default();
                let wide = widened(scalar);
                let found = Number::from_bits(scalar, found).to_bits(wide).unwrap_or(found);
                let [found, wanted] = [found, wanted].map(|bits| wide.show(bits));
                format!("byte {at}: found {found}, expected {comparison}{wanted}{within}")
            });
        }
    }
    differences.verdict(bits.len(), &format!("values of `{}`", buffer.name))
}

fn holds(scalar: Scalar, found: u64, comparison: Comparison, wanted: u64, tolerance: Option<Tolerance>) -> bool {
    let (order, is_equal) = match [Number::from_bits(scalar, found), Number::from_bits(widened(scalar), wanted)] {
        [Number::Integer(found), Number::Integer(wanted)] => {
            let is_near = tolerance.is_some_and(|it| (found - wanted).abs() as f64 <= it.around(wanted as f64));
            (Some(found.cmp(&wanted)), found == wanted || is_near)
        }
        numbers => {
            let [value, wanted] = numbers.map(Number::to_f64);
            // A half equals what the same number gives as data, and what a shader would round it to.
            if [float_bits(scalar, wanted), scalar.round(wanted)].contains(&found) {
                (Some(Ordering::Equal), true)
            } else {
                (value.partial_cmp(&wanted), tolerance.unwrap_or(DEFAULT_TOLERANCE).accepts(value, wanted))
            }
        }
    };
    match comparison {
        Comparison::Equal => is_equal,
        Comparison::NotEqual => !is_equal,
        Comparison::Less => order.is_some_and(Ordering::is_lt),
        Comparison::LessOrEqual => order.is_some_and(Ordering::is_le),
        Comparison::Greater => order.is_some_and(Ordering::is_gt),
        Comparison::GreaterOrEqual => order.is_some_and(Ordering::is_ge),
    }
}

fn rectangle(
    buffer: &Buffer,
    [left, top]: [u32; 2],
    [width, height]: [u32; 2],
    (colour, scale): (&[f64], f64),
    tolerances: &Tolerances,
) -> Result<(), Mismatch> {
    let name = &buffer.name;
    let layout = buffer.image_layout().ok_or_else(|| format!("`{name}` is not an image"))?;
    let [columns, rows, _] = layout.extent;
    if left.saturating_add(width) > columns || top.saturating_add(height) > rows || width == 0 || height == 0 {
        return Err(format!("`{name}` has {columns}x{rows} texels, and this rectangle is not among them").into());
    }
    let [texel_pitch, row_pitch, ..] = layout.pitches(0);
    let scalar = layout.format.scalar();
    let scale = if scalar.kind == ScalarKind::Float { scale } else { 1.0 };
    let texels = (top..top + height).flat_map(|y| (left..left + width).map(move |x| (x, y)));
    // Decoding is slow, and most texels are like the one before.
    let (mut differences, mut last_match) = (Differences::default(), None);
    for (x, y) in texels {
        let start = (u64::from(y) * row_pitch + u64::from(x) * texel_pitch) as usize;
        let bytes = &buffer.bytes[start..start + layout.format.size() as usize];
        if last_match == Some(bytes) {
            continue;
        }
        let found = layout.format.decode(bytes).map(|bits| Number::from_bits(scalar, bits).to_f64());
        let matches = colour.iter().enumerate().all(|(index, &wanted)| {
            let tolerance = tolerances.of_component(index).unwrap_or(DEFAULT_COLOUR_TOLERANCE);
            layout.format.channels()[index].is_none() || tolerance.accepts(found[index], wanted / scale)
        });
        if matches {
            last_match = Some(bytes);
        } else {
            differences.add(|| {
                let found = found[..colour.len()].iter().map(|component| (component * scale * 1000.0).round() / 1000.0);
                format!("texel {x}, {y}: found {}, expected {}", spaced(found), spaced(colour.iter()))
            });
        }
    }
    differences.verdict(width as usize * height as usize, &format!("texels of `{name}`"))
}

fn spaced(items: impl Iterator<Item = impl ToString>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(" ")
}

/// Bit for bit, padding included: a shader may see the buffer as another type.
fn same(buffer: &Buffer, other: &Buffer) -> Result<(), Mismatch> {
    let Some(first) = buffer.bytes.iter().zip(&other.bytes).position(|(a, b)| a != b) else { return Ok(()) };
    let fields = buffer.element.fields_in(&buffer.bytes);
    let total = fields.len();
    let mut differences = Differences::default();
    for field in fields {
        let [found, wanted] = [buffer, other].map(|it| field.load(&it.bytes));
        if found != wanted {
            differences.add(|| {
                let [found, wanted] = [found, wanted].map(|bits| field.scalar.show(bits));
                format!("byte {}: found {found}, and `{}` has {wanted}", field.offset, other.name)
            });
        }
    }
    differences.verdict(total, &format!("values of `{}`", buffer.name))?;
    Err(format!("`{}` and `{}` differ in their padding, first at byte {first}", buffer.name, other.name).into())
}

fn same_stencils(buffer: &Buffer, other: &Buffer) -> Result<(), Mismatch> {
    let Some((found, wanted)) = buffer.stencils().zip(other.stencils()) else { return Ok(()) };
    let mut differences = Differences::default();
    for (texel, (found, wanted)) in found.zip(wanted).enumerate().filter(|(_, (found, wanted))| found != wanted) {
        differences.add(|| format!("texel {texel}: found {found}, and `{}` has {wanted}", other.name));
    }
    differences.verdict(buffer.bytes.len() / buffer.element.size, &format!("stencil values of `{}`", buffer.name))
}

/// The first few are described, and the rest only counted.
#[derive(Default)]
struct Differences {
    count: usize,
    described: Vec<String>,
}

impl Differences {
    fn add(&mut self, describe: impl FnOnce() -> String) {
        self.count += 1;
        if self.count <= MAX_DIFFERENCES_SHOWN {
            self.described.push(describe());
        }
    }

    fn verdict(self, total: usize, what: &str) -> Result<(), Mismatch> {
        let Self { count, described: mut details } = self;
        if count == 0 {
            return Ok(());
        }
        if count > details.len() {
            details.push(format!("and {} more", count - details.len()));
        }
        let verb = if count == 1 { "is" } else { "are" };
        Err(Mismatch { summary: format!("{count} of {total} {what} {verb} not as expected"), details })
    }
}

fn numbers(buffer: &Buffer) -> impl Iterator<Item = f64> {
    buffer.element.fields_in(&buffer.bytes).map(|it| Number::from_bits(it.scalar, it.load(&buffer.bytes)).to_f64())
}

fn root_mean_square(buffer: &Buffer, other: &Buffer) -> f64 {
    let squares = numbers(buffer).zip(numbers(other)).map(|(a, b)| (a - b).powi(2));
    let (sum, count) = squares.fold((0.0, 0u64), |(sum, count), square| (sum + square, count + 1));
    (sum / count.max(1) as f64).sqrt()
}

/// Between the histograms of the channel that differs most, from 0 to 1.
fn earth_movers(buffer: &Buffer, other: &Buffer) -> f64 {
    const BINS: usize = 256;
    let channels = buffer.element.components();
    let mut surpluses = vec![[0i64; BINS]; channels];
    for (side, sign) in [(buffer, 1), (other, -1)] {
        for (index, field) in side.element.fields_in(&side.bytes).enumerate() {
            surpluses[index % channels][field.load(&side.bytes) as usize] += sign;
        }
    }
    // What a bin has too much, or too little, is carried on to the next.
    let work = |bins: &[i64; BINS]| {
        let (mut carried, mut work) = (0, 0);
        for surplus in bins {
            carried += surplus;
            work += carried.abs();
        }
        work
    };
    let texels = (buffer.bytes.len() / buffer.element.size).max(1);
    surpluses.iter().map(work).max().unwrap_or(0) as f64 / (texels * BINS) as f64
}

impl Tolerance {
    fn around(self, wanted: f64) -> f64 {
        match self {
            Self::Absolute(amount) => amount,
            Self::Percent(percent) => wanted.abs() * percent / 100.0,
        }
    }

    fn accepts(self, found: f64, wanted: f64) -> bool {
        let is_near = wanted.is_finite() && (found - wanted).abs() <= self.around(wanted);
        is_near || found == wanted || found.is_nan() && wanted.is_nan()
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absolute(amount) => write!(f, "{amount}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}

/// As the words before the expected value.
impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Equal => "",
            Self::NotEqual => "anything but ",
            Self::Less => "less than ",
            Self::LessOrEqual => "at most ",
            Self::Greater => "more than ",
            Self::GreaterOrEqual => "at least ",
        })
    }
}
