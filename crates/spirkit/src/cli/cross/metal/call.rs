//! Writes the C++ that calls an entry point, from the attributes in the MSL, so that those are checked too.

use spirkit_cross::{Resource, ResourceKind, Translation};

/// Of each input and output. The longest is an array of clip distances.
pub const WORDS: usize = 8;

/// What stands in `[[` and `]]`, as its first word and the number in brackets: `user(locn2), flat` is `locn` and 2.
#[derive(Clone)]
pub struct Attribute {
    pub name: String,
    pub number: u32,
    pub is_flat: bool,
}

impl Attribute {
    fn parse(text: &str) -> Self {
        let first = text.split(", ").next().unwrap_or_default().trim_start_matches("user(");
        let (name, rest) =
            first.split_at(first.find(|it: char| it == '(' || it.is_ascii_digit()).unwrap_or(first.len()));
        let number = rest.trim_matches(['(', ')']).parse().unwrap_or(0);
        // The second source of a blend goes to no picture.
        let name = if text.contains("index(1)") { "second_source" } else { name };
        Self { name: name.into(), number, is_flat: text.ends_with(", flat") }
    }
}

pub struct Call {
    pub code: String,
    pub inputs: Vec<Attribute>,
    pub outputs: Vec<Attribute>,
}

/// What stands before each attribute of a piece of text, back to the one before, and the attribute.
fn declarations(text: &str) -> impl Iterator<Item = (&str, Attribute)> {
    let pieces = text.split("]]").filter_map(|piece| piece.split_once(" [["));
    pieces.map(|(declarator, attribute)| (declarator, Attribute::parse(attribute)))
}

fn last_word(text: &str) -> &str {
    text.rsplit([' ', '\n']).next().unwrap_or_default()
}

/// The members of a struct that have attributes, by their names.
fn members<'s>(source: &'s str, ty: &str) -> Vec<(&'s str, Attribute)> {
    let body = source.split_once(&format!("struct {ty} {{\n")).and_then(|(_, rest)| rest.split_once("\n};"));
    declarations(body.map_or("", |(body, _)| body)).map(|(before, attribute)| (last_word(before), attribute)).collect()
}

impl Call {
    /// `None` if the text has no entry point of the expected form.
    pub fn new(translation: &Translation, has_argument_buffers: bool) -> Option<Self> {
        let source = &translation.source;
        let (head, rest) = source.rsplit_once(&format!(" {}(", translation.entry))?;
        let (parameters, _) = rest.split_once(") {\n")?;
        let mut call = Self { code: String::new(), inputs: Vec::new(), outputs: Vec::new() };
        let mut arguments = Vec::new();
        for (at, (declarator, attribute)) in declarations(parameters).enumerate() {
            let ty = declarator.split([' ', '\n', ',', '&']).find(|word| !["", "constant"].contains(word))?;
            let members = members(source, ty);
            if members.is_empty() {
                arguments.push(match has_argument_buffers && attribute.name == "buffer" {
                    true => bound(translation, attribute.number, 0, |_| true)?,
                    false => call.source(translation, attribute, 0)?,
                });
                continue;
            }
            call.code += &format!("shader::{ty} argument{at}{{}};\n");
            for (member, own) in members {
                // What only pads an argument buffer has no resource.
                if let Some(source) = call.source(translation, own, attribute.number) {
                    call.code += &format!("set(argument{at}.{member}, {source});\n");
                }
            }
            arguments.push(format!("(void*)&argument{at}"));
        }
        let (results, invocation) = (members(source, last_word(head)), arguments.join(", "));
        let variable = if results.is_empty() { "" } else { "auto result = " };
        call.code += &format!("{variable}caller(shader::{})({invocation});\n", translation.entry);
        for (member, attribute) in results {
            call.code += &format!("get(outputs + {}, result.{member});\n", call.outputs.len() * WORDS);
            call.outputs.push(attribute);
        }
        let counts = [call.inputs.len(), call.outputs.len()].map(|count| count * WORDS);
        call.code = format!(
            "constexpr size_t INPUTS = {}, OUTPUTS = {};\nvoid call(const unsigned* inputs, unsigned* outputs) {{\n{}}}\n",
            counts[0], counts[1], call.code
        );
        Some(call)
    }

    /// The host's expression for what has this attribute. `group` is that of the argument buffer which it is in.
    fn source(&mut self, translation: &Translation, attribute: Attribute, group: u32) -> Option<String> {
        let is_texture = |kind| matches!(kind, ResourceKind::Texture | ResourceKind::StorageImage);
        match &attribute.name[..] {
            "id" => bound(translation, group, attribute.number, |_| true),
            "texture" => bound(translation, 0, attribute.number, is_texture),
            "sampler" => bound(translation, 0, attribute.number, |kind| kind == ResourceKind::Sampler),
            "buffer" => {
                bound(translation, 0, attribute.number, |kind| !is_texture(kind) && kind != ResourceKind::Sampler)
            }
            _ => {
                self.inputs.push(attribute);
                Some(format!("Words{{inputs + {}}}", (self.inputs.len() - 1) * WORDS))
            }
        }
    }
}

/// The host's expression for the resource that the translation reports in a slot.
fn bound(
    translation: &Translation,
    group: u32,
    index: u32,
    has_class: impl Fn(ResourceKind) -> bool,
) -> Option<String> {
    let element = |resource: &Resource| {
        let slot = resource.slot.filter(|slot| slot.group == group && has_class(resource.kind))?;
        index.checked_sub(slot.index).filter(|&element| element < resource.count.unwrap_or(1))
    };
    // Of the buffers that share a slot, any will do.
    let mut resources = translation.resources.iter().enumerate();
    let (at, resource, element) = resources.find_map(|(at, resource)| Some((at, resource, element(resource)?)))?;
    Some(match resource.kind {
        ResourceKind::BufferTable | ResourceKind::TextureTable | ResourceKind::SamplerTable => format!("Table{{{at}}}"),
        _ => format!("metal::Bound{{{at}, {element}}}"),
    })
}
