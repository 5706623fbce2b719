//! The extra vars that a resource gives its run.

mod snake;

use value::{Map, Text, TextKind, Value};

pub use self::snake::snake_case;
use crate::watches::Watch;

/// Variables that steer Ansible itself. Names that only start with `ansible_` are common in real specs.
const SETTINGS: &[&str] = &[
    "async_dir",
    "check_mode",
    "collection_name",
    "common_remote_group",
    "config_file",
    "connection",
    "diff_mode",
    "env",
    "executable",
    "facts",
    "host",
    "module_compression",
    "network_os",
    "password",
    "pipelining",
    "playbook_python",
    "port",
    "private_key_file",
    "remote_tmp",
    "run_tags",
    "search_path",
    "skip_tags",
    "system_tmpdirs",
    "timeout",
    "user",
];
const SETTING_FAMILIES: &[&str] =
    &["become", "paramiko_", "psrp_", "scp_", "sftp_", "shell_", "ssh_", "su_", "sudo", "winrm_"];

/// Whether a spec key that becomes the variable `name` is withheld from the run.
pub fn is_ansible_setting(name: &str) -> bool {
    name.strip_prefix("ansible_").is_some_and(|rest| {
        SETTINGS.contains(&rest)
            || SETTING_FAMILIES.iter().any(|family| rest.starts_with(family))
            || rest.ends_with("_interpreter")
    })
}

/// The names under which a watch's runs see their resource, made once.
pub(crate) struct Names {
    object: Value,
    spec: Value,
}

impl Names {
    pub(crate) fn new(watch: &Watch) -> Self {
        let object = watch.gvk.variable();
        Self { spec: format!("{object}_spec").into(), object: object.into() }
    }
}

/// `ansible_operator_meta`.
pub(crate) fn meta(object: &Value) -> Value {
    let field = |key: &'static str| {
        let text = object["metadata"][key].as_str().unwrap_or_default();
        // The name of a Role, for one, may be almost any text.
        (key, Value::from(Text::new(text, if text.contains('{') { TextKind::Unsafe } else { TextKind::Plain })))
    };
    ["name", "namespace"].into_iter().map(field).collect()
}

/// Where `ansible-operator` keeps a resource's inventory. Roles read their group, version and kind from this path by
/// position, so it stays the same wherever our own directories are.
pub(crate) fn inventory_file(watch: &Watch, meta: &Value) -> std::path::PathBuf {
    let [namespace, name] = ["namespace", "name"].map(|field| meta[field].as_str().unwrap_or(""));
    let gvk = &watch.gvk;
    ["/tmp/ansible-operator/runner", &gvk.group, &gvk.version, &gvk.kind, namespace, name, "inventory/hosts"]
        .iter()
        .collect()
}

/// All extra vars of a run on `object`, later ones over earlier ones.
pub(crate) fn extra_vars(watch: &Watch, names: &Names, object: &Value, meta: &Value, finalizing: bool) -> Map {
    let object = if watch.mark_unsafe == Some(false) { object.with_text_kind(TextKind::Plain) } else { object.clone() };
    let spec = object["spec"].as_map().cloned().unwrap_or_default();
    let mut vars = Map::with_capacity(spec.len() + 3 + watch.vars.len());
    let converted = if watch.snake_case_parameters { convert_map(&spec) } else { spec.clone() };
    let fields = converted.iter().filter(|(name, _)| !name.as_str().is_some_and(is_ansible_setting));
    vars.extend(fields.map(|(name, value)| (name.clone(), value.clone())));
    vars.insert("ansible_operator_meta", meta.clone());
    vars.insert(names.object.clone(), object);
    vars.insert(names.spec.clone(), spec);
    let on_deletion = watch.finalizer.iter().filter(|_| finalizing).flat_map(|finalizer| &finalizer.vars);
    vars.extend(watch.vars.iter().chain(on_deletion).map(|(name, value)| (name.clone(), value.clone())));
    vars
}

/// Of keys that collide, the one that sorts last wins: `my_size` over `mySize`.
fn convert_map(map: &Map) -> Map {
    if is_converted(&Value::Map(map.clone())) {
        return map.clone();
    }
    let rename = |key: &Value| match key.as_text() {
        Some(text) if !snake::is_plain(text) => Value::Text(Text::new(&snake_case(text), text.kind())),
        _ => key.clone(),
    };
    let mut entries: Vec<_> = map.iter().map(|(key, value)| (rename(key), key, convert(value))).collect();
    entries.sort_by(|a, b| (a.0.as_str(), a.1.as_str()).cmp(&(b.0.as_str(), b.1.as_str())));
    entries.into_iter().map(|(name, _, value)| (name, value)).collect()
}

fn convert(value: &Value) -> Value {
    match value {
        Value::Map(map) => convert_map(map).into(),
        Value::List(items) if value.depth() > 1 => items.iter().map(convert).collect(),
        other => other.clone(),
    }
}

/// True only of flat maps, so that deep ones are walked once.
fn is_converted(map: &Value) -> bool {
    let keys = || map.as_map().into_iter().flat_map(Map::keys).map(Value::as_str);
    map.depth() == 1 && keys().all(|key| key.is_some_and(snake::is_plain)) && keys().is_sorted()
}

/// What the author of `spec` may not expect. It shows keys, never values.
pub(crate) fn surprises(watch: &Watch, spec: &Value) -> Vec<String> {
    let mut found = Vec::new();
    let variable = |key: &str| if watch.snake_case_parameters { snake_case(key) } else { key.to_owned() };
    for (key, _) in
        spec.as_map().iter().flat_map(|spec| spec.fields()).filter(|(key, _)| is_ansible_setting(&variable(key)))
    {
        let raw = watch.gvk.variable();
        found.push(format!(
            "spec.{key} would change a setting of Ansible and is withheld; a role can read it from {raw}_spec"
        ));
    }
    let is_template =
        |_: &str, value: &Value| value.as_str().is_some_and(|text| text.contains("{{") || text.contains("{%"));
    if let Some(path) = search(spec, "", &is_template).filter(|_| watch.mark_unsafe.is_none()) {
        found.push(format!(
            "spec{path} looks like a template, and is passed on as text; `markUnsafe: false` in the watch would evaluate it, \
             and `markUnsafe: true` silences this warning"
        ));
    }
    let has_renamed_label = |key: &str, value: &Value| {
        let names_labels = ["labels", "annotations", "selector"].iter().any(|word| key.to_lowercase().ends_with(word));
        names_labels
            && value.depth() == 1
            && value.as_map().is_some_and(|map| map.fields().any(|(key, _)| snake_case(key) != key))
    };
    if let Some(path) = search(spec, "", &has_renamed_label).filter(|_| watch.snake_case_parameters) {
        let raw = watch.gvk.variable();
        found.push(format!(
            "the keys in spec{path} reach the role in snake_case; to keep their spelling, read them from {raw}_spec \
             or set `snakeCaseParameters: false`"
        ));
    }
    found
}

/// What to add to an error that speaks of a key of `spec` as it was before it was converted.
pub(crate) fn renaming_note(watch: &Watch, spec: &Value, error: &str) -> Option<String> {
    let quoted = error.split(['\'', '`']).skip(1).step_by(2).filter(|_| watch.snake_case_parameters);
    quoted.filter(|word| snake_case(word) != *word).find_map(|word| {
        let path = search(spec, "", &|key, _| key == word)?;
        Some(format!(
            "spec{path} reaches the role as `{}`, unless the watch has `snakeCaseParameters: false`",
            snake_case(word)
        ))
    })
}

/// The path of the first value that passes `test`, which also gets the value's key.
fn search(value: &Value, key: &str, test: &dyn Fn(&str, &Value) -> bool) -> Option<String> {
    match value {
        _ if test(key, value) => Some(String::new()),
        Value::Map(map) => map.fields().find_map(|(key, value)| Some(format!(".{key}{}", search(value, key, test)?))),
        _ => value
            .items()
            .iter()
            .enumerate()
            .find_map(|(index, item)| Some(format!("[{index}]{}", search(item, "", test)?))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn watch(keys: &str) -> Watch {
        let text = format!("- {{group: a-b.io, version: v1, kind: App, role: /, {keys}}}");
        crate::watches::read(&value::Source::new("watches.yaml", text), "/".as_ref(), &|_| None).watches.remove(0)
    }

    fn vars(keys: &str, spec: &str, finalizing: bool) -> Map {
        let object = value::json::parse(format!(r#"{{"metadata": {{"name": "x"}}, "spec": {spec}}}"#)).unwrap();
        let watch = watch(keys);
        extra_vars(&watch, &Names::new(&watch), &object, &meta(&object), finalizing)
    }

    #[test]
    fn keys_are_converted_at_every_depth_and_sorted_again() {
        let vars = vars(
            "",
            r#"{"podList": [[{"aa_b": 1, "aaC": 2, "aaA": "keepMe"}]], "mySize": 1, "my_size": 2, "": 0}"#,
            false,
        );
        assert_eq!(vars["pod_list"].repr(), "[[{'aa_a': 'keepMe', 'aa_b': 1, 'aa_c': 2}]]");
        assert_eq!((&vars["my_size"], &vars["_a_b_io_app_spec"]["mySize"]), (&Value::Int(2), &Value::Int(1)));
        assert_eq!(vars["ansible_operator_meta"].repr(), "{'name': 'x', 'namespace': ''}");
    }

    #[test]
    fn the_watch_beats_the_spec_and_the_finalizer_beats_both() {
        let keys = "vars: {a: watch, b: watch}, finalizer: {name: f, vars: {b: finalizer}}";
        let spec = r#"{"a": 1, "b": 1, "ansibleOperatorMeta": 1}"#;
        assert_eq!(vars(keys, spec, false)["b"], "watch");
        let vars = vars(keys, spec, true);
        assert!(vars["a"] == "watch" && vars["b"] == "finalizer" && vars["ansible_operator_meta"]["name"] == "x");
    }

    #[test]
    fn text_is_a_template_only_when_the_watch_says_so() {
        let templated = |keys| Value::from(vars(keys, r#"{"myText": "{{ 7*7 }}"}"#, false)).has_templates();
        assert_eq!(["", "markUnsafe: true", "markUnsafe: false"].map(templated), [false, false, true]);
    }

    #[test]
    fn a_name_is_no_template_either() {
        assert!(!meta(&value::value!({"metadata": {"name": "{{ 7*7 }}"}})).has_templates());
    }

    #[test]
    fn settings_are_withheld_and_surprises_are_named() {
        let spec =
            r#"{"ansiblePythonInterpreter": "sh", "ansibleVersion": 2, "l": [{"podLabels": {"myKey": "{{ x }}"}}]}"#;
        let vars = vars("", spec, false);
        assert!(!vars.contains_key("ansible_python_interpreter") && vars.contains_key("ansible_version"));
        let found = surprises(&watch(""), &value::json::parse(spec).unwrap());
        let paths: Vec<_> =
            found.iter().filter_map(|text| text.split(' ').find(|word| word.starts_with("spec"))).collect();
        assert_eq!(paths, ["spec.ansiblePythonInterpreter", "spec.l[0].podLabels.myKey", "spec.l[0].podLabels"]);
    }
}
