//! `rolecall test`: each case in a namespace of its own, against an operator that has only the project's rights.

mod case;
mod faults;
mod junit;
mod rights;
mod second_run;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use value::{Diagnostic, Severity, Style, nearest};

use crate::bench::Bench;
use crate::kuttl::{Case, Runner, Shell, Suite};
use crate::sources::{Sources, last_of};
use crate::{Result, environment, say};

/// kuttl's.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const POD_STEP: Duration = Duration::from_millis(20);

pub struct TestOptions {
    pub dir: PathBuf,
    pub watches_file: PathBuf,
    /// The cases to run; none means all.
    pub cases: Vec<String>,
    /// For steps that set none. It goes before the one in `kuttl-test.yaml`.
    pub timeout: Option<Duration>,
    pub junit: Option<PathBuf>,
    /// A second run that changes something is only a warning.
    pub allow_changes: bool,
    /// Put each case through the crash sweep.
    pub faults: bool,
    /// How many of the sweep's faults to try, chosen by `seed`; `None` means all.
    pub trials: Option<usize>,
    /// Text that the description of a fault must have.
    pub matching: Option<String>,
    pub seed: u64,
}

/// What every case is run with.
struct Context<'a> {
    bench: &'a Bench,
    sources: &'a Sources,
    options: &'a TestOptions,
    timeout: Duration,
}

struct Outcome {
    name: String,
    took: Duration,
    /// It failed if one of these is an error.
    findings: Vec<Diagnostic>,
}

/// Returns whether every case passed. An error means that they could not be run.
pub fn test(options: &TestOptions) -> Result<bool> {
    let sources = Sources::read(&options.dir, &options.watches_file)?;
    let suite = Suite::read(&sources.dir)?;
    let cases = choose(&suite.cases, &options.cases)?;
    suite.warnings.iter().for_each(Diagnostic::report);

    let bench = Bench::start(&sources, true, POD_STEP)?;
    bench.exit_on_interrupt(130)?;
    let files = cases.iter().map(|case| case.dir.clone()).chain([sources.dir.join("kuttl-test.yaml")]);
    environment::provide_mentioned(&bench.plane, &files.collect::<Vec<_>>());
    if sources.layout.roles.is_empty() {
        say::remark("The project has no RBAC in config/rbac or deploy, so the operator may do anything.");
    }
    let timeout = options.timeout.or(suite.timeout).unwrap_or(DEFAULT_TIMEOUT);
    let context = Context { bench: &bench, sources: &sources, options, timeout };
    // Commands that the setup leaves in the background live as long as its runner.
    let mut setup = context.runner("default")?;
    suite.setup.iter().try_for_each(|step| setup.run(step)).map_err(last_of)?;

    say::remark("");
    let mut outcomes = Vec::new();
    for (index, case) in cases.into_iter().enumerate() {
        let outcome = Outcome::of(case.name.clone(), || case::run(&context, case, &format!("test-{}", index + 1)))?;
        let sweep = options.faults && !outcome.failed();
        outcomes.push(outcome);
        if sweep {
            outcomes.push(Outcome::of(format!("{} under faults", case.name), || faults::sweep(&context, case))?);
        }
    }

    let failed = outcomes.iter().filter(|outcome| outcome.failed()).count();
    say::result(format_args!("\n{} passed, {failed} failed", outcomes.len() - failed));
    if let Some(path) = &options.junit {
        let report = junit::render(&sources.dir.file_name().unwrap_or_default().to_string_lossy(), &outcomes);
        let written = path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(path, report));
        written.map_err(|error| Diagnostic::io("write", path, error))?;
    }
    Ok(failed == 0)
}

fn choose<'a>(cases: &'a [Case], wanted: &[String]) -> Result<Vec<&'a Case>> {
    let names: Vec<&str> = cases.iter().map(|case| &*case.name).collect();
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        let hint = nearest(unknown, &names).map(|name| format!("did you mean `{name}`?"));
        return Err(Diagnostic::error(format!("there is no case `{unknown}`"))
            .hint(hint.unwrap_or_else(|| format!("the cases are {}", names.join(", ")))));
    }
    Ok(cases.iter().filter(|case| wanted.is_empty() || wanted.contains(&case.name)).collect())
}

impl Context<'_> {
    fn runner<'a>(&'a self, namespace: &'a str) -> Result<Runner<'a>> {
        let plane = &self.bench.plane;
        let shell = Shell::new(self.bench.environment(self.sources, namespace, plane.kubeconfig()), namespace)?;
        Ok(Runner { api: plane.api(), namespace, shell, timeout: self.timeout, created: Vec::new() })
    }
}

impl Outcome {
    /// Runs `check`, and shows how it went.
    fn of(name: String, check: impl FnOnce() -> Result<Vec<Diagnostic>>) -> Result<Self> {
        let start = Instant::now();
        let findings = check()?;
        let outcome = Self { name, took: start.elapsed(), findings };
        let verdict =
            if outcome.failed() { say::paint(Style::Red, "FAILED") } else { say::paint(Style::Green, "ok    ") };
        let took = say::paint(Style::Dim, format_args!("({:.1} s)", outcome.took.as_secs_f64()));
        say::result(format_args!("{verdict}  {} {took}", outcome.name));
        for finding in &outcome.findings {
            say::result(format_args!("\n{}\n", finding.render(value::color_enabled(&std::io::stdout()))));
        }
        Ok(outcome)
    }

    fn first_error(&self) -> Option<&Diagnostic> {
        self.findings.iter().find(|finding| finding.severity == Severity::Error)
    }

    fn failed(&self) -> bool {
        self.first_error().is_some()
    }
}
