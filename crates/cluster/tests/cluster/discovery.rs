//! Finding kinds, those that come late included.

use cluster::{Client, Error};
use testbed::{Options, Plane, condition, shared};

use crate::rig::{NO_CALL, rig, yaml};

#[test]
fn a_kind_is_found_by_any_of_its_names_with_no_call() {
    let rig = rig();
    let find = || {
        for (api_version, name) in [("apps/v1", "Deployment"), ("apps/v1", "deploy"), ("v1", "deployments")] {
            assert_eq!(rig.cache.client().resource(api_version, name).unwrap().api_version, "apps/v1");
        }
    };
    assert_eq!(rig.cost(find), NO_CALL);
}

#[test]
fn a_miss_is_not_remembered_and_changes_no_other_kind() {
    let sandbox = shared().sandbox();
    let client = Client::from_kubeconfig(sandbox.plane.kubeconfig()).unwrap();
    let api_version = sandbox.expand("$GROUP/v1");
    assert!(matches!(client.resource(&api_version, "Gadget"), Err(Error::UnknownKind { .. })));
    sandbox.crd("Gadget");
    assert!(client.resource(&api_version, "Gadget").unwrap().has_subresource("status"));
    assert!(client.resource("apps/v1", "Gadget").is_err());
    assert!(client.resource("apps/v1", "Deployment").unwrap().preferred);
}

#[test]
fn a_kind_can_be_used_right_after_the_run_has_defined_it() {
    let rig = rig();
    let objects = [
        "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.new.$GROUP},
          spec: {group: new.$GROUP, scope: Namespaced, names: {kind: Gadget, plural: gadgets},
                 versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}",
        "{apiVersion: new.$GROUP/v1, kind: Gadget, metadata: {name: first}}",
    ];
    rig.run(&rig.widget("one"), &objects.map(|object| yaml(&rig.sandbox.expand(object))));
    assert_eq!(rig.sandbox.list("new.$GROUP/v1/Gadget").len(), 1);
}

#[test]
fn a_group_whose_server_is_down_hides_no_other_and_is_found_once_it_is_back() {
    // Such a group troubles every client of the plane.
    let plane = Plane::start(Options::default()).unwrap();
    let sandbox = plane.sandbox();
    sandbox.apply(
        "{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.$GROUP}, spec: {group: $GROUP,
          version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {name: none, namespace: $NAMESPACE}}}",
    );
    let (kind, name) = ("apiregistration.k8s.io/v1/APIService", sandbox.expand("v1.$GROUP"));
    sandbox.wait(kind, &name, |service| condition(service, "Available")["status"] == "False");
    let (client, api_version) = (Client::from_kubeconfig(plane.kubeconfig()).unwrap(), sandbox.expand("$GROUP/v1"));
    assert!(client.resource("apps/v1", "Deployment").is_ok());
    assert!(matches!(client.resource(&api_version, "Gadget"), Err(Error::UnknownKind { .. })));

    sandbox.delete(kind, &name);
    sandbox.crd("Gadget");
    assert!(client.resource(&api_version, "Gadget").is_ok());
}
