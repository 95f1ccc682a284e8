//! Reports as SARIF 2.1.0, which code hosts and editors read.

use serde_json::{Value, json};

use crate::report::{Mark, Place, Report};

/// One of a log's `results`.
pub fn sarif_result(Report { diagnostic, primary, related }: &Report) -> Value {
    let help = diagnostic.help.as_ref().map_or_else(String::new, |help| format!("\nhelp: {help}"));
    let numbered = |(id, mark): (usize, &Mark)| {
        let mut location = location(mark);
        location["id"] = id.into();
        location
    };
    let mut result = json!({
        "level": diagnostic.severity.to_string(),
        "message": message(&format!("{}{help}", diagnostic.message)),
        "locations": primary.iter().map(location).collect::<Value>(),
        "relatedLocations": related.iter().enumerate().map(numbered).collect::<Value>(),
    });
    if let Some(code) = &diagnostic.code {
        result["ruleId"] = code.as_ref().into();
    }
    result
}

/// In SARIF's plain text, `[text](target)` is a link and braces hold an argument.
fn message(text: &str) -> Value {
    json!({ "text": text.replace("](", "] (").replace('{', "{{").replace('}', "}}") })
}

fn location(mark: &Mark) -> Value {
    let (file, region) = match &mark.place {
        Place::Line { file, line, .. } => (file, json!({ "startLine": line.max(&1) })),
        Place::Whole | Place::Word(_) => (&mark.file, json!({ "startLine": 1 })),
    };
    let mut location = json!({ "physicalLocation": { "artifactLocation": { "uri": uri(file) }, "region": region } });
    if !mark.label.is_empty() {
        location["message"] = message(&mark.label);
    }
    location
}

/// A relative path stays relative.
fn uri(path: &str) -> String {
    let escape = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) => char::from(byte).to_string(),
        _ if char::from(byte) == std::path::MAIN_SEPARATOR => "/".to_owned(),
        _ => format!("%{byte:02X}"),
    };
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    format!("{scheme}{}", path.bytes().map(escape).collect::<String>())
}
