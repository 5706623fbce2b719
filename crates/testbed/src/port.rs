use std::fmt;
use std::net::Ipv4Addr;

use tokio::net::TcpSocket;

use crate::{Error, Result};

/// A free loopback port that stays ours, even while the server that uses it restarts.
///
/// Linux hands a bound port to nobody who asks for "any port", yet lets a server that names it listen there as long as
/// both sides set `SO_REUSEADDR`, which Go, Rust and Python's servers do. Prints as `127.0.0.1:PORT`.
pub struct Port {
    number: u16,
    _reservation: Option<TcpSocket>,
}

impl Port {
    pub fn reserve() -> Result<Self> {
        let reserve = || {
            let socket = TcpSocket::new_v4()?;
            socket.set_reuseaddr(true)?;
            socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
            let number = socket.local_addr()?.port();
            Ok(Self { number, _reservation: cfg!(target_os = "linux").then_some(socket) })
        };
        reserve().map_err(|err: std::io::Error| Error::cannot("find a free loopback port", err))
    }

    pub fn number(&self) -> u16 {
        self.number
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "127.0.0.1:{}", self.number)
    }
}
