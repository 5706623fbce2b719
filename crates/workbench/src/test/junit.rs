use std::fmt::Write;

use super::Outcome;

pub(super) fn render(suite: &str, outcomes: &[Outcome]) -> String {
    let failures = outcomes.iter().filter(|outcome| outcome.failed()).count();
    let seconds: f64 = outcomes.iter().map(|outcome| outcome.took.as_secs_f64()).sum();
    let suite = escape(suite);
    let totals = format!(r#"name="{suite}" tests="{}" failures="{failures}" time="{seconds:.3}""#, outcomes.len());
    let mut xml =
        format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {totals}>\n  <testsuite {totals}>\n");
    for outcome in outcomes {
        let (name, seconds) = (escape(&outcome.name), outcome.took.as_secs_f64());
        let _ = writeln!(xml, r#"    <testcase classname="{suite}" name="{name}" time="{seconds:.3}">"#);
        let details: Vec<String> = outcome.findings.iter().map(|finding| escape(&finding.render(false))).collect();
        let details = details.join("\n\n");
        let _ = match outcome.first_error() {
            Some(error) => writeln!(xml, r#"      <failure message="{}">{details}</failure>"#, escape(&error.message)),
            None if details.is_empty() => Ok(()),
            None => writeln!(xml, "      <system-out>{details}</system-out>"),
        };
        xml.push_str("    </testcase>\n");
    }
    xml + "  </testsuite>\n</testsuites>\n"
}

fn escape(text: &str) -> String {
    let unwritable = |c: char| (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{fffe}' | '\u{ffff}');
    text.replace(unwritable, "\u{fffd}")
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
