//! Outlooks as text and as JSON.

use std::fmt::{self, Write};

use cluster::ObjectRef;
use similar::{ChangeTag, TextDiff};
use value::{Diagnostic, Style, Value, json, value};

use crate::{Change, Doubt, Outlook};

const CONTEXT_LINES: usize = 3;
const NAMED_FIELDS: usize = 3;

#[derive(Default)]
pub struct Summary {
    resources: usize,
    create: usize,
    update: usize,
    delete: usize,
    withheld: usize,
    failed: usize,
}

impl Summary {
    pub fn add(&mut self, outlook: &Outlook) {
        let count = |action| outlook.changes.iter().filter(|change| change.action() == action).count();
        self.resources += 1;
        self.create += count("create");
        self.update += count("update");
        self.delete += count("delete");
        self.withheld += outlook.withheld.len();
        self.failed += usize::from(!outlook.errors.is_empty());
    }

    /// As `diff` has it: 0 for no change, 1 for changes, 2 for trouble.
    pub fn exit_code(&self) -> u8 {
        if self.failed > 0 { 2 } else { u8::from(self.create + self.update + self.delete > 0) }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { resources, create, update, delete, withheld, failed } = *self;
        let plural = |count| if count == 1 { "" } else { "s" };
        write!(out, "{resources} resource{}: ", plural(resources))?;
        match create + update + delete {
            0 => out.write_str("no changes")?,
            _ => write!(out, "{create} to create, {update} to update, {delete} to delete")?,
        }
        if withheld > 0 {
            write!(out, "; {withheld} task{} not run", plural(withheld))?;
        }
        if failed > 0 {
            write!(out, "; {failed} failed")?;
        }
        Ok(())
    }
}

impl Outlook {
    pub fn render(&self, color: bool) -> String {
        let paint = |style: Style, text: &str| style.paint(text, color);
        let finalizer = if self.finalizer { " (its finalizer)" } else { "" };
        let mut out = paint(Style::Bold, &format!("{}{finalizer}", self.resource));
        if let Some(reason) = self.passed_over {
            return format!("{out}: no run, since it is {reason}\n");
        }
        if self.changes.is_empty() && self.errors.is_empty() {
            out.push_str(": no changes");
        }
        out.push('\n');
        for change in &self.changes {
            let _ = writeln!(
                out,
                "\n  {}{}",
                paint(Style::Bold, &format!("{} {}", change.action(), change.object)),
                change.places()
            );
            if let Some(doubt) = change.doubt {
                let _ = writeln!(out, "  {}", paint(Style::Yellow, &format!("uncertain: {}", doubt.explanation())));
            }
            for (tag, line) in change.lines() {
                let _ = match tag {
                    ChangeTag::Delete => writeln!(out, "  {}", paint(Style::Red, &format!("- {line}"))),
                    ChangeTag::Insert => writeln!(out, "  {}", paint(Style::Green, &format!("+ {line}"))),
                    ChangeTag::Equal => writeln!(out, "    {line}"),
                };
            }
        }
        if !self.withheld.is_empty() {
            let _ = writeln!(out, "\n  {}", paint(Style::Yellow, "not run, so what follows may differ in a real run:"));
        }
        for task in &self.withheld {
            let _ = writeln!(
                out,
                "    \"{}\" ({}) at {}",
                task.name.replace(char::is_control, " "),
                task.action,
                task.source
            );
        }
        for error in &self.errors {
            let _ = writeln!(out, "\n{}", error.render(color));
        }
        if !(self.changes.is_empty() && self.withheld.is_empty() && self.errors.is_empty()) {
            out.push('\n');
        }
        out
    }
}

impl Change {
    /// A few lines of context seldom show where in an object they are.
    fn places(&self) -> String {
        let (named, others) = self.fields.split_at(self.fields.len().min(NAMED_FIELDS));
        let named = named.join(", ").replace(char::is_control, " ");
        match others.len() {
            _ if named.is_empty() => String::new(),
            0 => format!(" at {named}"),
            more => format!(" at {named} and {more} more"),
        }
    }

    /// A deletion has none: its name says it all.
    fn lines(&self) -> Vec<(ChangeTag, String)> {
        let Some(after) = self.after.as_ref().map(value::yaml::to_string) else { return Vec::new() };
        let before = self.before.as_ref().map(value::yaml::to_string).unwrap_or_default();
        let diff = TextDiff::from_lines(&before, &after);
        let mut lines = Vec::new();
        for group in diff.grouped_ops(CONTEXT_LINES) {
            if !lines.is_empty() {
                lines.push((ChangeTag::Equal, "...".to_owned()));
            }
            let changes = group.iter().flat_map(|operation| diff.iter_changes(operation));
            lines.extend(changes.map(|change| (change.tag(), change.value().trim_end_matches('\n').to_owned())));
        }
        lines
    }
}

impl Doubt {
    fn explanation(self) -> &'static str {
        match self {
            Self::AfterWithheldTask => "it comes after a task that was not run",
            Self::NotCheckedByServer => "it builds on an earlier change, so the server could not check it",
        }
    }

    fn code(self) -> &'static str {
        match self {
            Self::AfterWithheldTask => "afterWithheldTask",
            Self::NotCheckedByServer => "notCheckedByServer",
        }
    }
}

pub fn to_json(outlooks: &[Outlook], summary: &Summary) -> String {
    let Summary { resources, create, update, delete, withheld, failed } = *summary;
    let summary = value!({
        "resources": resources, "create": create, "update": update, "delete": delete, "withheld": withheld, "failed": failed
    });
    let document = value!({"summary": summary, "resources": outlooks.iter().map(outlook).collect::<Value>()});
    json::dump(&document, &json::Style::PRETTY).unwrap_or_default() + "\n"
}

fn outlook(outlook: &Outlook) -> Value {
    let withheld = outlook.withheld.iter().map(
        |task| value!({"name": task.name.as_str(), "action": task.action.as_str(), "source": task.source.as_str()}),
    );
    value!({
        "resource": address(&outlook.resource),
        "passedOver": outlook.passed_over,
        "finalizer": outlook.finalizer,
        "changes": outlook.changes.iter().map(change).collect::<Value>(),
        "withheld": withheld.collect::<Value>(),
        "errors": outlook.errors.iter().map(error).collect::<Value>()
    })
}

fn change(change: &Change) -> Value {
    value!({
        "action": change.action(),
        "object": address(&change.object),
        "fields": change.fields.clone(),
        "uncertain": change.doubt.map(Doubt::code),
        "before": change.before.clone(),
        "after": change.after.clone()
    })
}

fn error(error: &Diagnostic) -> Value {
    let source = error.span.as_ref().map(|span| format!("{}:{}", span.source().display_path(), span.line()));
    value!({"message": error.message.as_str(), "source": source, "hint": error.hint.clone()})
}

fn address(ObjectRef { resource, key }: &ObjectRef) -> Value {
    value!({
        "apiVersion": resource.api_version.as_str(), "kind": resource.kind.as_str(),
        "namespace": key.namespace(), "name": key.name()
    })
}
