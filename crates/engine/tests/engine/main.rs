//! The engine as an embedder uses it, with a few modules made for the tests.

mod arguments;
mod control;
mod loading;
mod properties;
mod redaction;

use std::path::Path;
use std::sync::Arc;

use engine::{
    Effect, Event, Failure, ModuleSpec, Outcome, Param, ParamType, Plan, Registry, Report, Rule, RunOptions, Target,
};
use tempfile::TempDir;
use value::{Value, json};

const MODULES: &[ModuleSpec] = &[
    ModuleSpec {
        name: "test.tools.echo",
        params: &[
            Param::str("text").alias("words"),
            Param::str("state").choices(&["absent", "present", "yes"]).default_str("present"),
            Param::int("count"),
            Param::bool("flag"),
            Param::path("path"),
            Param::list("ports").elements(ParamType::Int),
            Param::dict("labels"),
            Param::dict("wait").options(&[Param::int("seconds").required()]),
            Param::str("token").no_log(),
            Param::str("proxy").unsupported(),
        ],
        rules: &[Rule::MutuallyExclusive(&["text", "path"])],
        groups: &["test.tools.all"],
        effect: Effect::ReadOnly,
        run: |_, args| Ok(Outcome::unchanged().with("given", args.given().clone())),
        ..ModuleSpec::DEFAULT
    },
    ModuleSpec {
        name: "test.tools.fetch",
        params: &[Param::dict("object"), Param::bool("refuse")],
        run: |cx, args| {
            let object = args.value("object");
            cx.secrets().add_object(&object);
            if args.bool("refuse") {
                Err(Failure::new(format!("refused {object}")))
            } else {
                Ok(Outcome::changed().with("object", object))
            }
        },
        ..ModuleSpec::DEFAULT
    },
    ModuleSpec { name: "test.tools.stop", run: |_, _| Ok(Outcome::unchanged().ending_run()), ..ModuleSpec::DEFAULT },
    ModuleSpec { name: "test.tools.crash", run: |_, _| panic!("on purpose"), ..ModuleSpec::DEFAULT },
];

/// A directory whose role `app` is the target.
struct Project(TempDir);

impl Project {
    fn new(tasks: &str) -> Self {
        Self(TempDir::new().unwrap()).with("app/tasks/main.yml", tasks)
    }

    fn with(self, path: &str, text: &str) -> Self {
        let path = self.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
        self
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn target(&self) -> Target {
        Target::Role(self.path().join("app"))
    }

    #[track_caller]
    fn plan(&self) -> Plan {
        Plan::load(&self.target(), Arc::default(), registry()).unwrap()
    }

    fn run(&self, options: RunOptions) -> Report {
        run(&self.plan(), options)
    }
}

fn registry() -> Arc<Registry> {
    Arc::new(Registry::new().with_modules(MODULES))
}

fn run(plan: &Plan, options: RunOptions) -> Report {
    plan.run(options, &mut |_: &Event<'_>| {})
}

/// The facts of a run that must have succeeded, as JSON.
#[track_caller]
fn facts(report: Report) -> String {
    assert!(report.is_success(), "{report:?}");
    json::to_string(&Value::from(report.facts))
}
