//! What a project's Dockerfile and `.dockerignore` say about its files. No instruction is ever run.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use value::{Diagnostic, Source};

use super::Result;
use super::system::HOME;

/// These add nothing to what our image has anyway.
const MOOT: &[&str] = &["FROM", "ARG", "USER", "WORKDIR", "LABEL", "EXPOSE", "MAINTAINER"];

#[derive(Default)]
pub(super) struct Dockerfile {
    /// The files and folders that it copies into the home folder under their own names.
    pub(super) copied: Vec<PathBuf>,
    /// It lists all else that it does.
    pub(super) warning: Option<Diagnostic>,
}

impl Dockerfile {
    pub(super) fn read(project: &Path) -> Result<Self> {
        let name = ["Dockerfile", "build/Dockerfile"].into_iter().find(|name| project.join(name).is_file());
        let Some(name) = name else { return Ok(Self::default()) };
        let lines = lines(&project.join(name))?;
        let (mut copied, mut passed_over) = (Vec::new(), Vec::new());
        for line in lines.join("\n").replace("\\\n", " ").lines() {
            let words: Vec<&str> = line.split_whitespace().filter(|word| !word.starts_with("--ch")).collect();
            let Some((instruction, arguments)) = words.split_first() else { continue };
            match (&*instruction.to_uppercase(), arguments) {
                ("COPY" | "ADD", [from, to]) if keeps_its_place(from, to) && project.join(from).exists() => {
                    copied.push(from.into());
                }
                ("RUN", ["ansible-galaxy", "collection", ..]) => {}
                (instruction, _) if MOOT.contains(&instruction) => {}
                _ => passed_over.push(words.join(" ")),
            }
        }
        let warning = (!passed_over.is_empty()).then(|| {
            Diagnostic::warning(format!("these lines of {name} are not carried out"))
                .note(passed_over.join("\n"))
                .hint("put programs and files into a --base, and variables into the manager's Deployment")
        });
        Ok(Self { copied, warning })
    }
}

/// All but comments and empty lines.
fn lines(path: &Path) -> Result<Vec<String>> {
    let source = Source::read(path)?;
    let lines = source.text().trim_start_matches('\u{feff}').lines().map(str::trim);
    Ok(lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(str::to_owned).collect())
}

fn keeps_its_place(from: &str, to: &str) -> bool {
    let from = Path::new(from.trim_start_matches("./"));
    let inside = ["${HOME}", "$HOME", HOME, "."].iter().find_map(|home| Path::new(to).strip_prefix(home).ok());
    let into_folder = to.ends_with('/') && from.extension().is_some();
    from.file_name().is_some() && inside.is_some_and(|to| to == from || (into_folder && Some(to) == from.parent()))
}

/// The patterns of `.dockerignore`, each with whether it leaves a file out or brings it back.
pub(super) struct Ignored(Vec<(Pattern, bool)>);

impl Ignored {
    pub(super) fn read(project: &Path) -> Result<Self> {
        let path = project.join(".dockerignore");
        if !path.exists() {
            return Ok(Self(Vec::new()));
        }
        let rule = |line: &String| {
            let pattern = line.trim_start_matches('!').trim_start_matches("./").trim_matches('/');
            let pattern =
                Pattern::new(pattern).map_err(|error| Diagnostic::io("read", &path, format!("`{line}`: {error}")))?;
            Ok((pattern, !line.starts_with('!')))
        };
        lines(&path)?.iter().map(rule).collect::<Result<_>>().map(Self)
    }

    /// `name` is relative to the project.
    pub(super) fn covers(&self, name: &Path) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let applies = |pattern: &Pattern| name.ancestors().any(|part| pattern.matches_path_with(part, options));
        self.0.iter().rfind(|(pattern, _)| applies(pattern)).is_some_and(|(_, leaves_out)| *leaves_out)
    }
}
