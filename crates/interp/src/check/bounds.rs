//! Finds indices that leave their arrays, and accesses that leave their memory.

use spirkit_ir::Space;
use spirkit_ir::scalar::sign_extend;
use spirkit_runtime::{Address, Allocation, Descriptor};

use super::Kind;
use super::names::{Scene, action, labelled};
use super::report::{Fault, counted, error_at};
use super::taint::Taints;
use super::watcher::Watcher;
use crate::machine::{Batch, Lanes, Registers, Target, Touch, Way};
use crate::probe::Selector;
use crate::program::{Reg, SiteId};

const CHECK_INDEX: &str = "check the index, or clamp it";
const BIND: &str = "bind a resource of the kind that the shader declares";

/// Why an access is wrong, and what to do about it.
type Explanation = (String, &'static str);

impl Watcher<'_> {
    /// Returns the lanes that stay within the memory.
    pub(super) fn check_bounds(&mut self, batch: &Batch<Taints>, touch: &Touch<'_>) -> Lanes {
        let (scene, registers, site) = (self.scene, &batch.registers, self.scene.program.site(touch.site));
        if touch.leads {
            for address in touch.address {
                let what = |lane| format!("chooses the address of {}", scene.touched(touch, registers, lane));
                self.used_by_access(batch, address, touch.lanes, site.origin, what);
            }
            if let Way::Pointer(path) = touch.way {
                self.check_indices(batch, touch, &path.0);
            }
        }
        let (at, last) = (touch.part.at, touch.target.bytes().checked_sub(touch.part.size.into()));
        let inside =
            last.map_or(Lanes::NONE, |last| touch.lanes.matching(touch.offsets, |it| it.wrapping_add(at) <= last));
        // Texels and descriptors are checked where they are chosen.
        let is_known = site.space == Space::Image || matches!(touch.target, Target::Nothing) && site.variable.is_some();
        let kind = if site.space == Space::Physical { Kind::BadAddress } else { Kind::OutOfBounds };
        if !is_known {
            self.bad_access(batch, touch, kind, touch.lanes & !inside, |lane| explain(scene, touch, registers, lane));
        }
        if site.space == Space::Physical && touch.leads {
            let alignment = u64::from(site.access.alignment.unwrap_or(1)).max(touch.part.size.into());
            let misaligned = inside.matching(touch.offsets, |offset| offset & (alignment - 1) != 0);
            self.bad_access(batch, touch, kind, misaligned, |lane| {
                let why = format!("is at {:#x}, which is not a multiple of {alignment}", address(touch, lane));
                (why, "align the data, or declare the smaller alignment that it has")
            });
        }
        inside
    }

    fn check_indices(&mut self, batch: &Batch<Taints>, touch: &Touch<'_>, selectors: &[Selector]) {
        let (scene, registers) = (self.scene, &batch.registers);
        for (at, selector) in selectors.iter().enumerate() {
            let &Selector::Index { index, ty, count, .. } = selector else { continue };
            // Behind an address, a negative index into an unsized array is pointer arithmetic.
            let negative = if let Target::Allocation(_) = touch.target { u64::MAX } else { 1 << (ty.bits - 1) };
            let limit = count.map_or(negative, |count| u64::from(count).min(1 << (ty.bits - 1)));
            let outside = touch.lanes.matching(&registers[index], |index| index >= limit);
            let outside = if limit == u64::MAX { Lanes::NONE } else { outside };
            self.bad_access(batch, touch, Kind::OutOfBounds, outside, |lane| {
                let array = scene.prefix(touch, &selectors[..at], registers, lane);
                let why = match count {
                    Some(count) => format!("`{array}` has {}", counted(count.into(), "element", "elements")),
                    None => format!("the index counts as {}", sign_extend(ty.num(), registers[index][lane])),
                };
                (format!("is out of bounds: {why}"), CHECK_INDEX)
            });
        }
    }

    #[inline]
    fn bad_access(
        &mut self,
        batch: &Batch<Taints>,
        touch: &Touch<'_>,
        kind: Kind,
        lanes: Lanes,
        explain: impl Fn(usize) -> Explanation,
    ) {
        let reported = if kind == Kind::BadAddress { &mut self.faults.bad_address } else { &mut self.faults.outside };
        let lanes = lanes & !*reported & !self.faults.errors;
        let Some(lane) = lanes.first() else { return };
        *reported |= lanes;
        let (scene, group, site) = (self.scene, self.findings.group, self.scene.program.site(touch.site));
        // A function's variable has a number for each call.
        let variable = if site.space.is_per_invocation() { None } else { site.variable };
        let is_error = self.findings.add(Fault::at(kind, site.origin).on(variable), lanes.len(), || {
            let (name, (why, help)) = (scene.touched(touch, &batch.registers, lane), explain(lane));
            let message = format!("{} of {name}{} {why}", action(site), labelled(touch.target, &name));
            error_at(site.origin, message, scene.invocation(group, batch.first + lane)).with_help(help)
        });
        if is_error {
            self.faults.errors |= lanes;
        }
    }

    pub(super) fn check_texel(&mut self, batch: &Batch<Taints>, site: SiteId, image: usize, at: &[(Reg, Reg)]) {
        let (scene, group, registers) = (self.scene, self.findings.group, &batch.registers);
        let site = scene.program.site(site);
        let mut outside = Lanes::NONE;
        for &(coordinate, limit) in at {
            let what = |_| format!("chooses a texel of `{}`", scene.region(image));
            self.used_by_access(batch, coordinate, batch.active, site.origin, what);
            let (coordinates, limits) = (&registers[coordinate], &registers[limit]);
            outside |= batch.active.into_iter().filter(|&lane| coordinates[lane] >= limits[lane]).collect();
        }
        // A descriptor index out of range was reported when it was used.
        let outside = if image == 0 { Lanes::NONE } else { outside & !self.faults.errors };
        let Some(lane) = outside.first() else { return };
        self.findings.add(Fault::at(Kind::OutOfBounds, site.origin).on(site.variable), outside.len(), || {
            let descriptor = scene.resources.descriptor(image);
            let sizes: Vec<String> = at.iter().map(|&(_, limit)| registers[limit][lane].to_string()).collect();
            let (why, help) = match descriptor.view() {
                Some(_) => (format!("its size is {}", sizes.join("x")), "check the coordinates, or clamp them"),
                None => ("no image is bound there".to_owned(), BIND),
            };
            let name = scene.texel(image, at, registers, lane);
            let message = format!("{name}{} is out of bounds: {why}", labelled(Target::Bound(descriptor), &name));
            error_at(site.origin, message, scene.invocation(group, batch.first + lane)).with_help(help)
        });
    }
}

fn address(touch: &Touch<'_>, lane: usize) -> u64 {
    ((touch.number as u64) << Address::OFFSET_BITS).wrapping_add(touch.offset(lane))
}

fn explain(scene: Scene<'_>, touch: &Touch<'_>, registers: &Registers, lane: usize) -> Explanation {
    let (offset, bytes) = (touch.offset(lane), counted(touch.target.bytes(), "byte", "bytes"));
    let at = |what: String| format!("is at {:#x}, {what}", address(touch, lane));
    let (holder, help) = match touch.target {
        Target::Nothing => {
            return ("goes through a null or wild pointer".to_owned(), "test the pointer, or its index, first");
        }
        Target::Bound(Descriptor::Null) => return ("is out of bounds: no buffer is bound there".to_owned(), BIND),
        Target::Allocation(Allocation::Null) => {
            return (at("through a null address".to_owned()), "test the address first, or give the shader one");
        }
        Target::Allocation(Allocation::NeverAllocated) => {
            return (at("where nothing was ever allocated".to_owned()), "check how the address is loaded and computed");
        }
        Target::Allocation(Allocation::Freed { label }) => {
            let memory = label.as_ref().map_or_else(|| "memory".to_owned(), |label| format!("`{label}`"));
            return (at(format!("in {memory} that has been freed")), "keep the memory until the dispatch has finished");
        }
        Target::Allocation(Allocation::Live(_)) => {
            return (format!("is at byte {offset} of an allocation of {bytes}"), "check the index, or allocate more");
        }
        Target::Bound(_) => ("the bound range", "check the index against the array's length, or bind a larger range"),
        Target::PushConstants(_) => ("the push constants", "push all the constants that the shader declares"),
        Target::Private(_) | Target::Workgroup { .. } => ("the variable", CHECK_INDEX),
    };
    if let (Way::Pointer(path), Target::Bound(_)) = (touch.way, touch.target)
        && !path.0.iter().any(|it| matches!(it, Selector::Moved { .. }))
        && let Some(at) = path.0.iter().position(|it| matches!(it, Selector::Index { count: None, .. }))
        && let Selector::Index { index, stride: stride @ 1.., .. } = path.0[at]
        && let Some(first) = offset.checked_sub(registers[index][lane].saturating_mul(stride.into()))
    {
        let room = touch.target.bytes().checked_sub(first.saturating_add(touch.part.size.into()));
        let elements = counted(room.map_or(0, |room| room / u64::from(stride) + 1), "element", "elements");
        let array = scene.prefix(touch, &path.0[..at], registers, lane);
        return (format!("is out of bounds: `{array}` has {elements} in the {bytes} bound"), help);
    }
    (format!("is out of bounds: it is at byte {}, past the {bytes} of {holder}", offset as i64), help)
}
