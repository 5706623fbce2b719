//! What a check found, for people and as JSON.

use std::collections::HashSet;
use std::fmt::Write;

use value::{Diagnostic, Severity, Span, Value, value};

const REASONS_IN_SUMMARY: usize = 5;

#[derive(Debug, Default)]
pub struct Report {
    /// Notes first and errors last, each kind in the order of the files.
    pub findings: Vec<Finding>,
    /// What the image must hold besides rolecall.
    pub needs: Vec<Need>,
}

#[derive(Debug)]
pub struct Finding {
    pub topic: Topic,
    pub diagnostic: Diagnostic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Watches,
    Load,
    Syntax,
    Module,
    Parameter,
    Plugin,
    File,
    Variable,
    Rbac,
    Setting,
    Manifest,
    Package,
}

#[derive(Debug)]
pub struct Need {
    pub kind: NeedKind,
    /// A program, or a collection.
    pub name: String,
    /// What asks for it, such as ``the filter `stripnone` ``. Empty for a program that a task runs.
    pub reason: String,
    /// The first place that does.
    pub span: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NeedKind {
    Program,
    /// A bare interpreter.
    Python,
    /// Python with ansible-core and, unless the name is `ansible-core`, that collection.
    Ansible,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Native,
    NeedsPython,
    WillNotRun,
}

impl Report {
    pub fn verdict(&self) -> Verdict {
        match (self.errors().next(), self.python_needs().next()) {
            (Some(_), _) => Verdict::WillNotRun,
            (None, Some(_)) => Verdict::NeedsPython,
            (None, None) => Verdict::Native,
        }
    }

    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.findings
            .iter()
            .map(|finding| &finding.diagnostic)
            .filter(|diagnostic| diagnostic.severity == Severity::Error)
    }

    fn python_needs(&self) -> impl Iterator<Item = &Need> {
        self.needs.iter().filter(|need| need.kind != NeedKind::Program)
    }

    /// The verdict with its reason, on one line.
    pub fn summary(&self) -> String {
        match self.verdict() {
            Verdict::Native => "runs natively".to_owned(),
            Verdict::NeedsPython => {
                let reasons = Vec::from_iter(self.python_needs().map(|need| &*need.reason));
                match reasons.split_at(reasons.len().min(REASONS_IN_SUMMARY)) {
                    (all, []) => format!("needs Python, for {}", all.join(", ")),
                    (first, rest) => format!("needs Python, for {} (and {} more)", first.join(", "), rest.len()),
                }
            }
            Verdict::WillNotRun => {
                let first = self.errors().next().and_then(|error| error.message.lines().next()).unwrap_or_default();
                match self.errors().count() {
                    1 => format!("will not run: {first}"),
                    count => format!("will not run: {first} (and {} more)", count - 1),
                }
            }
        }
    }

    pub fn render(&self, color: bool) -> String {
        let mut text: String = self.findings.iter().map(|finding| finding.diagnostic.render(color) + "\n\n").collect();
        if !self.needs.is_empty() {
            text += "The image needs, besides rolecall:\n";
            let width = self.needs.iter().map(|need| need.name.len()).max().unwrap_or_default();
            for need in &self.needs {
                let place = need.span.as_ref().map(Span::to_string).unwrap_or_default();
                let reason = if need.reason.is_empty() { String::new() } else { format!("  for {}", need.reason) };
                let _ = writeln!(text, "  {:width$}  {place}{reason}", need.name);
            }
            text.push('\n');
        }
        format!("{text}Verdict: {}\n", self.summary())
    }

    pub fn to_json(&self) -> Value {
        let placed = |mut entry: Value, span: Option<&Span>| {
            let place = value!({"file": span.map(|span| span.source().display_path()), "line": span.map(Span::line), "column": span.map(Span::column)});
            entry.make_map().extend(place.as_map().into_iter().flatten());
            entry
        };
        let finding = |Finding { topic, diagnostic }: &Finding| {
            let topic = format!("{topic:?}").to_lowercase();
            let (severity, message, hint) = (diagnostic.severity.name(), &diagnostic.message, diagnostic.hint.as_ref());
            placed(
                value!({"severity": severity, "topic": topic, "message": message, "hint": hint}),
                diagnostic.span.as_ref(),
            )
        };
        let need = |need: &Need| {
            let reason = Some(&need.reason).filter(|reason| !reason.is_empty());
            placed(
                value!({"kind": format!("{:?}", need.kind).to_lowercase(), "name": &need.name, "reason": reason}),
                need.span.as_ref(),
            )
        };
        let verdict = match self.verdict() {
            Verdict::Native => "native",
            Verdict::NeedsPython => "needs-python",
            Verdict::WillNotRun => "will-not-run",
        };
        value!({
            "verdict": verdict,
            "summary": self.summary(),
            "findings": self.findings.iter().map(finding).collect::<Value>(),
            "needs": self.needs.iter().map(need).collect::<Value>(),
        })
    }

    pub(super) fn add(&mut self, topic: Topic, severity: Severity, mut diagnostic: Diagnostic) {
        diagnostic.severity = severity;
        self.findings.push(Finding { topic, diagnostic });
    }

    pub(super) fn extend(&mut self, topic: Topic, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        self.findings.extend(diagnostics.into_iter().map(|diagnostic| Finding { topic, diagnostic }));
    }

    /// Something that fails a task, and so the run if `is_certain` to be reached.
    pub(super) fn fault(&mut self, topic: Topic, is_certain: bool, diagnostic: Diagnostic) {
        match is_certain {
            true => self.add(topic, Severity::Error, diagnostic),
            false => self.add(topic, Severity::Warning, diagnostic.note("this fails a run only if the run gets here")),
        }
    }

    pub(super) fn need(&mut self, kind: NeedKind, name: &str, reason: &str, span: Option<&Span>) {
        if !self.needs.iter().any(|need| need.name == name && need.reason == reason) {
            self.needs.push(Need { kind, name: name.to_owned(), reason: reason.to_owned(), span: span.cloned() });
        }
    }

    /// Keeps the gravest of findings that say the same, or that are the operator's own words for one of ours.
    pub(super) fn finish(mut self) -> Self {
        let place =
            |finding: &Finding| finding.diagnostic.span.as_ref().map(|span| (span.path().to_owned(), span.line()));
        let fatal: Vec<_> = self
            .findings
            .iter()
            .filter(|finding| finding.topic == Topic::Load)
            .filter(|finding| finding.diagnostic.severity == Severity::Error)
            .filter_map(place)
            .collect();
        let mut explained = Vec::new();
        for finding in self.findings.iter_mut().filter(|finding| finding.topic == Topic::Module) {
            if let Some(place) = place(finding).filter(|place| fatal.contains(place)) {
                finding.diagnostic.severity = Severity::Error;
                finding.diagnostic.notes.clear();
                explained.push(place);
            }
        }
        self.findings.retain(|finding| {
            finding.topic != Topic::Load || place(finding).is_none_or(|place| !explained.contains(&place))
        });

        let mut seen = HashSet::new();
        self.findings.sort_by_key(|finding| finding.diagnostic.severity);
        self.findings.retain(|finding| seen.insert((place(finding), finding.diagnostic.message.clone())));
        self.findings.sort_by_cached_key(|finding| (std::cmp::Reverse(finding.diagnostic.severity), place(finding)));
        self.needs.sort_by(|a, b| (a.kind, &a.name).cmp(&(b.kind, &b.name)));
        self
    }
}
