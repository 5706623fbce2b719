//! Runs an operator through many reconciles while resources come and go, and fails if it grows. Linux only.
//!
//!     cargo run -p testbed --example soak -- target/release/rolecall [RECONCILES]

use std::fs;
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use testbed::{OperatorProcess, Options, Plane, Sandbox, json};

const DEFAULT_RECONCILES: u64 = 100_000;
const RESOURCES: u64 = 40;
const PERIODS: usize = 10;

const WATCHES: &str = "
- group: $GROUP
  version: v1
  kind: Guest
  role: guest
  reconcilePeriod: 50ms
  followReads: true
  finalizer: {name: $GROUP/leave, vars: {leaving: true}}
";

const TASKS: &str = r#"
- k8s:
    definition:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "{{ ansible_operator_meta.name }}", namespace: $NAMESPACE, labels: {guest: "{{ ansible_operator_meta.name }}"}}
      data: {size: "{{ size | string }}"}
- k8s:
    definition:
      apiVersion: v1
      kind: Secret
      metadata: {name: "{{ ansible_operator_meta.name }}", namespace: $NAMESPACE}
      stringData: {key: "{{ ansible_operator_meta.name | hash('sha1') }}"}
- k8s_info: {kind: ConfigMap, namespace: $NAMESPACE, label_selectors: ["guest={{ ansible_operator_meta.name }}"]}
  register: found
- k8s_status:
    api_version: $GROUP/v1
    kind: Guest
    name: "{{ ansible_operator_meta.name }}"
    namespace: $NAMESPACE
    status: {found: "{{ found.resources | length }}"}
- shell: test -s "$KUBECONFIG" && date > farewell
  when: leaving is defined
- fail: {msg: "{{ ansible_operator_meta.name }} is unlucky"}
  when: size == 13 and leaving is not defined
"#;

/// Each has a name, and the growth that still counts as noise. The allocator is slow to fill its caches for each thread.
const MEASURES: [(&str, u64); 5] =
    [("memory KiB", 2048), ("threads", 4), ("descriptors", 8), ("files", 16), ("disk KiB", 64)];

type Usage = [u64; MEASURES.len()];

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let binary = args.first().and_then(|binary| fs::canonicalize(binary).ok());
    let total = args.get(1).map_or(Some(DEFAULT_RECONCILES), |number| number.parse().ok());
    let (Some(binary), Some(total)) = (binary, total) else {
        eprintln!("usage: soak PATH/TO/rolecall [RECONCILES]");
        return ExitCode::FAILURE;
    };

    let plane = Plane::start(Options { controllers: true, ..Options::default() }).unwrap();
    let sandbox = plane.sandbox();
    sandbox.crd("Guest");
    plane.start_controllers().unwrap();
    let project = sandbox.project(&[("watches.yaml", WATCHES), ("roles/guest/tasks/main.yml", TASKS)]);
    let operator =
        OperatorProcess::new(binary, project.dir(), plane.kubeconfig()).args(&["--zap-log-level=error"]).start();
    (0..RESOURCES).for_each(|number| arrive(&sandbox, number));

    println!("reconciles  replaced  seconds{}", MEASURES.map(|(name, _)| format!("{name:>13}")).concat());
    let (start, mut replaced, mut peaks) = (Instant::now(), 0, Vec::new());
    for _ in 0..PERIODS {
        // However slow the machine, each period replaces every resource, so that periods are alike.
        let (reconciles_due, replaced_due) = (operator.reconciles() + total / PERIODS as u64, replaced + RESOURCES);
        let mut peak = Usage::default();
        while replaced < replaced_due || operator.reconciles() < reconciles_due {
            churn(&sandbox, replaced);
            replaced += 1;
            sandbox.wait_gone("Guest", &format!("g{}", replaced - 1));
            let now = usage(&operator);
            peak = std::array::from_fn(|index| peak[index].max(now[index]));
        }
        let (done, seconds) = (operator.reconciles(), start.elapsed().as_secs());
        println!("{done:>10}{replaced:>10}{seconds:>9}{}", peak.map(|amount| format!("{amount:>13}")).concat());
        peaks.push(peak);
    }
    judge(&peaks)
}

fn arrive(sandbox: &Sandbox<'_>, number: u64) {
    let size = number % 50;
    sandbox.apply(&format!(
        "{{apiVersion: $GROUP/v1, kind: Guest, metadata: {{name: g{number}}}, spec: {{size: {size}}}}}"
    ));
}

fn churn(sandbox: &Sandbox<'_>, oldest: u64) {
    sandbox.delete("Guest", &format!("g{oldest}"));
    arrive(sandbox, oldest + RESOURCES);
    sandbox.patch("Guest", &format!("g{}", oldest + RESOURCES / 2), json!({"spec": {"size": 100 + oldest}}));
    sandbox.delete("ConfigMap", &format!("g{}", oldest + RESOURCES / 4));
}

fn usage(operator: &OperatorProcess) -> Usage {
    let process = format!("/proc/{}", operator.pid());
    let status = fs::read_to_string(format!("{process}/status")).unwrap();
    let field = |name| status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok());
    let descriptors = fs::read_dir(format!("{process}/fd")).unwrap().count() as u64;
    let (files, bytes) = disk(&operator.tmp());
    let memory = field("RssAnon:").unwrap();
    [memory, field("Threads:").unwrap(), descriptors, files, bytes / 1024]
}

/// How many entries lie under `dir`, and the bytes in its files. They may vanish while they are counted.
fn disk(dir: &Path) -> (u64, u64) {
    fs::read_dir(dir).into_iter().flatten().flatten().fold((0, 0), |(files, bytes), entry| {
        let (inner_files, inner_bytes) = disk(&entry.path());
        let own = entry.metadata().ok().filter(fs::Metadata::is_file).map_or(0, |file| file.len());
        (files + 1 + inner_files, bytes + own + inner_bytes)
    })
}

/// The second half must peak no higher than the first.
fn judge(peaks: &[Usage]) -> ExitCode {
    let (early, late) = peaks.split_at(PERIODS / 2);
    let mut code = ExitCode::SUCCESS;
    for (index, (name, noise)) in MEASURES.into_iter().enumerate() {
        let [early, late] = [early, late].map(|half| half.iter().map(|peak| peak[index]).max().unwrap_or(0));
        let flat = late <= early + noise;
        println!("{name}: {} ({early}, then {late})", if flat { "flat" } else { "GROWING" });
        if !flat {
            code = ExitCode::FAILURE;
        }
    }
    code
}
