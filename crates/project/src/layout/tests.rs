use value::value;

use super::*;

const CRD: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true}, {name: v0, served: false}]
";
const MANAGER: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: manager}
spec:
  template:
    spec:
      serviceAccountName: manager
      containers:
        - args: [--leader-elect, --ansible-args, -e a=1, --inject-owner-ref=false]
          env:
            - {name: IMAGE, value: 'widget:1'}
            - {name: WATCH_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: TOKEN, valueFrom: {secretKeyRef: {name: a, key: b}}}
";

fn read(files: &[(&str, &str)]) -> Layout {
    let dir = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = dir.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    Layout::read(dir.path())
}

fn widget(name: &str) -> String {
    format!("apiVersion: example.com/v1\nkind: Widget\nmetadata: {{name: {name}}}\n")
}

fn bound_role(name: &str, account: &str, resource: &str) -> String {
    format!(
        "---
{{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {{name: {name}}},
  rules: [{{apiGroups: [''], resources: ['{resource}'], verbs: [get]}}]}}
---
{{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {{name: {name}}},
  roleRef: {{kind: Role, name: {name}}}, subjects: [{{kind: ServiceAccount, name: {account}}}]}}
"
    )
}

fn sample_names(layout: &Layout) -> Vec<&str> {
    layout.samples.iter().map(Manifest::name).collect()
}

#[test]
fn a_kustomization_chooses_the_samples() {
    let layout = read(&[
        ("config/crd/bases/widget.yaml", CRD),
        ("config/samples/kustomization.yaml", "resources: [more, one.yaml, gone.yaml, .]"),
        ("config/samples/one.yaml", &widget("one")),
        ("config/samples/unlisted.yaml", &widget("unlisted")),
        ("config/samples/more/two.YML", &format!("\u{feff}---\r\n---\r\n{}", widget("two").replace('\n', "\r\n"))),
    ]);
    assert_eq!(sample_names(&layout), ["two", "one"]);
    assert_eq!(layout.crd("example.com", "Widget").unwrap().versions, ["v1"]);
    let [problem] = &layout.problems[..] else { panic!("{:?}", layout.problems) };
    assert_eq!((problem.severity, problem.span.as_ref().unwrap().text()), (Severity::Warning, "gone.yaml"));
}

#[test]
fn a_broken_sample_is_an_error_that_spares_the_others() {
    let layout = read(&[("config/samples/a.yaml", "\nkind: Widget"), ("config/samples/b.yaml", &widget("b"))]);
    assert_eq!(sample_names(&layout), ["b"]);
    assert!(
        layout.problems[0].to_string().ends_with("a.yaml:2:1: this is no Kubernetes object: it has no `apiVersion`")
    );
}

#[test]
fn the_older_layouts_yield_each_object_once() {
    for (crds, rest) in [("deploy/crds", "deploy"), (".", ".")] {
        let layout = read(&[
            ("watches.yaml", "- {kind: Widget}"),
            (&format!("{crds}/crd.yaml"), CRD),
            (&format!("{crds}/cr.yaml"), &widget("one")),
            (&format!("{rest}/everything.yaml"), &format!("{CRD}---{MANAGER}")),
        ]);
        assert_eq!((layout.crds.len(), sample_names(&layout), &layout.problems[..]), (1, vec!["one"], &[][..]));
        let expected = [("IMAGE", "widget:1"), ("WATCH_NAMESPACE", "here")];
        assert_eq!(layout.environment("here"), expected.map(|(name, value)| (name.to_owned(), value.to_owned())));
    }
}

#[test]
fn only_roles_bound_to_the_manager_count() {
    let roles = bound_role("a", "manager", "pods")
        + &bound_role("b", "other", "secrets")
        + &bound_role("c", "manager", "*/scale");
    let layout = read(&[("config/rbac/roles.yaml", &roles), ("config/manager/manager.yaml", MANAGER)]);
    let allows = |verb, resource| layout.allows(verb, "", resource);
    assert!(allows("get", "pods") && allows("get", "things/scale"));
    assert!(!allows("get", "secrets") && !allows("list", "pods") && !allows("get", "pods/log"));
}

#[test]
fn a_v1beta1_crd_becomes_a_structural_one_that_keeps_unknown_fields() {
    let old = "
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  version: v1
  subresources: {status: {}}
  additionalPrinterColumns: [{name: Size, type: integer, JSONPath: .spec.size}]
  validation:
    openAPIV3Schema:
      properties:
        metadata: {type: object}
        spec:
          properties:
            size: {type: integer}
            tags: {type: array}
            port: {anyOf: [{type: integer}, {type: string}]}
";
    let layout = read(&[("deploy/crds/crd.yaml", old)]);
    let keep = "x-kubernetes-preserve-unknown-fields";
    let fields =
        value!({"size": {"type": "integer"}, "tags": {"type": "array", "items": {keep: true}}, "port": {keep: true}});
    let top = value!({"metadata": {"type": "object"}, "spec": {"type": "object", keep: true, "properties": fields}});
    let expected = value!({
        "name": "v1", "served": true, "storage": true,
        "schema": {"openAPIV3Schema": {"type": "object", keep: true, "properties": top}},
        "subresources": {"status": {}},
        "additionalPrinterColumns": [{"name": "Size", "type": "integer", "jsonPath": ".spec.size"}],
    });
    assert_eq!(layout.crds[0].version("v1"), Some(&expected));
    assert!(layout.crds[0].converted && layout.crds[0].namespaced);
}

#[test]
fn the_managers_flags_are_found_in_both_spellings() {
    let layout = read(&[("config/manager/manager.yaml", MANAGER)]);
    assert_eq!((layout.flag("--ansible-args"), layout.flag("--ansible")), (Some("-e a=1"), None));
    assert!(!layout.injects_owner() && read(&[]).injects_owner());
}

#[test]
fn scalars_mean_what_they_do_to_kubectl() {
    let spec = "spec: [12:30, 2024-01-01, 2024-01-01T10:00:00Z, =, y, N, 'y', 0o17, 017, 1e3, inf]";
    let layout = read(&[("config/samples/one.yaml", &(widget("one") + spec))]);
    let expected = value!(["12:30", "2024-01-01", "2024-01-01T10:00:00Z", "=", true, false, "y", 15, 15, 1000, "inf"]);
    assert_eq!(layout.samples[0].object["spec"], expected);
}
