//! `k8s_cp`: copies files to and from a container, by running `tar` and `cat` in it.

use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};

use cluster::ExecOutput;
use engine::{Args, Effect, Failure, Literal, ModuleSpec, Outcome, Param, Rule, TaskCx};

use super::api::Api;
use super::exec::{CONTAINER, Container};
use super::failure;
use super::params::{GROUPS, with_connection};

pub(super) const K8S_CP: ModuleSpec = ModuleSpec {
    name: "kubernetes.core.k8s_cp",
    aliases: &["community.kubernetes.k8s_cp"],
    summary: "Copies files and directories to or from a Pod's container.",
    params: with_connection!(CONTAINER, OWN),
    rules: &[
        Rule::MutuallyExclusive(&["local_path", "content"]),
        Rule::RequiredOneOf(&["local_path", "content"]),
        Rule::RequiredIf("state", Literal::Str("from_pod"), &["local_path"]),
    ],
    groups: GROUPS,
    effect: Effect::External,
    run,
    ..ModuleSpec::DEFAULT
};

const OWN: [Param; 5] = [
    Param::path("remote_path").required(),
    Param::path("local_path"),
    Param::str("content"),
    Param::str("state").choices(&["to_pod", "from_pod"]).default_str("to_pod"),
    Param::bool("no_preserve").default_bool(false),
];

/// `tar` reads whole records, and an older server cannot tell it that the input has ended.
const TAR_RECORD: usize = 10240;
/// For an image without `find`.
const LIST_FILES: &str = r#"list() {
  for f in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    if [ -L "$f" ]; then :; elif [ -d "$f" ]; then (list "$f"); elif [ -f "$f" ]; then printf '%s\0' "$f"; fi
  done
}; list "$1""#;

fn run(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let api = Api::open(cx, args)?;
    let pods = api.resource("v1", "Pod")?;
    let container =
        Container { api: &api, pod: pods.at(args.str("namespace"), args.str("pod")), name: args.str("container") };
    check(&container)?;
    if args.str("state") == "to_pod" { upload(&container, args) } else { download(&container, args) }
}

fn check(&Container { api, pod, name }: &Container<'_>) -> Result<(), Failure> {
    let start = format!("Namespace={} Kind=Pod Name={}: Failed requested object", pod.namespace, pod.name);
    let pod = api.get(pod.live()).map_err(|error| failure::with_status(&start, &error))?;
    let all = ["initContainerStatuses", "containerStatuses"].map(|list| pod["status"][list].items()).concat();
    let problem = match all.iter().find(|status| status["name"] == name) {
        None if name.is_empty() && all.len() > 1 => {
            "Pod contains more than 1 container, option 'container' should be set".into()
        }
        None if !name.is_empty() => format!("Pod has no container {name}"),
        Some(status) if !status["started"].is_truthy() => format!("Pod container {name} is not started"),
        _ => return Ok(()),
    };
    Err(Failure::new(problem))
}

fn test(container: &Container<'_>, flag: &str, path: &str) -> Result<bool, Failure> {
    Ok(container.run(&["test", flag, path], None)?.exit_code == Some(0))
}

fn upload(container: &Container<'_>, args: &Args) -> Result<Outcome, Failure> {
    let (cx, remote) = (container.api.cx, args.str("remote_path"));
    let local = args.opt_str("local_path").map(|path| find_local(cx, path)).transpose()?;
    let mut target = PathBuf::from(remote.trim_matches('/'));
    if test(container, "-d", remote)? {
        if local.is_none() {
            return Err(Failure::new("When content is specified, remote path should not be an existing directory"));
        }
        // With a slash at its end, a directory stands for what is in it.
        target.push(args.str("local_path").rsplit('/').next().unwrap_or(""));
    }
    if !cx.check_mode() {
        let archive = archive(&target, local.as_deref(), args.str("content"))
            .map_err(|error| Failure::new(format!("Failed to copy object due to: {error}")))?;
        let mut command = vec!["tar"];
        command.extend(["--no-same-permissions", "--no-same-owner"].iter().filter(|_| args.bool("no_preserve")));
        command.extend(["-xmf", "-"]);
        command.extend(["-C", "/"].iter().filter(|_| remote.starts_with('/')));
        let output = container.run(&command, Some(&archive))?;
        // An older server gives no verdict if we had to hang up.
        let cause = complaint(&output);
        if output.exit_code != Some(0) && !cause.is_empty() {
            let failure = Failure::new(format!("Failed to copy local file/directory into Pod due to: {cause}"));
            return Err(failure.with("command", command));
        }
    }
    let sentence = match args.opt_str("local_path") {
        Some(local) => format!("{local} successfully copied into remote Pod into {remote}"),
        None => format!("Content successfully copied into {remote} on remote Pod"),
    };
    Ok(Outcome::changed().with("result", sentence))
}

fn find_local(cx: &TaskCx<'_>, path: &str) -> Result<PathBuf, Failure> {
    let found = Some(cx.resolve(path)).filter(|path| path.exists()).or_else(|| cx.find_file("files", path).ok());
    found.ok_or_else(|| Failure::new(format!("{path} does not exist in local filesystem")))
}

fn archive(target: &Path, local: Option<&Path>, content: &str) -> io::Result<Vec<u8>> {
    let mut builder = tar::Builder::new(Vec::new());
    builder.follow_symlinks(false);
    match local {
        Some(local) if local.is_dir() => builder.append_dir_all(target, local)?,
        Some(local) => builder.append_path_with_name(local, target)?,
        None => {
            let mut header = tar::Header::new_gnu();
            header.set_size(content.len() as u64);
            header.set_mode(0o600);
            header.set_uid(rustix::process::geteuid().as_raw().into());
            header.set_gid(rustix::process::getegid().as_raw().into());
            header.set_mtime(0);
            builder.append_data(&mut header, target, content.as_bytes())?;
        }
    }
    let mut archive = builder.into_inner()?;
    archive.resize(archive.len().next_multiple_of(TAR_RECORD), 0);
    Ok(archive)
}

fn download(container: &Container<'_>, args: &Args) -> Result<Outcome, Failure> {
    let (cx, remote) = (container.api.cx, args.str("remote_path"));
    let local = cx.resolve(args.str("local_path"));
    if !test(container, "-e", remote)? {
        return Err(Failure::new(format!("{remote} does not exist in remote pod filesystem")));
    }
    let files = match test(container, "-d", remote)? {
        true => places(remote, &local, list_files(container, remote)?)?,
        false => vec![(remote.to_owned(), local)],
    };
    if files.is_empty() {
        let warning = format!("No file found from directory '{remote}' into remote Pod.");
        return Ok(Outcome::unchanged().with("warning", warning));
    }
    for (file, place) in files.iter().filter(|_| !cx.check_mode()) {
        let content = output(container, &["cat", file])?;
        let written = place.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(place, content));
        written.map_err(|error| Failure::io("write", place, error))?;
    }
    let sentence = format!("{remote} successfully copied locally into {}", args.str("local_path"));
    Ok(Outcome::changed().with("result", sentence))
}

fn list_files(container: &Container<'_>, directory: &str) -> Result<Vec<String>, Failure> {
    let listing = output(container, &["find", directory, "-type", "f", "-print0"])
        .or_else(|_| output(container, &["/bin/sh", "-c", LIST_FILES, "sh", directory]))?;
    Ok(String::from_utf8_lossy(&listing).split_terminator('\0').map(str::to_owned).collect())
}

/// Where each file goes. As with `cp`, a directory that exists receives the copy under its own name, unless that name
/// ends in a slash. The container chose the names, so none may lead elsewhere.
fn places(remote: &str, local: &Path, files: Vec<String>) -> Result<Vec<(String, PathBuf)>, Failure> {
    let name = remote.rsplit('/').next().filter(|name| local.is_dir() && *name != "..");
    let root = local.join(name.unwrap_or(""));
    let place = |file: String| {
        let below = Path::new(&file).strip_prefix(remote).ok();
        match below.filter(|below| below.components().all(|part| matches!(part, Component::Normal(_)))) {
            Some(below) => Ok((file.clone(), root.join(below))),
            None => Err(Failure::new(format!("Failed to copy file from Pod: {file} is not inside {remote}"))),
        }
    };
    files.into_iter().map(place).collect()
}

fn output(container: &Container<'_>, command: &[&str]) -> Result<Vec<u8>, Failure> {
    let output = container.run(command, None)?;
    if output.exit_code == Some(0) {
        return Ok(output.stdout);
    }
    Err(Failure::new(format!("Failed to copy file from Pod: {}", complaint(&output))))
}

fn complaint(output: &ExecOutput) -> String {
    format!("{}{}", String::from_utf8_lossy(&output.stderr), output.message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_from_the_container_cannot_lead_out_of_the_target() {
        let place = |file: &str| places("/data", Path::new("/no/such/place"), vec![file.into()]);
        assert_eq!(place("/data/a/b").unwrap()[0].1, Path::new("/no/such/place/a/b"));
        assert!(place("/data/../b").is_err());
        assert!(place("/elsewhere").is_err());
    }
}
