//! A watch whose work is a kegd package: a resource runs Create, and its deletion runs Delete.

mod steps;

use std::path::Path;
use std::sync::Arc;

use cluster::{Client, Resource};
use engine::{Cancel, Secrets};
use keg::{Contents, Context, Location, Plan, Request};
use readiness::RetryDefaults;
use readiness::script::Input;
use value::{Diagnostic, Map, Value};

use self::steps::Steps;
use crate::ProjectSource;
use crate::ready::SANDBOX;
use crate::watches::{Gvk, Watch};
use crate::work::{Done, Failure, Job, Work};

const CREATE: &str = "Create";

pub(crate) struct Package {
    package: keg::Package,
    watch: Watch,
    helm: Option<Arc<Path>>,
    retries: RetryDefaults,
}

/// What a run of Create leaves for the ready check.
#[derive(Clone)]
pub(crate) struct Deployed {
    pub(crate) plan: Arc<Plan>,
    pub(crate) contents: Contents,
    /// Whether the immediate cleanup has run, and if so whether for a success.
    pub(crate) finished: Option<bool>,
    helm: Option<Arc<Path>>,
}

impl Package {
    pub(crate) fn load(path: &Path, watch: &Watch, source: &ProjectSource) -> Result<Self, Diagnostic> {
        let package = keg::Package::load(path).map_err(|error| error.at(watch.span_of("keg")))?;
        if !package.composes(CREATE) {
            let error = Diagnostic::error(format!("the package has no `compose` entry named {CREATE}"));
            return Err(error.at(watch.span_of("keg")).hint("that is the operation which a watch runs"));
        }
        let variable = |name: &str| source.env.get(name).map(str::to_owned);
        let helm = keg::find_helm(Location::DEFAULT_HELM_VERSION, variable).map(Into::into);
        Ok(Self { package, watch: watch.clone(), helm, retries: RetryDefaults::from_environment(variable)? })
    }

    fn create(&self, cx: &Context<'_>, job: &Job<'_>) -> Result<Deployed, Vec<Diagnostic>> {
        let plan = self.plan(CREATE, job, self.properties(job.object)).map_err(|error| vec![error])?;
        if job.deployed.is_none() {
            self.package.warnings().iter().chain(&plan.warnings).for_each(|warning| job.journal.warn(warning));
        }
        let converged = keg::converge(cx, &plan, job.deployed.map(|deployed| &deployed.contents), job.is_retry)?;
        let keg::Converged { contents, finished } = converged;
        Ok(Deployed { plan: Arc::new(plan), contents, finished, helm: self.helm.clone() })
    }

    fn delete(&self, cx: &Context<'_>, job: &Job<'_>) -> Result<(), Vec<Diagnostic>> {
        if let Ok(created) = self.plan(CREATE, job, self.properties(job.object))
            && keg::sweep(cx, &created)?
        {
            return Ok(());
        }
        // A spec that the package cannot take must not keep its resource from going.
        let plan = |properties| self.plan(self.package.cleanup_operation(), job, properties);
        let plan = plan(self.properties(job.object)).or_else(|error| plan(self.watch.vars.clone()).map_err(|_| error));
        let mut plan = plan.map_err(|error| vec![error])?;
        plan.outputs = None;
        plan.ready = plan.ready.filter(|_| !job.session.is_plan());
        let errors = keg::run(cx, &plan, &SANDBOX, &self.retries).errors;
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    fn plan(&self, operation: &str, job: &Job<'_>, properties: Map) -> Result<Plan, Diagnostic> {
        let mut plan =
            self.package.plan(&request(operation, job.object, job.session.client(), properties), &SANDBOX)?;
        plan.trusts_record = false;
        Ok(plan)
    }

    fn properties(&self, object: &Value) -> Map {
        let mut properties = object["spec"].as_map().cloned().unwrap_or_default();
        properties.extend(&self.watch.vars);
        properties
    }

    fn follows(&self, kind: &Resource) -> bool {
        let is_listed = |it: &Gvk| it.group == kind.group && it.version == kind.version && it.kind == kind.kind;
        self.watch.watch_dependent_resources && !self.watch.blacklist.iter().any(is_listed)
    }
}

impl Work for Package {
    fn run(&self, job: &Job<'_>) -> Done {
        let (steps, journal) = (Steps::new(job.journal), job.journal);
        let cx = Context {
            session: job.session,
            helm: self.helm.as_deref(),
            cancel: &journal.cancel,
            secrets: &journal.secrets,
            report: &|progress| steps.note(progress),
            follows: &|kind| !job.finalizing && self.follows(kind),
        };
        let result =
            if job.finalizing { self.delete(&cx, job).map(|()| None) } else { self.create(&cx, job).map(Some) };
        let done = Done { stats: steps.finish(), ..Done::default() };
        match result {
            Ok(deployed) => Done { deployed, ..done },
            Err(errors) => {
                let causes: Vec<_> = errors.into_iter().map(|error| journal.secrets.redact_diagnostic(error)).collect();
                Done { failure: Some(Failure { message: joined(&causes), causes }), ..done }
            }
        }
    }

    fn problems(&self) -> Vec<Diagnostic> {
        self.package.problems(Some(&SANDBOX))
    }
}

impl Deployed {
    /// Runs the immediate cleanup. `seen` is what the scripts saw last.
    pub(crate) fn finish(&mut self, client: &Client, seen: &Input, succeeded: bool) -> Result<(), String> {
        let cx = Context {
            session: &client.session(),
            helm: self.helm.as_deref(),
            cancel: &Cancel::new(),
            secrets: &Secrets::default(),
            report: &|_| {},
            follows: &|_| false,
        };
        self.contents = keg::finish(&cx, &self.plan, &self.contents, seen, succeeded).map_err(|it| joined(&it))?;
        self.finished = Some(succeeded);
        Ok(())
    }
}

/// A resource in the driver's terms. One that has no namespace gets the operator's.
pub(crate) fn request(operation: &str, object: &Value, client: &Client, properties: Map) -> Request {
    let metadata = &object["metadata"];
    // Only a plan of a resource that does not exist yet has no uid.
    let id = metadata["uid"].as_str().unwrap_or("00000000-0000-0000-0000-000000000000");
    Request {
        operation: operation.into(),
        id: id.into(),
        name: metadata["name"].to_string(),
        request_id: Some(format!("{id}-{}", metadata["generation"].as_int().unwrap_or(1))),
        location: Location::in_namespace(metadata["namespace"].as_str().unwrap_or(client.default_namespace())),
        properties,
        request_properties: Map::new(),
    }
}

fn joined(errors: &[Diagnostic]) -> String {
    errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
}
