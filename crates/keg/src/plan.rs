//! One operation with everything rendered, so that a bad package or property changes nothing in the cluster.

use std::sync::Arc;

use readiness::Retries;
use readiness::script::{Entry, Sandbox, Script};
use template::{TemplateFile, render_stock};
use value::{Diagnostic, Map, Source, Span, TextKind, Value, json, nearest, value, yaml};

use crate::helm::Install;
use crate::strategy::{Action, Cleanup, Compose, Field, Helm};
use crate::{KEG_LABEL, Location, Package, Request, digest, names};

type Result<T> = std::result::Result<T, Diagnostic>;

pub struct Plan {
    pub operation: String,
    pub keg_name: String,
    pub location: Location,
    /// What templates saw, and scripts will.
    pub props: Map,
    pub ready: Option<(Script, Retries)>,
    pub outputs: Option<Script>,
    pub warnings: Vec<Diagnostic>,
    /// Whether the record's word is enough for a release, or an object in another namespace, that lacks the keg's label.
    /// It must not be where those who may edit the record have fewer rights than we do.
    pub trusts_record: bool,
    /// The groups whose objects and releases go first.
    pub(crate) removals: Vec<String>,
    pub(crate) group: String,
    pub(crate) items: Vec<Item>,
    pub(crate) removes_keg: bool,
    /// Whether no keg in another namespace can have the same name.
    pub(crate) is_unique: bool,
}

pub(crate) struct Item {
    pub(crate) thing: Thing,
    pub(crate) cleanup: Cleanup,
    pub(crate) span: Span,
}

pub(crate) enum Thing {
    Object(Value),
    Release(Install),
}

impl Package {
    /// Renders the operation and compiles its scripts.
    pub fn plan(&self, request: &Request, sandbox: &Sandbox) -> Result<Plan> {
        let Request { operation, id, name, .. } = request;
        let keg_name = names::keg(id, name).filter(|_| !id.is_empty() && !name.is_empty());
        let keg_name = keg_name.ok_or_else(|| no_name("the keg's name", request))?;
        let props = request.variables(&self.descriptor)?;
        let renderer = Renderer { package: self, request, props: &props, keg_name: &keg_name };
        let compose = &self.strategy.compose;
        let entry = compose.iter().find(|entry| entry.name == *operation);
        let ended =
            compose.iter().rev().filter(|it| it.name != *operation && it.cleanup_on.as_ref() == Some(operation));
        let ready = entry
            .and_then(|entry| entry.check_ready.as_ref())
            .map(|(name, retries)| renderer.ready_script(name, sandbox).map(|script| (script, *retries)));
        let outputs = entry.and_then(|entry| entry.get_outputs.as_ref()).map(|name| {
            let file = self.template("scripts", name.written(), &name.span)?;
            compiled(name.written().into(), file.source(), Entry::GetOutputs, sandbox)
        });
        let mut plan = Plan {
            operation: operation.clone(),
            location: request.location.clone(),
            removals: ended.map(|entry| renderer.group(entry)).collect::<Result<_>>()?,
            group: entry.map(|entry| renderer.group(entry)).transpose()?.unwrap_or_default(),
            items: entry.map(|entry| renderer.items(entry)).transpose()?.unwrap_or_default(),
            ready: ready.transpose()?,
            outputs: outputs.transpose()?,
            removes_keg: self.strategy.cleanup_on == *operation,
            is_unique: uuid::Uuid::try_parse(id).is_ok() && keg_name.ends_with(&id.to_lowercase()),
            warnings: Vec::new(),
            trusts_record: true,
            keg_name,
            props,
        };
        if !plan.items.is_empty() {
            let missing = self.descriptor.properties().missing(&plan.props).into_iter();
            plan.warnings
                .extend(missing.map(|name| Diagnostic::warning(format!("the required property `{name}` is not set"))));
        }
        if entry.is_none() && plan.removals.is_empty() && !plan.removes_keg {
            let mut warning = Diagnostic::warning(format!("the package has nothing to do for {operation}"));
            let known = compose.iter().flat_map(|entry| entry.cleanup_on.iter().chain([&entry.name]));
            warning.hint = nearest(operation, known).map(|near| format!("did you mean `{near}`?"));
            plan.warnings.push(warning);
        }
        Ok(plan)
    }
}

impl Plan {
    /// The objects that it deploys directly, in order.
    pub fn objects(&self) -> impl Iterator<Item = &Value> {
        self.items.iter().filter_map(|item| if let Thing::Object(object) = &item.thing { Some(object) } else { None })
    }

    /// Whether any item has an `immediateCleanupOn`.
    pub fn has_immediate_cleanup(&self) -> bool {
        self.items.iter().any(|item| item.cleanup != Cleanup::Never)
    }

    /// The same for two plans that would do the same.
    pub(crate) fn digest(&self) -> String {
        let item = |item: &Item| match &item.thing {
            Thing::Object(object) => value!([format!("{:?}", item.cleanup), object]),
            Thing::Release(install) => value!([format!("{:?}", item.cleanup), install.digest()]),
        };
        let scripts = self.ready.iter().map(|(script, _)| script).chain(&self.outputs).map(|it| Value::from(&it.text));
        digest(json::to_vec(&self.items.iter().map(item).chain(scripts).chain([Value::from(&self.props)]).collect()))
    }
}

struct Renderer<'a> {
    package: &'a Package,
    request: &'a Request,
    props: &'a Map,
    keg_name: &'a str,
}

impl Renderer<'_> {
    fn group(&self, entry: &Compose) -> Result<String> {
        let values = entry.unique_by.iter().map(|expression| self.field(expression));
        Ok(std::iter::once(Ok(entry.name.clone())).chain(values).collect::<Result<Vec<_>>>()?.join("::"))
    }

    fn items(&self, entry: &Compose) -> Result<Vec<Item>> {
        let mut items = Vec::new();
        for deploy in &entry.deploy {
            let things = match &deploy.action {
                Action::Objects(file) => self.objects(file)?,
                Action::Object(object) => vec![self.object(object.clone())],
                Action::Helm(helm) => vec![Thing::Release(self.install(helm)?)],
            };
            items.extend(things.into_iter().map(|thing| Item {
                thing,
                cleanup: deploy.cleanup,
                span: deploy.span.clone(),
            }));
        }
        Ok(items)
    }

    fn objects(&self, name: &Field) -> Result<Vec<Thing>> {
        let file = self.file("objects", name)?;
        let invalid =
            |cause: &str| Diagnostic::error(format!("{}, once rendered: {cause}", file.display_path())).at(&name.span);
        let documents = yaml::parse_all(file.text(), TextKind::Yaml).map_err(|error| invalid(&error.message))?;
        let object = |(index, object): (usize, Value)| {
            let needed = [&["apiVersion"][..], &["kind"], &["metadata", "name"]];
            match needed.iter().find(|path| object.at(path).and_then(Value::as_str).is_none_or(str::is_empty)) {
                Some(path) => Err(invalid(&format!("document {} needs text in `{}`", index + 1, path.join(".")))),
                None => Ok(self.object(object)),
            }
        };
        documents.into_iter().enumerate().filter(|(_, document)| !document.is_none()).map(object).collect()
    }

    fn object(&self, mut object: Value) -> Thing {
        *object.entry(&["metadata", "labels", "app.kubernetes.io/managed-by"]) = "kubedriver.alm".into();
        *object.entry(&["metadata", "labels", KEG_LABEL]) = self.keg_name.into();
        Thing::Object(object)
    }

    fn install(&self, helm: &Helm) -> Result<Install> {
        let content = |name: &Field| self.file("helm", name).map(|file| file.text().to_owned());
        let mut set_files: Vec<(String, String)> = Vec::new();
        for (field, file) in &helm.set_files {
            let key = self.field(field)?;
            // Helm would read what follows either mark as the name of another file.
            if key.contains([',', '=']) || set_files.iter().any(|(other, _)| *other == key) {
                return Err(
                    Diagnostic::error(format!("the key `{key}` is repeated, or has `,` or `=`")).at(&field.span)
                );
            }
            set_files.push((key, content(file)?));
        }
        let namespace = helm.namespace.as_ref().map(|namespace| self.field(namespace)).transpose()?;
        Ok(Install {
            name: self.field(&helm.name)?,
            namespace: namespace.filter(|it| !it.is_empty()).unwrap_or_else(|| self.request.location.namespace.clone()),
            chart: self.package.chart(&self.field(&helm.chart)?, &helm.chart.span)?,
            values: helm.values.iter().map(content).collect::<Result<_>>()?,
            set_files,
            wait: helm.wait,
            timeout_seconds: helm.timeout_seconds,
        })
    }

    fn ready_script(&self, name: &Field, sandbox: &Sandbox) -> Result<Script> {
        compiled(self.field(name)?, &self.file("scripts", name)?, Entry::CheckReady, sandbox)
    }

    /// The rendered content of the file that `name` renders to.
    fn file(&self, folder: &str, name: &Field) -> Result<Arc<Source>> {
        let template = self.package.template(folder, &self.field(name)?, &name.span)?;
        Ok(Source::new(template.path(), self.render(&template).map_err(|error| error.at(&name.span))?))
    }

    fn field(&self, field: &Field) -> Result<String> {
        self.render(&field.template).map_err(|mut error| {
            error.span = Some(field.span.clone());
            error
        })
    }

    fn render(&self, template: &TemplateFile) -> Result<String> {
        // An undefined name prints as nothing, which here would deploy something under the wrong name.
        let system = &self.props["system_properties"];
        let mut unmade = names::KEYS.into_iter().flatten().filter(|key| system.get(key).is_none());
        match unmade.find(|key| template.source().text().contains(**key)) {
            Some(key) => Err(no_name(&format!("`{key}`"), self.request)),
            None => Ok(render_stock(template, self.props)?),
        }
    }
}

fn compiled(name: String, source: &Arc<Source>, entry: Entry, sandbox: &Sandbox) -> Result<Script> {
    let script = Script { name, text: source.text().into(), entry };
    sandbox.compile(&script).map_err(|error| error.in_source(source))?;
    Ok(script)
}

fn no_name(what: &str, Request { id, name, .. }: &Request) -> Diagnostic {
    Diagnostic::error(format!("cannot make {what} from the id `{id}` and the name `{name}`"))
        .hint("make both start and end with a letter or digit, and keep the id under 60 characters")
}
