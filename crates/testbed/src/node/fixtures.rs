//! What a small cluster has besides Pods: the Node object, a default storage class, volumes and load balancers.

use super::{NODE_NAME, address, now, uid};
use crate::{Api, Json, Mirror, Result, json};

const DRIVER: &str = "simulated.rolecall.dev";

pub(super) fn register(api: &Api) -> Result<()> {
    let labels =
        json!({"kubernetes.io/hostname": NODE_NAME, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"});
    let annotations = json!({"kubernetes.io/description": "Simulated by rolecall. It runs no containers."});
    let metadata = json!({"name": NODE_NAME, "labels": labels, "annotations": annotations});
    api.apply(&json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata}), "")?;

    // It has no address, so the API server looks for no kubelet when it is asked for logs or exec.
    let capacity = json!({"cpu": "64", "memory": "256Gi", "pods": "10000"});
    let message = "simulated: runs no containers";
    let ready = json!({"type": "Ready", "status": "True", "reason": "Simulated", "message": message, "lastTransitionTime": now()});
    let version = api.get("/version")?["gitVersion"].take();
    let info =
        json!({"kubeletVersion": version, "operatingSystem": "linux", "architecture": "amd64", "osImage": message});
    let status = json!({"conditions": [ready], "capacity": capacity, "allocatable": capacity, "nodeInfo": info});
    api.patch(&format!("/api/v1/nodes/{NODE_NAME}/status"), &json!({"status": status}))?;

    let class = json!({
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {"name": "standard", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
        "provisioner": DRIVER,
    });
    api.apply(&class, "").map(drop)
}

/// Makes a volume that is reserved for `claim`. Kubernetes' own controller then binds the two.
pub(super) fn provision(api: &Api, claim: &Json) -> Result<()> {
    let spec = &claim["spec"];
    if !spec["volumeName"].is_null() || !claim["metadata"]["deletionTimestamp"].is_null() {
        return Ok(());
    }
    let (namespace, name) = Mirror::key(claim);
    let volume = json!({
        "metadata": {"name": format!("pvc-{}", uid(claim))},
        "spec": {
            "capacity": {"storage": spec["resources"]["requests"]["storage"]},
            "accessModes": spec["accessModes"],
            "volumeMode": spec["volumeMode"],
            "storageClassName": spec["storageClassName"],
            "claimRef": {"kind": "PersistentVolumeClaim", "namespace": namespace, "name": name, "uid": uid(claim)},
            "csi": {"driver": DRIVER, "volumeHandle": uid(claim)},
        },
    });
    api.create("/api/v1/persistentvolumes", &volume).map(drop)
}

pub(super) fn release(api: &Api, claim: &Json) -> Result<()> {
    api.delete(&format!("/api/v1/persistentvolumes/pvc-{}", uid(claim))).map(drop)
}

/// Gives a LoadBalancer Service its outside address.
pub(super) fn expose(api: &Api, service: &Json) -> Result<()> {
    if service["spec"]["type"] != "LoadBalancer" || !service["status"]["loadBalancer"]["ingress"].is_null() {
        return Ok(());
    }
    let (namespace, name) = Mirror::key(service);
    let status = json!({"status": {"loadBalancer": {"ingress": [{"ip": address(service)}]}}});
    api.patch(&format!("/api/v1/namespaces/{namespace}/services/{name}/status"), &status).map(drop)
}
