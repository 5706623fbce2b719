//! The functions that every template has.

use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::Mutex;
use value::{Map, Value, python};

use super::Render;
use super::calls::Evaluated;
use crate::objects::{Range, SpecialKind, Undefined};
use crate::plugin::{Args, expected};
use crate::{Error, Result, limits, operations};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Global {
    Range,
    Dict,
    Namespace,
    Cycler,
    Joiner,
    Lipsum,
    Lookup,
    Query,
    Now,
    Undef,
}

impl Global {
    pub(crate) fn named(name: &str, stock: bool) -> Option<Self> {
        Some(match name {
            "range" => Self::Range,
            "dict" => Self::Dict,
            "namespace" => Self::Namespace,
            "cycler" => Self::Cycler,
            "joiner" => Self::Joiner,
            "lipsum" => Self::Lipsum,
            _ if stock => return None,
            "lookup" => Self::Lookup,
            "query" | "q" => Self::Query,
            "now" => Self::Now,
            "undef" => Self::Undef,
            _ => return None,
        })
    }
}

impl Render<'_> {
    pub(super) fn call_global(&mut self, global: Global, mut arguments: Evaluated) -> Result<Value> {
        if matches!(global, Global::Lookup | Global::Query) {
            self.settle_all(&mut Value::None, &mut arguments)?;
        }
        let args = arguments.as_args();
        match global {
            Global::Lookup | Global::Query => self.lookup(args, global == Global::Query),
            Global::Range => range(args),
            Global::Dict => self.dict(args).and_then(|map| self.built(self.distinct(map.into()))),
            Global::Namespace => {
                limits::check_items(self.namespaces.len())?;
                let namespace = SpecialKind::Namespace(Mutex::new(self.dict(args)?)).value();
                self.namespaces.push(namespace.clone());
                Ok(namespace)
            }
            Global::Cycler if args.positional.is_empty() => Err(Error::new("at least one item has to be provided")),
            Global::Cycler => {
                let items: value::List = args.positional.iter().collect();
                SpecialKind::Cycler(items.clone(), AtomicUsize::new(0)).holding(&items.into())
            }
            Global::Joiner => {
                let separator = args.bind(["sep"])?[0].or(", ");
                SpecialKind::Joiner(separator.clone(), AtomicBool::new(false)).holding(&separator)
            }
            Global::Lipsum => lipsum(args),
            Global::Now => now(args),
            Global::Undef => {
                let hint = args.bind(["hint"])?[0].given().filter(|hint| hint.is_truthy());
                let why =
                    hint.map_or_else(|| "Mandatory variable has not been overridden".to_owned(), Value::to_string);
                Ok(Undefined::because(Error::undefined(why)))
            }
        }
    }

    fn dict(&mut self, args: Args<'_>) -> Result<Map> {
        let mut map = match args.positional {
            [] => Map::new(),
            [source] if super::calls::is_variables(source) => operations::to_map(&self.settle(source.clone())?)?,
            [source] => operations::to_map(&self.latest(source.clone()))?,
            more => return Err(Error::new(format!("dict expected at most 1 argument, got {}", more.len()))),
        };
        map.extend(args.named.iter().cloned());
        Ok(map)
    }
}

fn range(args: Args<'_>) -> Result<Value> {
    args.keywords([])?;
    let bound = |value: &Value| value.as_index().ok_or_else(|| expected("an integer for range()", value));
    let (start, stop, step) = match args.positional {
        [stop] => (0, bound(stop)?, 1),
        [start, stop] => (bound(start)?, bound(stop)?, 1),
        [start, stop, step] => (bound(start)?, bound(stop)?, bound(step)?),
        other => return Err(Error::new(format!("range expected 1 to 3 arguments, got {}", other.len()))),
    };
    if step == 0 {
        return Err(Error::new("range() arg 3 must not be zero"));
    }
    Ok(SpecialKind::Range(Range { start, stop, step }).value())
}

fn now(args: Args<'_>) -> Result<Value> {
    let [utc, format] = args.bind(["utc", "fmt"])?;
    limits::note_changeable_read();
    let now = python::now(utc.flag()?);
    if format.flag()? { Ok(python::strftime(&now, format.str()?)?.into()) } else { Ok(now) }
}

fn lipsum(args: Args<'_>) -> Result<Value> {
    const WORDS: [&str; 12] =
        ["lorem", "ipsum", "dolor", "sit", "amet", "elit", "sed", "tempor", "magna", "enim", "nisi", "aute"];
    let [paragraphs, html, least, most] = args.bind(["n", "html", "min", "max"])?;
    let (paragraphs, least, most) = (paragraphs.int_or(5)?.max(0), least.int_or(20)?, most.int_or(100)?);
    if least < 1 || least >= most {
        return Err(Error::new("lipsum: min must be positive and less than max"));
    }
    limits::check_items(paragraphs.saturating_mul(most) as usize)?;
    limits::note_changeable_read();
    let html = html.flag_or(true)?;
    let paragraph = |_| {
        let words: String =
            (1..fastrand::i64(least..most)).map(|_| [" ", WORDS[fastrand::usize(..WORDS.len())]].concat()).collect();
        if html { format!("<p>Lorem{words}.</p>") } else { format!("Lorem{words}.") }
    };
    Ok((0..paragraphs).map(paragraph).collect::<Vec<_>>().join(if html { "\n" } else { "\n\n" }).into())
}
