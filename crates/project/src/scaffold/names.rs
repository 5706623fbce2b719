//! The names that go into the templates. Each is checked to be one that Kubernetes takes and that YAML reads as text.

use std::path::Path;

use value::{Diagnostic, TextKind, yaml};

use super::Api;

/// With `-controller-manager` after it, the name still fits a label.
const MAX_PROJECT_NAME: usize = 44;

pub(super) struct Names(Vec<(&'static str, String)>);

impl Names {
    pub(super) fn of_project(dir: &Path, name: Option<&str>, domain: &str) -> Result<Self, Diagnostic> {
        let full = std::path::absolute(dir).map_err(|error| Diagnostic::io("find", dir, error))?;
        let folder =
            full.file_name().unwrap_or_default().to_string_lossy().to_lowercase().replace(['_', ' ', '.'], "-");
        let name = name.unwrap_or(&folder);
        let rule = "use up to 44 lower-case letters, digits and `-`, from a letter on; `init` takes `--project-name`";
        require(is_label(name) && name.len() <= MAX_PROJECT_NAME, "project name", name, rule)?;
        require(is_domain(domain), "domain", domain, "use a lower-case DNS name, such as example.com")?;
        Ok(Self(vec![("@PROJECT@", name.to_owned()), ("@DOMAIN@", domain.to_owned())]))
    }

    pub(super) fn of_api(api: &Api, domain: &str) -> Result<Self, Diagnostic> {
        let group = [api.group.as_str(), domain].join(".").trim_matches('.').to_owned();
        let name = api.kind.to_lowercase();
        let plural = api.plural.clone().unwrap_or_else(|| plural_of(&name));
        let is_kind = api.kind.starts_with(|first: char| first.is_ascii_uppercase()) && !name.contains('-');
        let rule = "use a lower-case DNS name with a dot in it, such as cache.example.com";
        require(is_domain(&group) && group.contains('.'), "group", &group, rule)?;
        require(is_label(&api.version), "version", &api.version, "use a name such as v1 or v1alpha1")?;
        require(
            is_kind && is_label(&name),
            "kind",
            &api.kind,
            "use letters and digits from a capital on, as in Memcached",
        )?;
        require(is_label(&plural), "plural", &plural, "use lower-case letters and digits")?;
        Ok(Self(vec![
            ("@DOMAIN@", domain.to_owned()),
            ("@SHORT_GROUP@", api.group.clone()),
            ("@GROUP@", group),
            ("@VERSION@", api.version.clone()),
            ("@KIND@", api.kind.clone()),
            ("@NAME@", name),
            ("@PLURAL@", plural),
        ]))
    }

    pub(super) fn fill(&self, template: &str) -> String {
        self.0.iter().fold(template.to_owned(), |text, (mark, name)| text.replace(mark, name))
    }
}

fn require(holds: bool, what: &str, name: &str, rule: &str) -> Result<(), Diagnostic> {
    if holds { Ok(()) } else { Err(Diagnostic::error(format!("{name:?} cannot be a {what}")).hint(rule)) }
}

fn is_label(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_lowercase()) && !name.contains('.') && is_domain(name)
}

fn is_domain(name: &str) -> bool {
    let is_part = |part: &str| {
        (1..=63).contains(&part.len())
            && part.trim_matches('-') == part
            && part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
    };
    name.split('.').all(is_part) && yaml::parse(name, TextKind::Plain).is_ok_and(|read| read == name)
}

fn plural_of(name: &str) -> String {
    match name.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'i', 'o', 'u']) => format!("{stem}ies"),
        _ if ["s", "x", "z", "ch", "sh"].iter().any(|ending| name.ends_with(ending)) => format!("{name}es"),
        _ => format!("{name}s"),
    }
}
