use std::time::{Duration, Instant};

use project::layout::Manifest;
use testbed::{Api, Json, pause, to_json};
use value::Diagnostic;

use super::compare::{diff, first_mismatch};
use super::{Shell, Step};
use crate::Result;
use crate::objects::{self, Address};

/// Carries out steps in one namespace, as the administrator.
pub(crate) struct Runner<'a> {
    pub(crate) api: &'a Api,
    pub(crate) namespace: &'a str,
    pub(crate) shell: Shell,
    /// For a step or command that sets none.
    pub(crate) timeout: Duration,
    /// What the steps have made so far, oldest first.
    pub(crate) created: Vec<Address>,
}

impl Runner<'_> {
    pub(crate) fn run(&mut self, step: &Step) -> Result<(), Vec<Diagnostic>> {
        self.act(step).map_err(|problem| vec![problem])?;
        let timeout = step.timeout.unwrap_or(self.timeout);
        let start = Instant::now();
        loop {
            let late = start.elapsed() > timeout;
            let mut problems = self.check(step, timeout);
            match problems.last_mut() {
                None => return Ok(()),
                Some(last) if late => {
                    last.notes.push(format!("waited {} s", timeout.as_secs()));
                    return Err(problems);
                }
                Some(_) => pause(start),
            }
        }
    }

    fn act(&mut self, step: &Step) -> Result<()> {
        for reference in &step.delete {
            let doomed: Vec<Address> = self.select(reference)?.into_iter().map(|(address, _)| address).collect();
            objects::delete_and_wait(self.api, &doomed, step.timeout.unwrap_or(self.timeout))
                .map_err(|problem| problem.at(reference.span()))?;
        }
        for command in &step.commands {
            self.shell.run(command, self.timeout)?;
        }
        for manifest in &step.apply {
            let applied = objects::create_or_patch(self.api, manifest, self.namespace, None)?;
            self.created.extend(applied.created);
        }
        Ok(())
    }

    /// All that keeps the step from passing now.
    fn check(&mut self, step: &Step, timeout: Duration) -> Vec<Diagnostic> {
        let asserts = step.asserts.iter().map(|expected| self.expect(expected));
        let errors = step.errors.iter().map(|unwanted| self.forbid(unwanted));
        let mut problems: Vec<Diagnostic> = asserts.chain(errors).filter_map(Result::err).collect();
        problems.extend(step.checks.iter().try_for_each(|command| self.shell.run(command, timeout)).err());
        problems
    }

    fn expect(&self, manifest: &Manifest) -> Result<()> {
        let expected = to_json(&manifest.object)?;
        let found = self.select(manifest)?;
        let mismatch = |(address, actual): &(Address, Json)| {
            let mismatch = first_mismatch(&expected, &manifest.node, actual)?;
            let message = if mismatch.missing { "has no" } else { "has another" };
            let problem = Diagnostic::error(format!("{address} {message} `{}`", mismatch.path)).at(&mismatch.span);
            Some(problem.note(diff(&expected, actual)))
        };
        let Some(problems) = found.iter().map(mismatch).collect::<Option<Vec<Diagnostic>>>() else { return Ok(()) };
        let others = problems.len().saturating_sub(1);
        match problems.into_iter().min_by_key(|problem| problem.notes[0].len()) {
            Some(closest) if others > 0 => Err(closest.note(format!("{others} more of this kind do not match either"))),
            Some(only) => Err(only),
            None => {
                let name = Some(manifest.name()).filter(|name| !name.is_empty());
                let which = name.map_or_else(|| "that could match".to_owned(), |name| format!("named {name}"));
                Err(Diagnostic::error(format!("there is no {} {which}", manifest.kind())).at(manifest.span()))
            }
        }
    }

    fn forbid(&self, manifest: &Manifest) -> Result<()> {
        let unwanted = to_json(&manifest.object)?;
        let found = self.select(manifest)?;
        match found.iter().find(|(_, actual)| first_mismatch(&unwanted, &manifest.node, actual).is_none()) {
            Some((address, _)) => {
                Err(Diagnostic::error(format!("{address} matches what must not exist")).at(manifest.span()))
            }
            None => Ok(()),
        }
    }

    /// The object that `manifest` names or, if it has no name, those that have its labels.
    fn select(&self, manifest: &Manifest) -> Result<Vec<(Address, Json)>> {
        let select = || -> testbed::Result<_> {
            let pattern = to_json(&manifest.object)?;
            let (kind, namespace) = self.api.locate(&pattern, self.namespace)?;
            let found = match manifest.name() {
                "" => {
                    let labels = manifest.object["metadata"]["labels"].as_map().into_iter().flatten();
                    let selector: Vec<String> = labels.map(|(key, value)| format!("{key}={value}")).collect();
                    self.api.list(&kind.selected(namespace, &selector.join(",")))?
                }
                name => Vec::from_iter(self.api.find(&kind.path(namespace, name))?),
            };
            let complete = |mut object: Json| {
                // The items of a built-in list do not say what they are.
                object["apiVersion"] = kind.api_version.as_str().into();
                object["kind"] = kind.kind.as_str().into();
                (Address::new(&kind, &object), object)
            };
            Ok(found.into_iter().map(complete).collect())
        };
        select().map_err(|error| Diagnostic::from(error).at(manifest.span()))
    }
}
