use proptest::prelude::*;

use super::*;

fn env(name: &str) -> Option<String> {
    let variables =
        [("KIND", "App"), ("ANSIBLE_ROLES_PATH", "shared"), ("ANSIBLE_COLLECTIONS_PATH", "/opt/ansible/vendor")];
    variables.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned())
}

/// Reads `text` in a small project. Targets come back relative to it.
fn parsed(text: &str) -> Watches {
    let project = tempfile::tempdir().unwrap();
    for path in ["roles/app", "roles/both", "shared/roles/both", "vendor/ansible_collections/a/b/roles/c", "site.yml"] {
        std::fs::create_dir_all(project.path().join(path)).unwrap();
    }
    let mut watches = read(&Source::new("watches.yaml", text), project.path(), &env);
    for watch in &mut watches.watches {
        let (Target::Playbook(path) | Target::Role(path) | Target::Keg(path)) = &mut watch.target;
        *path = path.strip_prefix(project.path()).unwrap().into();
    }
    watches
}

fn watch(keys: &str) -> Watch {
    let mut read = parsed(&format!("- {{version: v1, kind: App, {keys}}}"));
    assert_eq!(read.problems, []);
    read.watches.remove(0)
}

fn problems(text: &str) -> Vec<String> {
    parsed(text).problems.iter().map(|problem| format!("{}: {problem}", problem.severity.name())).collect()
}

#[test]
fn defaults_are_those_of_ansible_operator() {
    let watch = watch("role: app, reconcilePeriod: 0s, vars: null");
    assert!(watch.manage_status && watch.watch_dependent_resources && watch.snake_case_parameters);
    assert!(!watch.watch_cluster_scoped_resources && !watch.watch_annotations_changes && !watch.follow_reads);
    assert_eq!((watch.reconcile_period, watch.mark_unsafe, watch.max_runner_artifacts), (None, None, 20));
    assert_eq!(watch.gvk.variable(), "__app");
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let read = parsed("\u{feff}---\r\n- Version: v1\r\n  KIND: $KIND\r\n  role: app\r\n  managestatus: no\r\n---\r\n");
    assert_eq!(read.problems, []);
    assert_eq!((read.watches[0].gvk.kind.as_str(), read.watches[0].manage_status), ("App", false));
    assert_eq!(problems("---\n# none yet\n"), [""; 0]);
}

#[test]
fn a_second_document_is_passed_over_with_a_warning() {
    let read = parsed("- {version: v1, kind: A, role: app}\n---\n- {version: v1, kind: B, role: app}\n");
    assert_eq!((read.watches.len(), read.problems.len(), read.has_errors()), (1, 1, false));
}

#[test]
fn targets_are_found_where_ansible_operator_finds_them() {
    for (keys, target) in [
        ("role: app", Target::Role("roles/app".into())),
        ("role: both", Target::Role("shared/roles/both".into())),
        ("role: /opt/ansible/roles/app/", Target::Role("roles/app".into())),
        ("role: a.b.c", Target::Role("vendor/ansible_collections/a/b/roles/c".into())),
        ("role: absent, playbook: ./site.yml", Target::Playbook("site.yml".into())),
    ] {
        assert_eq!(watch(keys).target, target);
    }
    assert_eq!(watch("keg: roles/app").finalizer.unwrap().name, KEG_FINALIZER);
}

#[test]
fn references_expand_by_the_rules_of_go() {
    let expanded = expand::expand("$KIND ${KIND}s $UNSET a$$b $1x ${} $ é$ ${open", &env);
    assert_eq!(expanded, "App Apps ${UNSET} a${$}b ${1}x  $ é$ open");
}

#[test]
fn vars_arrive_as_after_a_trip_through_json() {
    let vars = watch("role: app, vars: {z: 1.0, day: 2024-01-02, m: {b: y, a: 'y'}, port: 22:22}").vars;
    assert_eq!(format!("{vars:?}"), "{'day': '2024-01-02', 'm': {'a': 'y', 'b': True}, 'port': '22:22', 'z': 1}");
}

#[test]
fn a_selector_becomes_the_servers_text() {
    let expressions = "[{key: a.io/t, operator: NotIn, values: [x, 2]}, {key: old, operator: DoesNotExist}]";
    let watch =
        watch(&format!("role: app, selector: {{matchLabels: {{live: true}}, matchExpressions: {expressions}}}"));
    assert_eq!(watch.selector, "live=true,a.io/t notin (x,2),!old");
}

#[test]
fn every_broken_watch_is_reported_at_its_place() {
    let text = "\
- {version: v1, kind: A, role: ap}
- {version: v1, role: app}
- {version: v1, kind: B}
- {version: v1, kind: C, role: app, manageStatus: 'no'}
- {version: v1, kind: D, role: app, reconcilePeriod: 5}
- {version: v1, kind: E, role: app, finalizer: {name: x}}
- {version: v1, kind: F, role: app, selector: {matchLabels: {a: 'b,c'}}}
- {version: v1, kind: G, role: app, reconcilePeriods: 5s}
- {version: v1, kind: G, role: app}
- {version: v1, kind: H, role: app, Role: both}
- text
";
    assert_eq!(
        problems(text),
        [
            "error: watches.yaml:1:32: the role `ap` was not found (hint: did you mean `app`?)",
            "error: watches.yaml:2:3: the watch has no `kind`",
            "error: watches.yaml:3:3: the watch on B has nothing to run (hint: give it a `role`, a `playbook` or a `keg`)",
            "error: watches.yaml:4:51: `manageStatus` must be true or false, without quotes",
            "error: watches.yaml:5:54: `reconcilePeriod` is not a duration: time: missing unit in duration \"5\" \
             (hint: write it like `30s`, `5m` or `1h30m`)",
            "error: watches.yaml:6:48: the finalizer has nothing to run (hint: give it a `role`, a `playbook` or `vars`)",
            "error: watches.yaml:7:65: `b,c` is not a valid label value (hint: use up to 63 letters, digits, `-`, `_` and `.`)",
            "warning: watches.yaml:8:37: `reconcilePeriods` is no key of a watch, and is ignored \
             (hint: did you mean `reconcilePeriod`?)",
            "error: watches.yaml:9:23: G of v1 is watched twice",
            "error: watches.yaml:10:37: `Role` is given twice, in different letter case",
            "error: watches.yaml:11:3: a watch must be a map",
        ]
    );
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn expansion_never_panics_and_keeps_text_without_references(text in "[${}aé1 ]{0,16}") {
        let expanded = expand::expand(&text, &env);
        prop_assert!(text.contains('$') || expanded == text);
    }
}
