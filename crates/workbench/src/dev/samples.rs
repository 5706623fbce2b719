use project::layout::Manifest;
use testbed::{Json, Plane, to_json};
use value::Diagnostic;

use super::NAMESPACE;
use crate::kuttl::first_mismatch;
use crate::objects::{as_kubectl_applies, create_or_patch};
use crate::sources::last_of;
use crate::{Result, say};

/// Makes the cluster follow the edits since `previous`, and nothing else: what was done with kubectl meanwhile stays.
/// At the start there is no `previous`, and a sample that config/dev has made already is left alone.
pub(super) fn install(plane: &Plane, samples: &[Manifest], previous: Option<&[Manifest]>) -> Result<()> {
    let api = plane.api();
    let path = |sample: &Manifest| {
        let kind = api.kind(sample.api_version(), sample.kind()).ok().filter(|_| !sample.name().is_empty())?;
        Some(kind.path(sample.namespace().unwrap_or(NAMESPACE), sample.name()))
    };
    let mut problems = Vec::new();
    for sample in samples {
        let before = previous.unwrap_or_default().iter().find(|before| same_object(before, sample));
        let is_current = match previous {
            Some(_) => before.is_some_and(|before| before.object.same(&sample.object)),
            None => path(sample).is_some_and(|path| api.get(&path).is_ok()),
        };
        if !is_current {
            problems.extend(apply(plane, sample, before).err());
        }
    }
    let removed =
        previous.unwrap_or_default().iter().filter(|before| !samples.iter().any(|now| same_object(before, now)));
    for path in removed.filter_map(path) {
        api.delete(&path)?;
    }
    if problems.is_empty() { Ok(()) } else { Err(last_of(problems)) }
}

fn same_object(a: &Manifest, b: &Manifest) -> bool {
    (a.group(), a.kind(), a.namespace(), a.name()) == (b.group(), b.kind(), b.namespace(), b.name())
}

fn apply(plane: &Plane, sample: &Manifest, before: Option<&Manifest>) -> Result<()> {
    if let Some(namespace) = sample.namespace() {
        plane.create_namespace(namespace).map_err(|error| Diagnostic::from(error).at(sample.span()))?;
    }
    let stored = create_or_patch(plane.api(), &as_kubectl_applies(sample), NAMESPACE, before)?.stored;
    if let Some(written) = sample.node.get("spec") {
        let mut spec = to_json(&written.value)?;
        remove_nulls(&mut spec);
        if let Some(dropped) = first_mismatch(&spec, written, &stored["spec"]).filter(|mismatch| mismatch.missing) {
            let message = format!("the cluster dropped `spec.{}`, so the role will not see it", dropped.path);
            say::problem(&Diagnostic::warning(message).at(&dropped.span).hint("add the field to the CRD's schema"));
        }
    }
    Ok(())
}

fn remove_nulls(value: &mut Json) {
    if let Json::Object(fields) = value {
        fields.retain(|_, field| !field.is_null());
        fields.values_mut().for_each(remove_nulls);
    }
}
