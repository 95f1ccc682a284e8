//! The vertex kernel: each invocation fetches one listed vertex's attributes, shades it and stores the result.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use spirkit_ir::scalar::{Num, Prim};
use spirkit_ir::{ScalarKind, Shader, Space, Value};
use spirkit_spirv::BuiltIn;

use super::Linked;
use super::code::{Code, Words, wrap};
use super::interface::{Port, Slot, of_subgroups};
use crate::exchange::{self, LIST_WORDS, ROW_WORDS, VERTEX_GROUP, VertexLayout, vertex_list};
use crate::state::Attribute;

/// Of clip distances, and of cull distances.
pub const MOST_DISTANCES: u32 = 8;

#[derive(PartialEq)]
pub struct VertexKey {
    pub attributes: Arc<[Attribute]>,
    pub draws_points: bool,
}

pub fn provides(space: Space, built_in: BuiltIn) -> Option<(Num, u32)> {
    use BuiltIn as B;
    match (space, built_in) {
        (Space::Input, B::VertexIndex | B::InstanceIndex | B::ViewIndex) => Some((Num::I32, 1)),
        (Space::Input, B::BaseVertex | B::BaseInstance | B::DrawIndex) => Some((Num::I32, 1)),
        (Space::Input, _) => of_subgroups(built_in),
        (_, B::Position) => Some((Num::F32, 4)),
        (_, B::PointSize) => Some((Num::F32, 1)),
        (_, B::ClipDistance | B::CullDistance) => Some((Num::F32, MOST_DISTANCES)),
        _ => None,
    }
}

pub fn kernel(linked: &Linked, key: &VertexKey) -> Shader {
    let mut shader = linked.vertex.clone();
    wrap(&mut shader, VERTEX_GROUP, |code, shade| {
        let thread = code.built_in(BuiltIn::WorkgroupId, 1);
        let list = code.buffer(exchange::LISTS, "the list of vertices", false).skip_each(thread, 4 * LIST_WORDS);
        let (number, count) = (code.built_in(BuiltIn::GlobalInvocationId, 0), list.int(vertex_list::COUNT));
        let is_listed = code.below(number, count);
        code.when(is_listed, || {
            let index = list.skip(number).int(vertex_list::WORDS);
            let instance = list.skip(count).skip(number).int(vertex_list::WORDS);
            let stored = list.skip(code.int(vertex_list::WORDS)).skip(count).skip(count);
            let mut inputs = Inputs { code, key, list, stored, index, instance, fetched: FxHashMap::default() };
            linked.vertex_interface.inputs.iter().for_each(|port| inputs.fill(port));
            shade();
        });
        let shaded = code.buffer(exchange::VERTICES, "the shaded vertices", true).skip(list.int(vertex_list::OUTPUT));
        let words = outputs(code, linked, key);
        let own = shaded.skip_each(number, 4 * words.len() as u32);
        // The lanes past the list store too, which lets the JIT move whole rows.
        for (word, (value, port)) in (0..).zip(words) {
            let store = || own.set(word, code.select(is_listed, value, code.int(0)));
            match port {
                Some(port) => code.blaming(port.origin, store),
                None => store(),
            }
        }
    });
    shader
}

struct Inputs<'c, 'a> {
    code: &'c Code<'a>,
    key: &'c VertexKey,
    list: Words<'c, 'a>,
    /// For each attribute, how many elements its buffer holds.
    stored: Words<'c, 'a>,
    index: Value,
    instance: Value,
    /// By location.
    fetched: FxHashMap<u32, [Value; 4]>,
}

impl Inputs<'_, '_> {
    fn fill(&mut self, port: &Port) {
        let word = |slot| match slot {
            Slot::BuiltIn(BuiltIn::VertexIndex, _) => self.index,
            Slot::BuiltIn(BuiltIn::InstanceIndex, _) => self.instance,
            Slot::BuiltIn(BuiltIn::BaseVertex, _) => self.list.int(vertex_list::BASE_VERTEX),
            Slot::BuiltIn(BuiltIn::BaseInstance, _) => self.list.int(vertex_list::BASE_INSTANCE),
            Slot::BuiltIn(BuiltIn::DrawIndex, _) => self.list.int(vertex_list::DRAW_INDEX),
            Slot::BuiltIn(BuiltIn::ViewIndex, _) => self.list.int(vertex_list::VIEW),
            Slot::BuiltIn(built_in, component) => self.code.built_in(built_in, component),
            Slot::Component(word) | Slot::SecondSource(word) => self.attribute(word / 4, port)[word as usize % 4],
        };
        let words: Vec<Value> = port.slots().into_iter().map(word).collect();
        port.write(self.code, &words);
    }

    fn attribute(&mut self, location: u32, port: &Port) -> [Value; 4] {
        let Self { code, key, stored, index, instance, .. } = *self;
        let found =
            (0..).zip(&*key.attributes).find(|(_, it)| it.location == location && it.format.scalar().bits == 32);
        *self.fetched.entry(location).or_insert_with(|| {
            let Some((nth, attribute)) = found else {
                let one = if port.scalar.kind == ScalarKind::Float { code.float(1.0) } else { code.int(1) };
                return [code.int(0), code.int(0), code.int(0), one];
            };
            let name = format!("vertex buffer {}", attribute.buffer);
            let mut element = code.buffer(exchange::vertex_buffer(attribute.buffer), &name, false);
            let number = if attribute.per_instance { instance } else { index };
            if attribute.stride > 0 {
                element = element.skip_each(number, attribute.stride);
            }
            let format = attribute.format;
            let load = |byte: u32| element.at_byte(attribute.offset.saturating_add(byte), format.word());
            let words: Vec<Value> = code.blaming(port.origin, || format.word_offsets().map(load).collect());
            // The engines check each word alone, and Vulkan the whole attribute.
            let (is_whole, zero) = (code.below(number, stored.int(nth)), code.constant(format.word(), 0));
            let checked = |word| code.apply(Prim::Select, format.word(), &[is_whole, word, zero]);
            code.decode(format, &words.into_iter().map(checked).collect::<Vec<_>>())
        })
    }
}

/// The words of the shaded vertex, each with the output that it comes from.
fn outputs<'l>(code: &Code<'_>, linked: &'l Linked, key: &VertexKey) -> Vec<(Value, Option<&'l Port>)> {
    let layout = linked.vertex_layout(key);
    let extras = (1 + layout.varying_rows) * ROW_WORDS;
    let mut words = vec![(code.int(0), None); (layout.rows() * ROW_WORDS) as usize];
    for port in &linked.vertex_interface.outputs {
        for (slot, value) in port.slots().into_iter().zip(port.read(code)) {
            let for_rasterizer = match slot {
                Slot::BuiltIn(BuiltIn::Position, axis) => Some(axis),
                Slot::BuiltIn(BuiltIn::PointSize, _) if key.draws_points => Some(extras + VertexLayout::POINT_SIZE),
                Slot::BuiltIn(BuiltIn::CullDistance, number) => {
                    let (culled, blamed) = &mut words[(extras + VertexLayout::CULLED) as usize];
                    let bit = code.select(code.fless(value, code.float(0.0)), code.int(1 << number), code.int(0));
                    (*culled, *blamed) = (code.or(*culled, bit), Some(port));
                    None
                }
                _ => None,
            };
            let as_varying = linked.varyings.binary_search(&slot).ok().map(|at| ROW_WORDS + at as u32);
            for word in for_rasterizer.into_iter().chain(as_varying) {
                words[word as usize] = (value, Some(port));
            }
        }
    }
    words
}
