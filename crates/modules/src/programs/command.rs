//! `command` and `shell`.

use std::process::Command;

use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, ParamType, TaskCx};
use value::{DateTime, Map, Value, python};

use super::SHELL;
use crate::os::{self, paths};

const PARAMS: &[Param] = &[
    Param::str("cmd").alias("_raw_params"),
    Param::list("argv").elements(ParamType::Str),
    Param::path("chdir"),
    Param::str("executable"),
    Param::bool("expand_argument_vars").default_bool(true),
    Param::path("creates"),
    Param::path("removes"),
    Param::str("stdin"),
    Param::bool("stdin_add_newline").default_bool(true),
    Param::bool("strip_empty_ends").default_bool(true),
    // Retired in Ansible 2.14, and never more than a hint. Roles of that age are full of it.
    Param::bool("warn"),
];

pub(crate) const COMMAND: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.command",
    summary: "Runs a program, without a shell.",
    params: PARAMS,
    free_form: true,
    effect: Effect::ReadOnly,
    run: |cx, args| execute(cx, args, false),
    ..ModuleSpec::DEFAULT
};

pub(crate) const SHELL_COMMAND: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.shell",
    summary: "Runs a command line in `/bin/sh`.",
    run: |cx, args| execute(cx, args, true),
    ..COMMAND
};

fn execute(cx: &TaskCx<'_>, args: &Args, in_shell: bool) -> Result<Outcome, Failure> {
    let unset = ["rc", "cmd", "start", "end", "delta"].map(|name| (name, Value::None));
    let mut result = Map::new().with("changed", false).with("stdout", "").with("stderr", "");
    result.extend(unset);
    let line = args.str("cmd");
    let words = match (line.trim().is_empty(), args.list("argv").is_empty()) {
        (true, true) => return Err(Failure::new("no command given").with_fields(&result).with("rc", 256)),
        (false, false) => {
            return Err(Failure::new("only command or argv can be given, not both")
                .with_fields(&result)
                .with("rc", 256));
        }
        (true, false) => args.strs("argv").map(str::to_owned).collect(),
        (false, true) if in_shell => Vec::new(),
        (false, true) => super::split(line)?,
    };
    result.insert("cmd", if words.is_empty() { Value::from(line) } else { words.clone().into() });

    let dir = cx.resolve(args.str("chdir"));
    if let Err(error) = dir.join(".").metadata() {
        let cause = format!("{}: b'{}'", os::errno(&error), args.str("chdir"));
        return Err(Failure::new(format!("Unable to change directory before execution: {cause}")).with_fields(&result));
    }
    let exists =
        |name| args.opt_str(name).filter(|path| !path.is_empty()).map(|path| !paths::glob(&dir, path).is_empty());
    let excuse = match (exists("creates"), exists("removes")) {
        (Some(true), _) => Some((args.str("creates"), "exists")),
        (_, Some(false)) => Some((args.str("removes"), "does not exist")),
        _ => None,
    };
    if let Some((path, state)) = excuse {
        let did = if cx.check_mode() { "Would" } else { "Did" };
        let result = result.with("rc", 0).with("stdout", format!("skipped, since {path} {state}"));
        return Ok(result.with("msg", format!("{did} not run command since '{path}' {state}")).into());
    }
    if cx.check_mode() {
        let is_foreseeable = args.has("creates") || args.has("removes");
        let result = result.with("rc", 0).with("msg", "Command would have run if not in check mode");
        return Ok(result.with(if is_foreseeable { "changed" } else { "skipped" }, true).into());
    }

    cx.permit(Effect::External)?;
    let mut command = if in_shell { shell(cx, args, &words) } else { direct(cx, args, &words) }?;
    let mut input = args.str("stdin").to_owned();
    input.extend((!input.is_empty() && args.bool("stdin_add_newline")).then_some('\n'));
    let start = now();
    let output = super::run(cx, command.current_dir(dir), input.as_bytes());
    let output =
        output.map_err(|failure| failure.with("cmd", if in_shell { line.to_owned() } else { quoted(&words) }))?;
    let end = now();

    let ends: &[char] = if args.bool("strip_empty_ends") { &['\r', '\n'] } else { &[] };
    let result = result
        .with("changed", true)
        .with("stdout", output.stdout().trim_end_matches(ends))
        .with("stderr", output.stderr().trim_end_matches(ends))
        .with("rc", output.code)
        .with("start", start.to_text())
        .with("end", end.to_text())
        .with("delta", python::sub(&end, &start)?.to_text());
    match output.code {
        0 => Ok(result.with("msg", "").into()),
        _ => Err(Failure::new("non-zero return code").with_fields(&result)),
    }
}

fn shell(cx: &TaskCx<'_>, args: &Args, words: &[String]) -> Result<Command, Failure> {
    let mut command = cx.command(args.opt_str("executable").filter(|name| !name.is_empty()).unwrap_or(SHELL))?;
    command.arg("-c").arg(if words.is_empty() { args.str("cmd").to_owned() } else { quoted(words) });
    Ok(command)
}

fn direct(cx: &TaskCx<'_>, args: &Args, words: &[String]) -> Result<Command, Failure> {
    if args.has("executable") {
        cx.warn("the parameter 'executable' is not supported with the 'command' module, and is not used");
    }
    if !args.bool("expand_argument_vars") || !words.iter().any(|word| word.contains(['$', '~'])) {
        return super::from_words(cx, words);
    }
    let environment = super::child_environment(cx)?;
    super::from_words(cx, &words.iter().map(|word| environment.expand(word)).collect::<Vec<_>>())
}

fn quoted(words: &[String]) -> String {
    words.iter().map(|word| template::shell_quote(word)).collect::<Vec<_>>().join(" ")
}

fn now() -> Value {
    DateTime::naive(jiff::Zoned::now().datetime()).into()
}
