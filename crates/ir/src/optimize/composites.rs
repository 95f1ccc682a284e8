//! Folding of the instructions that only move parts about.
//!
//! For a vector, each component is traced back through inserts, shuffles and constructs to where it comes from, and the
//! instruction becomes the one that takes them all straight from there. So the four extracts and the construct of
//! `vec4(v.y, v.x, w.z, w.w)` become one shuffle, and a vector that is set one component at a time one construct.

use smallvec::SmallVec;

use super::fold::{Folded, Site, may_declare};
use super::variables::fixed_index;
use crate::{ConstantId, ConstantValue, Op, Type, Value};

/// How many instructions a component is traced through.
const DEEPEST_TRACE: usize = 6;

/// The most parts of a matrix or an aggregate that an insert is turned into a construct of.
const MOST_PARTS: usize = 16;

pub(super) fn fold(site: &mut Site<'_, '_>) -> Option<Folded> {
    let args = site.inst.args.clone();
    let is_vector = matches!(site.editor.shader.types[site.ty], Type::Vector { .. });
    match site.inst.op.clone() {
        Op::Access => access(site, &args),
        Op::Extract(path) => extract(site, args[0], &path),
        Op::ExtractDynamic => Some(site.rewrite(Op::Extract(vec![known_index(site, args[0], args[1])?]), &args[..1])),
        Op::InsertDynamic => Some(site.rewrite(Op::Insert(vec![known_index(site, args[0], args[2])?]), &args[..2])),
        Op::Construct | Op::Insert(_) | Op::Shuffle(_) if is_vector => vector(site),
        Op::Construct => construct(site, &args),
        Op::Insert(path) => insert(site, args[0], args[1], &path),
        _ => None,
    }
}

fn known_index(site: &Site<'_, '_>, vector: Value, index: Value) -> Option<u32> {
    fixed_index(site.editor.shader, site.editor.function, site.editor.type_of(vector), index)
}

/// A chain from a chain is one chain.
fn access(site: &mut Site<'_, '_>, args: &[Value]) -> Option<Folded> {
    if args.len() == 1 {
        return Some(Folded::Value(args[0]));
    }
    let inner = site.editor.function.source(args[0]).filter(|inner| inner.op == Op::Access)?;
    if site.is_decorated(args[0]) {
        return None;
    }
    Some(site.rewrite(Op::Access, &[&inner.args[..], &args[1..]].concat()))
}

/// A part of a constant that no pipeline can change.
fn constant_part(site: &mut Site<'_, '_>, whole: Value, index: u32) -> Option<Value> {
    let constant =
        site.editor.function.as_constant(whole).filter(|&it| site.editor.shader.constants[it].symbol.is_none())?;
    let part = site.editor.shader.constant_part(constant, index)?;
    let scalar = site.editor.shader.types[site.editor.shader.constants[part].ty].scalar();
    if scalar.is_some_and(|scalar| site.facts.constraints.storage_only.contains(&scalar)) {
        return None;
    }
    Some(site.editor.constant(part))
}

fn extract(site: &mut Site<'_, '_>, mut whole: Value, path: &[u32]) -> Option<Folded> {
    let mut path = path.to_vec();
    // A long run of inserts into other parts is skipped a stretch in each round.
    for _ in 0..256 {
        let Some(&index) = path.first() else { return Some(Folded::Value(whole)) };
        if let Some(part) = constant_part(site, whole, index) {
            (whole, path) = (part, path[1..].to_vec());
            continue;
        }
        let Some(source) = site.editor.function.source(whole) else { break };
        let is_vector = matches!(site.editor.type_of(whole), Type::Vector { .. });
        (whole, path) = match &source.op {
            Op::Extract(outer) if !site.is_decorated(whole) => (source.args[0], [&outer[..], &path].concat()),
            Op::Insert(at) if path.starts_with(at) => (source.args[1], path[at.len()..].to_vec()),
            Op::Insert(at) if !at.starts_with(&path) => (source.args[0], path),
            Op::Construct | Op::Shuffle(_) if is_vector => match step(site, whole, index as u8) {
                Some((scalar, None)) => (scalar, Vec::new()),
                Some((vector, Some(lane))) => (vector, vec![lane.into()]),
                None => break,
            },
            Op::Construct if source.args.len() as u32 == site.editor.shader.part_count(site.editor.ty(whole)) => {
                (source.args[index as usize], path[1..].to_vec())
            }
            _ => break,
        };
    }
    Some(if path.is_empty() { Folded::Value(whole) } else { site.rewrite(Op::Extract(path), &[whole]) })
}

/// Where the instruction that made a vector took one component from: a scalar, or a lane of another vector.
fn step(site: &Site<'_, '_>, vector: Value, lane: u8) -> Option<(Value, Option<u8>)> {
    let source = site.editor.function.source(vector)?;
    let mut lanes = source.args.iter().flat_map(|&arg| {
        let count = site.editor.lanes(arg) as u8;
        (0..count).map(move |lane| (arg, (count > 1).then_some(lane)))
    });
    match &source.op {
        Op::Construct => lanes.nth(lane.into()),
        Op::Shuffle(picks) => lanes.nth(picks[usize::from(lane)]?.into()),
        Op::Insert(path) if path[0] == u32::from(lane) => Some((source.args[1], None)),
        Op::Insert(_) => Some((source.args[0], Some(lane))),
        _ => None,
    }
}

/// The ways to get one component with no further instruction.
#[derive(Clone, Copy, Default)]
struct Component {
    scalar: Option<Value>,
    lane: Option<(Value, u8)>,
    constant: Option<ConstantId>,
    /// Whether it was a scalar before it was in any vector.
    began_as_scalar: bool,
}

fn trace(site: &mut Site<'_, '_>, vector: Value, lane: u8, depth: usize) -> Component {
    let mut found = Component::default();
    let mut next = step(site, vector, lane);
    for _ in 0..depth {
        match next {
            Some((vector, Some(lane))) => {
                (found.lane, found.began_as_scalar) = (Some((vector, lane)), false);
                next = constant_part(site, vector, lane.into())
                    .map(|part| (part, None))
                    .or_else(|| step(site, vector, lane));
            }
            Some((scalar, None)) => {
                let function = &site.editor.function;
                (found.scalar, found.began_as_scalar) = (Some(scalar), true);
                found.constant = function.as_constant(scalar).filter(|&it| site.editor.shader.is_fixed(it));
                next = match function.source(scalar).map(|source| (&source.op, source.args.first())) {
                    Some((Op::Extract(path), Some(&from))) if site.editor.lanes(from) > 1 => {
                        Some((from, Some(path[0] as u8)))
                    }
                    _ => None,
                };
            }
            None => break,
        }
    }
    found
}

fn vector(site: &mut Site<'_, '_>) -> Option<Folded> {
    let result = site.inst.results[0];
    if !may_declare(site.editor.shader, site.facts, site.ty) {
        return None;
    }
    // Traced all the way, the components may come from more vectors than a shuffle takes.
    [DEEPEST_TRACE, 2].into_iter().find_map(|depth| {
        let components: SmallVec<[_; 4]> =
            (0..site.editor.lanes(result) as u8).map(|lane| trace(site, result, lane, depth)).collect();
        let is_constant = components.iter().all(|component| component.constant.is_some());
        if !is_constant && components.iter().all(|component| component.began_as_scalar) {
            let scalars: Vec<_> = components.iter().filter_map(|component| component.scalar).collect();
            return Some(site.rewrite(Op::Construct, &scalars));
        }
        as_shuffle(site, &components).or_else(|| as_construct(site, &components))
    })
}

/// A constant with these parts, and zero for each that is `None` or undefined.
fn constant_vector(site: &mut Site<'_, '_>, parts: impl Iterator<Item = Option<ConstantId>>) -> Value {
    let bits: Vec<_> =
        parts.map(|part| part.and_then(|part| site.editor.shader.fixed_bits(part)).unwrap_or(0)).collect();
    site.editor.components(site.ty, &bits)
}

/// All the constants count as one vector.
fn as_shuffle(site: &mut Site<'_, '_>, components: &[Component]) -> Option<Folded> {
    let (mut vectors, mut picks) = (SmallVec::<[Value; 4]>::new(), Vec::new());
    for component in components.iter().filter(|component| component.constant.is_none()) {
        let (vector, _) = component.lane?;
        if !vectors.contains(&vector) {
            vectors.push(vector);
        }
    }
    if components.iter().any(|component| component.constant.is_some()) {
        if vectors.len() > 1 {
            return None;
        }
        let constants = constant_vector(site, components.iter().map(|component| component.constant));
        if vectors.is_empty() {
            return Some(Folded::Value(constants));
        }
        vectors.push(constants);
    }
    let ([first, second] | [first @ second]) = vectors[..] else { return None };
    for (component, at) in components.iter().zip(0..) {
        let (vector, lane) = if component.constant.is_some() { (second, at) } else { component.lane? };
        picks.push(Some(if vector == first { lane } else { site.editor.lanes(first) as u8 + lane }));
    }
    if site.editor.ty(first) == site.ty && picks.iter().zip(0..).all(|(&pick, at)| pick == Some(at)) {
        return Some(Folded::Value(first));
    }
    let is_same = site.inst.op == Op::Shuffle(picks.clone())
        && site.editor.function.is_same(site.inst.args[1], second)
        && site.inst.args[0] == first;
    Some(if is_same { Folded::Unchanged } else { site.rewrite(Op::Shuffle(picks), &[first, second]) })
}

/// A run of components that is all of some vector is taken as that vector.
fn as_construct(site: &mut Site<'_, '_>, mut components: &[Component]) -> Option<Folded> {
    let mut args = Vec::new();
    while let Some(first) = components.first() {
        let whole =
            first.lane.map(|(vector, _)| (vector, site.editor.lanes(vector) as usize)).filter(|&(vector, count)| {
                let run = components.iter().map(|component| component.lane).take(count);
                run.eq((0..count as u8).map(|lane| Some((vector, lane))))
            });
        let (arg, count) = whole.or(first.scalar.map(|scalar| (scalar, 1)))?;
        args.push(arg);
        components = &components[count..];
    }
    Some(if let [only] = args[..] { Folded::Value(only) } else { site.rewrite(Op::Construct, &args) })
}

/// A `Select` whose condition is a constant vector picks its components as a shuffle does.
pub(super) fn select_by_constants(site: &mut Site<'_, '_>) -> Option<Folded> {
    let (conditions, sides) = (site.editor.component_bits(site.inst.args[0])?, [site.inst.args[1], site.inst.args[2]]);
    let picks =
        conditions.iter().zip(0..).map(|(&bit, at)| Some(if bit != 0 { at } else { conditions.len() as u8 + at }));
    Some(site.rewrite(Op::Shuffle(picks.collect()), &sides))
}

/// A matrix or an aggregate: a constant, or something that was just taken apart.
fn construct(site: &mut Site<'_, '_>, parts: &[Value]) -> Option<Folded> {
    let (shader, function) = (&*site.editor.shader, &*site.editor.function);
    if matches!(shader.types[site.ty], Type::Array { symbolic: Some(_), .. } | Type::CooperativeMatrix { .. }) {
        return None;
    }
    let as_constant = |&part: &Value| {
        let constant = function.as_constant(part)?;
        let is_data = shader.types[shader.constants[constant].ty].scalar().is_some()
            || shader.is_aggregate(shader.constants[constant].ty);
        (is_data && shader.is_fixed(constant) && !shader.is_undefined(constant)).then_some(constant)
    };
    if let Some(constants) = parts.iter().map(as_constant).collect() {
        let constant = site.editor.shader.plain_constant(site.ty, ConstantValue::Composite(constants));
        return Some(Folded::Value(site.editor.constant(constant)));
    }
    // The composite that a part was taken from at its own position, and the path to that composite.
    let taken_from = |at: usize| match function.source(parts[at]).map(|source| (&source.op, source.args.first())) {
        Some((Op::Extract(path), Some(&whole))) if path.last() == Some(&(at as u32)) => {
            Some((whole, &path[..path.len() - 1]))
        }
        _ => None,
    };
    let (whole, path) = taken_from(0).or_else(|| taken_from(parts.len() - 1))?;
    let found = path.iter().try_fold(site.editor.ty(whole), |ty, &index| shader.aggregate_part(ty, index));
    let others: Vec<_> = (0..parts.len()).filter(|&at| taken_from(at) != Some((whole, path))).collect();
    match (&others[..], path.to_vec()) {
        _ if found != Some(site.ty) => None,
        ([], path) if path.is_empty() => Some(Folded::Value(whole)),
        ([], path) => Some(site.rewrite(Op::Extract(path), &[whole])),
        (&[at], path) if path.is_empty() => Some(site.rewrite(Op::Insert(vec![at as u32]), &[whole, parts[at]])),
        _ => None,
    }
}

/// An insert into a matrix or an aggregate whose other parts are all at hand.
fn insert(site: &mut Site<'_, '_>, mut whole: Value, part: Value, path: &[u32]) -> Option<Folded> {
    let count = site.editor.shader.part_count(site.ty) as usize;
    let (&[index], 1..=MOST_PARTS) = (path, count) else { return None };
    if matches!(
        site.editor.shader.types[site.ty],
        Type::Array { symbolic: Some(_), .. } | Type::CooperativeMatrix { .. }
    ) {
        return None;
    }
    let mut parts = vec![None; count];
    parts[index as usize] = Some(part);
    for _ in 0..MOST_PARTS {
        match site.editor.function.source(whole).map(|source| (&source.op, &source.args)) {
            Some((Op::Insert(at), args)) if at.len() == 1 => {
                parts[at[0] as usize].get_or_insert(args[1]);
                whole = args[0];
            }
            Some((Op::Construct, args)) => {
                parts.iter_mut().zip(args).for_each(|(part, &arg)| *part = part.or(Some(arg)))
            }
            _ => break,
        }
    }
    let parts = parts
        .into_iter()
        .zip(0..)
        .map(|(part, at)| part.or_else(|| constant_part(site, whole, at)))
        .collect::<Option<Vec<_>>>()?;
    Some(site.rewrite(Op::Construct, &parts))
}
