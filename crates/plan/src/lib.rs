//! `rolecall plan`: what a run would change in a live cluster.
//!
//! Invariants:
//! - Every write is a server-side dry run, and a task that could do anything else is withheld.
//! - An [`Outlook`] holds nothing secret, so it can be printed in any form.
//! - A resource that cannot be planned fails alone.

mod change;
mod choose;
mod rehearse;
mod report;

use std::path::PathBuf;
use std::time::Duration;

use cluster::Client;
use operator::{Project, ProjectSource, cluster_problem};
use project::layout::Layout;
use value::Diagnostic;

pub use crate::change::{Change, Doubt};
pub use crate::choose::Choice;
use crate::rehearse::Stage;
pub use crate::rehearse::{Outlook, Withheld};
pub use crate::report::{Summary, to_json};

pub struct Options {
    pub dir: PathBuf,
    /// Inside `dir`, unless it is absolute.
    pub watches_file: PathBuf,
    pub choice: Choice,
    pub namespace: Option<String>,
    /// `None` leaves it to the manager's Deployment.
    pub ansible_args: Option<String>,
    /// Likewise.
    pub inject_owner: Option<bool>,
    /// For the run of one resource.
    pub timeout: Duration,
}

/// Tells each resource's outlook as soon as it is known. An error means that no resource could be planned.
pub fn plan(options: &Options, mut tell: impl FnMut(Outlook)) -> Result<(), Vec<Diagnostic>> {
    let client = Client::infer().map_err(|error| vec![cluster_problem(error)])?;
    let layout = Layout::read(&options.dir);
    let project = load(options, &layout, options.namespace.as_deref().unwrap_or(client.default_namespace()))?;
    project.warnings().iter().for_each(Diagnostic::report);
    let chosen = choose::choose(&client, &project, options).map_err(|problem| vec![problem])?;
    let inject_owner = options.inject_owner.unwrap_or_else(|| layout.injects_owner());
    let stage =
        Stage { client: &client, project: &project, given: &chosen.given, inject_owner, timeout: options.timeout };
    for resource in &chosen.resources {
        tell(stage.rehearse(resource));
    }
    Ok(())
}

/// Roles get the variables of the project's Deployment, with our own laid over them.
fn load(options: &Options, layout: &Layout, namespace: &str) -> Result<Project, Vec<Diagnostic>> {
    let dir = options.dir.canonicalize().map_err(|error| vec![Diagnostic::io("open", &options.dir, error)])?;
    let own = engine::Environment::default();
    let own = own.iter().map(|(name, value)| (name.to_owned(), value.to_owned()));
    let env = layout.environment(namespace).into_iter().chain(own).collect();
    let watches_file = dir.join(&options.watches_file);
    let ansible_args = options.ansible_args.as_deref().or(layout.flag("--ansible-args")).unwrap_or_default().to_owned();
    Project::load_leniently(&ProjectSource { dir, watches_file, env, ansible_args })
}
