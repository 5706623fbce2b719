//! `readyCheck`: whether what a run applied is ready.

mod standing;
mod subject;
mod tracker;

use std::sync::LazyLock;

use cluster::Client;
use readiness::script::{Entry, Sandbox, Script};
use readiness::{Retries, RetryDefaults};
use template::{TemplateFile, render_stock};
use value::{Diagnostic, Map, Source, Text, Value};

pub(crate) use self::tracker::{Again, Tracker};
use crate::watches::{self, Target, Watch};
use crate::{ProjectSource, package, vars};

/// Its child processes start when the first script is compiled.
pub(crate) static SANDBOX: LazyLock<Sandbox> = LazyLock::new(Sandbox::default);

/// How a watch's resources are judged, loaded once.
pub(crate) struct ReadyCheck {
    rule: Rule,
    defaults: RetryDefaults,
    watch: Watch,
}

enum Rule {
    Auto,
    Script {
        name: String,
        template: Box<TemplateFile>,
        retries: Retries,
    },
    /// The `checkReady` of the watch's package, if that has one.
    Package,
}

impl ReadyCheck {
    pub(crate) fn load(watch: &Watch, source: &ProjectSource) -> Result<Option<Self>, Diagnostic> {
        let variable = |name: &str| source.env.get(name).map(str::to_owned);
        let rule = match &watch.ready_check {
            None if matches!(watch.target, Target::Keg(_)) => Rule::Package,
            None => return Ok(None),
            Some(node) if node.value == "auto" => Rule::Auto,
            Some(node) if node.as_map().is_some() => {
                let (file, retries) = Retries::parse(node)?;
                let name = file.value.to_string();
                let text =
                    Source::read(watches::locate_file(&source.dir, &name)).map_err(|error| error.at(&file.span))?;
                let template = Box::new(TemplateFile::new(text.clone()));
                keg::check_syntax(&template)?;
                if !Text::looks_like_template(text.text()) {
                    let script = Script { name: name.clone(), text: text.text().into(), entry: Entry::CheckReady };
                    SANDBOX.compile(&script).map_err(|error| error.in_source(&text))?;
                }
                Rule::Script { name, template, retries }
            }
            Some(node) => {
                return Err(Diagnostic::error("`readyCheck` must be `auto` or `{script: FILE}`").at(&node.span));
            }
        };
        Ok(Some(Self { rule, defaults: RetryDefaults::from_environment(variable)?, watch: watch.clone() }))
    }

    /// A role's `props`: the spec as written and as the role names it, beside the keys that a package would get.
    fn props(&self, object: &Value, client: &Client) -> Map {
        let names = vars::Names::new(&self.watch);
        let mut properties = object["spec"].as_map().cloned().unwrap_or_default();
        let variables = vars::extra_vars(&self.watch, &names, object, &vars::meta(object), false);
        properties.extend(variables.into_iter().filter(|(name, _)| !name.to_text().starts_with('_')));
        package::request("Create", object, client, Map::new()).props(properties, Map::new(), None)
    }

    /// The watch's own script, rendered as a package's is.
    fn script(&self, props: &Map) -> Result<Option<(Script, Retries)>, Diagnostic> {
        let Rule::Script { name, template, retries } = &self.rule else { return Ok(None) };
        Ok(Some((
            Script { name: name.clone(), text: render_stock(template, props)?, entry: Entry::CheckReady },
            *retries,
        )))
    }
}
