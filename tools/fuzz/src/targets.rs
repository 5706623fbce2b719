//! What is fuzzed, and the valid inputs to start from.

use std::sync::LazyLock;

use clap::ValueEnum;
use template::regex::{Flags, Regex};
use template::{Outline, Settings, Templar};
use value::{Map, Source, Span, Text, TextKind, duration, json, python, yaml};

const VARIABLES_FILE: &str = include_str!("../../../crates/template/tests/template/variables.yml");
const RECORDED_TEMPLATES: &str = include_str!("../../../crates/template/tests/template/recorded.jsonl");

static VARIABLES: LazyLock<Map> = LazyLock::new(|| {
    yaml::load(&Source::new("variables.yml", VARIABLES_FILE)).unwrap().value.as_map().unwrap().clone()
});

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum Target {
    KeyValues,
    Literal,
    Duration,
    Json,
    Yaml,
    Regex,
    /// Parsed, outlined and rendered, so that the filters are fuzzed too.
    Jinja,
}

impl Target {
    /// Whether `input` is valid. Errors are rendered as well, since their places are computed late.
    pub(crate) fn accepts(self, input: &str) -> bool {
        let source = Source::new("input", input);
        let text = Text::located(input, TextKind::Yaml, Span::whole(&source));
        match self {
            Self::KeyValues => engine::parse_key_values(&text).map_err(|error| error.render(false)).is_ok(),
            Self::Literal => python::literal_eval_with_json_names(input).map(|value| value.repr()).is_some(),
            Self::Duration => duration::parse(input).map(duration::format).is_ok(),
            Self::Json => json::parse(input).map(|value| json::to_string(&value)).is_ok(),
            Self::Yaml => yaml::load(&source)
                .map(|node| yaml::to_string(&node.value))
                .map_err(|error| error.render(false))
                .is_ok(),
            Self::Regex => {
                let (pattern, replacement) = input.split_once(" => ").unwrap_or((input, ""));
                Regex::new(pattern, Flags::default())
                    .and_then(|regex| regex.replace("ab é-12\n", replacement, 0))
                    .is_ok()
            }
            Self::Jinja => {
                let settings =
                    Settings { native: input.len().is_multiple_of(4), do_statement: true, loop_controls: true };
                Outline::of_text(&text, &settings);
                let rendered = Templar::new(&*VARIABLES, &settings).template(&text.into());
                rendered.map_err(|error| error.diagnostic().render(false)).is_ok() && input.contains("}}")
            }
        }
    }

    pub(crate) fn seeds(self) -> Vec<String> {
        let written: &[&str] = match self {
            Self::KeyValues => &[
                r#"a=1 b="x y" c='it\'s' d={{ e | f('g h') }} {% if i %}j{% endif %}"#,
                "echo a\\=b \\\n chdir=/tmp\nk=\\x41\\u00e9\\n",
            ],
            Self::Literal => {
                &[r#"[1, -2.5e3, 0x1f, 1_0, 'a\n\x41' "b", (True, None,), {'k': [b'\0', r'\d', '''x''']}, null] # c"#]
            }
            Self::Duration => &["1h30m", "1.5s", "300ms", "0", "2us5ns"],
            Self::Regex => &[
                r"(?P<a>\w+?)(?=-)|[^\d\]]{1,3}$ => \g<a>\1\n",
                r"(?ix) ^(a)?(?(1)b|\s) \1 (?<!\x41)\b # c => \0",
                r"(?:.*+)(?s:\Z)",
            ],
            Self::Json => return VARIABLES.values().map(json::to_string).collect(),
            Self::Yaml => {
                let special = [
                    "[0b1_0, 0x1F, 0644, 1:30:00, -1_0.5e+3, .inf, 190:20.5, ~, Yes, -]",
                    "- 2001-12-14t21:59:43.10-05:00\n- 2001-12-14 21:59:43 Z\n- !!binary aGk=\n- !!float 1",
                    "a: &x {b: 1}\nc:\n  <<: [*x]\n  ? d\n  : >2-\n     e\n...\n",
                ];
                return VARIABLES_FILE.split_inclusive('\n').chain(special.repeat(20)).map(str::to_owned).collect();
            }
            Self::Jinja => {
                return RECORDED_TEMPLATES
                    .lines()
                    .map(|line| json::parse(line).unwrap()["template"].to_string())
                    .collect();
            }
        };
        written.iter().map(|seed| (*seed).to_owned()).collect()
    }
}
