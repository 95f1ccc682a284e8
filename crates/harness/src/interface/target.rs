//! From a name such as `params.lights[2].colour` to what it names.

use spirkit_data::{Error, list};

use super::{COMPONENTS, Class, Count, DataTypeId, Interface, Node, Style, TypeKind, Variable};

#[derive(Clone, Debug)]
pub(crate) struct Target {
    /// Its position in the interface.
    pub variable: usize,
    /// `None` for the whole of a descriptor array.
    pub element: Option<u32>,
    pub aspect: Aspect,
}

#[derive(Clone, Debug)]
pub(crate) enum Aspect {
    /// `hops` are the pointers on the way, each in the pointee of the one before.
    Memory {
        hops: Vec<Hop>,
        node: Node,
    },
    Texels,
    Format,
    Sampler,
}

/// A pointer, and the type of what it points at.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hop {
    pub pointer: Node,
    pub pointee: DataTypeId,
}

/// A member's path, where the path of an anonymous block is empty.
pub(crate) fn join(base: &str, rest: &str) -> String {
    if base.is_empty() { rest.trim_start_matches('.').into() } else { format!("{base}{rest}") }
}

/// What follows `name`, if `text` starts with that whole name. Names may themselves hold dots.
fn after<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.strip_prefix(name).filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

fn split_index(text: &str) -> Option<(u32, &str)> {
    let (index, rest) = text.strip_prefix('[')?.split_once(']')?;
    Some((index.trim().parse().ok()?, rest))
}

impl Interface {
    pub(crate) fn resolve(&self, text: &str) -> Result<Target, Error> {
        let (index, rest) = self.find_variables(text)?.swap_remove(0);
        self.resolve_in(index, &rest, text)
    }

    /// One target for each variable that the name fits, as `SET.BINDING` does all that share the binding.
    pub(crate) fn resolve_all(&self, text: &str) -> Result<Vec<Target>, Error> {
        let mut targets =
            self.find_variables(text)?.into_iter().map(|(index, rest)| self.resolve_in(index, &rest, text));
        let first = targets.next().expect("a name that is found has a variable")?;
        Ok([first].into_iter().chain(targets.flatten()).collect())
    }

    fn resolve_in(&self, index: usize, rest: &str, text: &str) -> Result<Target, Error> {
        let variable = &self.variables[index];
        let fault = |why: String| Error::Argument(format!("`{text}`: {why}"));
        if !self.is_served(variable) {
            let leader = &self.leader(variable.slot).label;
            return Err(fault(format!("`{leader}` is another kind of resource on the same binding")));
        }
        let (element, rest) = match (variable.count, split_index(rest)) {
            (Count::One, _) => (Some(0), rest),
            (Count::Fixed(count), Some((element, _))) if element >= count => {
                return Err(fault(format!("`{}` has {count} descriptors", variable.label)));
            }
            (_, Some((element, rest))) => (Some(element), rest),
            (_, None) => (None, rest),
        };
        let aspect = match (variable.class, rest) {
            (Class::Block { block, node, .. }, _) => {
                self.follow(node, rest).or_else(|why| self.follow(block, rest).or(Err(why))).map_err(fault)?
            }
            (Class::Image { .. }, "") => Aspect::Texels,
            (Class::Image { .. }, ".format") => Aspect::Format,
            (Class::Image { combined: true, .. }, ".sampler") | (Class::Sampler, "") => Aspect::Sampler,
            (Class::Image { .. }, _) => {
                return Err(fault("an image has only a `format`, and may have a `sampler`".into()));
            }
            (Class::Sampler, _) => return Err(fault("a sampler has no members".into())),
        };
        Ok(Target { variable: index, element, aspect })
    }

    /// By its label, then by a member that the source names alone, then by any other name, then by any member.
    fn find_variables(&self, text: &str) -> Result<Vec<(usize, String)>, Error> {
        let member = |variable: &Variable| {
            self.members(variable).any(|name| after(text, name).is_some()).then(|| format!(".{text}"))
        };
        type Way<'a> = &'a dyn Fn(&Variable) -> Option<String>;
        let ways: [Way<'_>; 4] = [
            &|variable| if variable.anonymous { None } else { after(text, &variable.label).map(String::from) },
            &|variable| if variable.anonymous { member(variable) } else { None },
            &|variable| variable.names.iter().chain([&variable.label]).find_map(|it| after(text, it)).map(String::from),
            &member,
        ];
        for way in ways {
            let in_order = self.slots.values().flatten();
            let found: Vec<_> = in_order.filter_map(|&index| Some((index, way(&self.variables[index])?))).collect();
            let variables = found.iter().map(|(index, _)| &self.variables[*index]);
            let Some(first) = variables.clone().next() else { continue };
            if variables.clone().any(|variable| variable.slot != first.slot) {
                let labels = list(variables.map(|variable| &variable.label));
                return Err(Error::Argument(format!(
                    "`{text}` could be in any of {labels}; start it with one of those"
                )));
            }
            return Ok(found);
        }
        let names = self.variables.iter().flat_map(|variable| {
            let mut names = vec![variable.label.as_str()];
            if variable.anonymous {
                names.extend(self.members(variable));
            }
            names
        });
        Err(Error::Argument(format!("the shader has nothing named `{text}`; it has {}", list(names))))
    }

    fn members<'a>(&'a self, variable: &Variable) -> impl Iterator<Item = &'a str> + use<'a> {
        let fields = match variable.class {
            Class::Block { node, .. } => match &self.types[node.ty].kind {
                TypeKind::Struct { fields, .. } => &fields[..],
                _ => &[],
            },
            _ => &[],
        };
        fields.iter().map(|field| field.name.as_str())
    }

    fn follow(&self, mut node: Node, mut rest: &str) -> Result<Aspect, String> {
        let mut hops = Vec::new();
        while !rest.is_empty() {
            let ty = || self.types.name(node.ty);
            (node, rest) = match (&self.types[node.ty].kind, split_index(rest)) {
                // Types may be recursive, and an index passes through a lone member without being used up.
                _ if hops.len() > spirkit_spirv::limits::MAX_TYPE_DEPTH => return Err("too many pointers".into()),
                (TypeKind::Pointer { pointee, .. }, _) => {
                    hops.push(Hop { pointer: node, pointee: *pointee });
                    (Node::root(*pointee), rest)
                }
                (&TypeKind::Array(array), Some((index, rest)))
                    if array.count.is_none_or(|it| u64::from(index) < it) =>
                {
                    (node.element(array, index.into()), rest)
                }
                (&TypeKind::Array(array), None) if array.style == Style::Implied => (node.element(array, 0), rest),
                (&TypeKind::Array(array), _) => {
                    let component =
                        (0..).zip(COMPONENTS).find(|(_, name)| rest.strip_prefix('.') == Some(name)).map(|(at, _)| at);
                    let component = component.filter(|&at| array.style == Style::Vector && Some(at) < array.count);
                    (node.element(array, component.ok_or_else(|| format!("{} has no `{rest}`", ty()))?), "")
                }
                (TypeKind::Struct { fields, .. }, index) => {
                    let named = fields.iter().find_map(|it| Some((it, after(rest.strip_prefix('.')?, &it.name)?)));
                    match (named, &fields[..]) {
                        (Some((field, rest)), _) => (node.field(field), rest),
                        (None, [only])
                            if index.is_some()
                                || !matches!(self.types[only.ty].kind, TypeKind::Scalar(_) | TypeKind::Array(_)) =>
                        {
                            (node.field(only), rest)
                        }
                        _ => {
                            let wanted = rest.trim_start_matches('.');
                            let names = list(fields.iter().map(|it| &it.name));
                            return Err(format!("{} has no member `{wanted}`; it has {names}", ty()));
                        }
                    }
                }
                (TypeKind::Scalar(_) | TypeKind::Opaque, _) => return Err(format!("{} has no `{rest}`", ty())),
            };
        }
        Ok(Aspect::Memory { hops, node })
    }
}
