//! `find`.

use std::collections::HashSet;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, ParamType, TaskCx};
use template::regex::{Flags, Regex};
use value::{Map, Value};

use super::{Place, require_utf8, stat};
use crate::os::accounts::Accounts;
use crate::os::{self, digest, mode, paths};

pub(crate) const FIND: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.find",
    summary: "Lists the files that fit a description, each directory's in the order of their names.",
    params: &[
        Param::list("paths").elements(ParamType::Path).alias("name").alias("path").required(),
        Param::list("patterns").elements(ParamType::Str).alias("pattern"),
        Param::list("excludes").elements(ParamType::Str).alias("exclude"),
        Param::bool("use_regex").default_bool(false),
        Param::str("contains"),
        Param::bool("read_whole_file").default_bool(false),
        Param::str("encoding"),
        Param::str("file_type").choices(&["any", "directory", "file", "link"]).default_str("file"),
        Param::str("age"),
        Param::str("age_stamp").choices(&["atime", "ctime", "mtime"]).default_str("mtime"),
        Param::str("size"),
        Param::raw("mode"),
        Param::bool("exact_mode").default_bool(true),
        Param::bool("recurse").default_bool(false),
        Param::int("depth"),
        Param::bool("hidden").default_bool(false),
        Param::bool("follow").default_bool(false),
        Param::bool("get_checksum").default_bool(false),
        Param::int("limit"),
    ],
    effect: Effect::ReadOnly,
    run: find,
    ..ModuleSpec::DEFAULT
};

const SECONDS: [(char, i64); 5] = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('w', 604_800)];
const BYTES: [(char, i64); 5] = [('b', 1), ('k', 1 << 10), ('m', 1 << 20), ('g', 1 << 30), ('t', 1 << 40)];

/// What a file must be like. A negative age or size is an upper bound.
struct Criteria<'a> {
    args: &'a Args,
    age: Option<i64>,
    size: Option<i64>,
    mode: Option<u32>,
}

fn find(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let criteria = Criteria::new(args)?;
    let limit = match args.opt_int("limit") {
        Some(limit @ ..=0) => return Err(Failure::new(format!("limit cannot be {limit} (use None for unlimited)"))),
        limit => limit.map_or(usize::MAX, |limit| limit as usize),
    };
    let deepest =
        if args.bool("recurse") { args.opt_int("depth").filter(|depth| *depth != 0).unwrap_or(i64::MAX) } else { 1 };
    let (users, groups) = (Accounts::users(), Accounts::groups());
    let (mut files, mut skipped, mut examined) = (Vec::new(), Map::new(), 0);
    let mut warnings = Vec::new();

    for root in args.strs("paths").map(|path| Place::new(cx, path)) {
        if !root.is_dir() {
            warnings.push(format!("Skipped '{root}' path due to this access issue: '{root}' is not a directory\n"));
            skipped.insert(&root.written, format!("'{root}' is not a directory"));
            continue;
        }
        let (mut pending, mut visited) = (vec![(root, 1)], HashSet::new());
        while let Some((dir, depth)) = pending.pop().filter(|_| files.len() < limit) {
            cx.cancel().check()?;
            if args.bool("follow") && !visited.insert(paths::realpath(&dir)) {
                continue;
            }
            let names = paths::list(&dir).unwrap_or_else(|error| {
                skipped.insert(&dir.written, format!("{}: '{dir}'", os::errno(&error)));
                Vec::new()
            });
            examined += names.len();
            if depth > deepest {
                continue;
            }
            let (dirs, others): (Vec<_>, Vec<_>) =
                names.iter().map(|name| dir.child(name)).partition(|entry| entry.is_dir());
            for entry in others.iter().chain(&dirs) {
                let Ok(metadata) = entry.symlink_metadata() else { continue };
                if files.len() < limit && criteria.admit(entry, &metadata)? {
                    let mut fields = stat::fields(&paths::normpath(&entry.written), &metadata)
                        .with("gr_name", groups.name_of(metadata.gid()).unwrap_or_default())
                        .with("pw_name", users.name_of(metadata.uid()).unwrap_or_default());
                    if metadata.is_file() && args.bool("get_checksum") {
                        fields.insert("checksum", digest::of_file("sha1", entry).map_err(entry.cannot("read"))?);
                    }
                    files.push(fields);
                }
            }
            let below =
                dirs.into_iter().rev().filter(|dir| args.bool("recurse") && (args.bool("follow") || !dir.is_symlink()));
            pending.extend(below.map(|dir| (dir, depth + 1)));
        }
    }
    let outcome = match warnings.is_empty() {
        false => Outcome::unchanged()
            .with("msg", "Not all paths examined, check warnings for details")
            .with("warnings", warnings),
        true if files.len() == limit => Outcome::unchanged().with("msg", "Limit of matches reached"),
        true => Outcome::unchanged().with("msg", "All paths examined"),
    };
    Ok(outcome
        .with("matched", files.len())
        .with("files", files)
        .with("examined", examined)
        .with("skipped_paths", skipped))
}

impl<'a> Criteria<'a> {
    fn new(args: &'a Args) -> Result<Self, Failure> {
        require_utf8("encoding", args.str("encoding"))?;
        let amount = |name: &str, units: &[(char, i64)]| {
            let Some(written) = args.opt_str(name) else { return Ok(None) };
            let lower = written.to_lowercase();
            let (number, factor) = units
                .iter()
                .find_map(|(unit, factor)| Some((lower.strip_suffix(*unit)?, *factor)))
                .unwrap_or((&lower, 1));
            let amount = number.parse::<i64>().map(|number| Some(number.saturating_mul(factor)));
            amount.map_err(|_| Failure::new(format!("failed to process {name}")).with(name, written))
        };
        let mode = match args.get("mode") {
            Some(Value::Text(written)) => Some(
                mode::parse(written, 0, false)
                    .map_err(|clause| Failure::new(format!("bad symbolic permission for mode: {clause}")))?,
            ),
            Some(other) => {
                let kind = other.type_name();
                return Err(Failure::new(format!(
                    "argument 'mode' is not a string and conversion is not allowed, value is of type {kind}"
                )));
            }
            None => None,
        };
        Ok(Self { args, age: amount("age", &SECONDS)?, size: amount("size", &BYTES)?, mode })
    }

    fn admit(&self, entry: &Place, metadata: &Metadata) -> Result<bool, Failure> {
        let (args, name) = (self.args, paths::basename(&entry.written));
        let within = |bound: Option<i64>, amount: f64| {
            bound.is_none_or(|bound| if bound < 0 { amount <= -(bound as f64) } else { amount >= bound as f64 })
        };
        let [accessed, modified, changed] = stat::times(metadata);
        let stamp = match args.str("age_stamp") {
            "atime" => accessed,
            "ctime" => changed,
            _ => modified,
        };
        let is_of_type = match args.str("file_type") {
            "directory" => metadata.is_dir(),
            "file" => metadata.is_file(),
            "link" => metadata.is_symlink(),
            _ => true,
        };
        let bits = metadata.mode() & mode::BITS;
        Ok(is_of_type
            && (args.bool("hidden") || !name.starts_with('.'))
            && (args.list("patterns").is_empty() || self.is_named("patterns", name)?)
            && !self.is_named("excludes", name)?
            && within(self.age, jiff::Timestamp::now().as_duration().as_secs_f64() - stamp)
            && (!metadata.is_file() || within(self.size, metadata.len() as f64))
            && self.mode.is_none_or(|mode| if args.bool("exact_mode") { bits == mode } else { bits & mode != 0 })
            && (args.str("file_type") != "file" || self.has_content(entry)?))
    }

    fn is_named(&self, list: &str, name: &str) -> Result<bool, Failure> {
        self.args.strs(list).try_fold(false, |found, pattern| match self.args.bool("use_regex") {
            true => Ok(found || Regex::new(pattern, Flags::default())?.match_start(name)?.is_some()),
            false => Ok(found || paths::matches(pattern, name)),
        })
    }

    fn has_content(&self, file: &Place) -> Result<bool, Failure> {
        let Some(pattern) = self.args.opt_str("contains") else { return Ok(true) };
        let (regex, content) = (Regex::new(pattern, Flags::default())?, os::read(file).unwrap_or_default());
        let text = String::from_utf8_lossy(&content).replace("\r\n", "\n");
        if self.args.bool("read_whole_file") {
            return Ok(regex.search(&text)?.is_some());
        }
        text.split_inclusive('\n').try_fold(false, |found, line| Ok(found || regex.match_start(line)?.is_some()))
    }
}
