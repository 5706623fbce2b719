//! Inventories as INI, as YAML, or as a list of hosts.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use value::yaml::Node;
use value::{Diagnostic, Map, Source, Span, Value, python};

use super::{Inventory, VarsDir};
use crate::load::{Library, LoadError, entries};

impl Inventory {
    pub(super) fn read(&mut self, library: &Library, source: &Path) -> Result<(), LoadError> {
        if !source.exists() {
            // Ansible only warns of an inventory that is missing, and goes on with the implicit localhost.
            let name = source.file_name().unwrap_or_default().to_string_lossy();
            for host in name.split(',').map(str::trim).filter(|host| name.contains(',') && !host.is_empty()) {
                self.add_host(host, &Map::new());
            }
            return Ok(());
        }
        let (dir, files) = match source.is_dir() {
            true => (source, entries(source)),
            false => (source.parent().unwrap_or(source), vec![source.to_owned()]),
        };
        self.vars_dirs.push(Arc::new(VarsDir::load(library, dir)?));
        let is_other = |path: &Path| {
            path.extension().is_some_and(|found| {
                ["md", "txt", "rst", "cfg", "bak", "orig", "retry"].iter().any(|other| found == *other)
            }) || path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        };
        for file in files.iter().filter(|file| *file == source || file.is_file() && !is_other(file)) {
            self.read_file(library, file)?;
        }
        Ok(())
    }

    fn read_file(&mut self, library: &Library, path: &Path) -> Result<(), LoadError> {
        let source = Source::read(path)?;
        let is_executable = path.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o111 != 0);
        let is_named_yaml =
            path.extension().is_some_and(|found| ["yml", "yaml", "json"].iter().any(|known| found == *known));
        let document = match library.document(path) {
            Err(error) if is_named_yaml => return Err(error),
            document => document.ok().filter(|document| document.as_map().is_some()),
        };
        if is_executable && source.text().starts_with("#!")
            || document.as_ref().is_some_and(|node| node.get("plugin").is_some())
        {
            let error =
                Diagnostic::error("rolecall does not support inventory scripts or plugins").at(&Span::whole(&source));
            return Err(error.hint("tasks run only on localhost; give an INI or YAML inventory, or none").into());
        }
        match document {
            Some(groups) => self.read_groups(&groups, None),
            None => self.read_ini(&source)?,
        }
        Ok(())
    }

    fn read_groups(&mut self, groups: &Node, parent: Option<&str>) {
        for (name, group) in groups.as_map().unwrap_or_default() {
            let name = name.value.to_text();
            self.add_child(parent.unwrap_or("all"), &name);
            self.groups
                .entry(name.clone())
                .or_default()
                .vars
                .extend(group.value["vars"].as_map().into_iter().flatten());
            for (host, vars) in group.value["hosts"].as_map().into_iter().flatten() {
                self.add_host(&host.to_text(), &vars.as_map().cloned().unwrap_or_default());
                self.add_to_group(&name, &host.to_text());
            }
            group.get("children").into_iter().for_each(|children| self.read_groups(children, Some(&name)));
        }
    }

    fn read_ini(&mut self, source: &Arc<Source>) -> Result<(), Diagnostic> {
        let (mut group, mut section) = ("ungrouped", "hosts");
        for line in source.text().trim_start_matches('\u{feff}').lines().map(str::trim) {
            let start = line.as_ptr().addr() - source.text().as_ptr().addr();
            let malformed =
                || Diagnostic::error("expected `key=value`").at(&Span::new(source, start..start + line.len()));
            if line.is_empty() || line.starts_with(['#', ';']) {
                continue;
            }
            if let Some((header, _)) = line.strip_prefix('[').and_then(|line| line.split_once(']')) {
                (group, section) = header.split_once(':').unwrap_or((header, "hosts"));
                self.add_child("all", group);
            } else if section == "vars" {
                let (name, value) = assignment(line).ok_or_else(malformed)?;
                self.groups.entry(group.into()).or_default().vars.insert(name, value);
            } else if section == "children" {
                self.add_child(group, line);
            } else {
                let words = shlex::split(line).ok_or_else(malformed)?;
                let Some((host, words)) = words.split_first() else { continue };
                let vars: Option<Map> = words.iter().map(|word| assignment(word)).collect();
                self.add_host(host, &vars.ok_or_else(malformed)?);
                self.add_to_group(group, host);
            }
        }
        Ok(())
    }
}

fn assignment(text: &str) -> Option<(&str, Value)> {
    let (name, value) = text.split_once('=')?;
    Some((name.trim(), python::literal_eval(value.trim()).unwrap_or_else(|| value.trim().into())))
}
