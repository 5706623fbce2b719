//! An operation as an operator runs it: again and again, and with the wait for readiness left to the caller.

use readiness::script::Input;
use value::{Value, value};

use super::{Context, Errors, Operation, Result, identify};
use crate::contents::remains;
use crate::record::{Entry, Id};
use crate::{Contents, Plan};

/// The note on the plan whose immediate cleanup has run.
const FINISHED: &str = "finished";

pub struct Converged {
    pub contents: Contents,
    /// Whether this same plan has been [`finish`]ed, and if so whether as a success.
    pub finished: Option<bool>,
}

/// Makes the cluster hold what the plan deploys, less what [`finish`] has cleaned up. If it does already, nothing is
/// changed. `earlier` is from the last call, and spares asking Helm again. `is_retry` says that the last one failed.
pub fn converge(
    cx: &Context<'_>,
    plan: &Plan,
    earlier: Option<&Contents>,
    is_retry: bool,
) -> Result<Converged, Errors> {
    let mut operation = Operation::begin(cx, plan, true).map_err(|error| vec![error])?;
    operation.releases.extend(earlier.iter().flat_map(|earlier| &earlier.releases).map(|(release, _)| release.clone()));
    if operation.record.notes[FINISHED]["plan"] != *plan.digest() {
        operation.record.notes.remove(FINISHED);
    }
    let note = operation.record.notes[FINISHED].clone();
    let outcomes: Vec<_> = note["outcomes"].items().iter().map(Value::is_truthy).collect();
    let (cleaned, wanted): (Vec<_>, Vec<_>) =
        plan.items.iter().partition(|item| outcomes.iter().any(|succeeded| item.cleanup.applies(*succeeded)));
    if let Err(mut errors) = operation.change(&wanted) {
        // Neither a passing fault nor a repair that fails may take down what has been running.
        if is_retry && outcomes.is_empty() {
            errors.extend(operation.remove(&operation.short_lived(false)).err().into_iter().flatten());
        }
        return Err(errors);
    }
    // A cleanup that was cut short is completed.
    let cleaned: Vec<_> = cleaned.into_iter().filter_map(|item| identify(cx, plan, item).ok()).collect();
    operation.remove(&operation.record.select(|entry| cleaned.iter().any(|id| id.is(&entry.id))))?;
    let contents = operation.contents().map_err(|error| vec![error])?;
    Ok(Converged {
        contents: Contents { remains: note["remains"].clone(), ..contents },
        finished: outcomes.last().copied(),
    })
}

/// Runs the immediate cleanup for this outcome, and notes it for [`converge`]. `seen` is what the scripts last saw.
pub fn finish(
    cx: &Context<'_>,
    plan: &Plan,
    earlier: &Contents,
    seen: &Input,
    succeeded: bool,
) -> Result<Contents, Errors> {
    let mut operation = Operation::begin(cx, plan, true).map_err(|error| vec![error])?;
    operation.releases.extend(earlier.releases.iter().map(|(release, _)| release.clone()));
    let mut outcomes = operation.record.notes[FINISHED]["outcomes"].items().to_vec();
    if !outcomes.contains(&succeeded.into()) {
        outcomes.push(succeeded.into());
    }
    let items =
        plan.items.iter().filter(|item| outcomes.iter().any(|outcome| item.cleanup.applies(outcome.is_truthy())));
    let gone: Vec<_> = items.filter_map(|item| identify(cx, plan, item).ok()).collect();
    let is_gone = |kind, named: &Value| {
        let namespace = named["namespace"].as_str().unwrap_or_default().into();
        let id = Id { kind, namespace, name: named["name"].to_string() };
        gone.iter().any(|other| other.is(&id))
    };
    let kind = |object: &Value| Some((object["apiVersion"].to_string(), object["kind"].to_string()));
    let objects: Vec<_> = seen.objects.iter().filter(|object| is_gone(kind(object), &object["metadata"])).collect();
    let releases: Vec<_> = seen.helm_releases.iter().filter(|release| is_gone(None, release)).collect();
    let remains = remains(&objects, &releases);
    if operation.store.exists() {
        let note = value!({"plan": (plan.digest()), "outcomes": outcomes, "remains": (&remains)});
        operation.record.notes.insert(FINISHED, note);
        operation.save().map_err(|error| vec![error])?;
    }
    operation.remove(&operation.short_lived(succeeded))?;
    Ok(Contents { remains, ..operation.contents().map_err(|error| vec![error])? })
}

/// If the keg has no record, deletes those of the plan's items that bear its label, and returns true.
///
/// When a namespace is deleted the record may go before its resource does, and what is elsewhere would be left.
pub fn sweep(cx: &Context<'_>, plan: &Plan) -> Result<bool, Errors> {
    let Ok(mut operation) = Operation::begin(cx, plan, true) else { return Ok(false) };
    if operation.store.exists() {
        return Ok(false);
    }
    let ids = plan.items.iter().filter_map(|item| identify(cx, plan, item).ok());
    let errors: Errors = ids.filter_map(|id| operation.delete(&Entry::new(id)).err()).collect();
    if errors.is_empty() { Ok(true) } else { Err(errors) }
}
