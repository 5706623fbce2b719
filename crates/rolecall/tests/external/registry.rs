//! A real image registry on loopback, which asks for a password.

use std::net::TcpStream;
use std::process::Command;

use testbed::{Keeper, Port, eventually, json};

pub(crate) const CREDENTIALS: &str = "builder:open sesame";
const HTPASSWD: &str = "builder:$2b$04$3me7O14PRvfNrgIqbVX0qeQ4FZHLro4xaZAshLvzFp.Oys//KX43W\n";

pub(crate) struct Registry {
    pub(crate) address: Port,
    /// Its folder serves as the `DOCKER_CONFIG` of a user who has signed in.
    pub(crate) keeper: Keeper,
}

impl Registry {
    pub(crate) fn start() -> Self {
        let (address, keeper) = (Port::reserve().unwrap(), Keeper::new("registry").unwrap());
        let settings = json!({
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": keeper.dir().join("storage")}},
            "http": {"addr": address.to_string()},
            "auth": {"htpasswd": {"realm": "test", "path": keeper.write("htpasswd", HTPASSWD).unwrap()}},
        });
        let settings = keeper.write("registry.yml", settings.to_string()).unwrap();
        #[expect(clippy::zombie_processes, reason = "the keeper ends it")]
        keeper.spawn(Command::new("docker-registry").arg("serve").arg(settings), "registry.log").unwrap();
        let signed_in = json!({"auths": {address.to_string(): {"auth": "YnVpbGRlcjpvcGVuIHNlc2FtZQ=="}}});
        keeper.write("config.json", signed_in.to_string()).unwrap();
        eventually("the registry", || TcpStream::connect(address.to_string()).is_ok());
        Self { address, keeper }
    }
}
