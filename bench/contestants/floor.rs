//! The Memcached role's logic as a typed, cached kube-rs controller: the least that this work can cost.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::hash::Hash;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use clap::Parser;
use futures_util::{Stream, StreamExt, TryStreamExt};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{Pod, Service};
use kube::api::{Patch, PatchParams, PostParams};
use kube::core::{ApiResource, GroupVersionKind, Object};
use kube::runtime::controller::{self, Action};
use kube::runtime::reflector::{ObjectRef, Store, store::Writer};
use kube::runtime::{Controller, WatchStreamExt, watcher};
use kube::{Api, Client, Resource, ResourceExt};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

static RECONCILES: AtomicU64 = AtomicU64::new(0);

#[derive(Parser)]
struct Args {
    #[arg(value_parser = ["run"])]
    command: String,
    #[arg(long)]
    metrics_bind_address: String,
    #[arg(long)]
    health_probe_bind_address: String,
    #[arg(long, value_parser = |text: &str| text.trim_end_matches("ms").parse().map(Duration::from_millis))]
    reconcile_period: Option<Duration>,
    #[arg(long, env = "WATCH_NAMESPACE")]
    namespace: String,
}

type Memcached = Object<Spec, Status>;

#[derive(Clone, Debug, Deserialize, Serialize)]
struct Spec {
    size: i32,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
struct Status {
    state: String,
    pods: String,
    nodes: Vec<String>,
}

struct Context {
    memcacheds: Cached<Memcached>,
    deployments: Cached<Deployment>,
    services: Cached<Service>,
    pods: Cached<Pod>,
    period: Option<Duration>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args = Args::parse();
    #[expect(deprecated, reason = "ring is the only provider that we build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = Client::try_default().await?;
    let kind = ApiResource::from_gvk(&GroupVersionKind::gvk("bench.example.com", "v1", "Memcached"));
    let namespace = &args.namespace;
    let context = Arc::new(Context {
        memcacheds: Cached::new(Api::namespaced_with(client.clone(), namespace, &kind), namespace, kind.clone()),
        deployments: Cached::new(Api::namespaced(client.clone(), namespace), namespace, ()),
        services: Cached::new(Api::namespaced(client.clone(), namespace), namespace, ()),
        pods: Cached::new(Api::namespaced(client.clone(), namespace), namespace, ()),
        period: args.reconcile_period,
    });

    let (everyone, everyones_kind) = (context.memcacheds.store.clone(), kind.clone());
    let controller = Controller::for_stream_with(context.memcacheds.follow(""), everyone.clone(), kind)
        .with_config(controller::Config::default().concurrency(16))
        .owns_stream(context.deployments.follow("app=memcached"))
        .owns_stream(context.services.follow("app=memcached"))
        .watches_stream(context.pods.follow("app=memcached"), move |_| {
            let all = everyone.state();
            all.iter().map(|one| ObjectRef::from_obj_with(&**one, everyones_kind.clone())).collect::<Vec<_>>()
        });
    let retry = |_, _: &kube::Error, _| Action::requeue(Duration::from_millis(100));
    let running = tokio::spawn(controller.run(reconcile, retry, context.clone()).for_each(|_| async {}));

    context.memcacheds.store.wait_until_ready().await?;
    context.deployments.store.wait_until_ready().await?;
    context.services.store.wait_until_ready().await?;
    context.pods.store.wait_until_ready().await?;
    serve(TcpListener::bind(args.metrics_bind_address)?);
    serve(TcpListener::bind(args.health_probe_bind_address)?);
    Ok(running.await?)
}

async fn reconcile(memcached: Arc<Memcached>, context: Arc<Context>) -> kube::Result<Action> {
    let (name, size) = (memcached.name_any(), memcached.spec.size);
    let (create, patch) = (PostParams::default(), PatchParams::default());
    let Context { memcacheds, deployments, services, pods, period } = &*context;

    match deployments.get(&name) {
        None => deployments.keep(deployments.api.create(&create, &deployment(&memcached)?).await?),
        Some(found) if found.spec.replicas != Some(size) => {
            let resize = Patch::Merge(json!({"spec": {"replicas": size}}));
            deployments.keep(deployments.api.patch(&name, &patch, &resize).await?);
        }
        Some(_) => {}
    }
    if services.get(&name).is_none() {
        services.keep(services.api.create(&create, &service(&memcached)?).await?);
    }

    let running = |pod: &Pod| pod.status.as_ref().and_then(|status| status.phase.as_deref()) == Some("Running");
    let mut running = pods.store.state_filter(running);
    running.sort_by(|a, b| a.metadata.name.cmp(&b.metadata.name));
    let nodes: Vec<String> = running.iter().filter_map(|pod| pod.spec.as_ref()?.node_name.clone()).collect();
    let state = match nodes.len() as i32 {
        count if count >= size => "Green",
        0 => "Red",
        _ => "Yellow",
    };
    let status = Status { state: state.into(), pods: format!("{}/{size}", nodes.len()), nodes };
    if memcached.status.as_ref() != Some(&status) {
        memcacheds.keep(memcacheds.api.patch_status(&name, &patch, &Patch::Merge(json!({"status": status}))).await?);
    }
    RECONCILES.fetch_add(1, Ordering::Relaxed);
    Ok(period.map_or_else(Action::await_change, Action::requeue))
}

fn deployment(owner: &Memcached) -> kube::Result<Deployment> {
    let container = json!({
        "name": "memcached",
        "image": "memcached:1.6-alpine",
        "args": ["--memory-limit=64", "--verbose"],
        "ports": [{"name": "memcached", "containerPort": 11211}],
    });
    let template = json!({"metadata": {"labels": labels(owner)}, "spec": {"containers": [container]}});
    owned(
        owner,
        &json!({"replicas": owner.spec.size, "selector": {"matchLabels": labels(owner)}, "template": template}),
    )
}

fn service(owner: &Memcached) -> kube::Result<Service> {
    owned(
        owner,
        &json!({"selector": labels(owner), "ports": [{"name": "memcached", "port": 11211, "targetPort": 11211}]}),
    )
}

fn labels(owner: &Memcached) -> BTreeMap<&str, String> {
    [("app", "memcached".into()), ("instance", owner.name_any())].into()
}

fn owned<K: DeserializeOwned>(owner: &Memcached, spec: &serde_json::Value) -> kube::Result<K> {
    let name = owner.name_any();
    let reference =
        json!({"apiVersion": "bench.example.com/v1", "kind": "Memcached", "name": name, "uid": owner.uid()});
    let metadata = json!({"name": name, "labels": labels(owner), "ownerReferences": [reference]});
    serde_json::from_value(json!({"metadata": metadata, "spec": spec})).map_err(kube::Error::SerdeError)
}

/// One kind's objects, fed by a watch and by the answers to our own writes, so that no write is sent twice.
struct Cached<K: Resource<DynamicType: Eq + Hash + Clone> + Clone + 'static> {
    api: Api<K>,
    store: Store<K>,
    writer: Arc<Mutex<Writer<K>>>,
    namespace: String,
    kind: K::DynamicType,
}

impl<K> Cached<K>
where
    K: Resource<DynamicType: Eq + Hash + Clone + Send + Sync> + Clone + Debug + DeserializeOwned + Send + Sync,
{
    fn new(api: Api<K>, namespace: &str, kind: K::DynamicType) -> Self {
        let writer = Writer::new(kind.clone());
        Self { api, store: writer.as_reader(), writer: Arc::new(writer.into()), namespace: namespace.into(), kind }
    }

    fn follow(&self, selector: &str) -> impl Stream<Item = watcher::Result<K>> + Send + use<K> {
        let writer = self.writer.clone();
        watcher(self.api.clone(), watcher::Config::default().labels(selector))
            .default_backoff()
            .modify(|object| object.meta_mut().managed_fields = None)
            .inspect_ok(move |event| writer.lock().apply_watcher_event(event))
            .touched_objects()
    }

    fn get(&self, name: &str) -> Option<Arc<K>> {
        self.store.get(&ObjectRef::new_with(name, self.kind.clone()).within(&self.namespace))
    }

    fn keep(&self, mut object: K) {
        object.meta_mut().managed_fields = None;
        self.writer.lock().apply_watcher_event(&watcher::Event::Apply(object));
    }
}

/// Answers the probe and the scrape alike.
fn serve(listener: TcpListener) {
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let count = RECONCILES.load(Ordering::Relaxed);
            let answer = format!("HTTP/1.0 200 OK\r\n\r\ncontroller_runtime_reconcile_total {count}\n");
            let _ = stream.read(&mut [0; 1024]).and_then(|_| stream.write_all(answer.as_bytes()));
        }
    });
}
