use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use crate::{Json, json};

/// One request, as the API server's audit log has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    pub user: String,
    /// A Kubernetes verb: `get`, `list`, `watch`, `create`, `update`, `patch`, `delete` or `deletecollection`.
    pub verb: String,
    pub group: String,
    /// As RBAC spells it (`pods`, `pods/status`). Empty for discovery and other paths that are no resource.
    pub resource: String,
    pub namespace: String,
    pub name: String,
    pub uri: String,
    pub code: u16,
    /// RBAC refused it. Admission can answer 403 too.
    pub forbidden: bool,
}

impl Call {
    /// Whether it asked to change something that is stored. Dry runs and access or token reviews do not.
    pub fn is_write(&self) -> bool {
        matches!(&*self.verb, "create" | "update" | "patch" | "delete" | "deletecollection")
            && !matches!(&*self.group, "authorization.k8s.io" | "authentication.k8s.io")
            && !self.uri.contains("dryRun=")
    }

    fn from_event(event: &Json) -> Option<Self> {
        // A watch is logged when it starts and again when it ends.
        let code = event["responseStatus"]["code"].as_u64().unwrap_or_default() as u16;
        let long_running = event["verb"] == "watch" || code == 101;
        if long_running != (event["stage"] == "ResponseStarted") {
            return None;
        }
        let text = |value: &Json| value.as_str().unwrap_or_default().to_owned();
        let target = &event["objectRef"];
        let resource = match target["subresource"].as_str() {
            Some(subresource) => format!("{}/{subresource}", text(&target["resource"])),
            None => text(&target["resource"]),
        };
        Some(Self {
            user: text(&event["user"]["username"]),
            verb: text(&event["verb"]),
            group: text(&target["apiGroup"]),
            resource,
            namespace: text(&target["namespace"]),
            name: text(&target["name"]),
            uri: text(&event["requestURI"]),
            code,
            forbidden: event["annotations"]["authorization.k8s.io/decision"] == "forbid",
        })
    }
}

/// Records what service accounts do, which leaves out the administrator and the cluster's own controllers.
pub(crate) fn policy() -> Json {
    let rule =
        json!({"level": "Metadata", "userGroups": ["system:serviceaccounts"], "omitStages": ["RequestReceived"]});
    json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [rule]})
}

/// The calls read so far. Each line of the log is parsed once.
#[derive(Default)]
pub(crate) struct AuditLog {
    offset: u64,
    calls: Vec<Call>,
}

impl AuditLog {
    pub(crate) fn read(&mut self, path: &Path) -> io::Result<&[Call]> {
        let mut file = BufReader::new(File::open(path)?);
        file.seek(SeekFrom::Start(self.offset))?;
        let mut line = Vec::new();
        while file.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            self.offset += line.len() as u64;
            self.calls.extend(serde_json::from_slice(&line).ok().as_ref().and_then(Call::from_event));
            line.clear();
        }
        Ok(&self.calls)
    }
}
