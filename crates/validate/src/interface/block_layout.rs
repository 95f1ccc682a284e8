//! The offsets and strides of blocks, and where there may be none.

use rustc_hash::FxHashSet;
use spirkit_spirv::layout::{self, Layouts, MatrixLayout, Member, Rules};
use spirkit_spirv::limits::MAX_TYPE_DEPTH;
use spirkit_spirv::{Capability, Decoration as D, Id, Inst, Op, StorageClass as Class, Version};

use crate::model::*;
use crate::report::{Check, Fault, Report, either};

/// A type to check, and its offset from a multiple of 16, which decides whether its vectors straddle one.
type Placed<'a> = (Ty<'a>, u32);

struct Checker<'a> {
    cx: &'a Context<'a>,
    layouts: Layouts,
    is_relaxed: bool,
    complete: FxHashSet<Id>,
    placed: FxHashSet<(Id, Rules, u32)>,
}

pub fn check(cx: &Context<'_>, report: &mut Report<'_>) {
    let mut checker = Checker {
        cx,
        layouts: Layouts::new(cx.module),
        is_relaxed: cx.options.block_layout.relaxed || cx.vulkan_since(1),
        complete: FxHashSet::default(),
        placed: FxHashSet::default(),
    };
    let has_untyped = cx.has(Capability::UntypedPointersKHR);
    for inst in cx.module.instructions() {
        let (class, ty) = match inst.op() {
            Op::Variable | Op::UntypedVariableKHR => (Some(inst.value(0)), cx.contents(inst)),
            Op::TypePointer if inst.value::<Class>(0) == Class::PhysicalStorageBuffer => {
                (Some(inst.value(0)), cx.ty(inst.id(1)))
            }
            _ if !has_untyped => continue,
            op if is_untyped_chain(op) || op == Op::UntypedArrayLengthKHR => {
                (cx.type_of(inst.id(1)).storage, cx.ty(inst.id(0)))
            }
            Op::Load if cx.type_of(inst.id(0)).op == Op::TypeUntypedPointerKHR => {
                (cx.type_of(inst.id(0)).storage, cx.result_of(inst))
            }
            Op::Store if cx.type_of(inst.id(0)).op == Op::TypeUntypedPointerKHR => {
                (cx.type_of(inst.id(0)).storage, cx.type_of(inst.id(1)))
            }
            _ => continue,
        };
        if let Some(class) = class
            && !report.is_tainted(inst)
            && !ty.def().is_some_and(|def| report.is_tainted(def))
        {
            report.add(inst, has_no_stray_layout(cx, inst, class, ty));
            checker.check(inst, class, ty, report);
        }
    }
}

fn has_no_stray_layout(cx: &Context<'_>, inst: Inst<'_>, class: Class, ty: Ty<'_>) -> Check {
    let is_banned = match class {
        Class::Function | Class::Private => cx.version > Version::V1_4,
        Class::Workgroup => !cx.has_explicit_layout(class),
        Class::UniformConstant => is_variable(inst.op()) && !cx.has(Capability::DescriptorHeapEXT),
        _ => false,
    };
    ensure!(!(cx.vulkan && is_banned && ty.holds(Holds::LAYOUT)),
        "a type in {class} cannot have Offset, ArrayStride, MatrixStride or Block decorations";
        vuid("None-10684"), see(ty.def(), "this type has some"), help("declare a second type without them"));
    Ok(())
}

impl<'a> Checker<'a> {
    fn check(&mut self, inst: Inst<'a>, class: Class, ty: Ty<'a>, report: &mut Report<'_>) {
        let (cx, features) = (self.cx, self.cx.options.block_layout);
        if !cx.has_explicit_layout(class) {
            return;
        }
        // An array of blocks is an array of descriptors, and has no layout of its own.
        let ty = if is_variable(inst.op()) || ty.unarrayed().holds(Holds::BLOCK) { ty.unarrayed() } else { ty };
        let (is_block, is_buffer_block) = (cx.is_decorated(ty.id, D::Block), cx.is_decorated(ty.id, D::BufferBlock));
        if is_variable(inst.op()) && !is_block && !(is_buffer_block && class == Class::Uniform) {
            return;
        }
        let mut fail = |fault: Fault| report.add(inst, Err(fault.see(inst, format_args!("used in {class} here"))));
        if (is_block || is_buffer_block)
            && let Err(fault) = self.is_complete(ty)
        {
            return fail(fault);
        }
        let rules = match class {
            _ if features.skip || !(cx.vulkan || class == Class::PhysicalStorageBuffer) => return,
            Class::Workgroup if features.workgroup_scalar => Rules::Scalar,
            Class::Workgroup => Rules::Std430,
            _ if features.scalar => Rules::Scalar,
            Class::Uniform if !is_buffer_block && !features.uniform_buffer_standard => Rules::Std140,
            _ => Rules::Std430,
        };
        let mut pending = vec![(ty, 0)];
        while let Some((ty, start)) = pending.pop() {
            if !self.placed.insert((ty.id, rules, start)) {
                continue;
            }
            let outcome = match ty.op {
                Op::TypeStruct => self.structure(ty, start, rules, &mut pending),
                // How a matrix is laid out is known only from the member that holds it.
                _ if ty.innermost().op == Op::TypeMatrix => Ok(()),
                _ => self
                    .arrays(ty, MatrixLayout::default(), start, rules, &mut pending)
                    .map_err(|fault| fault.about("the memory accessed")),
            };
            outcome.unwrap_or_else(&mut fail);
        }
    }

    /// Demands that everything in a block has its offset or stride.
    fn is_complete(&mut self, block: Ty<'a>) -> Check {
        let (cx, mut pending) = (self.cx, vec![block]);
        while let Some(ty) = pending.pop() {
            let Some(def) = ty.def() else { continue };
            if !(ty.is_array() || ty.is_struct()) || !self.complete.insert(ty.id) {
                continue;
            }
            if ty.is_array() {
                let has_stride = cx.is_decorated(ty.id, D::ArrayStride) || cx.is_decorated(ty.id, D::ArrayStrideIdEXT);
                ensure!(has_stride, "an array in a block needs an ArrayStride"; at(def), vuid("None-10684"));
                pending.push(ty.element());
            }
            for (index, member) in (0..).zip(ty.members()) {
                let needs = |options: &[D]| {
                    let has = options.iter().any(|&it| cx.module.member_decoration(ty.id, index, it).is_some());
                    ensure!(has, "member {index} is in a block, so it needs {}",
                        either(options.iter().filter(|it| **it != D::OffsetIdEXT));
                        at(def), vuid("None-10684"));
                    Ok(())
                };
                needs(&[D::Offset, D::OffsetIdEXT])?;
                if member.innermost().op == Op::TypeMatrix {
                    needs(&[D::MatrixStride])?;
                    needs(&[D::RowMajor, D::ColMajor])?;
                }
                pending.push(member);
            }
        }
        Ok(())
    }

    fn structure(&self, ty: Ty<'a>, start: u32, rules: Rules, pending: &mut Vec<Placed<'a>>) -> Check {
        let (cx, Some(def)) = (self.cx, ty.def()) else { return Ok(()) };
        let mut members: Vec<Member> = layout::members(cx.module, ty.id).collect();
        if let Some(member) = members.iter().find(|member| member.offset.is_none()) {
            let by_id = cx.module.member_decoration(ty.id, member.index, D::OffsetIdEXT).is_some();
            ensure!(by_id, "member {} is in a buffer, so it needs Offset", member.index; at(def), vuid("None-10684"));
            return Ok(());
        }
        members.sort_by_key(|member| member.offset);
        let mut free = 0;
        for member in members {
            self.member(member, start, &mut free, rules, pending).map_err(|fault| {
                let name = cx.module.member_name(ty.id, member.index).filter(|name| !name.is_empty());
                let name = name.map_or(String::new(), |name| format!(" (`{}`)", name.escape_debug()));
                let offset = cx.module.member_decoration(ty.id, member.index, D::Offset).map(|it| it.inst);
                fault
                    .about(format_args!("member {}{name}", member.index))
                    .at(def)
                    .see(offset, "its offset")
                    .help(self.advice(rules))
            })?;
        }
        Ok(())
    }

    /// A column-major matrix takes a whole stride for its last column too.
    fn size(&self, ty: Ty<'_>, matrix: MatrixLayout) -> u64 {
        let (size, inner) = (self.layouts.size(ty.id, matrix), ty.innermost());
        match matrix.stride {
            Some(stride) if inner.op == Op::TypeMatrix && !matrix.row_major && size > 0 => {
                size.saturating_add(stride.into()).saturating_sub(self.layouts.size(inner.element().id, matrix))
            }
            _ => size,
        }
    }

    fn advice(&self, rules: Rules) -> &'static str {
        match rules {
            Rules::Std140 => {
                "these are the std140 rules; see --uniform-buffer-standard-layout and --scalar-block-layout"
            }
            Rules::Std430 if self.is_relaxed => {
                "these are the std430 rules; if the device has scalarBlockLayout, pass --scalar-block-layout"
            }
            Rules::Std430 => "these are the std430 rules; see --relax-block-layout and --scalar-block-layout",
            Rules::Scalar => "these are the scalar rules, the loosest that Vulkan has",
        }
    }

    /// `free` is the first offset that the members before this one leave.
    fn member(&self, member: Member, start: u32, free: &mut u64, rules: Rules, pending: &mut Vec<Placed<'a>>) -> Check {
        let (ty, offset) = (self.cx.ty(member.ty), member.offset.unwrap_or(0));
        let (alignment, size) = (self.layouts.alignment(ty.id, member.matrix, rules), self.size(ty, member.matrix));
        let is_relaxed_vector = self.is_relaxed && rules != Rules::Scalar && ty.is_vector();
        let needed =
            if is_relaxed_vector { self.layouts.alignment(ty.id, member.matrix, Rules::Scalar) } else { alignment };
        ensure!(offset.is_multiple_of(needed), "is at offset {offset}, but {ty} must be aligned to {needed}");
        ensure!(u64::from(offset) >= *free, "is at offset {offset}, but the member before it takes up to {free}");
        let phase = start.wrapping_add(offset) % 16;
        ensure!(
            !is_relaxed_vector || phase == 0 || u64::from(phase) + size <= 16,
            "is {ty} at offset {offset}, which straddles a 16-byte boundary"
        );
        self.arrays(ty, member.matrix, phase, rules, pending)?;
        *free = size.saturating_add(offset.into());
        if rules != Rules::Scalar && (ty.op == Op::TypeArray || ty.is_struct()) {
            *free = free.checked_next_multiple_of(alignment.into()).unwrap_or(u64::MAX);
        }
        Ok(())
    }

    /// Checks the strides from `ty` down to what its arrays hold, and queues that if it is a structure.
    fn arrays(
        &self,
        mut ty: Ty<'a>,
        matrix: MatrixLayout,
        phase: u32,
        rules: Rules,
        pending: &mut Vec<Placed<'a>>,
    ) -> Check {
        // A bit for each offset from a multiple of 16 at which an element starts.
        let mut phases = 1_u16 << phase;
        for _ in 0..MAX_TYPE_DEPTH {
            if !ty.is_array() {
                break;
            }
            let Some(stride) = layout::array_stride(self.cx.module, ty.id) else { break };
            let (alignment, element) = (self.layouts.alignment(ty.id, matrix, rules), ty.element());
            let size = self.size(element, matrix).max(1);
            ensure!(stride.is_multiple_of(alignment),
                "has an array with stride {stride}, which must be a multiple of {alignment}";
                see(ty.def(), "the array"));
            ensure!(u64::from(stride) >= size, "has an array with stride {stride}, but its elements take {size} bytes";
                see(ty.def(), "the array"));
            phases = (0..ty.count.clamp(1, 16)).fold(0, |all, index| all | phases.rotate_left(index * (stride % 16)));
            ty = element;
        }
        if let Some(stride) = matrix.stride
            && ty.op == Op::TypeMatrix
        {
            let alignment = self.layouts.alignment(ty.id, matrix, rules);
            ensure!(
                stride.is_multiple_of(alignment),
                "has a matrix with stride {stride}, which must be a multiple of {alignment}"
            );
        }
        pending.extend((0..16).filter(|phase| ty.is_struct() && phases >> phase & 1 == 1).map(|phase| (ty, phase)));
        Ok(())
    }
}
