//! Values and their parts. One in memory is only a place until it is read, so a buffer of any size costs nothing.

use std::sync::Arc;

use spirkit_interp::{Bytes, Definedness, Held, Pointer};
use spirkit_ir::{Layout, LayoutId, LayoutShape, Scalar, Space, Type, TypeId};
use spirkit_runtime::Address;
use spirkit_runtime::image::ImageLayout;

use super::{Frame, View};
use crate::Expression;
use crate::expression::Numbers;

/// It means something only until the workgroup moves.
#[derive(Clone, Debug)]
pub struct Value(pub(crate) Kind);

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Numbers(Numbers),
    Stored(Place),
    Texels(Texels),
    /// The array with this region number, of elements of this type.
    Descriptors(usize, TypeId),
    /// In each invocation's counterpart of the frame.
    Each(Frame, Expression),
    /// Why there is nothing to show.
    Absent(Arc<str>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub pointer: Pointer,
    pub layout: LayoutId,
    /// Whose private memory the pointer may lead to.
    pub invocation: usize,
}

/// A view's first level, as arrays within arrays: by layer, slice, row, column and sample, where it has several.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Texels {
    region: usize,
    pub image: ImageLayout,
    /// How many indices have been given, and the texel that they lead to.
    pub depth: usize,
    first: u64,
}

impl Texels {
    /// The lengths of the arrays that are left.
    pub fn lengths(&self) -> Vec<u64> {
        let ImageLayout { extent: [width, height, depth], layers, samples, .. } = self.image;
        let axes = [(layers, 2), (depth, 2), (height, 2), (width, 1), (samples, 2)];
        axes.into_iter().filter(|&(length, least)| length >= least).skip(self.depth).map(|(it, _)| it.into()).collect()
    }

    fn pointer(&self) -> Pointer {
        Pointer::Region { number: self.region, offset: self.first * u64::from(self.image.format.size()) }
    }
}

/// What a value can be opened into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parts {
    None,
    /// Members or components.
    Named(u64),
    Indexed(u64),
}

impl Parts {
    pub fn count(self) -> u64 {
        match self {
            Self::None => 0,
            Self::Named(count) | Self::Indexed(count) => count,
        }
    }
}

impl From<Numbers> for Value {
    fn from(numbers: Numbers) -> Self {
        Self(Kind::Numbers(numbers))
    }
}

const COMPONENTS: [&str; 3] = ["xyzw", "rgba", "stpq"];

fn absent(why: &str) -> Value {
    Value(Kind::Absent(why.into()))
}

impl<'a> View<'a> {
    pub(super) fn layout(&self, place: Place) -> (&'a Layout, &'a Type) {
        let layout = &self.shader().layouts[place.layout];
        (layout, &self.shader().types[layout.ty])
    }

    /// Looks through the structures that compilers wrap around an array or a lone value.
    pub(super) fn stored(&self, mut place: Place) -> Value {
        while let (Layout { shape: LayoutShape::Struct { members, .. }, .. }, Type::Struct { name, members: names }) =
            self.layout(place)
            && let ([only], [named]) = (&members[..], &names[..])
            && (named.name.as_deref().is_none_or(str::is_empty)
                || name.as_ref().is_some_and(|it| it.starts_with("_Array_")))
        {
            place = Place { pointer: place.pointer.moved(only.offset.into()), layout: only.layout, ..place };
        }
        Value(Kind::Stored(place))
    }

    /// All of the region with this number, which a pointer or a handle of this type names.
    pub(super) fn region(&self, number: usize, ty: TypeId, invocation: usize) -> Value {
        match self.shader().types[ty] {
            Type::Pointer { layout, .. } => {
                self.stored(Place { pointer: Pointer::Region { number, offset: 0 }, layout, invocation })
            }
            Type::Descriptors { element, .. } => Value(Kind::Descriptors(number, element)),
            Type::Sampler => absent("a sampler"),
            _ => match self.stepper.descriptor(number).view().and_then(|view| view.layout()) {
                Some(image) => Value(Kind::Texels(Texels { region: number, image, depth: 0, first: 0 })),
                None => absent("nothing is bound"),
            },
        }
    }

    /// What a stored pointer points at. `None` for any other value, and for one that is null or unset.
    pub(super) fn pointee(&self, value: &Value) -> Option<Place> {
        let Kind::Stored(place) = value.0 else { return None };
        let &Type::Pointer { space, layout } = self.layout(place).1 else { return None };
        let Held { bits: bits @ 1.., definedness: Definedness::Defined } = self.load(place)? else { return None };
        let pointer = if space == Space::Physical { Pointer::Address(Address(bits)) } else { Pointer::unpack(bits) };
        Some(Place { pointer, layout, ..place })
    }

    /// A variable that is a pointer in the source may be shown as what it points at, and then stays as it is.
    pub(crate) fn dereference(&self, value: &Value) -> Result<Value, String> {
        match (self.pointee(value), &value.0) {
            (Some(pointee), _) => Ok(self.stored(pointee)),
            (None, &Kind::Stored(place)) if matches!(self.layout(place).1, Type::Pointer { .. }) => {
                Err("the pointer is null or unset".into())
            }
            (None, _) => Ok(value.clone()),
        }
    }

    pub(super) fn load(&self, place: Place) -> Option<Held> {
        self.stepper.load(place.pointer, self.layout(place).0.size as u8, place.invocation)
    }

    pub fn parts(&self, value: &Value) -> Parts {
        let components = |count| if count > 1 { Parts::Named(count) } else { Parts::None };
        match value.0 {
            Kind::Numbers(ref numbers) => components(numbers.parts.len() as u64),
            Kind::Stored(place) => match (self.layout(place), self.pointee(value)) {
                (_, Some(pointee)) => match self.parts_behind(pointee) {
                    Parts::None => Parts::Named(1),
                    parts => parts,
                },
                ((_, &Type::Vector { size, .. }), _) => Parts::Named(size.into()),
                ((Layout { shape, .. }, _), _) => match *shape {
                    LayoutShape::Leaf => Parts::None,
                    LayoutShape::Repeated { count: Some(count), .. } => Parts::Indexed(count.into()),
                    LayoutShape::Repeated { stride, .. } => {
                        Parts::Indexed(self.stepper.room(place.pointer) / u64::from(stride.max(1)))
                    }
                    LayoutShape::Struct { ref members, .. } => Parts::Named(members.len() as u64),
                },
            },
            Kind::Texels(texels) => match texels.lengths().first() {
                Some(&length) => Parts::Indexed(length),
                None => components(texels.image.format.components() as u64),
            },
            Kind::Descriptors(number, _) => Parts::Indexed(self.stepper.elements(number).len() as u64),
            Kind::Each(..) => Parts::Indexed(self.size() as u64),
            Kind::Absent(_) => Parts::None,
        }
    }

    /// None where it is itself a pointer, which might lead back here.
    fn parts_behind(&self, pointee: Place) -> Parts {
        match self.stored(pointee) {
            Value(Kind::Stored(place)) if self.layout(place).0.shape == LayoutShape::Leaf => Parts::None,
            value => self.parts(&value),
        }
    }

    /// One of its [`parts`](Self::parts), with its name: `x`, `[3]`, or `*` for the scalar behind a pointer.
    pub fn part(&self, value: &Value, at: u64) -> (String, Value) {
        let component = || COMPONENTS[0].get(at as usize..=at as usize).unwrap_or_default().to_owned();
        let element = |value| (format!("[{at}]"), value);
        match (&value.0, self.pointee(value)) {
            (_, Some(pointee)) if self.parts_behind(pointee) == Parts::None => ("*".into(), self.stored(pointee)),
            (_, Some(pointee)) => self.part(&self.stored(pointee), at),
            (&Kind::Stored(place), None) => {
                let (layout, ty) = self.layout(place);
                let (name, offset, layout) = match (&layout.shape, ty) {
                    (LayoutShape::Struct { members, .. }, Type::Struct { members: names, .. }) => {
                        let name = names[at as usize].name.clone().filter(|name| !name.is_empty());
                        let member = &members[at as usize];
                        (name.unwrap_or_else(|| at.to_string()), member.offset.into(), member.layout)
                    }
                    (&LayoutShape::Repeated { element, stride, .. }, _) => {
                        let name = if matches!(ty, Type::Vector { .. }) { component() } else { format!("[{at}]") };
                        (name, at * u64::from(stride), element)
                    }
                    _ => return (String::new(), value.clone()),
                };
                (name, self.stored(Place { pointer: place.pointer.moved(offset), layout, ..place }))
            }
            (&Kind::Texels(texels), None) if let [_, inner @ ..] = &texels.lengths()[..] => {
                let first = texels.first + at * inner.iter().product::<u64>();
                element(Value(Kind::Texels(Texels { depth: texels.depth + 1, first, ..texels })))
            }
            (&Kind::Descriptors(number, ty), None) => {
                element(self.region(self.stepper.elements(number).start + at as usize, ty, 0))
            }
            (Kind::Each(frame, expression), None) => element(match self.counterpart(*frame, at as usize) {
                Some(frame) => self.evaluate(frame, expression).unwrap_or_else(|_| absent("not in scope")),
                None => absent("not in this function"),
            }),
            (Kind::Numbers(_) | Kind::Texels(_) | Kind::Absent(_), None) => match self.numbers(value) {
                Ok(numbers) => (component(), Numbers::new(numbers.scalar, [numbers.parts[at as usize]]).into()),
                Err(why) => (component(), absent(&why)),
            },
        }
    }

    /// A member of a structure, or components of a vector.
    pub(crate) fn member(&self, value: &Value, name: &str) -> Result<Value, String> {
        let value = self.dereference(value)?;
        let missing = || format!("`{}` has no `{name}`", self.type_name(&value));
        if let Kind::Stored(place) = value.0
            && let Type::Struct { members, .. } = self.layout(place).1
        {
            let named = members.iter().position(|member| member.name.as_deref() == Some(name));
            let at = named.or(name.parse().ok().filter(|&at| at < members.len())).ok_or_else(missing)?;
            return Ok(self.part(&value, at as u64).1);
        }
        let Parts::Named(size) = self.parts(&value) else { return Err(missing()) };
        let position = |letter| COMPONENTS.iter().find_map(|all| all.find(letter)).filter(|&at| (at as u64) < size);
        match name.chars().map(position).collect::<Option<smallvec::SmallVec<[usize; 4]>>>().as_deref() {
            Some(&[at]) => Ok(self.part(&value, at as u64).1),
            Some(picks @ ([_, _] | [_, _, _] | [_, _, _, _])) => {
                let numbers = self.numbers(&value)?;
                Ok(Numbers::new(numbers.scalar, picks.iter().map(|&at| numbers.parts[at])).into())
            }
            _ => Err(missing()),
        }
    }

    pub(crate) fn element(&self, value: &Value, index: i128) -> Result<Value, String> {
        // As in Slang, a pointer to what is no array points at the first of several.
        if let Some(pointee) = self.pointee(value)
            && !matches!(self.parts_behind(pointee), Parts::Indexed(_))
        {
            let offset = index.saturating_mul(self.layout(pointee).0.packed_stride().into());
            let offset = u64::try_from(offset).map_err(|_| format!("index {index} is out of bounds"))?;
            return Ok(self.stored(Place { pointer: pointee.pointer.moved(offset), ..pointee }));
        }
        match (self.parts(&self.dereference(value)?), u64::try_from(index)) {
            (Parts::None, _) => Err(format!("`{}` has no elements", self.type_name(value))),
            (parts, Ok(at)) if at < parts.count() => Ok(self.part(value, at).1),
            (parts, _) => Err(format!("index {index} is out of bounds: the length is {}", parts.count())),
        }
    }

    /// Reads a scalar, a vector, a texel or an address.
    pub(crate) fn numbers(&self, value: &Value) -> Result<Numbers, String> {
        let outside = || "outside its memory".to_owned();
        match value.0 {
            Kind::Numbers(ref numbers) => Ok(numbers.clone()),
            Kind::Stored(place) => match self.layout(place) {
                (Layout { shape: LayoutShape::Leaf, .. }, ty) => {
                    Ok(Numbers::new(ty.scalar().unwrap_or(Scalar::U64), [self.load(place).ok_or_else(outside)?]))
                }
                (
                    &Layout { shape: LayoutShape::Repeated { element, stride, .. }, .. },
                    &Type::Vector { scalar, size },
                ) => {
                    let component =
                        |at| Place { pointer: place.pointer.moved(at * u64::from(stride)), layout: element, ..place };
                    let parts = (0..size.into()).map(|at| self.load(component(at)));
                    Ok(Numbers::new(scalar, parts.collect::<Option<smallvec::SmallVec<[_; 4]>>>().ok_or_else(outside)?))
                }
                _ => Err(format!("`{}` is no number", self.type_name(value))),
            },
            Kind::Texels(texels) if texels.lengths().is_empty() => {
                let format = texels.image.format;
                let span = self.stepper.descriptor(texels.region).span();
                let mut bytes = vec![0; format.size() as usize];
                span.read(texels.first * u64::from(format.size()), &mut bytes);
                Ok(Numbers::of_bits(format.scalar(), format.decode(&bytes).into_iter().take(format.components())))
            }
            Kind::Absent(ref why) => Err(why.to_string()),
            _ => Err(format!("`{}` is no number", self.type_name(value))),
        }
    }

    /// The memory that a value lies in, if that can change.
    pub(crate) fn bytes(&self, value: &Value) -> Option<Bytes> {
        match value.0 {
            Kind::Stored(place) => {
                let (layout, shader) = (self.layout(place).0, self.shader());
                let is_open = matches!(layout.shape, LayoutShape::Repeated { count: None, .. })
                    || shader.trailing_array(place.layout).is_some();
                let size = if is_open { self.stepper.room(place.pointer) } else { layout.size.into() };
                self.stepper.bytes(place.pointer, size, place.invocation)
            }
            Kind::Texels(texels) => {
                let size = texels.lengths().iter().product::<u64>() * u64::from(texels.image.format.size());
                self.stepper.bytes(texels.pointer(), size, 0)
            }
            _ => None,
        }
    }
}
