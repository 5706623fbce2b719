//! Filters on paths.

use value::Value;

use super::Filter;
use crate::plugin::Origin::Ansible;
use crate::plugin::{Call, expected};
use crate::{Error, Result, operations, paths};

pub(super) const FILTERS: &[Filter] = &[
    Ansible.plugin(&["basename"], "The last part of a path.", |call| Ok(paths::split(path(call)?).1.into())),
    Ansible.plugin(&["dirname"], "A path without its last part.", |call| Ok(paths::split(path(call)?).0.into())),
    Ansible.plugin(&["splitext"], "A path without its extension, and the extension.", split_extension),
    Ansible.plugin(&["path_join"], "Parts joined into one path.", join),
    Ansible.plugin(&["normpath"], "A path without `.`, `..` and doubled slashes.", |call| {
        Ok(paths::normpath(path(call)?).into())
    }),
    Ansible.plugin(&["realpath"], "The absolute path, with links followed.", |call| {
        let path = paths::on_disk(call.templar.host, &paths::join(".", path(call)?));
        Ok(paths::realpath(&path).to_string_lossy().into())
    }),
    Ansible.plugin(&["relpath"], "The way to a path from a directory.", relative),
    Ansible.plugin(&["commonpath"], "The longest start that some paths share.", common),
    Ansible.plugin(&["expanduser"], "With the home directory in place of `~`.", |call| {
        Ok(paths::expanduser(path(call)?, &|name| call.templar.host.env(name)).into())
    }),
    Ansible.plugin(&["expandvars"], "With environment variables filled in.", |call| {
        Ok(paths::expandvars(path(call)?, &|name| call.templar.host.env(name)).into())
    }),
    Ansible.plugin(&["fileglob"], "The files that match a pattern.", file_glob),
    Ansible
        .plugin(&["win_basename"], "The last part of a Windows path.", |call| Ok(windows_split(path(call)?).1.into())),
    Ansible.plugin(&["win_dirname"], "A Windows path without its last part.", |call| {
        Ok(windows_split(path(call)?).0.into())
    }),
    Ansible.plugin(&["win_splitdrive"], "The drive of a Windows path, and the rest.", |call| {
        Ok(pair(path(call)?.split_at(drive_length(path(call)?))))
    }),
];

const WINDOWS_SEPARATORS: [char; 2] = ['\\', '/'];

fn path(call: Call<'_>) -> Result<&str> {
    call.bind([]).and(call.str())
}

fn pair((first, second): (&str, &str)) -> Value {
    Value::tuple([first.into(), second.into()])
}

fn split_extension(call: Call<'_>) -> Result<Value> {
    let path = path(call)?;
    let name = paths::split(path).1.trim_start_matches('.');
    Ok(pair(path.split_at(path.len() - name.rfind('.').map_or(0, |dot| name.len() - dot))))
}

fn several(call: Call<'_>) -> Result<Vec<String>> {
    let items = operations::sequence(call.alone()?)?.ok_or_else(|| expected("a list of paths", call.input))?;
    if items.is_empty() {
        return Err(Error::new("the list of paths is empty"));
    }
    items.iter().map(|item| item.as_str().map(str::to_owned).ok_or_else(|| expected("a path", item))).collect()
}

fn join(call: Call<'_>) -> Result<Value> {
    match call.alone()? {
        Value::Text(_) => Ok(call.input.clone()),
        _ => Ok(several(call)?.iter().fold(String::new(), |head, tail| paths::join(&head, tail)).into()),
    }
}

fn shared_parts(a: &str, b: &str) -> usize {
    paths::parts(a).zip(paths::parts(b)).take_while(|(a, b)| a == b).count()
}

fn relative(call: Call<'_>) -> Result<Value> {
    let (path, start) = (call.str()?, call.bind(["start"])?[0].optional_str()?.unwrap_or("."));
    if path.is_empty() {
        return Err(Error::new("no path specified"));
    }
    let here = paths::realpath(&call.templar.host.working_dir());
    let [path, start] = [path, start].map(|path| paths::normpath(&paths::join(&here.to_string_lossy(), path)));
    let shared = shared_parts(&path, &start);
    let steps: Vec<_> =
        paths::parts(&start).skip(shared).map(|_| "..").chain(paths::parts(&path).skip(shared)).collect();
    Ok(paths::normpath(&steps.join("/")).into())
}

fn common(call: Call<'_>) -> Result<Value> {
    let all = several(call)?;
    let absolute = all[0].starts_with('/');
    if all.iter().any(|path| path.starts_with('/') != absolute) {
        return Err(Error::new("Can't mix absolute and relative paths"));
    }
    let shared = all.iter().map(|path| shared_parts(path, &all[0])).min().unwrap_or(0);
    Ok([if absolute { "/" } else { "" }, &paths::parts(&all[0]).take(shared).collect::<Vec<_>>().join("/")]
        .concat()
        .into())
}

fn file_glob(call: Call<'_>) -> Result<Value> {
    let here = paths::on_disk(call.templar.host, ".");
    Ok(paths::glob(&here, path(call)?)
        .into_iter()
        .filter(|found| here.join(found).is_file())
        .map(Value::from)
        .collect())
}

/// The length of `C:` or `\\host\share`.
fn drive_length(path: &str) -> usize {
    match path.strip_prefix(WINDOWS_SEPARATORS).and_then(|rest| rest.strip_prefix(WINDOWS_SEPARATORS)) {
        Some(share) => share.match_indices(WINDOWS_SEPARATORS).nth(1).map_or(path.len(), |(end, _)| end + 2),
        None => path.char_indices().nth(1).filter(|(_, letter)| *letter == ':').map_or(0, |(colon, _)| colon + 1),
    }
}

fn windows_split(path: &str) -> (&str, &str) {
    let drive = drive_length(path);
    let (head, tail) = path.split_at(path[drive..].rfind(WINDOWS_SEPARATORS).map_or(drive, |last| drive + last + 1));
    let trimmed = head[drive..].trim_end_matches(WINDOWS_SEPARATORS);
    (if trimmed.is_empty() { head } else { &head[..drive + trimmed.len()] }, tail)
}
