//! The inputs of a compute shader.

use rustc_hash::FxHashMap;
use spirkit_spirv::{BuiltIn, Decoration};

use crate::error::{Locate, Result, malformed, unsupported};
use crate::scalar::Num;
use crate::{
    Decorations, Edit, Editor, Global, GlobalId, InstId, LayoutShape, Op, Origin, Scalar, Shader, Space, Type, TypeId,
    Value, ValueDef,
};

/// How many 32-bit integers a built-in has, if it is one that the engines provide.
pub fn compute_built_in_size(built_in: BuiltIn) -> Option<u8> {
    use BuiltIn as B;
    match built_in {
        B::LocalInvocationIndex | B::DeviceIndex => Some(1),
        B::SubgroupSize | B::NumSubgroups | B::SubgroupId | B::SubgroupLocalInvocationId => Some(1),
        B::NumWorkgroups | B::WorkgroupSize | B::WorkgroupId | B::LocalInvocationId | B::GlobalInvocationId => Some(3),
        B::SubgroupEqMask | B::SubgroupGeMask | B::SubgroupGtMask | B::SubgroupLeMask | B::SubgroupLtMask => Some(4),
        _ => None,
    }
}

pub(super) fn check(shader: &Shader) -> Result {
    let mut used = shader.globals.iter().filter(|(_, global)| global.used);
    used.try_for_each(|(_, global)| check_global(shader, global).at(global.origin))
}

fn check_global(shader: &Shader, global: &Global) -> Result {
    let (built_in, layout) = match (shader.pointee(global.ty), global.built_in) {
        (Some((Space::Input, layout)), Some(built_in)) => (built_in, layout),
        (Some((Space::Output, _)), _) => return Err(unsupported("an output of a compute shader")),
        _ => return Ok(()),
    };
    let size = compute_built_in_size(built_in).ok_or_else(|| unsupported(format_args!("the built-in {built_in}")))?;
    match shader.types[shader.layouts[layout].ty].components() {
        Some((scalar, count)) if (scalar.num(), count) == (Num::I32, size) => Ok(()),
        _ => Err(malformed(format_args!("the built-in {built_in} must be {size} 32-bit integers"))),
    }
}

/// Adds an input that holds the invocation's lane in its subgroup.
pub(super) fn lane_input(shader: &mut Shader) -> Result<GlobalId> {
    let word = shader.types.intern(Type::Scalar(Scalar::U32));
    let pointer = shader.pointer_to_packed(Space::Input, word).ok_or_else(|| malformed("a word has no layout"))?;
    Ok(add_input(shader, BuiltIn::SubgroupLocalInvocationId, pointer, Origin::default()))
}

/// `ty` is the type of the pointer to it.
fn add_input(shader: &mut Shader, built_in: BuiltIn, ty: TypeId, origin: Origin) -> GlobalId {
    let (built_in, decorations) = (Some(built_in), Decorations::default());
    shader.globals.push(Global {
        name: None,
        ty,
        binding: None,
        built_in,
        initializer: None,
        decorations,
        used: true,
        origin,
    })
}

/// Gives each member of an input block of built-ins a variable of its own. Returns whether there was such a block.
pub(super) fn split_blocks(shader: &mut Shader) -> bool {
    let blocks: FxHashMap<_, _> =
        shader.globals.handles().filter_map(|block| Some((block, member_inputs(shader, block)?))).collect();
    if !blocks.is_empty() {
        shader.rewrite(|build, inst, _| redirect(build, inst, &blocks).map_or(Edit::Keep, Edit::Replace));
    }
    !blocks.is_empty()
}

fn member_inputs(shader: &mut Shader, block: GlobalId) -> Option<Vec<GlobalId>> {
    let &Global { ty, used: true, origin, .. } = &shader.globals[block] else { return None };
    let (Space::Input, layout) = shader.pointee(ty)? else { return None };
    let LayoutShape::Struct { members, .. } = &shader.layouts[layout].shape else { return None };
    let members = members.iter().map(|member| Some((member.decorations.value(Decoration::BuiltIn)?, member.layout)));
    let members = members.collect::<Option<Vec<_>>>()?;
    shader.globals[block].used = false;
    let inputs = members.into_iter().map(|(built_in, layout)| {
        let ty = shader.types.intern(Type::Pointer { space: Space::Input, layout });
        add_input(shader, BuiltIn(built_in), ty, origin)
    });
    Some(inputs.collect())
}

fn redirect(build: &mut Editor<'_>, inst: InstId, blocks: &FxHashMap<GlobalId, Vec<GlobalId>>) -> Option<Value> {
    let ValueDef::Global(block) = build.function.values[*build.function.insts[inst].args.first()?].def else {
        return None;
    };
    let (inputs, inst) = (blocks.get(&block)?, build.function.insts[inst].clone());
    let ty = build.function.values[*inst.results.first()?].ty;
    match (&inst.op, &inst.args[..]) {
        (Op::Access, [_, member, rest @ ..]) => {
            let member = build.shader.constant_bits(build.function.as_constant(*member)?)?;
            let input = build.global(inputs[member as usize]);
            Some(if rest.is_empty() { input } else { build.emit(Op::Access, ty, &[&[input], rest].concat()) })
        }
        (Op::Load(_), _) => {
            let members = inputs.iter().map(|&input| {
                let input = build.global(input);
                build.load(input)
            });
            let members: Vec<_> = members.collect();
            Some(build.emit(Op::Construct, ty, &members))
        }
        _ => None,
    }
}
