//! How each server is started. Paths are relative to the plane's directory.

use super::Options;

/// A socket file, which etcd wants spelled like a host and a port.
pub(super) const ETCD_SOCKET: &str = "etcd.sock:0";
pub(super) const AUDIT_LOG: &str = "audit.log";

/// What makes workloads, claims, namespaces and ownership behave. The rest serve real nodes and clouds.
const CONTROLLERS: &[&str] = &[
    "clusterrole-aggregation",
    "cronjob",
    "daemonset",
    "deployment",
    "endpoints",
    "endpointslice",
    "disruption",
    "ephemeral-volume",
    "garbage-collector",
    "job",
    "namespace",
    "persistentvolume-binder",
    "persistentvolume-protection",
    "persistentvolumeclaim-protection",
    "replicaset",
    "replicationcontroller",
    "resourcequota",
    "root-ca-certificate-publisher",
    "serviceaccount",
    "serviceaccount-token",
    "statefulset",
    "ttl-after-finished",
];

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

pub(super) fn etcd() -> Vec<String> {
    words(&format!(
        "--data-dir=etcd --unsafe-no-fsync --logger=zap --log-level=error --enable-grpc-gateway=false
         --listen-client-urls=unix://{ETCD_SOCKET} --advertise-client-urls=unix://{ETCD_SOCKET}
         --listen-peer-urls=unix://peer.sock:0 --initial-advertise-peer-urls=unix://peer.sock:0
         --initial-cluster=default=unix://peer.sock:0 --heartbeat-interval=50 --election-timeout=250"
    ))
}

pub(super) fn api_server(port: u16, options: &Options) -> Vec<String> {
    let mut flags = words(&format!(
        "--etcd-servers=unix://{ETCD_SOCKET} --etcd-count-metric-poll-period=0 --etcd-db-metric-poll-interval=0
         --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port}
         --tls-cert-file=serving.crt --tls-private-key-file=serving.key
         --token-auth-file=tokens.csv --anonymous-auth=false --authorization-mode=RBAC
         --service-account-key-file=signing.key --service-account-signing-key-file=signing.key
         --service-account-issuer=https://kubernetes.default.svc
         --service-cluster-ip-range=10.96.0.0/16 --endpoint-reconciler-type=none
         --kubelet-preferred-address-types=InternalIP --allow-privileged=true
         --enable-priority-and-fairness=false --profiling=false"
    ));
    // Without their controllers these would refuse every Pod, and keep every claim from being deleted.
    let needy = if options.controllers { "" } else { ",ServiceAccount,StorageObjectInUseProtection" };
    flags.push(format!("--disable-admission-plugins=TaintNodesByCondition{needy}"));
    if options.audit {
        flags.extend(words(&format!(
            "--audit-policy-file=audit-policy.json --audit-log-path={AUDIT_LOG} --audit-log-maxsize=100000"
        )));
    }
    flags.extend(options.api_server_flags.iter().cloned());
    flags
}

pub(super) fn controller_manager() -> Vec<String> {
    let controllers: Vec<String> = CONTROLLERS.iter().map(|name| format!("{name}-controller")).collect();
    words(&format!(
        "--kubeconfig=controllers.kubeconfig --secure-port=0 --leader-elect=false --controllers={}
         --root-ca-file=ca.crt --service-account-private-key-file=signing.key --flex-volume-plugin-dir=volume-plugins
         --kube-api-qps=500 --kube-api-burst=1000 --pvclaimbinder-sync-period=1s",
        controllers.join(",")
    ))
}
