//! Results as text for people, and as JSON.

use std::fmt::Write;
use std::ops::Range;

use spirkit_data::{Number, ScalarExt};
use spirkit_ir::Scalar;
use spirkit_runtime::image::{Format, ImageLayout, Numeric};
use spirkit_text::harmless_json;

use super::{Resource, Results};
use crate::interface::{Array, Leaf, Node, TypeKind, join};

/// A longer value goes on rows of its own.
const LINE: usize = 100;
const SCALARS_IN_A_ROW: u64 = 8;
/// What is left of a long array: its first and last rows, or within a row its first and last elements.
const KEPT: (u64, u64) = (4, 2);
/// The same within a row of vectors or structs, such as an image's.
const KEPT_WIDE: (u64, u64) = (2, 1);

/// Of the generated inputs, how many are shown with their values.
const MOST_GENERATED: usize = 32;

#[derive(Clone, Debug)]
pub struct GeneratedValue {
    pub name: String,
    pub value: String,
    /// Whether it holds integers, which may be what led an access astray.
    pub may_index: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Notation {
    Json,
    Full,
    Abridged,
}

/// The indices that are shown, with `None` for a gap.
fn shown(indices: Range<u64>, notation: Notation, (first, last): (u64, u64)) -> impl Iterator<Item = Option<u64>> {
    let is_long = notation == Notation::Abridged && indices.end - indices.start > first + last + 2;
    let gap = if is_long { indices.start + first..indices.end - last } else { indices.end..indices.end };
    (indices.start..gap.start).map(Some).chain(is_long.then_some(None)).chain((gap.end..indices.end).map(Some))
}

struct Printer<'a> {
    results: &'a Results<'a>,
    bytes: &'a [u8],
    notation: Notation,
    /// Whether floats are rounded to three decimals.
    is_coarse: bool,
}

impl Results<'_> {
    /// A line or a few for each member of what the shader changed. Names are the module's, and may hold anything.
    pub fn text(&self, abridged: bool) -> Vec<String> {
        let (mut lines, mut unchanged) = (Vec::new(), Vec::new());
        for (resource, changed) in self.outputs() {
            if changed {
                let bytes = resource.decode(&self.contents[resource.memory]);
                let initial = self.initial(resource.memory);
                let notation = if abridged { Notation::Abridged } else { Notation::Full };
                let is_coarse = abridged && resource.image.is_some_and(|image| is_coarse(image.format));
                let printer = Printer { results: self, bytes: &bytes, notation, is_coarse };
                printer.members(resource, resource.node, &resource.prefix, &resource.decode(&initial), &mut lines);
            } else {
                unchanged.push(&resource.name);
            }
        }
        if !unchanged.is_empty() {
            lines.push(format!("unchanged: {}", spirkit_data::list(unchanged).replace('`', "")));
        }
        if lines.is_empty() {
            lines.push("the shader has nothing to write to".into());
        }
        lines
    }

    /// What was generated beside given values and may have shaped the result, as the shader found it. Images are left
    /// out, and long arrays are abridged.
    pub fn generated(&self) -> Vec<GeneratedValue> {
        if !self.plan.has_given {
            return Vec::new();
        }
        let value = |name: &String| {
            let resource = self.plan.find(name).ok().filter(|it| it.is_read && it.image.is_none())?;
            let bytes = self.initial(resource.memory);
            let printer = Printer { results: self, bytes: &bytes, notation: Notation::Abridged, is_coarse: false };
            let scalars = self.plan.types().scalars(resource.node.ty);
            let may_index = scalars.iter().any(|scalar| scalar.is_integer());
            Some(GeneratedValue { name: name.clone(), value: printer.inline(resource.node), may_index })
        };
        self.plan.generated.iter().filter_map(value).take(MOST_GENERATED).collect()
    }

    /// Appends one object, with a member for each resource that the shader may write.
    pub fn write_json(&self, out: &mut String) {
        out.push('{');
        for (nth, (resource, _)) in self.outputs().enumerate() {
            _ = write!(out, "{}{}:", if nth == 0 { "" } else { "," }, quote(&resource.name));
            self.write_json_of(resource, out);
        }
        out.push('}');
    }

    pub(super) fn write_json_of(&self, resource: &Resource, out: &mut String) {
        let bytes = resource.decode(&self.contents[resource.memory]);
        Printer { results: self, bytes: &bytes, notation: Notation::Json, is_coarse: false }.write(resource.node, out);
    }

    pub(super) fn show(&self, leaf: Leaf, bits: u64) -> String {
        match leaf {
            Leaf::Scalar(scalar) => scalar.show(bits),
            Leaf::Pointer => self.show_address(bits),
        }
    }

    /// As what it points at, since its bits differ by device.
    fn show_address(&self, address: u64) -> String {
        match self.contents.place_of(address) {
            Some(place) => {
                let offset = if place.offset == 0 { String::new() } else { format!("+{}", place.offset) };
                format!("&{}{offset}", self.plan.job.memories[place.memory].label)
            }
            None if address == 0 => "null".into(),
            None => format!("{address:#x}"),
        }
    }
}

fn describe_image(image: ImageLayout) -> String {
    let [width, height, depth] = image.extent;
    let sides = match depth * image.layers {
        1 if height == 1 => width.to_string(),
        1 => format!("{width}x{height}"),
        slices => format!("{width}x{height}x{slices}"),
    };
    format!("{sides} texels of {}", image.format)
}

/// Whether three decimals tell all of a format's levels apart.
fn is_coarse(format: Format) -> bool {
    matches!(format.numeric(), Numeric::Unorm | Numeric::Snorm)
        && format.channels().iter().flatten().all(|it| it.bits <= 8)
}

fn quote(text: &str) -> String {
    harmless_json(&serde_json::Value::from(text).to_string()).into_owned()
}

impl Printer<'_> {
    fn members(&self, resource: &Resource, node: Node, path: &str, initial: &[u8], lines: &mut Vec<String>) {
        let types = self.results.plan.types();
        match &types[node.ty].kind {
            TypeKind::Struct { fields, .. } => {
                for field in fields {
                    self.members(resource, node.field(field), &join(path, &format!(".{}", field.name)), initial, lines);
                }
            }
            &TypeKind::Array(array) => {
                let count = types.count(node, array, self.bytes.len());
                let declared = || types.array_name(Array { count: Some(count), ..array });
                let ty = resource.image.map_or_else(declared, describe_image);
                let is_short = count.saturating_mul(types[array.element].leaves) <= 2 * SCALARS_IN_A_ROW;
                let whole = is_short.then(|| Printer { notation: Notation::Full, ..*self }.inline(node));
                match whole.filter(|value| value.len() <= LINE) {
                    Some(value) => lines.push(format!("{path}: {ty} = {value}")),
                    None => self.rows(format!("{path}: {ty}"), node, array, initial, lines),
                }
            }
            _ => lines.push(format!("{path}: {} = {}", types.name(node.ty), self.inline(node))),
        }
    }

    /// When abridging, only from the first element that changed to the last.
    fn rows(&self, heading: String, node: Node, array: Array, initial: &[u8], lines: &mut Vec<String>) {
        let types = self.results.plan.types();
        let count = types.count(node, array, self.bytes.len());
        let changed = |&index: &u64| {
            let bytes = node.element(array, index).offset as usize..;
            let size = types[array.element].size as usize;
            self.bytes[bytes.clone()][..size] != initial[bytes][..size]
        };
        let range = match ((0..count).find(changed), (0..count).rfind(changed)) {
            _ if self.notation == Notation::Full || count <= 8 * SCALARS_IN_A_ROW / types[array.element].leaves => {
                0..count
            }
            (Some(first), Some(last)) => first..last + 1,
            _ => return lines.push(format!("{heading}, unchanged")),
        };
        lines.push(match (range.start, range.end - range.start) {
            (_, length) if length == count => heading,
            (only, 1) => format!("{heading}, changed at [{only}]"),
            (first, _) => format!("{heading}, changed from [{first}] to [{}]", range.end - 1),
        });
        let is_struct = matches!(types[array.element].kind, TypeKind::Struct { .. });
        let in_a_row = if is_struct { 1 } else { (SCALARS_IN_A_ROW / types[array.element].leaves).max(1) };
        let width = format!("[{}]", range.end.saturating_sub(1)).len();
        for row in shown(0..(range.end - range.start).div_ceil(in_a_row), self.notation, KEPT) {
            lines.push(row.map_or(format!("  {:>width$}", "..."), |row| {
                let first = range.start + row * in_a_row;
                let elements = (first..range.end.min(first + in_a_row)).map(|at| self.inline(node.element(array, at)));
                format!("  {:>width$} {}", format!("[{first}]"), elements.collect::<Vec<_>>().join(", "))
            }));
        }
    }

    fn inline(&self, node: Node) -> String {
        let mut text = String::new();
        self.write(node, &mut text);
        text
    }

    fn write(&self, node: Node, out: &mut String) {
        let types = self.results.plan.types();
        let is_json = self.notation == Notation::Json;
        let separator = if is_json { "," } else { ", " };
        let comma = |nth: usize| if nth == 0 { "" } else { separator };
        match &types[node.ty].kind {
            &TypeKind::Scalar(scalar) => self.write_scalar(scalar, scalar.load(self.bytes, node.offset), out),
            TypeKind::Pointer { .. } => self.write_address(Scalar::U64.load(self.bytes, node.offset), out),
            &TypeKind::Array(array) => {
                out.push('[');
                let kept = if types[array.element].leaves > 1 { KEPT_WIDE } else { KEPT };
                for (nth, index) in
                    shown(0..types.count(node, array, self.bytes.len()), self.notation, kept).enumerate()
                {
                    out.push_str(comma(nth));
                    match index {
                        Some(index) => self.write(node.element(array, index), out),
                        None => out.push_str("..."),
                    }
                }
                out.push(']');
            }
            TypeKind::Struct { fields, .. } => {
                out.push('{');
                for (nth, field) in fields.iter().enumerate() {
                    let name = if is_json { quote(&field.name) + ":" } else { format!("{}: ", field.name) };
                    _ = write!(out, "{}{name}", comma(nth));
                    self.write(node.field(field), out);
                }
                out.push('}');
            }
            TypeKind::Opaque => out.push_str("null"),
        }
    }

    /// JSON has no infinities or NaNs, so those are strings.
    fn write_scalar(&self, scalar: Scalar, bits: u64, out: &mut String) {
        match Number::from_bits(scalar, bits) {
            Number::Float(level) if self.is_coarse => _ = write!(out, "{level:.3}"),
            Number::Float(float) if !float.is_finite() && self.notation == Notation::Json => {
                out.push_str(&quote(&scalar.show(bits)));
            }
            _ => scalar.write(bits, out),
        }
    }

    fn write_address(&self, address: u64, out: &mut String) {
        let text = self.results.show_address(address);
        out.push_str(&if self.notation == Notation::Json && address != 0 { quote(&text) } else { text });
    }
}
