//! Writes what the fragment kernel interpolates from: a triangle's planes, and its vertices' values.

use fearless_simd::f32x4;
use fearless_simd::prelude::*;
use spirkit_runtime::Span;

use super::chunk::Chunk;
use crate::exchange::{RECORDS, ROW_WORDS, Row, VertexLayout, triangle};

/// Of one record.
pub fn rows(layout: VertexLayout) -> u32 {
    triangle::WORDS / ROW_WORDS + 3 * layout.varying_rows
}

/// Of the triangle in one lane of a chunk, from a row of a list on. `shaded` has its batch's vertices.
#[inline(always)]
pub fn write<S: Simd, const N: usize>(
    simd: S,
    list: Span<'_>,
    row: u32,
    chunk: &Chunk<N>,
    lane: usize,
    shaded: &[Row],
    layout: VertexLayout,
) {
    let (own, mut head) = (&chunk.triangles[lane], [0.0f32; triangle::WORDS as usize]);
    let mut set = |field: u32, words: &[f32]| head[field as usize..][..words.len()].copy_from_slice(words);
    set(triangle::ORIGIN, &[chunk.origin[0][lane] as f32, chunk.origin[1][lane] as f32]);
    set(triangle::PRIMITIVE_ID, &[f32::from_bits(own.id)]);
    set(triangle::IS_FRONT, &[f32::from_bits(own.is_front.into())]);
    for (field, [a, b, c, d]) in [triangle::AT_ORIGIN, triangle::ACROSS, triangle::DOWN].into_iter().zip(&chunk.planes)
    {
        set(field, &[a[lane], b[lane], c[lane], d[lane]]);
    }
    set(triangle::WS, &chunk.ws[lane]);
    let mut at = 4 * u64::from(RECORDS + row * ROW_WORDS);
    list.put(at, head);
    at += size_of_val(&head) as u64;

    let varyings = |nth: usize| {
        &shaded[usize::from(own.vertices[nth]) * layout.rows() as usize + 1..][..layout.varying_rows as usize]
    };
    for ((&first, &second), &third) in varyings(0).iter().zip(varyings(1)).zip(varyings(2)) {
        let origin = f32x4::load_array(simd, first);
        list.put(at, [first, difference(origin, second), difference(origin, third)]);
        at += size_of::<[Row; 3]>() as u64;
    }
}

/// Equal infinities differ by zero, and not by NaN, so that a point's fragments get just what its vertex has.
#[inline(always)]
fn difference<S: Simd>(from: f32x4<S>, to: Row) -> Row {
    let to = f32x4::load_array(from.simd, to);
    to.simd_eq(from).select(f32x4::splat(from.simd, 0.0), to - from).to_array()
}
