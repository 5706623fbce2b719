mod case;
mod errors;
mod hosts;
mod limits;
mod outline;
mod properties;
mod recorded;
mod text_stays_text;

use template::{Error, Settings, Templar};
use value::{Map, Source, Value, yaml};

/// The variables in a YAML file.
fn variables(text: &str) -> Map {
    yaml::load(&Source::new("vars.yml", text)).unwrap().value.as_map().cloned().unwrap_or_default()
}

fn render(variables: &Map, text: &str) -> Result<Value, Error> {
    Templar::new(variables, &Settings::default()).template(&text.into())
}
