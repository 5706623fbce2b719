//! Evaluates one case of the comparison with Ansible. `tools/differential/oracle.py` is its twin.

use std::sync::LazyLock;

use template::{ErrorKind, FileOptions, Settings, Templar, TemplateFile};
use value::{Map, Source, TextKind, Value, value, yaml};

static VARIABLES: LazyLock<Map> = LazyLock::new(|| {
    let file = yaml::load(&Source::new("variables.yml", include_str!("variables.yml"))).unwrap();
    file.value.as_map().unwrap().clone()
});

/// The result's `repr` and whether it is unsafe, or the kind of error and its message.
pub(crate) fn outcome(mode: &str, text: &str) -> Value {
    let settings = Settings { native: mode == "native", do_statement: true, loop_controls: true };
    let (templar, file) = (Templar::new(&*VARIABLES, &settings), TemplateFile::new(Source::new("case.j2", text)));
    let result = match mode {
        "value" | "native" => templar.template(&text.into()),
        "condition" => templar.condition(&text.into()).map(Value::from),
        "file" => templar.render_file(&file, &FileOptions::default()),
        "stock" => template::render_stock(&file, &VARIABLES).map(Value::from),
        _ => panic!("unknown mode {mode}"),
    };
    match result {
        Ok(value) => value!({"value": value.with_text_kind(TextKind::Plain).repr(), "unsafe": value.has_unsafe()}),
        Err(error) => {
            let kind = if error.kind() == ErrorKind::Undefined { "undefined" } else { "other" };
            value!({"error": kind, "message": error.message()})
        }
    }
}
