//! A stage's inputs and outputs, taken apart into scalars and made private variables.

use rustc_hash::FxHashMap;
use spirkit_ir::scalar::{Num, Prim};
use spirkit_ir::{
    Decorations, GlobalId, ImageType, LayoutId, LayoutShape, Origin, Scalar, ScalarKind, Shader, Space, Type, TypeId,
    Value,
};
use spirkit_spirv::{BuiltIn, Decoration, Diagnostic, Dim, ExecutionModel};

use super::code::Code;
use super::survey::Survey;
use super::unsupported;

/// Of a stage's inputs, or of its outputs: twice what the limits on locations and built-ins allow.
const MOST_SCALARS: usize = 320;

/// Where a word passes between stages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Slot {
    /// Four times the location, plus the component.
    Component(u32),
    /// Of the colour that dual-source blending reads.
    SecondSource(u32),
    /// With the number of its component or element.
    BuiltIn(BuiltIn, u32),
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Interpolation {
    #[default]
    Perspective,
    Linear,
    Flat,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Sampling {
    #[default]
    Centre,
    Centroid,
    Sample,
}

/// One scalar of an input or an output.
#[derive(Clone)]
pub struct Port {
    pub global: GlobalId,
    pub origin: Origin,
    /// The indices that lead to it in its variable.
    pub path: Vec<u32>,
    pub scalar: Scalar,
    /// A 64-bit number also takes the next one.
    pub slot: Slot,
    pub interpolation: Interpolation,
    pub sampling: Sampling,
}

impl Port {
    pub fn is(&self, built_in: BuiltIn) -> bool {
        matches!(self.slot, Slot::BuiltIn(own, _) if own == built_in)
    }

    /// Whether a fragment shader gets it from the vertices.
    pub fn is_varying(&self) -> bool {
        matches!(self.slot, Slot::Component(_) | Slot::BuiltIn(BuiltIn::ClipDistance | BuiltIn::CullDistance, _))
    }

    pub fn slots(&self) -> Vec<Slot> {
        match self.slot {
            Slot::Component(first) if self.scalar.bits == 64 => vec![self.slot, Slot::Component(first.wrapping_add(1))],
            slot => vec![slot],
        }
    }

    /// Its pointer, given one to a variable of its own variable's type.
    pub fn within(&self, code: &Code<'_>, variable: Value) -> Value {
        let path: Vec<Value> = self.path.iter().map(|&index| code.int(index)).collect();
        code.edit(|editor| editor.access(variable, &path))
    }

    fn as_word(&self) -> Scalar {
        Scalar { bits: 32, ..self.scalar }
    }

    /// Its value, as a word for each slot. A narrow number is widened.
    pub fn read(&self, code: &Code<'_>) -> Vec<Value> {
        let value = code.get(self.within(code, code.variable(self.global)));
        if self.scalar.bits < 64 {
            return vec![code.convert(value, self.scalar, self.as_word())];
        }
        let high = code.apply(Prim::UShr, Num::I64, &[value, code.int(32)]);
        [value, high].map(|half| code.apply(Prim::Resize(Num::I32), Num::I64, &[half])).into()
    }

    pub fn write(&self, code: &Code<'_>, words: &[Value]) {
        self.write_within(code, code.variable(self.global), words);
    }

    /// The reverse of [`read`](Self::read). A bool is given as it is.
    pub fn write_within(&self, code: &Code<'_>, variable: Value, words: &[Value]) {
        let value = match *words {
            [low, high] => {
                let [low, high] = [low, high].map(|half| code.apply(Prim::Resize(Num::I64), Num::I32, &[half]));
                code.apply(Prim::Or, Num::I64, &[low, code.apply(Prim::Shl, Num::I64, &[high, code.int(32)])])
            }
            _ if self.scalar == Scalar::BOOL => words[0],
            _ => code.convert(words[0], self.as_word(), self.scalar),
        };
        code.set(self.within(code, variable), value);
    }
}

/// Whether a stage has a built-in in this space, and if so the type and the most scalars that it may have.
pub type Provides = fn(Space, BuiltIn) -> Option<(Num, u32)>;

/// The built-ins that every stage takes from the kernel that it becomes.
pub fn of_subgroups(built_in: BuiltIn) -> Option<(Num, u32)> {
    use BuiltIn as B;
    match built_in {
        B::SubgroupSize | B::SubgroupLocalInvocationId | B::DeviceIndex => Some((Num::I32, 1)),
        B::SubgroupEqMask | B::SubgroupGeMask | B::SubgroupGtMask | B::SubgroupLeMask | B::SubgroupLtMask => {
            Some((Num::I32, 4))
        }
        _ => None,
    }
}

/// The scalars that the shader uses.
pub struct Interface {
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    pub survey: Survey,
    /// Whether it has `SampleId` or `SamplePosition`, which ask for sample shading even if they are never read.
    pub names_samples: bool,
}

impl Interface {
    pub fn make_private(shader: &mut Shader, stage: ExecutionModel, provides: Provides) -> Result<Self, Diagnostic> {
        if shader.entry.stage != stage {
            let entry = &shader.entry;
            return Err(Diagnostic::error(format!("`{}` is a {} shader, not a {stage} one", entry.name, entry.stage)));
        }
        let names_samples = shader
            .globals
            .iter()
            .any(|(_, it)| matches!(it.built_in, Some(BuiltIn::SampleId | BuiltIn::SamplePosition)));
        let mut interface = Self { inputs: Vec::new(), outputs: Vec::new(), survey: Survey::of(shader), names_samples };
        for id in shader.globals.handles() {
            let global = &shader.globals[id];
            let (space, layout, ports) = match shader.pointee(global.ty) {
                Some((Space::Input, layout)) => (Space::Input, layout, &mut interface.inputs),
                Some((Space::Output, layout)) => (Space::Output, layout, &mut interface.outputs),
                _ => continue,
            };
            let is_located_output = space == Space::Output && global.decorations.has(Decoration::Location);
            // An output may be set by its initialiser alone. A vertex shader's that is never set must still reach
            // whatever reads it, for the checker to see.
            let is_never_set = stage == ExecutionModel::Vertex && !global.used;
            let is_kept_whole = is_located_output && (global.initializer.is_some() || is_never_set);
            if !global.used && !is_kept_whole {
                continue;
            }
            let mut walk = Walk { shader, global: id, found: Vec::new(), path: Vec::new(), next: 0 };
            let qualifiers = Qualifiers { built_in: global.built_in, ..Qualifiers::default() };
            walk.part(layout, qualifiers, &global.decorations).map_err(|why| why.at(global.origin))?;
            walk.found.retain(|port| is_kept_whole || interface.survey.uses(id, port.path.first().copied()));
            for port in &walk.found {
                check(port, space, provides).map_err(|why| why.at(global.origin))?;
            }
            ports.extend(walk.found);
            if ports.len() > MOST_SCALARS {
                return Err(too_many().at(global.origin));
            }
            shader.globals[id].used = true;
        }
        retype(shader);
        Ok(interface)
    }

    pub fn output(&self, slot: Slot) -> Option<&Port> {
        self.outputs.iter().find(|port| port.slot == slot)
    }
}

fn too_many() -> Diagnostic {
    unsupported(format_args!("a stage with over {MOST_SCALARS} scalars of input or of output"))
}

fn check(port: &Port, space: Space, provides: Provides) -> Result<(), Diagnostic> {
    match port.slot {
        Slot::BuiltIn(built_in, at) => match provides(space, built_in) {
            Some((ty, count)) if ty == port.scalar.num() && at < count => Ok(()),
            Some(_) => Err(Diagnostic::error(format!("the built-in {built_in} has the wrong type, or is too long"))),
            None => Err(unsupported(format_args!("the built-in {built_in} in this stage"))),
        },
        _ if port.scalar == Scalar::BOOL => Err(Diagnostic::error("a bool cannot pass between stages")),
        _ => Ok(()),
    }
}

/// What a part inherits from the variable and the members that it lies in.
#[derive(Clone, Copy, Default)]
struct Qualifiers {
    built_in: Option<BuiltIn>,
    component: u32,
    is_second_source: bool,
    interpolation: Interpolation,
    sampling: Sampling,
}

/// Finds the scalars of one variable.
struct Walk<'a> {
    shader: &'a Shader,
    global: GlobalId,
    found: Vec<Port>,
    path: Vec<u32>,
    /// The next location, or within a built-in the number of its next scalar.
    next: u32,
}

impl Walk<'_> {
    fn part(&mut self, layout: LayoutId, mut with: Qualifiers, decorations: &Decorations) -> Result<(), Diagnostic> {
        self.qualify(&mut with, decorations)?;
        let layout = &self.shader.layouts[layout];
        if let Some((scalar, count)) = self.shader.types[layout.ty].components() {
            return self.vector(scalar, count.into(), with);
        }
        let plain = Decorations::default();
        match &layout.shape {
            LayoutShape::Struct { members, .. } => (0..)
                .zip(members)
                .try_for_each(|(index, member)| self.inner(index, member.layout, with, &member.decorations)),
            &LayoutShape::Repeated { element, count: Some(count), .. } if count as usize <= MOST_SCALARS => {
                (0..count).try_for_each(|index| self.inner(index, element, with, &plain))
            }
            _ => Err(unsupported("an input or output of this type")),
        }
    }

    fn inner(
        &mut self,
        index: u32,
        layout: LayoutId,
        with: Qualifiers,
        decorations: &Decorations,
    ) -> Result<(), Diagnostic> {
        self.path.push(index);
        self.part(layout, with, decorations)?;
        self.path.pop();
        Ok(())
    }

    fn qualify(&mut self, with: &mut Qualifiers, decorations: &Decorations) -> Result<(), Diagnostic> {
        if decorations.has(Decoration::PerVertexKHR) {
            return Err(unsupported("an input that is not interpolated, but has each vertex's value"));
        }
        if let Some(built_in) = decorations.value(Decoration::BuiltIn) {
            (with.built_in, self.next) = (Some(BuiltIn(built_in)), 0);
        }
        self.next = decorations.value(Decoration::Location).unwrap_or(self.next);
        with.component = decorations.value(Decoration::Component).unwrap_or(with.component);
        with.is_second_source |= decorations.value(Decoration::Index) == Some(1);
        if decorations.has(Decoration::Flat) {
            with.interpolation = Interpolation::Flat;
        } else if decorations.has(Decoration::NoPerspective) {
            with.interpolation = Interpolation::Linear;
        }
        if decorations.has(Decoration::Sample) {
            with.sampling = Sampling::Sample;
        } else if decorations.has(Decoration::Centroid) {
            with.sampling = Sampling::Centroid;
        }
        Ok(())
    }

    fn vector(&mut self, scalar: Scalar, count: u32, with: Qualifiers) -> Result<(), Diagnostic> {
        if self.found.len() > MOST_SCALARS {
            return Err(too_many());
        }
        let words = u32::from(scalar.bits).div_ceil(32);
        let is_blended = scalar.kind == ScalarKind::Float && words == 1;
        for at in 0..count {
            let word = self.next.wrapping_mul(4).wrapping_add(with.component).wrapping_add(at * words);
            self.found.push(Port {
                global: self.global,
                origin: self.shader.globals[self.global].origin,
                path: if count == 1 { self.path.clone() } else { [&self.path[..], &[at]].concat() },
                scalar,
                slot: match with.built_in {
                    Some(built_in) => Slot::BuiltIn(built_in, self.next.saturating_add(at)),
                    None if with.is_second_source => Slot::SecondSource(word),
                    None => Slot::Component(word),
                },
                interpolation: if is_blended { with.interpolation } else { Interpolation::Flat },
                sampling: with.sampling,
            });
        }
        self.next = self.next.saturating_add(if with.built_in.is_some() { count } else { (count * words).div_ceil(4) });
        Ok(())
    }
}

/// Makes inputs and outputs private, and input attachments arrays of flat images whose layers are the views.
fn retype(shader: &mut Shader) {
    let mut changed: FxHashMap<TypeId, TypeId> = FxHashMap::default();
    let types: Vec<_> = shader.types.iter().map(|(id, ty)| (id, ty.clone())).collect();
    for (id, mut ty) in types {
        match &mut ty {
            Type::Pointer { space: space @ (Space::Input | Space::Output), .. } => *space = Space::Private,
            Type::Image(image @ ImageType { dim: Dim::SubpassData, .. }) => {
                (image.dim, image.arrayed) = (Dim::Dim2D, true)
            }
            Type::Descriptors { element, .. } if changed.contains_key(element) => *element = changed[element],
            _ => continue,
        }
        changed.insert(id, shader.types.intern(ty));
    }
    let change = |ty: &mut TypeId| *ty = *changed.get(ty).unwrap_or(ty);
    for global in shader.globals.values_mut() {
        global.built_in = None;
        change(&mut global.ty);
    }
    for function in shader.functions.values_mut() {
        function.values.values_mut().for_each(|value| change(&mut value.ty));
        function.result.iter_mut().for_each(change);
    }
}
