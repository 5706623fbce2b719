//! Packages as people bring them, and those that are refused before anything changes.

use std::process::Command;

use testbed::{Ran, json, output_of, shared, temp_project};

use crate::{CHART, assert_has, complete, config_map, errors, keg_command, names};

const ONE_FILE: &str = "compose: [{name: Create, deploy: [{objects: {file: a.yaml}}]}]";

#[test]
fn a_bad_package_exits_with_2_and_changes_nothing() {
    let sandbox = shared().sandbox();
    let good = config_map("a", "");
    let after_good = |rest: &str| format!("compose:\n- name: Create\n  deploy:\n  - objects: {{file: a.yaml}}\n{rest}");
    for (rest, file, message) in [
        ("    immediateCleanup: Always", "", "kegd.yaml:5:5: unknown key `immediateCleanup`"),
        ("    helm: {chart: c, name: n}", "", "exactly one of"),
        ("- name: Create", "", "two entries named Create"),
        ("  - objects: {file: c.yaml}", "", "the package has no such file"),
        ("  - objects: {file: ../../b.yaml}", "", "is outside the package"),
        ("  - objects: {file: /b.yaml}", "", "is outside the package"),
        ("  - objects: {file: b.yaml}", "kind: {{ a.b }}", "b.yaml:1:"),
        ("  - objects: {file: b.yaml}", "kind: {{ 'a' | b64encode }}", "b64encode"),
        ("  - objects: {file: b.yaml}", "{apiVersion: v1, kind: Pod}", "needs text in `metadata.name`"),
        ("  - helm: {chart: c.tgz, name: n}", "", "c.tgz: the package has no such file"),
        ("  checkReady: {script: ../objects/b.yaml, timeoutSeconds: 0}", "", "above 0"),
        ("  checkReady: ../objects/b.yaml", "pass\nimport os", "b.yaml:2:1: SyntaxError"),
        ("  getOutputs: ../objects/b.yaml", "pass", "no function named getOutputs"),
    ] {
        let package =
            temp_project(&[("kegd.yaml", &after_good(rest)), ("objects/a.yaml", &good), ("objects/b.yaml", file)]);
        assert_has(&errors(&Ran::of(&mut keg_command(&sandbox, "Create", package.dir())).exited(2).stdout), message);
    }
    assert!(names(&sandbox, "ConfigMap").is_empty());
}

#[test]
fn links_and_archives_stay_inside_the_package() {
    let sandbox = shared().sandbox();
    let dir = temp_project(&[
        ("package/kegd.yaml", ONE_FILE),
        ("package/objects/keep", ""),
        ("a.yaml", &config_map("a", "")),
    ]);
    std::os::unix::fs::symlink("../../a.yaml", dir.dir().join("package/objects/a.yaml")).unwrap();
    let zip = "import zipfile; zipfile.ZipFile('p.zip', 'w').writestr('../kegd.yaml', '')";
    output_of(Command::new("python3").args(["-c", zip]).current_dir(dir.dir()));
    for (package, message) in
        [("package", "a link leads out"), ("p.zip", "leaves the package"), ("a.yaml", "neither a folder nor a zip")]
    {
        let refused = Ran::of(&mut keg_command(&sandbox, "Create", &dir.dir().join(package))).exited(2);
        assert_has(&errors(&refused.stdout), message);
    }
}

#[test]
fn either_root_is_taken_as_a_folder_or_a_zip() {
    let strategy = "\u{feff}compose:\r\n- name: Create\r\n  deploy:\r\n  - helm: {chart: app, name: app}\r\n";
    let inside = |name| format!("whole/Lifecycle/kubernetes/{name}");
    let files: Vec<_> =
        CHART.iter().chain(&[("keg.yml", strategy)]).map(|(name, text)| (inside(*name), *text)).collect();
    let dir = temp_project(&files.iter().map(|(name, text)| (name.as_str(), *text)).collect::<Vec<_>>());
    let zip = "from shutil import make_archive as zip
zip('wrapped', 'zip', '.', 'whole'); zip('whole', 'zip', 'whole'); zip('driver', 'zip', 'whole/Lifecycle/kubernetes')";
    output_of(Command::new("python3").args(["-c", zip]).current_dir(dir.dir()));
    for package in ["whole", "wrapped.zip", "whole.zip", "driver.zip"] {
        let sandbox = shared().sandbox();
        complete(&sandbox, "Create", &dir.dir().join(package), &[]);
        assert_eq!(names(&sandbox, "ConfigMap"), ["app", "keg-web-1"], "{package}");
    }
}

#[test]
fn properties_come_from_defaults_a_file_and_flags() {
    let sandbox = shared().sandbox();
    let descriptor = "
properties:
  size: {type: integer, default: 1}
  port: {type: string, default: 80}
  tag: {type: string}
  debug: {type: boolean, default: 'false'}
  colour: {default: red}
  title: {value: 'the ${colour} ${instance.name} ${unknown}'}
  copies: {value: '${size}'}
  deploymentLocation: {type: string, required: true}
operations:
  Create: {properties: {force: {default: false}}}";
    let outputs = "
def getOutputs(keg, props, result, log):
    for name in props:
        if name not in ('system_properties', 'deployment_location'):
            result.setOutput(name, props[name])
    result.setOutput('place', f\"{props['deployment_location']['name']} {props['system_properties']['resourceSd']}\")";
    let package = temp_project(&[
        ("Definitions/lm/resource.yaml", descriptor),
        ("Lifecycle/kubernetes/kegd.yaml", "compose: [{name: Create, getOutputs: o.py}]"),
        ("Lifecycle/kubernetes/scripts/o.py", outputs),
        ("p.yaml", "{size: 2, colour: blue, zones: [a], text: '{{ 7 * 7 }}'}"),
    ]);
    let file = format!("--properties={}", package.dir().join("p.yaml").display());
    let args =
        [&file, "--set=size=3", "--set=tag=4", "--set=count=5", "--set=v=1.10", "--request=why=a=b", "--location=lab"];
    let expected = json!({
        "size": 3, "port": "80", "tag": "4", "count": 5, "v": "1.10", "colour": "blue", "zones": ["a"],
        "title": "the blue web ${unknown}", "copies": 3, "debug": false, "deploymentLocation": "lab",
        "text": "{{ 7 * 7 }}", "request_properties": {"why": "a=b", "force": false}, "associated_topology": {},
        "place": "lab web-1",
    });
    assert_eq!(complete(&sandbox, "Create", package.dir(), &args), expected);
    for (flag, message) in [("--set=size=big", "must be of type integer"), ("--set=system_properties=1", "reserved")] {
        assert_has(&Ran::of(keg_command(&sandbox, "Create", package.dir()).arg(flag)).exited(2).stderr, message);
    }
}

#[test]
fn a_location_file_names_the_cluster_and_the_place_of_the_record() {
    let (objects, records) = (shared().sandbox(), shared().sandbox());
    let kubeconfig = std::fs::read_to_string(shared().kubeconfig()).unwrap();
    let location =
        json!({"name": "lab", "properties": {"client_config": kubeconfig, "driverNamespace": records.namespace}});
    let shown =
        config_map("a", "seen: '{{ deployment_location.name }} {{ deployment_location.properties.clientConfig }}'");
    let package =
        temp_project(&[("kegd.yaml", ONE_FILE), ("objects/a.yaml", &shown), ("lab.json", &location.to_string())]);
    let mut command = keg_command(&objects, "Create", package.dir());
    command.arg("--location-file").arg(package.dir().join("lab.json")).env("KUBECONFIG", package.dir().join("none"));
    Ran::of(&mut command).exited(0);
    assert_eq!(objects.get("ConfigMap", "a")["data"]["seen"], "lab ");
    assert_eq!(names(&records, "ConfigMap"), ["keg-web-1"]);
}
