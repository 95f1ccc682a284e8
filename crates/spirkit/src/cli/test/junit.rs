//! The results of `spirkit test` as JUnit XML.

use spirkit_amber::Verdict;
use spirkit_text::{harmless, on_one_line};

use super::finished::Finished;

/// An unsupported script is an error and not skipped, since CI systems count a skipped test as no problem.
pub fn document(results: &[Finished]) -> String {
    let count = |name| results.iter().filter(|it| problem_element(it.verdict) == Some(name)).count();
    let tests = results.len();
    let failures = count("failure");
    let errors = count("error");
    let time: f64 = results.iter().map(|it| it.time.as_secs_f64()).sum();
    let totals = format!(r#"tests="{tests}" failures="{failures}" errors="{errors}" time="{time:.3}""#);
    let cases: String = results.iter().map(case).collect();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {totals}>\n  <testsuite name=\"spirkit\" {totals}>\n\
         {cases}  </testsuite>\n</testsuites>\n"
    )
}

fn problem_element(verdict: Verdict) -> Option<&'static str> {
    match verdict {
        Verdict::Passed => None,
        Verdict::Failed => Some("failure"),
        Verdict::Invalid | Verdict::Unsupported => Some("error"),
    }
}

fn case(finished: &Finished) -> String {
    let name = attribute(&finished.name);
    let time = finished.time.as_secs_f64();
    let mut xml = format!("    <testcase name=\"{name}\" classname=\"spirkit\" file=\"{name}\" time=\"{time:.3}\">\n");
    let reports = escaped(&finished.reports.iter().map(|report| report.render(false)).collect::<String>());
    let first_error = finished.reports.iter().map(|report| &report.diagnostic).find(|it| it.is_error());
    if let Some((element, error)) = problem_element(finished.verdict).zip(first_error) {
        let kind = attribute(error.code.as_deref().unwrap_or("invalid"));
        let message = attribute(&error.message);
        xml += &format!("      <{element} type=\"{kind}\" message=\"{message}\">{reports}</{element}>\n");
    } else if !reports.is_empty() {
        xml += &format!("      <system-err>{reports}</system-err>\n");
    }
    if !finished.printed.is_empty() {
        xml += &format!("      <system-out>{}</system-out>\n", escaped(&finished.printed.join("\n")));
    }
    xml + "    </testcase>\n"
}

fn attribute(text: &str) -> String {
    escaped(&on_one_line(text))
}

/// XML 1.0 has no way to write a control character, U+FFFE or U+FFFF.
fn escaped(text: &str) -> String {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;")];
    let text = harmless(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    entities.iter().fold(text, |text, &(character, entity)| text.replace(character, entity))
}
