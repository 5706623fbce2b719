//! Makes `docs/reference.md` from the code's own declarations.

use engine::{ModuleSpec, Param};
use template::{CatalogueEntry, PluginKind};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/reference.md");

const INTRODUCTION: &str = "# Reference

All that runs without Python: [modules](#modules), [lookups](#lookups), [filters](#filters) and [tests](#tests). Each means what it
means in ansible-core 2.18 and its collections, but for what [compatibility.md](compatibility.md) lists. For anything else see
[python.md](python.md). This page is made from the code, by `UPDATE_REFERENCE=1 cargo test --test modules reference`.

## Modules

A module also answers to the last part of its name. `include_tasks`, `import_tasks`, `include`, `include_role`, `import_role`,
`import_playbook` and `meta` are part of the language, and not listed.
";

#[test]
fn the_reference_is_current() {
    let registry = modules::registry();
    let mut page = INTRODUCTION.to_owned();
    page.extend(registry.modules().into_iter().map(module));
    page += "\n## Lookups\n\n| Lookup | Gives |\n|---|---|\n";
    page.extend(registry.lookups().iter().map(|lookup| row(&[format!("`{}`", lookup.name), lookup.summary.into()])));
    for (title, kind) in [("Filters", PluginKind::Filter), ("Tests", PluginKind::Test)] {
        page += &format!("\n## {title}\n\n| Name | From | Meaning |\n|---|---|---|\n");
        page.extend(template::catalogue(kind).iter().map(plugin));
    }
    if std::env::var_os("UPDATE_REFERENCE").is_some() {
        std::fs::write(PAGE, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(PAGE).unwrap() == page,
        "run `UPDATE_REFERENCE=1 cargo test --test modules reference`"
    );
}

fn module(module: &ModuleSpec) -> String {
    let mut text = format!("\n### {}\n\n{}", module.name, module.summary);
    if !module.aliases.is_empty() {
        text += &format!(" Also called {}.", quoted(module.aliases.iter().copied()));
    }
    text += if module.supports_check_mode { "\n" } else { " Skipped in check mode.\n" };
    let (unsupported, supported): (Vec<&Param>, Vec<_>) = module.params.iter().partition(|param| param.unsupported);
    if !supported.is_empty() {
        text += "\n| Parameter | Type | Default |\n|---|---|---|\n";
        text.extend(supported.into_iter().map(|param| parameter("", param)));
    }
    if !unsupported.is_empty() {
        text += &format!("\nNot supported: {}.\n", quoted(unsupported.iter().map(|param| param.name)));
    }
    text
}

fn parameter(parent: &str, param: &Param) -> String {
    let name = format!("{parent}{}", param.name);
    let names = quoted([name.as_str()].into_iter().chain(param.aliases().map(|alias| alias as &str)))
        .replace("`_raw_params`", "free form");
    let kind =
        if param.choices.is_empty() { param.kind.name().to_owned() } else { quoted(param.choices.iter().copied()) };
    let default = match param.default.map(value::Value::from) {
        Some(value::Value::Bool(flag)) => format!("`{flag}`"),
        Some(default) => format!("`{default}`"),
        None => if param.required { "required" } else { "" }.to_owned(),
    };
    let inner: String = param.options.iter().map(|option| parameter(&format!("{name}."), option)).collect();
    row(&[names, kind, default]) + &inner
}

fn plugin(entry: &CatalogueEntry) -> String {
    let name = if entry.needs_prefix { format!("{}.{}", entry.source, entry.name) } else { entry.name.to_owned() };
    row(&[
        quoted([name.as_str()].into_iter().chain(entry.aliases.iter().copied())),
        entry.source.into(),
        entry.summary.into(),
    ])
}

fn quoted<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

fn row(cells: &[String]) -> String {
    format!("| {} |\n", cells.iter().map(|cell| cell.replace('|', "\\|")).collect::<Vec<_>>().join(" | "))
}
