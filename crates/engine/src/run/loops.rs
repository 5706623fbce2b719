//! `loop` and `with_*`.

use std::time::Instant;

use template::Host;
use value::{List, Map, Value};

use super::attempt::skipped;
use super::conclude::module_name;
use super::keywords::{first_false, seconds};
use super::task::Done;
use super::variables::View;
use crate::module::FailureKind;
use crate::{Event, Failure, Loop, Task, TaskCx, TaskInfo, TaskResult};

/// How the note starts that says which turn failed. It holds no value, so `no_log` keeps it.
pub(super) const ITEM_NOTE: &str = "for item ";

/// A turn's result takes about a kilobyte, and a resource's spec can often choose how many there are.
const MAX_TURNS: usize = 100_000;
const MAX_RESULTS_MIB: u64 = 256;

/// `loop_control`, templated.
struct Control {
    variable: Value,
    index_variable: Option<Value>,
    pause: f64,
    extended: bool,
    with_all_items: bool,
}

/// The results of a loop's turns so far.
#[derive(Default)]
struct Results {
    turns: Vec<Value>,
    /// Without the items, which they only share.
    weight: u64,
    /// For each large fact, the turn that set it last.
    setters: Map,
}

impl View<'_, '_> {
    pub(super) fn repeat(&self, info: &TaskInfo<'_>, repeat: &Loop, started: Instant) -> Result<Done, Failure> {
        let cx = TaskCx { no_log: self.no_log(), ..self.cx() };
        match items(&cx, repeat).map_err(Failure::early) {
            Ok(items) => self.turns(info, repeat, &items, started),
            // A `when` that does not hold excuses a loop over something undefined.
            Err(failure) if failure.0.kind == FailureKind::Undefined => {
                let excuse = self.false_condition(&cx).ok().flatten().ok_or(failure)?;
                Ok(Done { no_log: cx.no_log, ..skipped(excuse) })
            }
            Err(failure) => Err(failure),
        }
    }

    fn turns(&self, info: &TaskInfo<'_>, repeat: &Loop, items: &List, started: Instant) -> Result<Done, Failure> {
        if items.is_empty() {
            let fields =
                Map::new().with("changed", false).with("skipped", true).with("skipped_reason", "No items in the list");
            return Ok(Done::new(fields.with("results", List::new())));
        }
        if items.len() > MAX_TURNS {
            let problem = format!("the loop has {} items, more than the limit of {MAX_TURNS}", items.len());
            return Err(Failure::new(problem).at(&repeat.source.span));
        }
        let (task, control) = (&**info.task, self.control(repeat)?);
        let mut whole = Done { is_loop: true, ignore_errors: true, is_withheld: true, ..Done::default() };
        let (mut locals, mut results) = (Map::new(), Results::default());
        for index in 0..items.len() {
            let pause = if index == 0 || !self.cx().may_wait() { 0.0 } else { control.pause };
            self.cx().sleep(seconds(pause))?;
            let loop_vars = control.variables(items, index);
            locals.extend(&loop_vars);
            let turn = View { locals: Some(&locals), ..*self }.turn(info);
            let mut done = turn.map_err(|failure| failure.note(which_item(index, items.len())))?;
            done.mark_as_data();
            done.fields.extend(&loop_vars);
            self.lend_result(task, &mut done, &mut locals);

            let view = View { locals: Some(&locals), ..*self };
            let cx = view.cx();
            let label = match repeat.label.as_ref().map(|label| cx.templar().template(label)) {
                Some(Ok(label)) => label,
                Some(Err(error)) => {
                    let failure =
                        Failure::from(error).worded(|cause| format!("Failed to template loop_control.label: {cause}"));
                    done.fields.extend([("failed", true.into()), ("msg", Value::unsafe_text(failure.message()))]);
                    done.cause = Some((failure.0.kind, failure.into()));
                    view.settle(&mut done, task);
                    items[index].clone()
                }
                None => items[index].clone(),
            };
            self.runner
                .emit(&Event::Item(&TaskResult { label: Some(&label), ..done.told(info, done.status(), started) }));
            for request in &mut done.requests {
                (request.loop_vars, request.label) = (loop_vars.clone(), Some(label.clone()));
            }
            let ends =
                done.ends_run || !repeat.break_when.is_empty() && first_false(&cx, &repeat.break_when)?.is_none();
            results.add(task, whole.absorb(done, index, items.len()), loop_vars)?;
            if ends {
                break;
            }
        }
        whole.sum_up(results.turns);
        Ok(whole)
    }

    fn control(&self, repeat: &Loop) -> Result<Control, Failure> {
        let cx = self.cx();
        let templar = cx.templar();
        let variable = templar.template(&repeat.variable)?;
        if cx.variable(&variable.to_text()).is_some() {
            let warning = value::Diagnostic::warning(format!("the loop variable '{variable}' is already in use"));
            cx.report(warning.hint("give this loop another with `loop_control` and `loop_var`"));
        }
        Ok(Control {
            variable,
            index_variable: repeat.index_variable.as_ref().map(|name| templar.template(name)).transpose()?,
            pause: self.own_number(repeat.pause.as_ref())?.unwrap_or_default(),
            extended: self.own_flag(repeat.extended.as_ref())?.unwrap_or(false),
            with_all_items: self.own_flag(repeat.extended_allitems.as_ref())?.unwrap_or(true),
        })
    }
}

fn items(cx: &TaskCx<'_>, repeat: &Loop) -> Result<List, Failure> {
    let (templar, source) = (cx.templar(), &repeat.source);
    let Some(lookup) = &repeat.lookup else {
        return match templar.template(&source.value)? {
            Value::List(items) => Ok(items),
            other => {
                let failure = Failure::new(format!(
                    "Invalid data passed to 'loop', it requires a list, got this instead: {other}."
                ));
                Err(failure.at(&source.span).hint("for a map use `dict2items`, and for a lookup use `query`"))
            }
        };
    };
    let written = match &source.value {
        Value::Text(text) if text.trim() != text.as_str() => value::Text::new(text.trim(), text.kind()).into(),
        other => other.clone(),
    };
    let short_name = lookup.rsplit('.').next().unwrap_or_default();
    let terms =
        if short_name == "first_found" { templar.template_lenient(&written) } else { templar.template(&written) }?;
    // A lookup goes through what it is given, so a map stands for its keys.
    let takes_maps = matches!(short_name, "dict" | "first_found");
    let terms = terms.as_map().filter(|_| !takes_maps).map(|map| map.keys().cloned().collect()).unwrap_or(terms);
    let terms = terms.as_list().map_or(std::slice::from_ref(&terms), |terms| terms);
    let found =
        cx.lookup(&templar, lookup, terms, &Map::new()).map_err(|error| Failure::from(error).at(&source.span))?;
    Ok(found.iter().map(Value::mark_unsafe).collect())
}

fn which_item(index: usize, count: usize) -> String {
    format!("{ITEM_NOTE}{} of {count}", index + 1)
}

impl Control {
    fn variables(&self, items: &List, index: usize) -> Map {
        let mut variables =
            Map::with_capacity(2).with(&self.variable, &items[index]).with("ansible_loop_var", &self.variable);
        let (position, length) = (index as i64, items.len() as i64);
        if let Some(name) = &self.index_variable {
            variables = variables.with(name, position).with("ansible_index_var", name);
        }
        if self.extended {
            let mut about = value::value!({
                "index": position + 1,
                "index0": position,
                "first": position == 0,
                "last": position + 1 == length,
                "length": length,
                "revindex": length - position,
                "revindex0": length - position - 1
            });
            let optional = [
                ("allitems", self.with_all_items.then(|| items.clone().into())),
                ("nextitem", items.get(index + 1).cloned()),
                ("previtem", index.checked_sub(1).map(|before| items[before].clone())),
            ];
            about.make_map().extend(optional.into_iter().filter_map(|(key, value)| Some((key, value?))));
            variables.insert("ansible_loop", about);
        }
        variables
    }
}

impl Results {
    fn add(&mut self, task: &Task, result: Value, loop_vars: Map) -> Result<(), Failure> {
        if task.register.is_none() && module_name(task) == "set_fact" {
            self.drop_outdated(&result["ansible_facts"]);
        }
        self.weight += result.weight().saturating_sub(Value::from(loop_vars).weight());
        self.turns.push(result);
        if self.weight > MAX_RESULTS_MIB << 20 {
            return Err(Failure::new(format!("the loop's results are larger than the limit of {MAX_RESULTS_MIB} MiB")));
        }
        Ok(())
    }

    /// A `set_fact` that adds to a list in every turn would otherwise leave each version of it here.
    fn drop_outdated(&mut self, facts: &Value) {
        const LARGE: u64 = 4 << 10;
        for (name, _) in facts.as_map().into_iter().flatten().filter(|(_, fact)| fact.weight() > LARGE) {
            if let Some(turn) = std::mem::replace(self.setters.entry(name), self.turns.len().into()).as_int() {
                let outdated = self.turns[turn as usize].entry(&["ansible_facts"]).make_map().entry(name);
                self.weight = self.weight.saturating_sub(std::mem::take(outdated).weight());
            }
        }
    }
}

impl Done {
    /// Takes in one turn, and gives its entry for `results`.
    fn absorb(&mut self, mut turn: Self, index: usize, count: usize) -> Value {
        if turn.is_failed() {
            self.ignore_errors &= turn.ignore_errors;
            let noted = |(kind, cause): (_, value::Diagnostic)| (kind, cause.note(which_item(index, count)));
            self.cause = self.cause.take().or(turn.cause.take().map(noted));
        }
        self.is_withheld &= turn.is_withheld;
        self.no_log |= turn.no_log;
        self.ends_run |= turn.ends_run;
        self.requests.append(&mut turn.requests);
        turn.notify.retain(|named| !self.notify.contains(named));
        self.notify.append(&mut turn.notify);
        if turn.fields["warnings"].is_truthy() {
            turn.fields.remove("warnings");
        }
        turn.fields.into()
    }

    fn sum_up(&mut self, results: Vec<Value>) {
        let any = |field: &str| results.iter().any(|result| result[field].is_truthy());
        let (changed, failed) = (any("changed"), any("failed"));
        let skipped = results.iter().all(|result| result["skipped"].is_truthy());
        let message = match (skipped, failed) {
            (true, _) => "All items skipped",
            (false, true) => "One or more items failed",
            (false, false) => "All items completed",
        };
        self.fields = Map::with_capacity(5).with("results", results).with("skipped", skipped);
        self.fields.extend([("changed", changed), ("failed", failed)].into_iter().filter(|(_, flag)| *flag));
        self.fields.extend([("msg", Value::from(message)), ("changed", changed.into())]);
    }
}
