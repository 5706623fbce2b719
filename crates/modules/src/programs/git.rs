//! `git`, through the program of that name.

use std::path::{Path, PathBuf};

use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, Rule, TaskCx};
use template::shell_quote;
use value::Map;

use crate::os::child::Output;
use crate::os::paths;

pub(crate) const GIT: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.git",
    summary: "Keeps a directory at a revision of a git repository. Needs the `git` program.",
    params: &[
        Param::str("repo").alias("name").required(),
        Param::path("dest"),
        Param::str("version").default_str("HEAD"),
        Param::str("remote").default_str("origin"),
        Param::str("refspec"),
        Param::str("reference"),
        Param::bool("force").default_bool(false),
        Param::int("depth"),
        Param::bool("clone").default_bool(true),
        Param::bool("update").default_bool(true),
        Param::bool("verify_commit").default_bool(false),
        Param::bool("accept_hostkey"),
        Param::bool("accept_newhostkey"),
        Param::path("key_file"),
        Param::str("ssh_opts"),
        Param::path("executable").default_str("git"),
        Param::bool("bare").default_bool(false),
        Param::bool("recursive").default_bool(true),
        Param::bool("single_branch").default_bool(false),
        Param::bool("track_submodules").default_bool(false),
        Param::path("archive").unsupported(),
        Param::str("archive_prefix").unsupported(),
        Param::list("gpg_allowlist").alias("gpg_whitelist").unsupported(),
        Param::path("separate_git_dir").unsupported(),
        Param::raw("umask").unsupported(),
    ],
    rules: &[Rule::MutuallyExclusive(&["accept_hostkey", "accept_newhostkey"])],
    effect: Effect::Files,
    run: git,
    ..ModuleSpec::DEFAULT
};

struct Git<'a> {
    cx: &'a TaskCx<'a>,
    args: &'a Args,
    url: String,
    dest: PathBuf,
    remote: &'a str,
    version: &'a str,
    depth: Option<String>,
}

/// What `version` names, with the commit that the remote has for it.
enum Wanted {
    Head(String),
    Branch(String),
    Tag(String),
    Commit,
}

fn git(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    // These often come from a resource's spec, and git would take them for options such as `--upload-pack`.
    if let Some(name) =
        ["repo", "version", "remote", "refspec"].into_iter().find(|name| args.str(name).starts_with('-'))
    {
        return Err(Failure::new(format!("`{name}` cannot start with a dash")).at(args.span(name)));
    }
    if !args.has("dest") && args.bool("clone") {
        return Err(Failure::new("the destination directory must be specified unless clone=no"));
    }
    let repo = args.str("repo");
    if let Some(password) = url::Url::parse(repo).ok().as_ref().and_then(url::Url::password) {
        cx.secrets().add(&password.into());
    }
    let git = Git {
        cx,
        args,
        url: if repo.starts_with(['/', '~']) {
            format!("file://{}", cx.environment().expand(repo))
        } else {
            repo.into()
        },
        dest: paths::normalize(&cx.resolve(args.str("dest"))),
        remote: args.str("remote"),
        version: args.str("version"),
        depth: args.opt_int("depth").filter(|depth| *depth != 0).map(|depth| format!("--depth={depth}")),
    };
    let is_cloned = args.has("dest") && git.dest.join(if args.bool("bare") { "config" } else { ".git" }).exists();
    if is_cloned { git.update() } else { git.clone() }
}

impl Git<'_> {
    fn clone(&self) -> Result<Outcome, Failure> {
        let wanted = self.wanted()?;
        let outcome = Outcome::changed().with("before", None::<&str>);
        if self.cx.check_mode() || !self.args.bool("clone") {
            return Ok(outcome.with("after", wanted.commit().unwrap_or(self.version)));
        }
        let mut words =
            if self.args.bool("bare") { vec!["clone", "--bare"] } else { vec!["clone", "--origin", self.remote] };
        match &self.depth {
            Some(_) if matches!(wanted, Wanted::Commit) && !self.args.has("refspec") => self.cx.warn(
                "Ignoring depth argument. Shallow clones are only available for HEAD, branches, tags or in combination with refspec.",
            ),
            depth => words.extend(depth.as_deref()),
        }
        words.extend(self.args.bool("single_branch").then_some("--single-branch"));
        if matches!(wanted, Wanted::Branch(_) | Wanted::Tag(_))
            && (self.depth.is_some() || self.args.bool("single_branch"))
        {
            words.extend(["--branch", self.version]);
        }
        words.extend(self.args.opt_str("reference").into_iter().flat_map(|path| ["--reference", path]));
        let dest = paths::text(&self.dest);
        words.extend(["--", &self.url, &dest]);
        self.run_in(self.cx.cwd(), &words, "")?;

        if self.args.bool("bare") && self.remote != "origin" {
            self.run(&["remote", "add", self.remote, &self.url], "")?;
        }
        if let Some(refspec) = self.args.opt_str("refspec") {
            self.run(&[vec!["fetch"], Vec::from_iter(self.depth.as_deref()), vec![self.remote, refspec]].concat(), "")?;
        }
        self.finish(&wanted, outcome)
    }

    fn update(&self) -> Result<Outcome, Failure> {
        let before = self.head()?;
        let mut outcome = Outcome::unchanged().with("before", &before);
        if !self.args.bool("update") {
            return Ok(outcome.with("after", before));
        }
        let is_edited = !self.args.bool("bare") && !self.run(&["status", "--porcelain", "-uno"], "")?.is_empty();
        if is_edited {
            let message = format!("Local modifications exist in the destination: {}", self.dest.display());
            if !self.args.bool("force") {
                return Err(Failure::new(format!("{message} (force=no).")).with_fields(outcome.fields()));
            }
            if !self.cx.check_mode() {
                self.run(&["reset", "--hard", "HEAD"], "")?;
                outcome = outcome.with("changed", true).with("msg", message);
            }
        }
        let old_url = self.run(&["ls-remote", "--get-url", self.remote], "")?;
        let plain = |url: &str| url.trim_start_matches("file://").trim_end_matches('/').to_owned();
        let has_moved = plain(&old_url) != plain(&self.url);
        outcome.set("remote_url_changed", has_moved);
        let wanted = self.wanted()?;
        if self.cx.check_mode() {
            let after = wanted.commit().unwrap_or(self.version);
            return Ok(outcome.with("changed", has_moved || after != before).with("after", after));
        }
        if has_moved {
            self.run(&["remote", "set-url", self.remote, &self.url], "Failed to set a new url")?;
            outcome.set("changed", true);
        }
        self.fetch(&wanted)?;
        self.finish(&wanted, outcome)
    }

    fn fetch(&self, wanted: &Wanted) -> Result<(), Failure> {
        let (remote, version) = (self.remote, self.version);
        let refspec = self.args.opt_str("refspec").map(str::to_owned);
        let narrow = match (&self.depth, wanted) {
            (None, _) => None,
            _ if refspec.is_some() => refspec.clone(),
            (_, Wanted::Head(_)) => Some(self.head_branch()?),
            (_, Wanted::Branch(_)) => Some(format!("+refs/heads/{version}:refs/remotes/{remote}/{version}")),
            (_, Wanted::Tag(_)) => Some(format!("+refs/tags/{version}:refs/tags/{version}")),
            (_, Wanted::Commit) => None,
        };
        let mut words = vec!["fetch", remote];
        words.extend(self.args.bool("force").then_some("--force"));
        match self.depth.as_deref().zip(narrow.as_deref()) {
            Some((depth, refspec)) => words.extend([depth, refspec]),
            None if self.args.bool("bare") => words.extend(["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]),
            None => words.push("--tags"),
        }
        words.extend(refspec.as_deref().filter(|_| narrow.is_none()));
        self.run(&words, "Failed to download remote objects and refs").map(drop)
    }

    /// Checks the version out, with its submodules.
    fn finish(&self, wanted: &Wanted, mut outcome: Outcome) -> Result<Outcome, Failure> {
        if !self.args.bool("bare") {
            let failed = format!("Failed to checkout {}", self.version);
            let branch = match wanted {
                Wanted::Head(_) => Some(self.head_branch()?),
                Wanted::Branch(_) => Some(self.version.to_owned()),
                Wanted::Tag(_) | Wanted::Commit => None,
            };
            match branch {
                Some(branch) => self.run(
                    &["checkout", "--force", "-B", &branch, &format!("{}/{branch}", self.remote), "--"],
                    &failed,
                )?,
                None => self.run(&["checkout", "--force", self.version, "--"], &failed)?,
            };
            if self.args.bool("recursive") && self.dest.join(".gitmodules").exists() && self.update_submodules()? {
                outcome = outcome.with("changed", true).with("submodules_changed", true);
            }
        }
        if self.args.bool("verify_commit") {
            let is_annotated = self.run(&["cat-file", "-t", self.version], "")? == "tag";
            let failed = format!("Failed to verify GPG signature of commit/tag \"{}\"", self.version);
            self.run(&[if is_annotated { "verify-tag" } else { "verify-commit" }, self.version], &failed)?;
        }
        let after = self.head()?;
        let changed = outcome.is_changed() || outcome.fields()["before"] != *after;
        Ok(outcome.with("changed", changed).with("after", after))
    }

    fn update_submodules(&self) -> Result<bool, Failure> {
        const FAILED: &str = "Failed to init/update submodules";
        let state = || self.run(&["submodule", "status", "--recursive"], FAILED);
        let before = state()?;
        self.run(&["submodule", "sync"], FAILED)?;
        let mut words = vec!["submodule", "update", "--init", "--recursive"];
        words.extend(self.args.bool("track_submodules").then_some("--remote"));
        words.extend(self.args.bool("force").then_some("--force"));
        self.run(&words, FAILED)?;
        Ok(state()? != before)
    }

    fn wanted(&self) -> Result<Wanted, Failure> {
        let [branch, tag, peeled] = [("heads", ""), ("tags", ""), ("tags", "^{}")]
            .map(|(kind, end)| format!("refs/{kind}/{}{end}", self.version));
        let listing =
            self.run_in(self.cx.cwd(), &["ls-remote", "--", &self.url, "HEAD", &branch, &tag, &peeled], "")?;
        let commit =
            |name: &str| listing.lines().find_map(|line| Some(line.strip_suffix(name)?.strip_suffix('\t')?.to_owned()));
        if self.version == "HEAD" {
            return Ok(Wanted::Head(commit("HEAD").unwrap_or_default()));
        }
        let tag = commit(&peeled).or_else(|| commit(&tag)).map(Wanted::Tag);
        Ok(commit(&branch).map(Wanted::Branch).or(tag).unwrap_or(Wanted::Commit))
    }

    fn head(&self) -> Result<String, Failure> {
        self.run(&["rev-parse", "HEAD"], "")
    }

    /// The branch that is checked out, or else the remote's default one.
    fn head_branch(&self) -> Result<String, Failure> {
        let default = format!("refs/remotes/{}/", self.remote);
        let name = self.run(&["symbolic-ref", "HEAD"], "");
        let name =
            name.or_else(|_| self.run(&["symbolic-ref", &format!("{default}HEAD")], "Unable to determine the branch"))?;
        Ok(name.strip_prefix("refs/heads/").or(name.strip_prefix(&default)).unwrap_or(&name).to_owned())
    }

    fn run(&self, words: &[&str], failed: &str) -> Result<String, Failure> {
        self.run_in(&self.dest, words, failed)
    }

    /// What git printed. If it fails, the message is `failed` and git's own words.
    fn run_in(&self, dir: &Path, words: &[&str], failed: &str) -> Result<String, Failure> {
        let mut command = self.cx.command(self.args.str("executable"))?;
        command.args(words).current_dir(dir).env("LC_ALL", "C").env("GIT_TERMINAL_PROMPT", "0");
        let output: Output = super::run(self.cx, command.env("GIT_SSH_COMMAND", self.ssh_command()), b"")?;
        if output.code == 0 {
            return Ok(output.stdout().trim_end().to_owned());
        }
        let separator = if failed.is_empty() { "" } else { ": " };
        let fields: Map = super::fields(&output).with("cmd", format!("git {}", words.join(" ")));
        Err(Failure::new(format!("{failed}{separator}{}", output.stderr().trim_end())).with_fields(&fields))
    }

    fn ssh_command(&self) -> String {
        let variable = |name| self.cx.env_var(name);
        let program = variable("GIT_SSH").or(variable("GIT_SSH_COMMAND")).unwrap_or("ssh");
        let mut line =
            [program, variable("GIT_SSH_OPTS").unwrap_or_default(), self.args.str("ssh_opts"), "-o BatchMode=yes"]
                .join(" ");
        for (name, policy) in [("accept_hostkey", "no"), ("accept_newhostkey", "accept-new")] {
            line.extend(self.args.bool(name).then(|| format!(" -o StrictHostKeyChecking={policy}")));
        }
        let key = self.args.opt_str("key_file").map(|path| paths::text(&self.cx.resolve(path)));
        line.extend(key.map(|path| format!(" -i {} -o IdentitiesOnly=yes", shell_quote(&path))));
        line
    }
}

impl Wanted {
    fn commit(&self) -> Option<&str> {
        match self {
            Self::Head(commit) | Self::Branch(commit) | Self::Tag(commit) => Some(commit),
            Self::Commit => None,
        }
    }
}
