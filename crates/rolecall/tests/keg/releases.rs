//! `rolecall keg run` with Helm.

use std::process::Command;

use testbed::{Keeper, Program, Ran, Sandbox, assert_in_order, eventually, json, output_of, shared};

use crate::{CHART, POST_INSTALL_HOOK, assert_has, complete, config_map, fail, keg_command, names, record};

/// Deploys the chart as the release `app`, with these further keys.
fn charted(sandbox: &Sandbox<'_>, keys: &str) -> Keeper {
    let strategy = format!("compose: [{{name: Create, deploy: [{{helm: {{name: app, {keys}}}}}], getOutputs: o.py}}]");
    let outputs = "
def getOutputs(keg, props, result, log):
    _, release = keg.helm_releases.get('app', '$NAMESPACE')
    for key in ['revision', 'status', 'chart', 'userSuppliedValues', 'computedValues']:
        result.setOutput(key, release.info[key])
    result.setOutput('manifest', [it['kind'] for it in release.info['manifest']])
    result.setOutput('data', release.objects.get('v1', 'ConfigMap', 'app', '$NAMESPACE')[1]['data'])
    assert release.info['released'] == release.info['lastDeployed'] and not keg.objects.get_by_labels()";
    let own = [
        ("kegd.yaml", &*strategy),
        ("scripts/o.py", outputs),
        ("helm/a.yaml", "{colour: green, size: 2}"),
        ("helm/b.yaml", "colour: {{ colour }}"),
        ("helm/motd.txt", "$(hello), {{ system_properties.resourceName }}\n"),
    ];
    sandbox.project(&[&own[..], &CHART].concat())
}

fn helm(sandbox: &Sandbox<'_>, package: &Keeper, args: &[&str]) -> String {
    let mut command = Command::new(Program::Helm.path().unwrap());
    command.args(args).args(["--namespace", &sandbox.namespace]).current_dir(package.dir().join("helm"));
    output_of(command.env("KUBECONFIG", sandbox.plane.kubeconfig()).env("KUBECACHEDIR", package.dir().join("cache")))
}

#[test]
fn a_release_is_installed_upgraded_and_uninstalled() {
    let sandbox = shared().sandbox();
    let package =
        charted(&sandbox, "chart: app-1.2.3.tgz, values: [a.yaml, b.yaml], setfiles: {motd: motd.txt}, wait: true");
    helm(&sandbox, &package, &["package", "app"]);
    let values = json!({"colour": "blue", "motd": "$(hello), web", "size": 2});
    let expected = json!({
        "revision": 1, "status": "deployed", "chart": "app-1.2.3", "userSuppliedValues": values, "computedValues": values,
        "manifest": ["ConfigMap"], "data": {"colour": "blue", "motd": "$(hello), web"},
    });
    assert_eq!(complete(&sandbox, "Create", package.dir(), &["--set=colour=blue"]), expected);
    let entry =
        json!({"name": "app", "namespace": sandbox.namespace, "state": "Created", "tags": {"DeployedOn": ["Create"]}});
    assert_eq!(record(&sandbox)["helmReleases"], json!([entry]));

    let again = complete(&sandbox, "Create", package.dir(), &["--set=colour=pink"]);
    assert_eq!((&again["revision"], &again["data"]["colour"]), (&json!(2), &json!("pink")));
    complete(&sandbox, "Delete", package.dir(), &[]);
    assert!(names(&sandbox, "ConfigMap").is_empty() && names(&sandbox, "Secret").is_empty());
}

#[test]
fn someone_elses_release_is_neither_upgraded_nor_uninstalled() {
    let sandbox = shared().sandbox();
    let package = charted(&sandbox, "chart: app");
    helm(&sandbox, &package, &["install", "app", "./app"]);
    for _ in 0..2 {
        assert_has(&fail(&sandbox, "Create", package.dir(), &[]), "the release app already exists");
    }
    complete(&sandbox, "Delete", package.dir(), &[]);
    assert_eq!(names(&sandbox, "Secret"), ["sh.helm.release.v1.app.v1"]);
}

#[test]
fn a_release_that_the_driver_installed_is_taken_over() {
    let sandbox = shared().sandbox();
    let package = charted(&sandbox, "chart: app");
    helm(&sandbox, &package, &["install", "app", "./app"]);
    let entry = "{name: app, namespace: $NAMESPACE, state: Created, tags: {DeployedOn: [Create]}}";
    sandbox.apply(&config_map("keg-web-1", &format!("record: 'composition: {{helmReleases: [{entry}]}}'")));
    assert_eq!(complete(&sandbox, "Create", package.dir(), &[])["revision"], 2);
    complete(&sandbox, "Delete", package.dir(), &[]);
    assert!(names(&sandbox, "Secret").is_empty());
}

#[test]
fn an_install_that_failed_or_was_cut_short_can_be_run_again() {
    let sandbox = shared().sandbox();
    let package = charted(&sandbox, "chart: app, wait: true, timeout: 1");
    let claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: unbound},
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
    let claim = package.write("helm/app/templates/claim.yaml", claim).unwrap();
    assert_has(&fail(&sandbox, "Create", package.dir(), &[]), "Helm install failed: ");
    assert_eq!(record(&sandbox)["helmReleases"][0]["state"], "Create Failed");

    package
        .write(
            "kegd.yaml",
            "compose: [{name: Create, deploy: [{helm: {name: app, chart: app, wait: true, timeout: 30}}]}]",
        )
        .unwrap();
    let mut upgrade = package.spawn(&mut keg_command(&sandbox, "Create", package.dir()), "upgrade.log").unwrap();
    eventually("a pending upgrade", || {
        sandbox.get("Secret", "sh.helm.release.v1.app.v2")["metadata"]["labels"]["status"] == "pending-upgrade"
    });
    upgrade.kill().and_then(|()| upgrade.wait()).unwrap();

    std::fs::remove_file(claim).unwrap();
    complete(&sandbox, "Create", package.dir(), &[]);
    assert_has(&helm(&sandbox, &package, &["status", "app"]), "STATUS: deployed");
}

#[test]
fn an_install_that_was_cut_short_keeps_its_objects_and_gets_its_hooks() {
    let sandbox = shared().sandbox();
    let package = charted(&sandbox, "chart: app, wait: true, timeout: 60");
    let claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
    package.write("helm/app/templates/claim.yaml", claim).unwrap();
    package.write("helm/app/templates/hook.yaml", POST_INSTALL_HOOK).unwrap();
    let mut install = package.spawn(&mut keg_command(&sandbox, "Create", package.dir()), "install.log").unwrap();
    let before = sandbox.wait("PersistentVolumeClaim", "data", |_| true);
    install.kill().and_then(|()| install.wait()).unwrap();

    package.write("kegd.yaml", "compose: [{name: Create, deploy: [{helm: {name: app, chart: app}}]}]").unwrap();
    complete(&sandbox, "Create", package.dir(), &[]);
    let after = sandbox.get("PersistentVolumeClaim", "data");
    assert_eq!(
        (&after["metadata"]["uid"], &after["metadata"]["deletionTimestamp"]),
        (&before["metadata"]["uid"], &json!(null))
    );
    assert_eq!(names(&sandbox, "ConfigMap"), ["app", "installed", "keg-web-1"]);
    assert_in_order(&helm(&sandbox, &package, &["history", "app"]), &["failed", "Helm was cut short", "deployed"]);
}

#[test]
fn a_chart_from_a_repository_is_left_to_helm_which_must_be_there() {
    let sandbox = shared().sandbox();
    let package = charted(&sandbox, "chart: unknown/app");
    let mut command = keg_command(&sandbox, "Create", package.dir());
    command.env("PATH", package.dir()).env_remove("KUBEBUILDER_ASSETS");
    assert_has(&Ran::of(&mut command).exited(1).stderr, "needs `helm`");
    assert!(names(&sandbox, "ConfigMap").is_empty());

    let mut command = keg_command(&sandbox, "Create", package.dir());
    assert_has(&Ran::of(command.env("HELM_CONFIG_HOME", package.dir())).exited(1).stdout, "repo unknown not found");
}
