//! `ansible-playbook`'s flags, which `play` takes and so does an operator's `--ansible-args`.

use std::path::{Path, PathBuf};

use clap::ArgAction;
use value::{Diagnostic, Map, Source, Value};

use crate::load::{Library, document};
use crate::{Config, RunOptions, parse_key_values};

#[derive(Clone, Debug, Default, clap::Args)]
pub struct PlaybookFlags {
    /// An INI or YAML inventory, or hosts with commas, as in `localhost,`
    #[arg(short, long, alias = "inventory-file")]
    inventory: Vec<PathBuf>,
    /// Variables as key=value, as JSON or YAML, or from @FILE
    #[arg(short, long, value_name = "VARS")]
    extra_vars: Vec<String>,
    /// Run only the tasks with these tags
    #[arg(short, long, value_delimiter = ',', env = "ANSIBLE_RUN_TAGS", hide_env = true)]
    tags: Vec<String>,
    /// Leave out the tasks with these tags
    #[arg(long, value_delimiter = ',', value_name = "TAGS", env = "ANSIBLE_SKIP_TAGS", hide_env = true)]
    skip_tags: Vec<String>,
    /// Change nothing, and tell what would change
    #[arg(short = 'C', long)]
    check: bool,
    /// Show how files and objects change
    #[arg(short = 'D', long)]
    diff: bool,
    /// Run notified handlers even after a failure
    #[arg(long)]
    force_handlers: bool,
    /// A file that holds a vault password, or a script that prints one
    #[arg(long, aliases = ["vault-pass-file", "vault-id"], value_name = "FILE")]
    vault_password_file: Vec<String>,
    /// A directory of modules
    #[arg(short = 'M', long, value_name = "DIR", value_delimiter = ':')]
    module_path: Vec<PathBuf>,
    /// Show every result; repeat for more
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
    #[arg(short, long, hide = true, value_parser = ["local"])]
    connection: Option<String>,
    #[arg(short, long, hide = true, value_parser = ["localhost", "127.0.0.1", "all"])]
    limit: Option<String>,
    #[arg(short, long, hide = true)]
    forks: Option<u32>,
}

impl PlaybookFlags {
    /// Relative paths start at `dir`. Extra vars are laid over those that `options` has.
    pub fn apply(&self, dir: &Path, config: &mut Config, options: &mut RunOptions) -> Result<(), Diagnostic> {
        if !self.inventory.is_empty() {
            config.inventory = self.inventory.iter().map(|source| dir.join(source)).collect();
        }
        config.plugins.modules.splice(..0, self.module_path.iter().map(|path| dir.join(path)));
        for source in &self.vault_password_file {
            let labelled = source.split_once('@').filter(|_| !dir.join(source).exists());
            config.add_vault_password_file(&dir.join(config.localize(labelled.map_or(&**source, |(_, file)| file))))?;
        }
        for word in &self.extra_vars {
            config.combine(&mut options.extra_vars, &parse_extra_vars(word, dir, config)?);
        }
        options.tags.extend(self.tags.iter().map(|tag| tag.trim().to_owned()));
        options.skip_tags.extend(self.skip_tags.iter().map(|tag| tag.trim().to_owned()));
        options.check_mode |= self.check;
        options.diff_mode |= self.diff;
        options.force_handlers |= self.force_handlers;
        options.verbosity = options.verbosity.max(self.verbose);
        Ok(())
    }
}

/// Reads one `-e`: `key=value` words, JSON or YAML, or `@FILE` relative to `dir`.
pub fn parse_extra_vars(word: &str, dir: &Path, config: &Config) -> Result<Map, Diagnostic> {
    let node = if let Some(file) = word.strip_prefix('@') {
        Library::new(config.clone().into(), Default::default()).document(&dir.join(config.localize(file)))?
    } else if word.starts_with(['{', '[']) {
        document::parse(&Source::new("<extra vars>", word))?
    } else if word.starts_with(['/', '.']) {
        return Err(Diagnostic::error(format!("`{word}` is not a variable"))
            .hint(format!("to read that file, write `@{word}`")));
    } else {
        return parse_key_values(&word.into());
    };
    match document::as_json(node.span.source().text()).unwrap_or_else(|| document::decode_markers(&node.value)) {
        Value::Map(variables) => Ok(variables),
        _ => Err(Diagnostic::error("extra vars must be a map").at(&node.span)),
    }
}
