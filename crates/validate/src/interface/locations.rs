//! The locations of inputs and outputs in Vulkan.

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_spirv::{Decoration as D, Inst, Op, StorageClass as Class};

use super::variables;
use crate::model::*;
use crate::report::{Check, Report};

/// Locations from here on are not compared: no device has nearly so many.
const LOCATION_LIMIT: u32 = 4096;

/// Variables can clash only within one of these.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Space {
    class: Class,
    /// For dual-source blending.
    is_second_source: bool,
    is_patch: bool,
}

struct Assigner<'a> {
    cx: &'a Context<'a>,
    /// The variable in each component of each location.
    taken: FxHashMap<(Space, u32, u32), Inst<'a>>,
}

pub fn check<'a>(cx: &'a Context<'a>, entry: &EntryPoint<'a>, report: &mut Report<'_>) {
    if !entry.stage.meets(Stages::VERTEX.or(Stages::TESSELLATION).or(Stages::GEOMETRY).or(Stages::FRAGMENT)) {
        return;
    }
    let (mut assigner, mut seen) = (Assigner { cx, taken: FxHashMap::default() }, FxHashSet::default());
    for (variable, class) in variables(cx, entry) {
        if matches!(class, Class::Input | Class::Output)
            && seen.insert(variable.index())
            && !report.is_tainted(variable)
            && !cx.contents(variable).def().is_some_and(|ty| report.is_tainted(ty))
        {
            report.blame(variable, assigner.variable(entry.stage, variable, class));
        }
    }
}

impl<'a> Assigner<'a> {
    fn variable(&mut self, stage: Stages, variable: Inst<'a>, class: Class) -> Check {
        let (cx, id) = (self.cx, variable.result().unwrap_or_default());
        let (mut ty, location) = (cx.contents(variable), cx.decoration_value(id, D::Location));
        if cx.is_decorated(id, D::BuiltIn) || ty.holds(Holds::BUILT_IN) {
            return Ok(());
        }
        let is_patch = cx.is_decorated(id, D::Patch);
        let is_per_vertex = match stage {
            Stages::CONTROL => !is_patch,
            Stages::EVALUATION | Stages::GEOMETRY => class == Class::Input && !is_patch,
            _ => cx.is_decorated(id, D::PerVertexKHR),
        };
        if is_per_vertex {
            ty = ty.unarrayed();
        }
        let is_second_source = cx.decoration_value(id, D::Index) == Some(1);
        let space = Space { class, is_second_source, is_patch };
        let of_member =
            |member, decoration| cx.module.member_decoration(ty.id, member, decoration).map(|it| it.literal());
        if let Some(location) = location {
            return self.assign(variable, space, ty, location, cx.decoration_value(id, D::Component).unwrap_or(0));
        }
        ensure!(cx.is_decorated(ty.id, D::Block), "an input or output needs a Location";
            vuid("Location-04916"), help("decorate it, as in `Location 0`"));
        for (member, member_ty) in (0..).zip(ty.members()) {
            let Some(location) = of_member(member, D::Location) else {
                fail!("member {member} needs a Location, as its block has none";
                    vuid("Location-04919"), see(ty.def(), "the block"));
            };
            self.assign(variable, space, member_ty, location, of_member(member, D::Component).unwrap_or(0))?;
        }
        Ok(())
    }

    /// Gives the scalars and vectors in `ty` consecutive locations.
    fn assign(&mut self, variable: Inst<'a>, space: Space, ty: Ty<'a>, mut location: u32, component: u32) -> Check {
        // Each entry is a type and how many times it is still to come. The budget bounds nests of empty structures.
        let (mut pending, mut budget) = (vec![(ty, 1)], 16 * LOCATION_LIMIT);
        while location < LOCATION_LIMIT
            && budget > 0
            && let Some((ty, times)) = pending.pop()
        {
            if times > 1 {
                pending.push((ty, times - 1));
            }
            budget -= 1;
            match ty.op {
                Op::TypeArray | Op::TypeMatrix => pending.push((ty.element(), ty.count.max(1))),
                Op::TypeStruct => {
                    let placed =
                        (0..ty.count).find_map(|member| self.cx.module.member_decoration(ty.id, member, D::Location));
                    ensure!(placed.is_none(), "a member cannot have a Location when what holds it has one";
                        vuid("Location-04918"), see(placed.map(|it| it.inst), "given here"));
                    budget = budget.saturating_sub(ty.count);
                    pending.extend((0..ty.count).rev().map(|member| (ty.member(member), 1)));
                }
                _ if ty.is(NUMBERS) || ty.holds(Holds::PHYSICAL_POINTER) => {
                    let words = if ty.is_pointer() { 2 } else { ty.count.clamp(1, 16) << u32::from(ty.width == 64) };
                    for word in (0..words).map(|word| word + component.min(3)) {
                        self.take(variable, space, location + word / 4, word % 4)?;
                    }
                    location += words.div_ceil(4);
                }
                _ => fail!("{ty} cannot be given a location"; see(ty.def(), "this type")),
            }
        }
        Ok(())
    }

    fn take(&mut self, variable: Inst<'a>, space: Space, location: u32, component: u32) -> Check {
        let Some(other) = self.taken.insert((space, location, component), variable) else { return Ok(()) };
        let (what, vuid) = if space.class == Class::Input {
            ("inputs", "OpEntryPoint-08721")
        } else {
            ("outputs", "OpEntryPoint-08722")
        };
        fail!("two {what} share component {component} of location {location}"; vuid(vuid), see(other, "the other"))
    }
}
