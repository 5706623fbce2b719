mod credentials;
mod flags;

use std::net::{Ipv4Addr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use base64::prelude::*;
use parking_lot::Mutex;

use self::credentials::Credentials;
use crate::api::poll;
use crate::audit::{self, AuditLog};
use crate::{Api, Call, Error, Keeper, Port, Program, Result, User, json};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Record what service accounts do, for [`Plane::calls`].
    pub audit: bool,
    /// The caller will go on to [`Plane::start_controllers`], so admission may rely on them.
    pub controllers: bool,
    pub api_server_flags: Vec<String>,
}

/// A real etcd and kube-apiserver, and on request kube-controller-manager. Dropping it leaves nothing behind.
pub struct Plane {
    options: Options,
    port: Port,
    ca: String,
    admin: User,
    servers: Mutex<Vec<(Program, Child)>>,
    audit: Mutex<AuditLog>,
    keeper: Keeper,
}

impl Plane {
    /// Returns once the API server is ready.
    pub fn start(options: Options) -> Result<Self> {
        let keeper = Keeper::new("cluster")?;
        let port = Port::reserve()?;
        let secrets = Credentials::generate().map_err(|err| Error::cannot("make certificates", err))?;
        let Credentials { admin_token, controllers_token, .. } = &secrets;
        let tokens = format!(
            "{admin_token},admin,admin,system:masters\n\
             {controllers_token},system:kube-controller-manager,controllers,system:masters\n"
        );
        keeper.write("tokens.csv", tokens)?;
        keeper.write("ca.crt", &secrets.ca)?;
        keeper.write("serving.crt", &secrets.serving_certificate)?;
        keeper.write("serving.key", &secrets.serving_key)?;
        keeper.write("signing.key", &secrets.token_signing_key)?;
        keeper.write("audit-policy.json", audit::policy().to_string())?;

        let admin = User {
            name: "admin".to_owned(),
            token: admin_token.clone(),
            kubeconfig: keeper.dir().join("kubeconfig"),
            api: Api::new(format!("https://{port}"), &secrets.ca, admin_token.clone())?,
        };
        let plane = Self {
            options,
            port,
            ca: secrets.ca.clone(),
            admin,
            servers: Mutex::default(),
            audit: Mutex::default(),
            keeper,
        };
        for (file, token) in [("kubeconfig", admin_token), ("controllers.kubeconfig", controllers_token)] {
            plane.keeper.write(file, plane.kubeconfig_text(&plane.server(), token, "default"))?;
        }

        plane.spawn(Program::Etcd, flags::etcd())?;
        // An API server that finds no etcd waits a whole second before it looks again.
        plane.wait_for("etcd to start", || plane.dir().join(flags::ETCD_SOCKET).exists())?;
        plane.start_api_server()?;
        Ok(plane)
    }

    /// Starts the API server again after [`Plane::stop_api_server`], on the same port and with the same data.
    pub fn start_api_server(&self) -> Result<()> {
        self.spawn(Program::ApiServer, flags::api_server(self.port.number(), &self.options))?;
        self.wait_for("kube-apiserver to start", || {
            TcpStream::connect((Ipv4Addr::LOCALHOST, self.port.number())).is_ok()
                && self.api().text("GET", "/readyz", &[], String::new()).is_ok()
                && self.api().get("/api/v1/namespaces/default").is_ok()
        })
    }

    /// Kills the API server, as a crash would.
    pub fn stop_api_server(&self) {
        self.stop(|program| program == Program::ApiServer);
    }

    /// Starts kube-controller-manager. Install CRDs first: its garbage collector looks for new kinds only every 30 s.
    pub fn start_controllers(&self) -> Result<()> {
        self.spawn(Program::ControllerManager, flags::controller_manager())?;
        self.await_default_account("default")
    }

    /// Makes a namespace, unless it exists. Pods are admitted to it by the time this returns.
    pub fn create_namespace(&self, name: &str) -> Result<()> {
        self.api().apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}), "")?;
        let controllers = self.servers.lock().iter().any(|(program, _)| *program == Program::ControllerManager);
        if controllers { self.await_default_account(name) } else { Ok(()) }
    }

    fn await_default_account(&self, namespace: &str) -> Result<()> {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/default");
        self.wait_for("kube-controller-manager", || self.api().get(&path).is_ok())
    }

    /// Fails, with the end of its log, if a server has exited.
    pub fn check_alive(&self) -> Result<()> {
        for (program, child) in self.servers.lock().iter_mut() {
            if let Ok(Some(status)) = child.try_wait() {
                let log = self.keeper.log_tail(&log_name(*program), 8);
                let log = if log.is_empty() { log } else { format!(". Its log ends:\n{log}") };
                return Err(Error::new(format!("{} stopped ({status}){log}", program.name())));
            }
        }
        Ok(())
    }

    fn wait_for(&self, what: &str, done: impl Fn() -> bool) -> Result<()> {
        poll(what, || self.check_alive().map(|()| done()))
    }

    fn spawn(&self, program: Program, flags: Vec<String>) -> Result<()> {
        let mut command = Command::new(program.path()?);
        // The user's ETCD_*, proxy and Kubernetes variables are not meant for these servers. Collecting garbage less
        // often than Go would saves a third of their start-up.
        command.args(flags).current_dir(self.dir()).env_clear().env("GOGC", "300");
        let child = self.keeper.spawn(&mut command, &log_name(program))?;
        self.servers.lock().push((program, child));
        Ok(())
    }

    fn stop(&self, chosen: impl Fn(Program) -> bool) {
        for (_, mut child) in self.servers.lock().extract_if(.., |(program, _)| chosen(*program)) {
            let _ = child.kill();
            let _ = child.wait();
        }
    }

    /// The administrator's client.
    pub fn api(&self) -> &Api {
        &self.admin.api
    }

    pub fn admin(&self) -> &User {
        &self.admin
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> &Path {
        &self.admin.kubeconfig
    }

    /// `https://127.0.0.1:PORT`
    pub fn server(&self) -> String {
        format!("https://{}", self.port)
    }

    pub fn port(&self) -> u16 {
        self.port.number()
    }

    pub fn ca_file(&self) -> PathBuf {
        self.dir().join("ca.crt")
    }

    /// A private directory that goes with the plane.
    pub fn dir(&self) -> &Path {
        self.keeper.dir()
    }

    pub fn keeper(&self) -> &Keeper {
        &self.keeper
    }

    /// A kubeconfig that trusts the plane's certificate authority.
    pub fn kubeconfig_text(&self, server: &str, token: &str, namespace: &str) -> String {
        let cluster = json!({"server": server, "certificate-authority-data": BASE64_STANDARD.encode(&self.ca)});
        kubeconfig_text(&cluster, token, namespace)
    }

    /// Every request that `user`, a service account, has made so far, oldest first. Needs [`Options::audit`].
    pub fn calls(&self, user: &User) -> Result<Vec<Call>> {
        let mut log = self.audit.lock();
        let calls = log.read(&self.dir().join(flags::AUDIT_LOG)).map_err(|e| Error::cannot("read the audit log", e))?;
        Ok(calls.iter().filter(|call| call.user == user.name).cloned().collect())
    }
}

impl Drop for Plane {
    fn drop(&mut self) {
        self.stop(|_| true);
    }
}

pub(crate) fn kubeconfig_text(cluster: &crate::Json, token: &str, namespace: &str) -> String {
    let context = json!({"cluster": "rolecall", "user": "rolecall", "namespace": namespace});
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "rolecall", "cluster": cluster}],
        "users": [{"name": "rolecall", "user": {"token": token}}],
        "contexts": [{"name": "rolecall", "context": context}],
        "current-context": "rolecall",
    });
    format!("{config:#}\n")
}

fn log_name(program: Program) -> String {
    format!("{}.log", program.name())
}
