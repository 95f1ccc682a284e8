//! Finds indices that leave their arrays, and accesses that leave their memory.

use spirkit_ir::Space;
use spirkit_ir::scalar::{Num, sign_extend};
use spirkit_runtime::{Address, Allocation, Descriptor};
use spirkit_spirv::ImageFormat;

use super::Kind;
use super::monitor::Monitor;
use super::names::{Context, action, labelled};
use super::report::{Fault, Parties, counted, error_at};
use super::taint::Taints;
use crate::machine::{Addressing, Backing, Batch, Lanes, Registers, ScalarAccess};
use crate::probe::Selector;
use crate::program::{Reg, Site, SiteId};

const CHECK_INDEX: &str = "check the index, or clamp it";
const BIND: &str = "bind a resource of the kind that the shader declares";

/// Why an access is wrong, and what to do about it.
type Explanation = (String, &'static str);

impl Monitor<'_> {
    /// Returns the lanes that stay within the memory.
    pub(super) fn check_bounds(&mut self, batch: &Batch<Taints>, access: &ScalarAccess<'_>) -> Lanes {
        let context = self.context;
        let registers = &batch.registers;
        let site = self.context.program.site(access.site);
        if access.leads {
            for address in access.address {
                let what = |lane| format!("chooses the address of {}", context.touched(access, registers, lane));
                self.used_by_access(batch, address, access.lanes, site.origin, what);
            }
            if let Addressing::Pointer(path) = access.addressing {
                self.check_indices(batch, access, &path.0);
            }
        }
        let at = access.part.at;
        let last = access.backing.bytes().checked_sub(access.part.size.into());
        let inside =
            last.map_or(Lanes::NONE, |last| access.lanes.matching(access.offsets, |it| it.wrapping_add(at) <= last));
        // Texels and descriptors are checked where they are chosen.
        let is_known =
            site.space == Space::Image || matches!(access.backing, Backing::Nothing) && site.variable.is_some();
        let kind = if site.space == Space::Physical { Kind::BadAddress } else { Kind::OutOfBounds };
        if !is_known {
            self.bad_access(batch, access, kind, access.lanes & !inside, |lane| {
                explain(context, access, registers, lane)
            });
        }
        if site.space == Space::Physical && access.leads {
            let alignment = u64::from(site.access.alignment.unwrap_or(1)).max(access.part.size.into());
            let misaligned = inside.matching(access.offsets, |offset| offset & (alignment - 1) != 0);
            self.bad_access(batch, access, kind, misaligned, |lane| {
                let why = format!("is at {:#x}, which is not a multiple of {alignment}", address(access, lane));
                (why, "align the data, or declare the smaller alignment that it has")
            });
        }
        inside
    }

    fn check_indices(&mut self, batch: &Batch<Taints>, access: &ScalarAccess<'_>, selectors: &[Selector]) {
        let (context, registers) = (self.context, &batch.registers);
        for (at, selector) in selectors.iter().enumerate() {
            let &Selector::Index { index, ty, count, .. } = selector else { continue };
            // Behind an address, a negative index into an unsized array is pointer arithmetic.
            let negative = if let Backing::Allocation(_) = access.backing { u64::MAX } else { 1 << (ty.bits - 1) };
            let limit = count.map_or(negative, |count| u64::from(count).min(1 << (ty.bits - 1)));
            let outside = access.lanes.matching(&registers[index], |index| index >= limit);
            let outside = if limit == u64::MAX { Lanes::NONE } else { outside };
            self.bad_access(batch, access, Kind::OutOfBounds, outside, |lane| {
                let array = context.prefix(access, &selectors[..at], registers, lane);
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
        access: &ScalarAccess<'_>,
        kind: Kind,
        lanes: Lanes,
        explain: impl Fn(usize) -> Explanation,
    ) {
        let reported = if kind == Kind::BadAddress { &mut self.faults.bad_address } else { &mut self.faults.outside };
        let lanes = lanes & !*reported & !self.faults.errors;
        let Some(lane) = lanes.first() else { return };
        *reported |= lanes;
        let context = self.context;
        let group = self.findings.group;
        let site = self.context.program.site(access.site);
        // A function's variable has a number for each call.
        let variable = if site.space.is_per_invocation() { None } else { site.variable };
        let fault = Fault::at(kind, site.origin).on(variable);
        self.findings.explain(kind, site.origin);
        let is_error = self.findings.add(fault, lanes.len(), || {
            let name = context.touched(access, &batch.registers, lane);
            let (why, help) = explain(lane);
            let message = format!("{} of {name}{} {why}", action(site), labelled(access.backing, &name));
            let who = context.invocation(group, batch.first + lane);
            (error_at(site.origin, message, who).with_help(help), Parties::only(batch.first + lane))
        });
        if is_error {
            self.follow_error(fault, site, lanes);
        }
    }

    /// A read out of bounds harms nothing unless its value is used, so that is followed. An address may fault at once.
    fn follow_error(&mut self, fault: Fault, site: &Site, lanes: Lanes) {
        self.faults.errors |= lanes;
        let is_for_atomic = site.image.is_some_and(|image| image.is_pointer);
        if site.writes || site.atomic.is_some() || is_for_atomic || site.space == Space::Physical {
            self.findings.confirm(fault);
        } else {
            self.faults.stray_reads |= lanes;
        }
    }

    /// Vulkan leaves a storage image's texels undefined unless its view has the format that the shader declares.
    pub(super) fn check_format(&mut self, batch: &Batch<Taints>, site: SiteId, image: usize) {
        let context = self.context;
        let group = self.findings.group;
        let site = self.context.program.site(site);
        let Some(declared) = site.image.map(|image| image.declared_format) else { return };
        let Some(bound) = context.resources.descriptor(image).image_key().format() else { return };
        if declared == ImageFormat::Unknown || self.matching_formats.contains(&(declared, bound)) {
            return;
        }
        if bound.spirv() == Some(declared) {
            return self.matching_formats.push((declared, bound));
        }
        self.findings.add(Fault::at(Kind::UndefinedResult, site.origin).on(site.variable), batch.active.len(), || {
            let name = context.region(image);
            let declared = declared.to_string().to_lowercase();
            let message = format!("`{name}` is declared as {declared}, but its view has the format {}", bound.name());
            let culprit = batch.first + batch.active.first().unwrap_or(0);
            let error = error_at(site.origin, message, context.invocation(group, culprit));
            (error.with_help("declare the view's format, or bind a view of the declared one"), Parties::only(culprit))
        });
    }

    pub(super) fn check_texel(&mut self, batch: &Batch<Taints>, site: SiteId, image: usize, at: &[(Reg, Reg)]) {
        let context = self.context;
        let group = self.findings.group;
        let registers = &batch.registers;
        let site = context.program.site(site);
        let mut outside = Lanes::NONE;
        for &(coordinate, limit) in at {
            let what = |_| format!("chooses a texel of `{}`", context.region(image));
            self.used_by_access(batch, coordinate, batch.active, site.origin, what);
            let (coordinates, limits) = (&registers[coordinate], &registers[limit]);
            outside |= batch.active.into_iter().filter(|&lane| coordinates[lane] >= limits[lane]).collect();
        }
        // A descriptor index out of range was reported when it was used.
        let outside = if image == 0 { Lanes::NONE } else { outside & !self.faults.errors };
        let Some(lane) = outside.first() else { return };
        let fault = Fault::at(Kind::OutOfBounds, site.origin).on(site.variable);
        self.findings.explain(Kind::OutOfBounds, site.origin);
        let is_error = self.findings.add(fault, outside.len(), || {
            let (name, (why, help)) = explain_texel(context, site, image, at, registers, lane);
            let label = labelled(Backing::Bound(context.resources.descriptor(image)), &name);
            let who = context.invocation(group, batch.first + lane);
            let error = error_at(site.origin, format!("{name}{label} is out of bounds: {why}"), who);
            (error.with_help(help), Parties::only(batch.first + lane))
        });
        if is_error {
            self.follow_error(fault, site, outside);
        }
    }
}

/// The level, the sample or the texel that does not exist, and why.
fn explain_texel(
    context: Context<'_>,
    site: &Site,
    image: usize,
    mut at: &[(Reg, Reg)],
    registers: &Registers,
    lane: usize,
) -> (String, Explanation) {
    let is_bound = context.resources.descriptor(image).view().is_some();
    let (names_level, names_sample) = site.image.map_or((false, false), |it| (it.names_level, it.names_sample));
    for (is_named, one, many) in [(names_level, "level", "levels"), (names_sample, "sample", "samples")] {
        let Some((&(index, count), rest)) = at.split_last() else { break };
        if !is_named {
            continue;
        }
        let (index, count) = (registers[index][lane], registers[count][lane]);
        if is_bound && index >= count {
            let name = format!("{one} {} of `{}`", sign_extend(Num::I32, index), context.region(image));
            return (name, (format!("it has {}", counted(count, one, many)), "check the number, or clamp it"));
        }
        at = rest;
    }
    let sizes: Vec<String> = at.iter().map(|&(_, limit)| registers[limit][lane].to_string()).collect();
    let explanation = match is_bound {
        true => (format!("its size is {}", sizes.join("x")), "check the coordinates, or clamp them"),
        false => ("no image is bound there".to_owned(), BIND),
    };
    (context.texel(image, at, registers, lane), explanation)
}

fn address(access: &ScalarAccess<'_>, lane: usize) -> u64 {
    ((access.number as u64) << Address::OFFSET_BITS).wrapping_add(access.offset(lane))
}

fn explain(context: Context<'_>, access: &ScalarAccess<'_>, registers: &Registers, lane: usize) -> Explanation {
    let offset = access.offset(lane);
    let bytes = counted(access.backing.bytes(), "byte", "bytes");
    let at = |what: String| format!("is at {:#x}, {what}", address(access, lane));
    let (holder, help) = match access.backing {
        Backing::Nothing => {
            return ("goes through a null or wild pointer".to_owned(), "test the pointer, or its index, first");
        }
        Backing::Bound(Descriptor::Null) => return ("is out of bounds: no buffer is bound there".to_owned(), BIND),
        Backing::Allocation(Allocation::Null) => {
            return (at("through a null address".to_owned()), "test the address first, or give the shader one");
        }
        Backing::Allocation(Allocation::NeverAllocated) => {
            return (at("where nothing was ever allocated".to_owned()), "check how the address is loaded and computed");
        }
        Backing::Allocation(Allocation::Freed { label }) => {
            let memory = label.as_ref().map_or_else(|| "memory".to_owned(), |label| format!("`{label}`"));
            return (at(format!("in {memory} that has been freed")), "keep the memory until the dispatch has finished");
        }
        Backing::Allocation(Allocation::Live(_)) => {
            return (format!("is at byte {offset} of an allocation of {bytes}"), "check the index, or allocate more");
        }
        Backing::Bound(_) => ("the bound range", "check the index against the array's length, or bind a larger range"),
        Backing::PushConstants(_) => ("the push constants", "push all the constants that the shader declares"),
        Backing::Private(_) | Backing::Workgroup { .. } => ("the variable", CHECK_INDEX),
    };
    if let (Addressing::Pointer(path), Backing::Bound(_)) = (access.addressing, access.backing)
        && !path.0.iter().any(|it| matches!(it, Selector::Moved { .. }))
        && let Some(at) = path.0.iter().position(|it| matches!(it, Selector::Index { count: None, .. }))
        && let Selector::Index { index, stride: stride @ 1.., .. } = path.0[at]
        && let Some(first) = offset.checked_sub(registers[index][lane].saturating_mul(stride.into()))
    {
        let room = access.backing.bytes().checked_sub(first.saturating_add(access.part.size.into()));
        let elements = counted(room.map_or(0, |room| room / u64::from(stride) + 1), "element", "elements");
        let array = context.prefix(access, &path.0[..at], registers, lane);
        return (format!("is out of bounds: `{array}` has {elements} in the {bytes} bound"), help);
    }
    (format!("is out of bounds: it is at byte {}, past the {bytes} of {holder}", offset as i64), help)
}
