//! `script` and `raw`: a shell runs the line, and its output comes back untrimmed.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use engine::{Args, Failure, ModuleSpec, Outcome, Param, TaskCx};
use template::shell_quote;

use super::SHELL;
use crate::files;
use crate::os::paths;

pub(crate) const SCRIPT: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.script",
    summary: "Runs a script from the role's `files`.",
    params: &[
        Param::str("cmd").alias("_raw_params").required(),
        Param::str("creates"),
        Param::str("removes"),
        Param::str("chdir"),
        Param::str("executable"),
        Param::bool("decrypt").default_bool(true),
    ],
    free_form: true,
    run: script,
    ..ModuleSpec::DEFAULT
};

pub(crate) const RAW: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.raw",
    summary: "Runs a command line in `/bin/sh`, with no options.",
    params: &[Param::str("_raw_params").required(), Param::str("executable").default_str(SHELL)],
    free_form: true,
    supports_check_mode: false,
    run: |cx, args| run_line(cx, args.str("executable"), args.str("_raw_params"), cx.cwd()),
    ..ModuleSpec::DEFAULT
};

fn script(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    if let Some(path) = args.opt_str("creates").filter(|path| !path.is_empty() && cx.resolve(path).exists()) {
        return Ok(Outcome::skipped(format!("{path} exists, matching creates option")));
    }
    if let Some(path) = args.opt_str("removes").filter(|path| !path.is_empty() && !cx.resolve(path).exists()) {
        return Ok(Outcome::skipped(format!("{path} does not exist, matching removes option")));
    }
    let dir = args.str("chdir");
    if !dir.is_empty() && !dir.starts_with('/') {
        return Err(Failure::new(format!("chdir {dir} must be an absolute path for a Unix-aware remote node")));
    }
    let line = args.str("cmd").trim();
    let name = super::split(line)?.into_iter().next().ok_or_else(|| Failure::new("no script given"))?;
    let source = cx.find_file("files", &name)?;
    if cx.check_mode() {
        let is_foreseeable = args.has("creates") || args.has("removes");
        return Ok(if is_foreseeable {
            Outcome::changed()
        } else {
            Outcome::skipped("Check mode is not supported for this task.")
        });
    }

    // The project's own file may be encrypted, or not executable.
    let content = files::source_content(cx, &source, args.bool("decrypt"))?;
    let scratch =
        cluster::Scratch::new().map_err(|error| Failure::io("make a directory in", &std::env::temp_dir(), error))?;
    let copy = scratch
        .path()
        .join(paths::basename(&name).replace(|letter: char| shell_quote(&letter.to_string()).len() > 1, "_"));
    let written = fs::write(&copy, content).and_then(|()| fs::set_permissions(&copy, PermissionsExt::from_mode(0o700)));
    written.map_err(|error| Failure::io("write", &copy, error))?;
    let line = format!("{} {}", args.str("executable"), line.replacen(&name, &paths::text(&copy), 1));
    run_line(cx, SHELL, &line, &cx.resolve(dir))
}

fn run_line(cx: &TaskCx<'_>, shell: &str, line: &str, dir: &Path) -> Result<Outcome, Failure> {
    let output = super::run(cx, cx.command(shell)?.args(["-c", line]).current_dir(dir), b"")?;
    let result = super::fields(&output).with("changed", true);
    if output.code == 0 { Ok(result.into()) } else { Err(Failure::new("non-zero return code").with_fields(&result)) }
}
