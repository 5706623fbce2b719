//! `k8s_service`: `k8s` for one Service, with its main fields as arguments.

use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, ParamType, TaskCx};
use value::value;

use super::api::Api;
use super::object::overlay;
use super::params::{GROUPS, MERGE_TYPE, SOURCE, with_connection};
use super::{k8s, sources};

pub(super) const K8S_SERVICE: ModuleSpec = ModuleSpec {
    name: "kubernetes.core.k8s_service",
    aliases: &["community.kubernetes.k8s_service"],
    summary: "Creates, patches or deletes a Service.",
    params: with_connection!(OWN, SOURCE),
    groups: GROUPS,
    effect: Effect::Cluster,
    run,
    ..ModuleSpec::DEFAULT
};

const OWN: [Param; 9] = [
    Param::str("name").required(),
    Param::str("namespace").required(),
    Param::str("state").choices(&["present", "absent"]).default_str("present"),
    Param::str("type").choices(&["NodePort", "ClusterIP", "LoadBalancer", "ExternalName"]),
    Param::list("ports").elements(ParamType::Dict),
    Param::dict("selector"),
    Param::bool("apply").default_bool(false),
    Param::bool("force").default_bool(false),
    MERGE_TYPE,
];

fn run(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let mut service = sources::objects(cx, args)?.into_iter().next().unwrap_or_default();
    let metadata = value!({"name": args.value("name"), "namespace": args.value("namespace")});
    overlay(&mut service, &value!({"kind": "Service", "apiVersion": "v1", "metadata": metadata}));
    for field in ["type", "ports", "selector"] {
        // One that is given nowhere is sent as null, which resets it.
        let (place, given) = (service.entry(&["spec", field]), args.value(field));
        if given.is_truthy() {
            overlay(place, &given);
        }
    }
    Ok(k8s::reconcile(&Api::open_to_write(cx, args)?, args, &service)?.into())
}
