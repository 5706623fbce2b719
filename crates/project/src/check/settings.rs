//! Settings that change results, and that only the project's Dockerfile makes.

use std::path::Path;

use engine::Environment;
use operator::ProjectSource;
use value::{Diagnostic, Severity, Source, Span};

use super::{Report, Topic};

const SETTINGS: [&str; 3] = ["hash_behaviour", "jinja2_extensions", "jinja2_native"];

/// The environment with those settings added, so that the project is checked as it ran. Each gets a warning, since
/// rolecall's image is not made by that Dockerfile.
pub(super) fn with_those_of_dockerfile(dir: &Path, env: Environment, report: &mut Report) -> Environment {
    let dockerfile = ["Dockerfile", "build/Dockerfile"].iter().find_map(|name| Source::read(dir.join(name)).ok());
    let Some(dockerfile) = dockerfile else { return env };
    let effect = |env: &Environment| {
        let source = ProjectSource { dir: dir.to_owned(), env: env.clone(), ..ProjectSource::default() };
        let config = source.ansible_config().ok()?;
        Some([config.merge_maps, config.template.native, config.template.do_statement, config.template.loop_controls])
    };
    SETTINGS.into_iter().fold(env, |env, name| {
        let Some((at, value)) = find(dockerfile.text(), name) else { return env };
        let with_it = env.clone().with(format!("ANSIBLE_{}", name.to_uppercase()), value);
        if effect(&env).zip(effect(&with_it)).is_none_or(|(before, after)| before == after) {
            return env;
        }
        let warning = Diagnostic::warning(format!("only the Dockerfile sets `{name}`, which changes what roles do"))
            .at(&Span::new(&dockerfile, at..at + name.len()))
            .hint(format!("put `{name} = {value}` under `[defaults]` in the project's ansible.cfg"));
        report.add(Topic::Setting, Severity::Warning, warning);
        with_it
    })
}

/// Where `name` is set and to what, be it by `ENV ANSIBLE_NAME=value` or by a line that is written to an `ansible.cfg`.
fn find<'a>(dockerfile: &'a str, name: &str) -> Option<(usize, &'a str)> {
    let lowered = dockerfile.to_ascii_lowercase();
    let is_comment = |at: usize| lowered[..at].rsplit('\n').next().is_some_and(|line| line.trim().starts_with('#'));
    let (at, _) = lowered.rmatch_indices(name).find(|(at, _)| !is_comment(*at))?;
    let rest = dockerfile[at + name.len()..].trim_start_matches([' ', '=', '"', '\'']);
    let length = rest.find(|letter: char| !letter.is_ascii_alphanumeric() && !".,_".contains(letter));
    Some((at, &rest[..length.unwrap_or(rest.len())]))
}
