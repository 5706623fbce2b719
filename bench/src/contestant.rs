use std::io;
use std::path::{Path, PathBuf, absolute};

/// A way to run the operator. In the order of the report's columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Who {
    Rolecall,
    /// With a watch that lacks `followReads`.
    Plain,
    Floor,
    Kopf,
    Peer,
    /// One process for each run and no operator around it, so a lower bound on the peer.
    Runner,
}

impl Who {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Rolecall => "rolecall",
            Self::Plain => "rolecall, no followReads",
            Self::Floor => "kube-rs (floor)",
            Self::Kopf => "kopf",
            Self::Peer => "ansible-operator",
            Self::Runner => "ansible-runner (lower bound)",
        }
    }

    pub(crate) fn reads_watches(self) -> bool {
        matches!(self, Self::Rolecall | Self::Plain | Self::Peer)
    }

    /// `usual` samples, or `few` where each takes seconds.
    pub(crate) fn samples(self, usual: usize, few: usize) -> usize {
        if self == Self::Peer { few } else { usual }
    }
}

pub(crate) struct Contestant {
    pub(crate) who: Who,
    pub(crate) program: PathBuf,
}

pub(crate) fn field(rolecall: Option<&Path>, peer: Option<&Path>, python: bool) -> io::Result<Vec<Contestant>> {
    let built = std::env::current_exe()?;
    let rolecall = rolecall.map_or_else(|| Ok(built.with_file_name("rolecall")), absolute)?;
    let entries = [
        Some((Who::Floor, built.with_file_name("floor"))),
        Some((Who::Rolecall, rolecall.clone())),
        Some((Who::Plain, rolecall)),
        python.then(|| (Who::Kopf, crate::home().join("contestants/kopf_operator.py"))),
        peer.map(absolute).transpose()?.map(|peer| (Who::Peer, peer)),
        python.then(|| (Who::Runner, "ansible-runner".into())),
    ];
    Ok(entries.into_iter().flatten().map(|(who, program)| Contestant { who, program }).collect())
}
