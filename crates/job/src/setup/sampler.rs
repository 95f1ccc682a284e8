//! Samplers as JSON: `{"filter": "linear", "address": "repeat"}`.

use std::fmt::Debug;

use serde_json::Value as Json;
use spirkit_runtime::image::{AddressMode, Border, Compare, Filter, Lod, Sampler};

use crate::Value;
use crate::interface::list;

fn plain() -> Sampler {
    Sampler { address_modes: [AddressMode::ClampToEdge; 3], ..Sampler::default() }
}

/// What is bound: the given sampler or a plain one, with a comparison if the shader needs one.
pub(super) fn complete(given: Option<Sampler>, compared: bool) -> Sampler {
    let sampler = given.unwrap_or_else(plain);
    Sampler { compare: sampler.compare.or(compared.then_some(Compare::LessOrEqual)), ..sampler }
}

pub(super) fn parse(value: &Value) -> Result<Sampler, String> {
    let mut sampler = plain();
    match value {
        Value::Json(filter @ Json::String(_)) => set(&mut sampler, "filter", filter)?,
        Value::Json(Json::Object(members)) => {
            members.iter().try_for_each(|(name, json)| set(&mut sampler, name, json))?;
        }
        _ => return Err(r#"expected a sampler, such as {"filter": "linear", "address": "repeat"}"#.into()),
    }
    Ok(sampler)
}

fn set(sampler: &mut Sampler, name: &str, json: &Json) -> Result<(), String> {
    match name {
        "filter" => [sampler.mag_filter, sampler.min_filter, sampler.mip_filter] = [choose(json, &Filter::ALL)?; 3],
        "address" => sampler.address_modes = [choose(json, &AddressMode::ALL)?; 3],
        "border" => sampler.border = choose(json, &Border::ALL)?,
        "compare" => sampler.compare = Some(choose(json, &Compare::ALL)?),
        "unnormalized" => {
            sampler.unnormalized = json.as_bool().ok_or_else(|| format!("expected true or false, found {json}"))?;
            if sampler.unnormalized {
                sampler.max_lod = Lod::new(0.0);
            }
        }
        _ => {
            let names = list(["filter", "address", "border", "compare", "unnormalized"]);
            return Err(format!("a sampler has no member `{name}`; it has {names}"));
        }
    }
    Ok(())
}

/// By the variant's name in snake case.
fn choose<T: Copy + Debug>(json: &Json, all: &[T]) -> Result<T, String> {
    let name = |choice: &T| {
        let words = format!("{choice:?}");
        let letters =
            words.chars().flat_map(|it| it.is_uppercase().then_some('_').into_iter().chain(it.to_lowercase()));
        letters.skip(1).collect::<String>()
    };
    let found = all.iter().find(|choice| json.as_str() == Some(&name(choice)));
    found.copied().ok_or_else(|| format!("expected one of {}, found {json}", list(all.iter().map(name))))
}
