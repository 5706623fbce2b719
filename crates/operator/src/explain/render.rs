//! An explanation as people read it.

use std::fmt::Write;

use jiff::Timestamp;
use value::Style;

use super::{Call, Explanation, Outcome, Run, Task, Trigger};

const BAR_CELLS: usize = 16;
const WIDEST_NAME: usize = 44;

struct Page {
    text: String,
    color: bool,
    now: Timestamp,
}

impl Explanation {
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }

    /// Shows the newest `detailed` runs task by task, and the others on a line each.
    pub fn render(&self, detailed: usize, color: bool) -> String {
        self.render_at(detailed, color, Timestamp::now())
    }

    fn render_at(&self, detailed: usize, color: bool, now: Timestamp) -> String {
        let mut page = Page { text: String::new(), color, now };
        let key = cluster::Key::new(&self.namespace, &self.name);
        page.line(&page.paint(Style::Bold, &format!("{} {key}", self.kind)));
        if self.paused {
            page.line(&format!("Paused: remove the annotation {} to resume", crate::PAUSED));
        }
        if let Some(readiness) = &self.readiness {
            page.line(&format!("Ready check: {}", printable(readiness)));
        }
        if let Some(next) = &self.next {
            page.line(&format!("Next run: in {} ({})", span(next.in_seconds), next.trigger.cause));
        }
        if self.runs.is_empty() {
            page.line("\nNo run is on record: it has not had its turn yet, or newer runs have filled the history.");
        }
        for (index, run) in self.runs.iter().enumerate() {
            if index <= detailed {
                page.line(if index == detailed && index > 0 { "\nEarlier runs" } else { "" });
            }
            if index < detailed { page.run(run) } else { page.brief(run) }
        }
        page.text
    }
}

impl Page {
    fn line(&mut self, line: &str) {
        self.text.extend([line.trim_end(), "\n"]);
    }

    fn paint(&self, style: Style, text: &str) -> String {
        style.paint(text, self.color)
    }

    fn headline(&self, run: &Run) -> String {
        let (style, verb) = match run.outcome {
            Outcome::Succeeded => (Style::Green, "succeeded in"),
            Outcome::Failed => (Style::Red, "failed in"),
            Outcome::Requeued => (Style::Yellow, "asked for another run after"),
            Outcome::Running => (Style::Yellow, "has been running for"),
        };
        let age = run.started.parse().map_or(0.0, |started| self.now.duration_since(started).as_secs_f64());
        let what = if run.finalizer { "Finalizer run" } else { "Run" };
        let outcome = self.paint(style, &format!("{verb} {}", span(run.seconds)));
        let mut line = format!(
            "{what} {}, {} ago: {outcome}, {} changed",
            run.job,
            span(age.max(1.0).round()),
            run.counts.changed
        );
        if run.repeats > 0 {
            let _ = write!(line, " (and {} like it before)", run.repeats);
        }
        line
    }

    fn brief(&mut self, run: &Run) {
        let why = run.triggers.first().map(|trigger| format!("; {}", because(trigger))).unwrap_or_default();
        self.line(&format!("  {}{why}", self.headline(run)));
    }

    fn run(&mut self, run: &Run) {
        self.line(&self.headline(run));
        run.triggers.iter().for_each(|trigger| self.line(&format!("  because {}", because(trigger))));
        if run.omitted_tasks > 0 {
            self.line(&format!("  ... {} earlier tasks", run.omitted_tasks));
        }
        let width = run.tasks.iter().map(|task| task.name.chars().count()).max().unwrap_or(0).min(WIDEST_NAME);
        run.tasks.iter().for_each(|task| self.task(task, width, run.seconds));
        let unsaid = |message: &&String| !run.tasks.iter().any(|task| task.message.as_ref() == Some(message));
        for line in run.message.iter().filter(unsaid).flat_map(|message| message.lines()) {
            self.line(&format!("  {}", self.paint(Style::Red, &printable(line))));
        }
    }

    fn task(&mut self, task: &Task, width: usize, whole: f64) {
        let style = match &*task.result {
            "ok" => Style::Green,
            "failed" => Style::Red,
            "skipped" => Style::Dim,
            _ => Style::Yellow,
        };
        let mut name = printable(&task.name);
        if name.chars().count() > width {
            name = name.chars().take(width - 1).chain(['…']).collect();
        }
        let (result, source) =
            (self.paint(style, &format!("{:7}", task.result)), self.paint(Style::Dim, &printable(&task.source)));
        self.line(&format!("  {result}  {name:width$}  {} {:>7}  {source}", bar(task, whole), span(task.seconds)));
        for call in &task.calls {
            let line = describe(call);
            self.line(&format!("           {}", if call.changed { line } else { self.paint(Style::Dim, &line) }));
        }
        if task.omitted_calls > 0 {
            self.line(&format!("           ... {} more calls", task.omitted_calls));
        }
        for line in task.message.iter().flat_map(|message| message.lines()) {
            self.line(&format!("           {}", self.paint(style, &printable(line))));
        }
    }
}

fn because(trigger: &Trigger) -> String {
    let held = if trigger.held_seconds > 0.0 {
        format!(" (held back {} to slow a loop)", span(trigger.held_seconds))
    } else {
        String::new()
    };
    format!("{}{held}", printable(&trigger.summary))
}

fn describe(call: &Call) -> String {
    let answer = match (call.sent, call.code) {
        (false, _) if matches!(&*call.verb, "get" | "list") => "from memory".into(),
        (false, _) => "not sent, as it would change nothing".into(),
        (true, 0) => format!("no answer, {}", span(call.seconds)),
        (true, 200) if call.changed => format!("changed, {}", span(call.seconds)),
        (true, code) => format!("{code}, {}", span(call.seconds)),
    };
    format!("{} {}: {answer}", call.verb, printable(&call.object))
}

/// The task's place and share in the time of its run.
fn bar(task: &Task, whole: f64) -> String {
    let cell = |seconds: f64| (seconds / whole.max(f64::MIN_POSITIVE) * BAR_CELLS as f64).round() as usize;
    let start = cell(task.offset_seconds).min(BAR_CELLS - 1);
    let end = cell(task.offset_seconds + task.seconds).clamp(start + 1, BAR_CELLS);
    let mark = if cell(task.seconds) == 0 { '▏' } else { '█' };
    (0..BAR_CELLS).map(|index| if (start..end).contains(&index) { mark } else { '·' }).collect()
}

fn span(seconds: f64) -> String {
    match seconds {
        ..0.001 => format!("{:.0} µs", seconds * 1e6),
        ..0.01 => format!("{:.1} ms", seconds * 1e3),
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        ..10.0 if seconds.fract() > 0.0 => format!("{seconds:.1} s"),
        ..120.0 => format!("{seconds:.0} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.0} h", seconds / 3600.0),
    }
}

/// Text from a cluster must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_run_is_shown_task_by_task_and_older_ones_on_a_line() {
        let call = |verb: &str, sent, changed| Call {
            verb: verb.into(),
            object: "Service a/web".into(),
            sent,
            changed,
            code: 200,
            seconds: 0.004,
        };
        let task = |name: &str, result: &str, offset_seconds, seconds, calls| Task {
            name: name.into(),
            action: "k8s".into(),
            source: "tasks/main.yml:1".into(),
            result: result.into(),
            message: (result == "failed").then(|| "no\x1b[2J".into()),
            offset_seconds,
            seconds,
            calls,
            omitted_calls: 0,
        };
        let older =
            Run { job: 1, started: "2026-01-01T00:00:00Z".into(), seconds: 0.008, repeats: 2, ..Run::default() };
        let tasks = vec![
            task("serve", "changed", 0.0, 0.006, vec![call("get", false, false), call("patch", true, true)]),
            task("stop", "failed", 0.006, 0.00005, Vec::new()),
        ];
        let triggers = vec![(&crate::reason::Reason::Period).into()];
        let newer = Run { job: 4, outcome: Outcome::Failed, repeats: 0, tasks, triggers, ..older.clone() };
        let explanation =
            Explanation { kind: "App".into(), name: "x".into(), runs: vec![newer, older], ..Explanation::default() };
        let expected = "\
App x

Run 4, 5 min ago: failed in 8.0 ms, 0 changed
  because its period was up
  changed  serve  ████████████····  6.0 ms  tasks/main.yml:1
           get Service a/web: from memory
           patch Service a/web: changed, 4.0 ms
  failed   stop   ············▏···   50 µs  tasks/main.yml:1
           no [2J

Earlier runs
  Run 1, 5 min ago: succeeded in 8.0 ms, 0 changed (and 2 like it before)
";
        assert_eq!(explanation.render_at(1, false, "2026-01-01T00:05:00Z".parse().unwrap()), expected);
    }
}
