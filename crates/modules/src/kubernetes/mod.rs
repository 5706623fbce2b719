//! The modules of `kubernetes.core` and `operator_sdk.util`, and the `k8s` lookup.
//!
//! Invariants:
//! - What is sent, returned and said on failure is what the collections send, return and say, oddities included.
//! - A write goes to the session even when it looks needless. Only the session knows what the server last answered.
//! - Every Secret that passes through is added to the run's secrets, before any message can quote it.

mod api;
mod cluster_info;
mod connection;
mod context;
mod copy;
mod event;
mod exec;
mod failure;
mod info;
mod json_patch;
mod k8s;
mod log;
mod lookup;
mod metric;
mod metrics;
mod object;
mod params;
mod requeue;
mod scale;
mod service;
mod sources;
mod status;
mod wait;

use engine::{LookupSpec, ModuleSpec};

pub use self::context::Kubernetes;
pub use self::metrics::{reserve_metrics, role_metrics};

pub const MODULES: &[ModuleSpec] = &[
    k8s::K8S,
    info::K8S_INFO,
    cluster_info::K8S_CLUSTER_INFO,
    copy::K8S_CP,
    exec::K8S_EXEC,
    json_patch::K8S_JSON_PATCH,
    log::K8S_LOG,
    scale::K8S_SCALE,
    service::K8S_SERVICE,
    status::K8S_STATUS,
    event::K8S_EVENT,
    metric::OSDK_METRIC,
    requeue::REQUEUE_AFTER,
];

pub const LOOKUPS: &[LookupSpec] = &[lookup::K8S];
