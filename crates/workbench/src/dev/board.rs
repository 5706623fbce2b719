//! What `dev` shows: a line on stdout whenever a resource's columns change, and remarks on stderr about its runs.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Display;
use std::time::{Duration, Instant};

use operator::Finished;
use operator::explain::{Outcome, Run};
use testbed::{COLUMNS, Change, Json, Mirror, condition};
use value::Style;

use super::NAMESPACE;
use crate::bench::failures;
use crate::say;

pub(super) struct Board {
    start: Instant,
    last_news: Instant,
    /// By label.
    pub(super) rows: BTreeMap<String, Row>,
    pub(super) histories: HashMap<String, History>,
}

pub(super) struct Row {
    pub(super) object: Json,
    collection: String,
    cells: Vec<(String, String)>,
}

/// How a resource's last runs went.
#[derive(Default)]
pub(super) struct History {
    pub(super) outcome: Outcome,
    pub(super) failures_in_a_row: u32,
    /// What the last run had to say. A retry that says the same is not shown.
    pub(super) messages: Vec<String>,
}

impl Board {
    pub(super) fn new() -> Self {
        let now = Instant::now();
        Self { start: now, last_news: now, rows: BTreeMap::new(), histories: HashMap::new() }
    }

    /// How long nothing has been worth showing.
    pub(super) fn quiet_for(&self) -> Duration {
        self.last_news.elapsed()
    }

    fn stamp(&mut self) -> String {
        self.last_news = Instant::now();
        format!("{:5.1}s", self.start.elapsed().as_secs_f64())
    }

    /// Tells of something after which runs are shown in full again.
    pub(super) fn note(&mut self, text: impl Display) {
        self.histories.values_mut().for_each(|history| history.messages.clear());
        say::styled_remark(Style::Bold, format_args!("{}  {text}", self.stamp()));
    }

    pub(super) fn show_change(&mut self, collection: &str, change: Change) {
        match change {
            Change::Written(object) => self.show_object(collection, object),
            Change::Deleted(object) => self.show_gone(&label_of(&object)),
            Change::Listed(objects) => {
                let present: HashSet<String> = objects.iter().map(label_of).collect();
                let gone =
                    self.rows.iter().filter(|(label, row)| row.collection == collection && !present.contains(*label));
                gone.map(|(label, _)| label.clone()).collect::<Vec<_>>().iter().for_each(|label| self.show_gone(label));
                objects.into_iter().for_each(|object| self.show_object(collection, object));
            }
            Change::Lost => {}
        }
    }

    fn show_gone(&mut self, label: &str) {
        self.rows.remove(label);
        self.histories.remove(label);
        say::result(format_args!("{}  {label}  deleted", say::paint(Style::Dim, self.stamp())));
    }

    fn show_object(&mut self, collection: &str, object: Json) {
        let (label, cells) = (label_of(&object), cells(&object));
        let before = self.rows.get(&label).map(|row| &row.cells);
        if before.is_none_or(|before| *before != cells && !cells.is_empty()) {
            let paint = |cell: &(String, String)| {
                let style = match &*cell.1 {
                    "Red" => Some(Style::Red),
                    "Yellow" => Some(Style::Yellow),
                    "Green" => Some(Style::Green),
                    _ => before.is_some_and(|before| !before.contains(cell)).then_some(Style::Bold),
                };
                format!("{}: {}", cell.0, style.map_or_else(|| cell.1.clone(), |style| say::paint(style, &cell.1)))
            };
            let created = before.is_none().then(|| "created".to_owned());
            let parts: Vec<String> = created.into_iter().chain(cells.iter().map(paint)).collect();
            say::result(format_args!("{}  {label}  {}", say::paint(Style::Dim, self.stamp()), parts.join("  ")));
        }
        self.rows.insert(label, Row { object, collection: collection.to_owned(), cells });
    }

    pub(super) fn show_run(&mut self, finished: &Finished) {
        let (label, run) = (label(&finished.kind, &finished.namespace, &finished.name), &finished.run);
        let failed = run.outcome == Outcome::Failed;
        let printed = run.tasks.iter().filter(|task| task.action.ends_with("debug"));
        let printed: Vec<String> = printed.filter_map(|task| task.message.as_deref().map(say::one_line)).collect();
        let messages: Vec<String> = run.message.iter().chain(&printed).cloned().collect();

        let is_first = !self.histories.contains_key(&label);
        let history = self.histories.entry(label.clone()).or_default();
        let has_news = is_first || history.outcome != run.outcome || history.messages != messages;
        let failures_in_a_row = if failed { history.failures_in_a_row + 1 } else { 0 };
        *history = History { outcome: run.outcome, failures_in_a_row, messages };
        let asked_for = run.triggers.iter().any(|trigger| trigger.cause == "reload");
        if !(has_news || asked_for || (run.counts.changed > 0 && !failed)) {
            return;
        }
        let stamp = self.stamp();
        say::styled_remark(
            if failed { Style::Red } else { Style::Dim },
            format_args!("{stamp}  {label}  {}", summary(run)),
        );
        if has_news {
            printed.iter().for_each(|line| say::remark(format_args!("          {line}")));
            if failed {
                failures(finished).iter().for_each(say::problem);
            }
        }
    }
}

fn summary(run: &Run) -> String {
    let verb = if run.outcome == Outcome::Failed { "failed" } else { "ran" };
    let why = run.triggers.first().map(|trigger| format!(" ({})", say::one_line(&trigger.summary))).unwrap_or_default();
    format!("{verb} in {:.0} ms, {} changed{why}", (run.seconds * 1000.0).max(1.0), run.counts.changed)
}

fn label(kind: &str, namespace: &str, name: &str) -> String {
    if matches!(namespace, "" | NAMESPACE) { format!("{kind}/{name}") } else { format!("{kind}/{name} in {namespace}") }
}

fn label_of(object: &Json) -> String {
    let (namespace, name) = Mirror::key(object);
    label(object["kind"].as_str().unwrap_or_default(), &namespace, &name)
}

/// The columns that `kubectl get` would show and that say something, then what the conditions add.
fn cells(object: &Json) -> Vec<(String, String)> {
    let text = |value: &Json| say::one_line(&value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    let columns = object[COLUMNS].as_array().into_iter().flatten().filter(|column| {
        let ticks = column["type"] == "date" || column["name"] == "Age";
        column["priority"] == 0 && column["format"] != "name" && !ticks && !column["value"].is_null()
    });
    let mut cells: Vec<_> = columns.map(|column| (text(&column["name"]), text(&column["value"]))).collect();
    let ready = &condition(object, "Ready")["status"];
    if !ready.is_null() && !cells.iter().any(|(name, _)| name.eq_ignore_ascii_case("ready")) {
        cells.push(("Ready".into(), text(ready)));
    }
    if condition(object, "Failure")["status"] == "True" {
        cells.push(("Failure".into(), "True".into()));
    } else if cells.is_empty() && condition(object, "Successful")["status"] == "True" {
        cells.push(("Successful".into(), "True".into()));
    }
    if !object["metadata"]["deletionTimestamp"].is_null() {
        cells.push(("Deleting".into(), "True".into()));
    }
    cells
}
