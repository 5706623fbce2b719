//! `blockinfile`.

use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, Rule, TaskCx};

use super::edit::{self, Edit};
use crate::params::joined;

pub(crate) const BLOCKINFILE: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.blockinfile",
    summary: "Adds, replaces or removes the lines between two markers in a file.",
    params: joined![
        &[
            Param::str("block").alias("content"),
            Param::str("state").choices(&["absent", "present"]).default_str("present"),
            Param::str("marker").default_str("# {mark} ANSIBLE MANAGED BLOCK"),
            Param::str("marker_begin").default_str("BEGIN"),
            Param::str("marker_end").default_str("END"),
            Param::str("insertafter"),
            Param::str("insertbefore"),
            Param::bool("append_newline").default_bool(false),
            Param::bool("prepend_newline").default_bool(false),
            Param::bool("create").default_bool(false),
        ],
        edit::PARAMS,
    ],
    rules: &[Rule::MutuallyExclusive(&["insertbefore", "insertafter"])],
    effect: Effect::Files,
    run: blockinfile,
    ..ModuleSpec::DEFAULT
};

fn blockinfile(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let edit = Edit::open(cx, args)?;
    edit.require("Path")?;
    let is_present = args.str("state") == "present";
    if !is_present && edit.original.is_none() {
        return Ok(Outcome::unchanged().with("msg", format!("File {} not present", edit.place)));
    }
    let argument = |name| edit.argument(name).unwrap_or_default();
    let [begin, end] =
        ["marker_begin", "marker_end"].map(|mark| argument("marker").replace("{mark}", &argument(mark)) + "\n");
    let lines: Vec<&str> = edit.text().split_inclusive('\n').collect();
    let replaced = match [&begin, &end].map(|marker| lines.iter().rposition(|line| line == marker)) {
        [Some(first), Some(last)] => first.min(last)..first.max(last) + 1,
        _ => insertion_point(&edit, args, &lines).map(|at| at..at)?,
    };
    let (above, below) = (&lines[..replaced.start], &lines[replaced.end..]);

    let mut text = above.concat();
    let end_line = |text: &mut String| text.extend((!text.is_empty() && !text.ends_with('\n')).then_some('\n'));
    end_line(&mut text);
    let needs_gap =
        |name, neighbour: Option<&&str>| is_present && args.bool(name) && neighbour.is_some_and(|line| *line != "\n");
    text.extend(needs_gap("prepend_newline", above.last()).then_some('\n'));
    let has_block = is_present && !args.str("block").is_empty();
    if has_block {
        text += &(begin + &argument("block"));
        end_line(&mut text);
        text += &end;
    }
    text.extend(needs_gap("append_newline", below.first()).then_some('\n'));
    text += &below.concat();

    let message = match edit.original {
        None => "File created",
        Some(_) if has_block => "Block inserted",
        Some(_) => "Block removed",
    };
    let saved = edit.save(&text, message)?;
    Ok(saved
        .backup
        .into_iter()
        .fold(saved.outcome.with("diff", saved.diff), |outcome, path| outcome.with("backup_file", path)))
}

fn insertion_point(edit: &Edit<'_>, args: &Args, lines: &[&str]) -> Result<usize, Failure> {
    let (name, is_after) = if args.has("insertbefore") { ("insertbefore", false) } else { ("insertafter", true) };
    let pattern = edit.argument(name).unwrap_or("EOF".into());
    let regex = match (pattern.as_str(), is_after) {
        ("EOF", true) => return Ok(lines.len()),
        ("BOF", false) => return Ok(0),
        _ => edit.regex(&pattern, name)?,
    };
    let is_multiline = pattern
        .strip_prefix("(?")
        .and_then(|rest| rest.split(|letter: char| !letter.is_ascii_lowercase()).next())
        .is_some_and(|flags| flags.contains('m'));
    let line = if is_multiline {
        let found =
            regex.search(edit.text())?.map(|found| if is_after { found.range().end } else { found.range().start });
        found.map(|offset| edit.text()[..offset].matches('\n').count())
    } else {
        lines
            .iter()
            .enumerate()
            .try_fold(None, |last, (at, line)| regex.search(line).map(|found| found.map(|_| at).or(last)))?
    };
    Ok(line.map_or(lines.len(), |at| lines.len().min(at + usize::from(is_after))))
}
