//! Random writers and faults beside a small operator, which runs when it is told to and must always end up right.

use std::thread;

use cluster::{Owner, Patch, Result, Session};
use fastrand::Rng;
use testbed::faults::Proxy;
use testbed::{Json, Sandbox, eventually_eq, json};
use value::Value;

use crate::rig::{Rig, config_map, deployment, following};

const INPUTS: [&str; 3] = ["theme", "rose", "sky"];
const OUTPUTS: [&str; 2] = ["owned", "applied"];

#[test]
fn whatever_the_order_of_writes_and_events_no_repair_is_missed() {
    let rounds = std::env::var("ROLECALL_ROUNDS").map_or(40, |rounds| rounds.parse().unwrap());
    let rig = following();
    let owner = rig.widget("one");
    let (sandbox, proxy) = (&rig.sandbox, &rig.proxy);
    let mut failed = reconcile(&rig, &owner).is_err();
    for round in 0..rounds {
        let mut random = Rng::with_seed(round);
        let mut idle_runs = random.usize(0..4);
        thread::scope(|threads| {
            let others = threads.spawn(|| interfere(sandbox, proxy, &mut random));
            while !others.is_finished() {
                if rig.is_due() || failed || idle_runs > 0 {
                    (failed, idle_runs) = (reconcile(&rig, &owner).is_err(), idle_runs.saturating_sub(1));
                }
                thread::sleep(std::time::Duration::from_millis(1));
            }
        });
        let settle = || {
            if rig.is_due() || failed {
                failed = reconcile(&rig, &owner).is_err();
            }
            let colors = OUTPUTS.map(|name| sandbox.get("ConfigMap", name)["data"]["color"].clone());
            (round, colors, sandbox.get("Deployment", "web")["spec"]["replicas"].clone())
        };
        eventually_eq(settle, (round, [wanted(sandbox), wanted(sandbox)], json!(1)));
    }
}

/// Writes a summary of the Widget, of one ConfigMap and of a list into an owned object and an ownerless one.
fn reconcile(rig: &Rig<'_>, owner: &Owner) -> Result<()> {
    let (size, session) = (owner.object()?["spec"]["size"].as_int(), owner.session());
    let (maps, namespace) = (session.resource("v1", "ConfigMap")?, rig.namespace());
    let theme = match session.read(maps.at(namespace, "theme")) {
        Err(error) if error.is_not_found() => Value::None,
        theme => theme?,
    };
    let red = session.list(maps.all(namespace).labels("color=red"))?;
    let red = red.iter().filter_map(|item| item["metadata"]["name"].as_str()).collect();
    let summary = summary(size, theme["data"]["color"].as_str(), red);
    ensure(&session, namespace, &config_map("owned", &summary))?;
    ensure(&session, namespace, &deployment())?;
    let apply = Patch::Apply { manager: "role", force: true };
    session.patch(maps.at(namespace, "applied"), apply, &config_map("applied", &summary)).map(drop)
}

fn ensure(session: &Session, namespace: &str, object: &Value) -> Result<Value> {
    let resource = session.resource(&object["apiVersion"].to_string(), &object["kind"].to_string())?;
    let at = resource.at(namespace, object["metadata"]["name"].as_str().unwrap());
    if session.seems_absent(at) {
        return session.create(at, object);
    }
    match session.get(at) {
        Err(error) if error.is_not_found() => session.create(at, object),
        found => found.and_then(|_| session.patch(at, Patch::Strategic, object)),
    }
}

fn summary(size: Option<i64>, theme: Option<&str>, red: Vec<&str>) -> String {
    format!("{size:?} {theme:?} {red:?}")
}

fn wanted(sandbox: &Sandbox<'_>) -> Json {
    let maps = sandbox.list("ConfigMap");
    let red = maps.iter().filter(|map| map["metadata"]["labels"]["color"] == "red");
    let red = red.filter_map(|map| map["metadata"]["name"].as_str()).collect();
    let (widget, theme) = (sandbox.get("Widget", "one"), sandbox.get("ConfigMap", "theme"));
    summary(widget["spec"]["size"].as_i64(), theme["data"]["color"].as_str(), red).into()
}

fn interfere(sandbox: &Sandbox<'_>, proxy: &Proxy, random: &mut Rng) {
    // What it aims at may be missing at the moment.
    let patch =
        |kind, name, suffix: &str, patch| drop(sandbox.api().patch(&(sandbox.path(kind, name) + suffix), &patch));
    for _ in 0..random.usize(1..8) {
        let (input, output) = (random.choice(INPUTS).unwrap(), random.choice(OUTPUTS).unwrap());
        let color = random.choice(["red", "blue"]).unwrap();
        match random.u8(0..12) {
            0 | 1 => {
                let metadata = format!("{{name: {input}, labels: {{color: {color}}}}}");
                sandbox.apply(&format!(
                    "{{apiVersion: v1, kind: ConfigMap, metadata: {metadata}, data: {{color: {color}}}}}"
                ));
            }
            2 => sandbox.delete("ConfigMap", input),
            3 => patch("ConfigMap", output, "", json!({"data": {"color": color}})),
            4 => sandbox.delete("ConfigMap", output),
            5 => patch("Widget", "one", "", json!({"spec": {"size": random.u8(0..3)}})),
            6 => patch("Deployment", "web", "", json!({"spec": {"replicas": 2}})),
            7 => patch("Deployment", "web", "/status", json!({"status": {"replicas": random.u8(0..3)}})),
            8 => sandbox.delete("Deployment", "web"),
            9 | 10 => proxy.hold_events(random.choice(["", "configmaps", "deployments", "widgets"]).unwrap()),
            _ => proxy.lose_events(),
        }
    }
    if random.u8(0..3) == 0 { proxy.lose_events() } else { proxy.release_events() }
}
