//! From the file's nodes to watches.

use std::time::Duration;

use value::yaml::Node;
use value::{Diagnostic, Map, Severity};

use super::fields::{Fields, wrong_type};
use super::locate::{Locator, not_found};
use super::{Finalizer, Gvk, KEG_FINALIZER, KEYS, Target, Watch, Watches, selector};

type Result<T> = std::result::Result<T, Diagnostic>;

const DEFAULT_KEPT_RUNS: usize = 20;

pub(super) fn watches(root: &Node, locator: &Locator<'_>, read: &mut Watches) {
    if root.as_list().is_none() {
        read.problems.push(wrong_type(root, "the file", "a list of watches").hint("start each watch with `- `"));
    }
    for node in root.as_list().unwrap_or_default() {
        match watch(node, locator, &mut read.problems).and_then(|watch| unique(watch, &read.watches)) {
            Ok(watch) => read.watches.push(watch),
            Err(problem) => read.problems.push(problem),
        }
    }
}

fn unique(watch: Watch, earlier: &[Watch]) -> Result<Watch> {
    let Some(first) = earlier.iter().find(|other| other.gvk == watch.gvk) else { return Ok(watch) };
    let error = Diagnostic::error(format!("{} of {} is watched twice", watch.gvk.kind, watch.gvk.api_version()));
    Err(error.at(watch.span_of("kind")).note(format!("the first watch is at {}", first.span_of("kind"))))
}

fn watch(node: &Node, locator: &Locator<'_>, warnings: &mut Vec<Diagnostic>) -> Result<Watch> {
    let fields = Fields::new(node, "a watch", KEYS, warnings)?;
    let gvk = Gvk {
        group: fields.text("group")?,
        version: fields.required_text("version", "the watch")?,
        kind: fields.required_text("kind", "the watch")?,
    };
    let Some((target, missing)) = target(fields, locator)? else {
        let error = Diagnostic::error(format!("the watch on {} has nothing to run", gvk.kind));
        return Err(error.at(&node.span).hint("give it a `role`, a `playbook` or a `keg`"));
    };
    missing.map_or(Ok(()), Err)?;
    let blacklist = fields.list("blacklist")?.iter().map(|entry| {
        let entry = Fields::new(entry, "an entry of `blacklist`", &["group", "version", "kind"], warnings)?;
        Ok(Gvk { group: entry.text("group")?, version: entry.text("version")?, kind: entry.text("kind")? })
    });
    Ok(Watch {
        blacklist: blacklist.collect::<Result<_>>()?,
        finalizer: finalizer(fields, &target, locator, warnings)?,
        selector: fields.node("selector").map(|node| selector::parse(node, warnings)).transpose()?.unwrap_or_default(),
        vars: fields.vars()?,
        reconcile_period: period(fields)?,
        manage_status: fields.flag("manageStatus")?.unwrap_or(true),
        watch_dependent_resources: fields.flag("watchDependentResources")?.unwrap_or(true),
        watch_cluster_scoped_resources: fields.flag("watchClusterScopedResources")?.unwrap_or(false),
        watch_annotations_changes: fields.flag("watchAnnotationsChanges")?.unwrap_or(false),
        watch_labels_changes: fields.flag("watchLabelsChanges")?.unwrap_or(false),
        snake_case_parameters: fields.flag("snakeCaseParameters")?.unwrap_or(true),
        mark_unsafe: fields.flag("markUnsafe")?,
        max_runner_artifacts: kept_runs(fields)?,
        follow_reads: fields.flag("followReads")?.unwrap_or(false),
        ready_check: fields.node("readyCheck").cloned(),
        node: node.clone(),
        gvk,
        target,
    })
}

/// What `fields` names, with an error if that is not on disk.
fn target(fields: Fields<'_>, locator: &Locator<'_>) -> Result<Option<(Target, Option<Diagnostic>)>> {
    let (playbook, role, keg) = (fields.text("playbook")?, fields.text("role")?, fields.text("keg")?);
    let (key, name, candidates, wrap): (_, _, _, fn(_) -> _) =
        match (playbook.is_empty(), role.is_empty(), keg.is_empty()) {
            (true, true, true) => return Ok(None),
            (false, _, true) => ("playbook", &playbook, vec![locator.path(&playbook)], Target::Playbook),
            (true, false, true) => ("role", &role, locator.role_candidates(&role), Target::Role),
            (true, true, false) => ("keg", &keg, vec![locator.path(&keg)], Target::Keg),
            (_, _, false) => {
                let error = Diagnostic::error("`keg` cannot stand beside `role` or `playbook`");
                return Err(error.at(fields.node("keg").map(|node| &node.span)));
            }
        };
    let found = candidates.iter().find(|path| path.exists());
    let missing =
        found.is_none().then(|| not_found(key, name, &candidates).at(fields.node(key).map(|node| &node.span)));
    Ok(found.or(candidates.last()).map(|path| (wrap(path.clone()), missing)))
}

fn finalizer(
    watch: Fields<'_>,
    main: &Target,
    locator: &Locator<'_>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Option<Finalizer>> {
    let is_keg = matches!(main, Target::Keg(_));
    let Some(node) = watch.node("finalizer") else {
        return Ok(is_keg.then(|| Finalizer { name: KEG_FINALIZER.into(), target: None, vars: Map::new() }));
    };
    let fields = Fields::new(node, "`finalizer`", &["name", "playbook", "role", "vars"], warnings)?;
    let (name, vars) = (fields.required_text("name", "the finalizer")?, fields.vars()?);
    let refuse = |problem: &str, hint: &str| Err(Diagnostic::error(problem).at(&node.span).hint(hint));
    let target = match target(fields, locator)? {
        Some((target, _)) if is_keg || matches!(target, Target::Keg(_)) => {
            return refuse(
                "a package is removed by its own Delete operation",
                "with `keg`, give the finalizer only a `name`",
            );
        }
        None if vars.is_empty() && !is_keg => {
            return refuse("the finalizer has nothing to run", "give it a `role`, a `playbook` or `vars`");
        }
        None => None,
        Some((target, None)) => Some(target),
        Some((_, Some(missing))) if vars.is_empty() => return Err(missing),
        // `ansible-operator` starts with this, and fails on deletion.
        Some((target, Some(mut missing))) => {
            missing.severity = Severity::Warning;
            warnings.push(missing.note("deleting a resource will fail"));
            Some(target)
        }
    };
    Ok(Some(Finalizer { name, target, vars }))
}

fn period(fields: Fields<'_>) -> Result<Option<Duration>> {
    let Some(node) = fields.node("reconcilePeriod") else { return Ok(None) };
    let period = value::duration::parse(&fields.text("reconcilePeriod")?).map_err(|cause| {
        Diagnostic::error(format!("`reconcilePeriod` is not a duration: {cause}"))
            .at(&node.span)
            .hint("write it like `30s`, `5m` or `1h30m`")
    })?;
    let is_negative = node.as_str().is_some_and(|text| text.starts_with('-'));
    Ok(Some(period).filter(|period| !period.is_zero() || is_negative))
}

fn kept_runs(fields: Fields<'_>) -> Result<usize> {
    let Some(node) = fields.node("maxRunnerArtifacts") else { return Ok(DEFAULT_KEPT_RUNS) };
    let count = node.value.as_int().ok_or_else(|| wrong_type(node, "`maxRunnerArtifacts`", "a whole number"))?;
    Ok(usize::try_from(count).ok().filter(|count| *count > 0).unwrap_or(DEFAULT_KEPT_RUNS))
}
