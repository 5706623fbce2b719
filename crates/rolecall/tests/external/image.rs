//! Images, read by other people's tools and then started. Becoming the image's user takes root.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use testbed::{
    Json, Keeper, Options, Plane, Port, Program, Ran, assert_in_order, behind_a_proxy, eventually, json, output_of,
    temp_project,
};

use crate::registry::{CREDENTIALS, Registry};

const ROLECALL: &str = env!("CARGO_BIN_EXE_rolecall");

/// A scaffolded project, and a registry for it.
struct Site {
    registry: Registry,
    project: PathBuf,
    scratch: Keeper,
}

/// An unpacked image.
struct Container {
    root: PathBuf,
    settings: Json,
}

impl Site {
    fn new() -> Self {
        let scratch = temp_project(&[]);
        let project = scratch.dir().join("shop");
        let kind = ["--api-version=shop.example.com/v1", "--kind=Cart", "--generate-playbook", "--generate-role"];
        output_of(Command::new(ROLECALL).arg("new").arg(&project).args(kind));
        Self { registry: Registry::start(), project, scratch }
    }

    fn name(&self, repository: &str) -> String {
        format!("{}/{repository}:1", self.registry.address)
    }

    fn build(&self) -> Command {
        let mut command = Command::new(ROLECALL);
        command.current_dir(&self.project).env("DOCKER_CONFIG", self.registry.keeper.dir());
        behind_a_proxy(&mut command).args(["build", "--tag", &self.name("shop")]);
        command
    }

    fn tool(&self, program: &str, args: &[&str]) -> String {
        output_of(Command::new(program).current_dir(self.scratch.dir()).args(args))
    }

    fn pull(&self) -> Container {
        let source = format!("docker://{}", self.name("shop"));
        self.tool("skopeo", &["copy", "--src-tls-verify=false", "--src-creds", CREDENTIALS, &source, "oci:pulled:1"]);
        self.tool("umoci", &["unpack", "--image", "pulled:1", "bundle"]);
        let config: Json = self.tool("skopeo", &["inspect", "--config", "oci:pulled:1"]).parse().unwrap();
        // A container runtime would add these.
        self.tool("mkdir", &["bundle/rootfs/proc", "bundle/rootfs/dev"]);
        self.tool("mknod", &["--mode=666", "bundle/rootfs/dev/null", "c", "1", "3"]);
        Container { root: self.scratch.dir().join("bundle/rootfs"), settings: config["config"].clone() }
    }
}

impl Container {
    /// For a program that is to be process 1 in there, as the image's user.
    fn command(&self) -> Command {
        let mut command = Command::new("unshare");
        command.args(["--mount", "--pid", "--fork", "--mount-proc", "--setgid=0"]).arg("--root").arg(&self.root);
        command.args(["--setuid", text(&self.settings["User"]), "--wd", text(&self.settings["WorkingDir"])]);
        command.env_clear().envs(texts(&self.settings["Env"]).filter_map(|variable| variable.split_once('=')));
        command
    }

    fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
}

fn text(field: &Json) -> &str {
    field.as_str().unwrap()
}

fn texts(list: &Json) -> impl Iterator<Item = &str> {
    list.as_array().unwrap().iter().map(text)
}

#[test]
fn a_pushed_image_reconciles_as_its_deployment_would_run_it() {
    let site = Site::new();
    output_of(site.build().arg("--push"));
    let container = site.pull();
    assert_eq!(container.settings["User"], "1001");

    let plane = Plane::start(Options { audit: true, ..Options::default() }).unwrap();
    let mut make = Command::new("make");
    make.current_dir(&site.project)
        .env("KUBECONFIG", plane.kubeconfig())
        .env("KUBECACHEDIR", plane.dir().join("cache"));
    let kubectl = format!("KUBECTL={}", Program::Kubectl.path().unwrap().display());
    output_of(make.args(["deploy", &kubectl, &format!("IMG={}", site.name("shop"))]));
    let deployment =
        plane.api().get("/apis/apps/v1/namespaces/shop-system/deployments/shop-controller-manager").unwrap();
    let pod = &deployment["spec"]["template"]["spec"];
    let manager = &pod["containers"][0];
    assert_eq!(manager["image"], site.name("shop"));
    // The namespace enforces the restricted Pod Security Standard.
    let admitted = json!({"metadata": {"name": "manager"}, "spec": pod});
    plane.api().create("/api/v1/namespaces/shop-system/pods", &admitted).unwrap();

    let account = plane.service_account("shop-system", text(&pod["serviceAccountName"])).unwrap();
    let secrets = Path::new("var/run/secrets/kubernetes.io/serviceaccount");
    container.write(secrets.join("token"), &account.token);
    container.write(secrets.join("namespace"), "shop-system");
    container.write(secrets.join("ca.crt"), fs::read(plane.ca_file()).unwrap());
    let (metrics, probes) = (Port::reserve().unwrap(), Port::reserve().unwrap());
    let mut command = container.command();
    command.args(texts(&container.settings["Entrypoint"])).args(texts(&manager["args"]));
    command.args([format!("--metrics-bind-address={metrics}"), format!("--health-probe-bind-address={probes}")]);
    command.envs(
        manager["env"].as_array().unwrap().iter().map(|variable| (text(&variable["name"]), text(&variable["value"]))),
    );
    command.env("KUBERNETES_SERVICE_HOST", "127.0.0.1").env("KUBERNETES_SERVICE_PORT", plane.port().to_string());
    let mut operator = site.scratch.spawn(&mut command, "operator.log").unwrap();

    let cart = json!({"apiVersion": "shop.example.com/v1", "kind": "Cart", "metadata": {"name": "a"}, "spec": {"message": "hi"}});
    eventually("the kind to be served", || plane.api().apply(&cart, "default").is_ok());
    eventually("the Cart to be Ready", || {
        assert_eq!(operator.try_wait().unwrap(), None, "{}", site.scratch.log("operator.log"));
        let cart = plane.api().get("/apis/shop.example.com/v1/namespaces/default/carts/a").unwrap();
        testbed::condition(&cart, "Ready")["status"] == "True"
    });
    assert_eq!(plane.api().get("/api/v1/namespaces/default/configmaps/a").unwrap()["data"]["message"], "hi");
    let refused: Vec<_> = plane.calls(&account).unwrap().into_iter().filter(|call| call.forbidden).collect();
    assert_eq!(refused, []);
}

#[test]
fn on_a_base_with_other_libraries_rolecall_starts_and_the_base_is_unharmed() {
    let site = Site::new();
    let foreign = ["lib64/ld-linux-x86-64.so.2", "lib/x86_64-linux-gnu/libc.so.6", "vendor/libc.so.6", "etc/passwd"];
    for path in foreign {
        site.scratch.write(Path::new("files").join(path), "the base's own").unwrap();
    }
    site.tool("umoci", &["init", "--layout", "base"]);
    site.tool("umoci", &["new", "--image", "base:1"]);
    site.tool("umoci", &["insert", "--image", "base:1", "files", "/"]);
    site.tool("umoci", &["config", "--image", "base:1", "--config.env=LD_LIBRARY_PATH=/vendor", "--config.cmd=sh"]);
    let destination = format!("docker://{}", site.name("base"));
    let copy =
        ["copy", "--format=v2s2", "--dest-tls-verify=false", "--dest-creds", CREDENTIALS, "oci:base:1", &destination];
    site.tool("skopeo", &copy);

    fs::write(site.project.join("roles/cart/tasks/main.yml"), "- command: helm version\n").unwrap();
    assert_in_order(&Ran::of(&mut site.build()).exited(1).stderr, &["helm", "roles/cart/tasks/main.yml:1", "--base"]);
    let name = output_of(site.build().args(["--base", &site.name("base"), "--push", "--output=../image.tar"]));
    let archived = site.tool("skopeo", &["inspect", "--format={{.Digest}}", "oci-archive:image.tar"]);
    assert_eq!(name, format!("{}@{archived}", site.name("shop")));
    assert_eq!(site.tool("skopeo", &["inspect", "--format={{len .Layers}}", "docker-archive:image.tar"]), "3\n");

    let container = site.pull();
    assert!(output_of(container.command().args(["ansible-operator", "--version"])).starts_with("rolecall "));
    assert!(container.settings["Cmd"].is_null(), "it would be appended to the entry point");
    for path in foreign {
        assert_eq!(fs::read_to_string(container.root.join(path)).unwrap(), "the base's own");
    }
}

#[test]
fn several_platforms_are_pushed_as_one_index() {
    let site = Site::new();
    let mut build = site.build();
    for (architecture, machine) in [("amd64", 62), ("arm64", 183)] {
        let mut header = [0; 64];
        header[..6].copy_from_slice(b"\x7fELF\x02\x01");
        header[18] = machine;
        let path = site.scratch.write(architecture, header).unwrap();
        build.arg(format!("--binary=linux/{architecture}={}", path.display()));
    }
    output_of(build.arg("--push"));
    let source = format!("docker://{}", site.name("shop"));
    let inspect = ["--override-arch=arm64", "inspect", "--tls-verify=false", "--creds", CREDENTIALS, &source];
    assert_eq!(site.tool("skopeo", &inspect).parse::<Json>().unwrap()["Architecture"], "arm64");

    let on_itself = output_of(build.args(["--base", &site.name("shop")]));
    assert!(on_itself.starts_with(&site.name("shop")));
    let layers = site.tool("skopeo", &inspect).parse::<Json>().unwrap()["Layers"].as_array().unwrap().len();
    assert_eq!(layers, 5, "an index can be a base");

    let stranger = Ran::of(build.env("DOCKER_CONFIG", site.scratch.dir())).exited(1);
    assert_in_order(&stranger.stderr, &["refuses access", "docker login"]);
}
