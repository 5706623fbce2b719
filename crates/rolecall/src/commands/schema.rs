use std::process::ExitCode;

const WATCHES: &str = include_str!("../../../../schemas/watches.json");
const KEGD: &str = include_str!("../../../../schemas/kegd.json");

#[derive(clap::Args)]
#[command(after_help = "Example:
  rolecall schema watches > watches.schema.json

Editors that use yaml-language-server find it by a comment at the top of the file:
  # yaml-language-server: $schema=watches.schema.json")]
pub(crate) struct Args {
    /// Whose schema to print
    file: File,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum File {
    #[value(alias = "watches.yaml")]
    Watches,
    #[value(alias = "kegd.yaml")]
    Kegd,
}

pub(super) fn run(args: &Args) -> ExitCode {
    super::print(match args.file {
        File::Watches => WATCHES,
        File::Kegd => KEGD,
    })
}

#[cfg(test)]
mod tests {
    use testbed::Json;

    #[test]
    fn the_schema_has_every_key_of_a_watch() {
        let schema: Json = super::WATCHES.parse().unwrap();
        let keys: Vec<_> = schema["items"]["properties"].as_object().unwrap().keys().collect();
        assert_eq!(keys, operator::watches::KEYS);
    }
}
