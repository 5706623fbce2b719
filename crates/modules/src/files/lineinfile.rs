//! `lineinfile`.

use std::sync::Arc;

use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, Rule, TaskCx};
use template::regex::Regex;

use super::edit::{self, Edit};
use crate::params::joined;

pub(crate) const LINEINFILE: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.lineinfile",
    summary: "Adds, replaces or removes one line of a file.",
    params: joined![
        &[
            Param::str("line").alias("value"),
            Param::str("state").choices(&["absent", "present"]).default_str("present"),
            Param::str("regexp").alias("regex"),
            Param::str("search_string"),
            Param::str("insertafter"),
            Param::str("insertbefore"),
            Param::bool("backrefs").default_bool(false),
            Param::bool("firstmatch").default_bool(false),
            Param::bool("create").default_bool(false),
        ],
        edit::PARAMS,
    ],
    rules: &[
        Rule::MutuallyExclusive(&["insertbefore", "insertafter"]),
        Rule::MutuallyExclusive(&["regexp", "search_string"]),
        Rule::MutuallyExclusive(&["backrefs", "search_string"]),
    ],
    effect: Effect::Files,
    run: lineinfile,
    ..ModuleSpec::DEFAULT
};

/// How the task recognises its line.
enum Needle {
    Pattern(Arc<Regex>),
    Part(String),
}

fn lineinfile(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let edit = Edit::open(cx, args)?;
    let pattern = edit.argument("regexp").map(|pattern| edit.regex(&pattern, "regexp")).transpose()?;
    let needle = pattern.map(Needle::Pattern).or(edit.argument("search_string").map(Needle::Part));
    let line = edit.argument("line");
    let mut lines: Vec<String> = edit.text().split_inclusive('\n').map(str::to_owned).collect();

    let saved = if args.str("state") == "present" {
        if args.bool("backrefs") && !args.has("regexp") {
            return Err(Failure::new("regexp is required with backrefs=true"));
        }
        let line = line.ok_or_else(|| Failure::new("line is required with state=present"))?;
        edit.require("Destination")?;
        let message = place_line(&edit, args, &mut lines, needle.as_ref(), &line)?;
        edit.save(&lines.concat(), message)?
    } else {
        if needle.is_none() && line.is_none() {
            return Err(Failure::new("one of line, search_string, or regexp is required with state=absent"));
        }
        if edit.original.is_none() {
            return Ok(Outcome::unchanged().with("msg", "file not present"));
        }
        let (mut kept, mut found) = (String::new(), 0);
        for old in &lines {
            let is_it = needle.as_ref().map_or(Ok(Some(bare(old)) == line.as_deref()), |needle| needle.is_in(old))?;
            if is_it { found += 1 } else { kept += old }
        }
        let mut saved = edit.save(&kept, &format!("{found} line(s) removed"))?;
        saved.outcome.set("found", found);
        saved
    };
    Ok(saved.outcome.with("backup", saved.backup.unwrap_or_default()).with("diff", saved.diff))
}

/// Gives the message for what it did.
fn place_line(
    edit: &Edit<'_>,
    args: &Args,
    lines: &mut Vec<String>,
    needle: Option<&Needle>,
    line: &str,
) -> Result<&'static str, Failure> {
    let first = args.bool("firstmatch");
    let matched = needle.map(|needle| needle.position(lines, first)).transpose()?.flatten();
    let (anchor_name, is_after) =
        if args.has("insertbefore") { ("insertbefore", false) } else { ("insertafter", true) };
    let anchor = edit.argument(anchor_name).filter(|anchor| !anchor.is_empty()).unwrap_or("EOF".into());
    let anchored = match anchor.as_str() {
        "BOF" | "EOF" => None,
        pattern => Needle::Pattern(edit.regex(pattern, anchor_name)?).position(lines, first)?,
    };
    // With `firstmatch`, Ansible looks no further than the anchor for a line that is there already.
    let searched = anchored.filter(|_| first).map_or(lines.len(), |at| at + 1);
    if let Some(at) = matched.or_else(|| lines[..searched].iter().rposition(|old| bare(old) == line)) {
        let found = match needle {
            Some(Needle::Pattern(regex)) if args.bool("backrefs") => regex.search(&lines[at])?,
            _ => None,
        };
        let mut new = found.map_or_else(|| Ok(line.to_owned()), |found| found.expand(line))?;
        new.extend((!new.ends_with('\n')).then_some('\n'));
        lines[at] = new;
        return Ok("line replaced");
    }
    let at = if anchor == "BOF" { 0 } else { anchored.map_or(lines.len(), |at| at + usize::from(is_after)) };
    if args.bool("backrefs") || (is_after && anchored.is_some() && lines.get(at).is_some_and(|next| bare(next) == line))
    {
        return Ok("");
    }
    if let Some(previous) = lines[..at].last_mut().filter(|previous| !previous.ends_with(['\n', '\r'])) {
        previous.push('\n');
    }
    lines.insert(at, format!("{line}\n"));
    Ok("line added")
}

impl Needle {
    fn is_in(&self, line: &str) -> Result<bool, Failure> {
        match self {
            Self::Pattern(regex) => Ok(regex.search(line)?.is_some()),
            Self::Part(part) => Ok(line.contains(part)),
        }
    }

    /// The last line that has it, or the first.
    fn position(&self, lines: &[String], first: bool) -> Result<Option<usize>, Failure> {
        let mut order = (0..lines.len()).map(|step| if first { step } else { lines.len() - 1 - step });
        order.find_map(|at| self.is_in(&lines[at]).map(|found| found.then_some(at)).transpose()).transpose()
    }
}

fn bare(line: &str) -> &str {
    line.trim_end_matches(['\r', '\n'])
}
