//! A run's events as the text that `ansible-playbook` prints.

use std::io::Write;

use value::json::{self, Style};
use value::{Diagnostic, Map, Value};

use crate::{Action, Event, Observer, Stats, Status, TaskInfo, TaskResult};

const WIDTH: usize = 80;
const GREEN: &str = "0;32";
const YELLOW: &str = "0;33";
const RED: &str = "0;31";
const CYAN: &str = "0;36";
const GREY: &str = "1;30";

/// Writes results to `out`. Warnings, and where in its file a task failed, go to the function for diagnostics.
pub struct Transcript<W> {
    out: W,
    pub color: bool,
    pub verbosity: u8,
    pub hide_skipped: bool,
    pub on_diagnostic: fn(&Diagnostic),
    /// A banner is held back while it is not known whether its task is skipped.
    banner: Option<String>,
    warned: Vec<Diagnostic>,
}

impl<W: Write> Transcript<W> {
    pub fn new(out: W) -> Self {
        Self {
            out,
            color: false,
            verbosity: 0,
            hide_skipped: false,
            on_diagnostic: |_| {},
            banner: None,
            warned: Vec::new(),
        }
    }

    pub fn recap(&mut self, stats: &Stats) {
        self.heading("PLAY RECAP");
        if *stats != Stats::default() {
            let color = [(stats.failed, RED), (stats.changed, YELLOW)]
                .iter()
                .find(|(count, _)| *count > 0)
                .map_or(GREEN, |(_, color)| color);
            let host = self.paint(color, &format!("{:26}", "localhost"));
            self.write(&format!("{host} : {stats}"));
        }
        self.write("");
    }

    pub fn into_inner(self) -> W {
        self.out
    }

    fn start(&mut self, info: &TaskInfo<'_>) {
        self.banner =
            Some(format!("{} [{}]", if info.is_handler { "RUNNING HANDLER" } else { "TASK" }, info.title().trim()));
        if !self.hide_skipped {
            self.show_banner();
        }
    }

    fn result(&mut self, result: &TaskResult<'_>) {
        let is_skipped = matches!(result.status, Status::Skipped | Status::Withheld);
        if is_skipped && self.hide_skipped {
            return;
        }
        self.show_banner();
        let is_silent = matches!(result.info.task.action, Action::IncludeTasks | Action::IncludeRole | Action::Meta);
        let item = result.label().map(|label| format!("(item={label})"));
        if !result.is_loop
            && !result.no_log
            && !result.result["diff"].is_none()
            && result.status == Status::Changed
            && result.shows_diff
        {
            self.diff(&result.result()["diff"]);
        }
        // Ansible sums up a loop only where it has dropped `results` from what it shows.
        let is_debug = module_name(result) == "debug";
        let is_shown = !result.is_loop || is_skipped || result.no_log || is_debug && result.status.is_failure();
        let (color, line) = match (result.status, &item) {
            (Status::Ok | Status::Changed, _) if is_silent => return,
            (Status::Ok, _) => (GREEN, "ok: [localhost]".to_owned()),
            (Status::Changed, _) => (YELLOW, "changed: [localhost]".to_owned()),
            (Status::Skipped | Status::Withheld, _) => (CYAN, "skipping: [localhost]".to_owned()),
            (_, Some(item)) => (RED, format!("failed: [localhost] {item}")),
            (_, None) => (RED, "fatal: [localhost]: FAILED!".to_owned()),
        };
        let item = item.filter(|_| color != RED).map(|item| format!(" => {item}{}", if is_skipped { " " } else { "" }));
        if is_shown {
            let details = self.details(result).map(|details| format!(" => {details}"));
            self.line(color, &format!("{line}{}{}", item.unwrap_or_default(), details.unwrap_or_default()));
        }
        if result.status == Status::Ignored {
            self.line(CYAN, "...ignoring");
        }
    }

    fn details(&self, result: &TaskResult<'_>) -> Option<String> {
        let (task, module) = (result.info.task, module_name(result));
        let is_talkative =
            module == "debug" || module == "assert" && crate::to_bool(&task.args.value["quiet"]) != Some(true);
        let is_talkative =
            is_talkative && !result.no_log && !matches!(result.status, Status::Skipped | Status::Withheld);
        if !is_talkative && self.verbosity == 0 && !result.status.is_failure() {
            return None;
        }
        let mut fields = result.result().as_map().cloned().unwrap_or_else(Map::new);
        fields.retain(|key, _| !["failed", "skipped", "diff", "warnings", "exception"].contains(&&*key.to_text()));
        if result.status == Status::Skipped {
            fields.remove("results");
        }
        if module == "debug" && !result.no_log {
            let has_message = fields.contains_key("msg");
            fields
                .retain(|key, _| if has_message { *key == "msg" } else { *key != "changed" && *key != "skip_reason" });
        }
        let is_indented = is_talkative && !result.is_loop && result.result.contains_key("changed");
        let style = if is_indented || self.verbosity > 2 {
            Style { indent: Some("    "), ..Style::PRETTY }
        } else {
            Style::PYTHON
        };
        let (fields, style) = (Value::from(fields), Style { ensure_ascii: false, strict: false, ..style });
        let sorted = json::dump(&fields, &Style { sort_keys: true, ..style });
        Some(sorted.unwrap_or_else(|_| json::to_string(&fields)))
    }

    fn diff(&mut self, diffs: &Value) {
        for diff in diffs.as_list().map_or(std::slice::from_ref(diffs), |list| list) {
            let text = |side: &str| match &diff[side] {
                Value::None => String::new(),
                Value::Text(text) => text.to_string(),
                other => json::dump(other, &Style { sort_keys: true, ..Style::PRETTY }).unwrap_or_default() + "\n",
            };
            let header = |side: &str| {
                diff.get(&format!("{side}_header")).map_or(side.to_owned(), |name| format!("{side}: {name}"))
            };
            let (before, after) = (text("before"), text("after"));
            let changes = similar::TextDiff::from_lines(&before, &after);
            let unified =
                changes.unified_diff().header(&header("before"), &header("after")).to_string() + &text("prepared");
            for line in unified.lines() {
                match [('+', GREEN), ('-', RED), ('@', CYAN)].iter().find(|(mark, _)| line.starts_with(*mark)) {
                    Some((_, color)) => self.line(color, line),
                    None => self.write(line),
                }
            }
        }
    }

    fn show_banner(&mut self) {
        if let Some(banner) = self.banner.take() {
            self.heading(&banner);
        }
    }

    fn heading(&mut self, title: &str) {
        let stars = "*".repeat((WIDTH - 1).saturating_sub(title.chars().count()).max(3));
        self.write(&format!("\n{title} {stars}"));
    }

    fn paint(&self, color: &str, text: &str) -> String {
        if self.color { format!("\x1b[{color}m{text}\x1b[0m") } else { text.to_owned() }
    }

    fn line(&mut self, color: &str, text: &str) {
        self.write(&self.paint(color, text));
    }

    /// A reader that has gone away does not stop the run.
    fn write(&mut self, text: &str) {
        let _ = writeln!(self.out, "{text}");
    }
}

fn module_name(result: &TaskResult<'_>) -> &'static str {
    if let Action::Module(module) = result.info.task.action { module.short_name() } else { "" }
}

impl<W: Write> Observer for Transcript<W> {
    fn event(&mut self, event: &Event<'_>) {
        match event {
            Event::PlayStart { name } => self.heading(&format!("PLAY [{}]", name.trim())),
            Event::NoHostsMatched => self.line(CYAN, "skipping: no hosts matched"),
            Event::TaskStart(info) => self.start(info),
            Event::Item(result) => self.result(result),
            Event::TaskEnd(result) => {
                self.result(result);
                result.diagnostic().iter().filter(|_| result.status == Status::Failed).for_each(self.on_diagnostic);
            }
            Event::Retry { task, retries_left } => {
                self.show_banner();
                self.line(
                    GREY,
                    &format!("FAILED - RETRYING: [localhost]: {} ({retries_left} retries left).", task.name()),
                );
            }
            Event::Included { what, item } => {
                let item = item.filter(|item| item.is_truthy()).map(|item| format!(" => (item={item})"));
                self.line(CYAN, &format!("included: {what} for localhost{}", item.unwrap_or_default()));
            }
            Event::Waiting { reason } => {
                self.show_banner();
                self.line(GREY, &format!("waiting for {reason}"));
            }
            Event::Warning(warning) if self.warned.contains(warning) => {}
            Event::Warning(warning) => {
                (self.on_diagnostic)(warning);
                self.warned.push((*warning).clone());
            }
        }
    }
}
