//! How `rolecall explain` finds an operator: by a note on its Lease, which takes no right beyond leader election's.

use cluster::{Client, Patch, Resource};
use serde::{Deserialize, Serialize};
use value::{Value, value};

use crate::{Project, pod};

/// Both a label, to list by, and the annotation that holds the beacon.
const MARK: &str = "rolecall.dev/explain";
const LEASES: (&str, &str) = ("coordination.k8s.io/v1", "Lease");

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Beacon {
    /// The Pod's name, or else the machine's.
    pub(super) host: String,
    /// The Pod's, if it runs in one.
    pub(super) namespace: Option<String>,
    pub(super) port: u16,
    /// Each as `Kind.group`. None means any.
    kinds: Vec<String>,
}

impl Beacon {
    pub(crate) fn new(port: u16, project: &Project) -> Self {
        Self {
            host: project.variable("POD_NAME").unwrap_or_else(pod::host_name),
            namespace: project.pod_namespace(),
            port,
            kinds: project.watches().map(|watch| format!("{}.{}", watch.gvk.kind, watch.gvk.group)).collect(),
        }
    }

    pub(crate) fn mark(&self, lease: &mut Value) {
        *lease.entry(&["metadata", "labels", MARK]) = "true".into();
        *lease.entry(&["metadata", "annotations", MARK]) = serde_json::to_string(self).unwrap_or_default().into();
    }

    /// For an operator on this machine that holds no Lease, and whose kinds may change.
    pub(crate) fn publish(&self, client: &Client) -> cluster::Result<()> {
        let mut lease = value!({"apiVersion": LEASES.0, "kind": LEASES.1, "metadata": {"name": "rolecall-explain"}});
        Self { host: pod::host_name(), namespace: None, port: self.port, kinds: Vec::new() }.mark(&mut lease);
        let leases = client.resource(LEASES.0, LEASES.1)?;
        let apply = Patch::Apply { manager: "rolecall", force: true };
        client.session().patch(leases.at("default", "rolecall-explain"), apply, &lease).map(drop)
    }

    /// Those of operators that watch `resource`: in the whole cluster or, if we may not look there, in `namespace`.
    pub(super) fn find(client: &Client, resource: &Resource, namespace: &str) -> cluster::Result<Vec<Self>> {
        let leases = client.resource(LEASES.0, LEASES.1)?;
        let Some(within) = ["", namespace].into_iter().find(|within| client.allowed("list", &leases, within)) else {
            return Ok(Vec::new());
        };
        let kind = format!("{}.{}", resource.kind, resource.group);
        let marked = client.session().list(leases.all(within).labels(MARK))?;
        let beacons = marked
            .iter()
            .filter_map(|lease| serde_json::from_str::<Self>(lease["metadata"]["annotations"][MARK].as_str()?).ok());
        Ok(beacons.filter(|beacon| beacon.kinds.is_empty() || beacon.kinds.contains(&kind)).collect())
    }
}
