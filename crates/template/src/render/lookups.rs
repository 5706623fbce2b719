//! `lookup` and `query`, and the rule for text that a render evaluates a second time.

use value::{Text, TextKind, Value};

use super::Render;
use crate::plugin::{Args, expected};
use crate::templar::map_templates;
use crate::{Error, ErrorKind, Result, Templar, limits, operations};

impl Render<'_> {
    pub(super) fn lookup(&mut self, args: Args<'_>, is_query: bool) -> Result<Value> {
        let name = args.positional.first().ok_or_else(|| Error::new("lookup() needs the name of a plugin"))?;
        let name = name.as_str().ok_or_else(|| expected("the name of a lookup plugin", name))?;
        let mut options = args.named_map();
        let mut flag = |name| options.remove(name).is_some_and(|value| value.is_truthy());
        let (wants_list, allow_unsafe) = (flag("wantlist") || is_query, flag("allow_unsafe"));
        let errors = options.remove("errors").unwrap_or_default();

        let templar = self.templar.outermost();
        let prepare =
            |term: &Value| self.evaluate_again(operations::fully_usable(&operations::unroll(term.clone())?)?, templar);
        let terms = args.skip(1).positional.iter().map(prepare).collect::<Result<Vec<_>>>()?;
        for (key, value) in &options {
            // The `env` lookup fails for a missing variable if its default is undefined.
            if *key != "default" && *key != "template_vars" {
                operations::fully_usable(value)?;
            }
        }
        if self.tainted {
            options.values_mut().for_each(|value| *value = self.disarmed(value));
        }
        limits::note_changeable_read();
        let found = match templar.host.lookup(templar, name, &terms, &options) {
            Err(error)
                if matches!(error.kind(), ErrorKind::Other | ErrorKind::Syntax | ErrorKind::Lookup)
                    && (errors == "ignore" || errors == "warn") =>
            {
                if errors == "warn" {
                    templar.host.warn(&format!("Lookup failed but the error is being ignored: {error}"));
                }
                return Ok(if wants_list { value::List::new().into() } else { Value::None });
            }
            Err(error) if error.kind() == ErrorKind::Other => return Err(error.into_kind(ErrorKind::Lookup)),
            found => found?,
        };
        let result = if found.is_empty() || allow_unsafe {
            Value::from(found)
        } else {
            self.tainted = true;
            if wants_list { Value::from(found) } else { join(found) }.mark_unsafe()
        };
        self.built(self.fresh(result))
    }

    /// Ansible templates a lookup's terms, and the variables that an included file inherits, once more.
    pub(super) fn evaluate_again(&self, value: &Value, templar: &Templar<'_>) -> Result<Value> {
        templar.call(|| templar.evaluate(&self.disarmed(value)))
    }

    /// Once a render has read unsafe text, `~` or a filter may have carried its tags into safe text. So only tags that
    /// stand in a string literal of the render's own templates stay live.
    fn disarmed(&self, value: &Value) -> Value {
        let disarm = |text: &Text| {
            Ok(if self.tainted && !self.is_authored(text) { text.mark_unsafe() } else { text.clone() }.into())
        };
        map_templates(value, &disarm).unwrap_or_else(|_| value.mark_unsafe())
    }

    fn is_authored(&self, text: &str) -> bool {
        let literals = || (0..=self.others.len()).flat_map(|id| &self.template_of(id).tree.tagged_literals);
        let is_literal = |tag: &str| literals().any(|literal| literal.contains(tag));
        !text.starts_with("#jinja2:")
            && [("{{", "}}"), ("{%", "%}"), ("{#", "#}")].iter().all(|(open, close)| {
                let tag_at =
                    |start: usize| text[start..].find(close).map(|end| &text[start..start + end + close.len()]);
                let mut starts =
                    text.match_indices('{').map(|(start, _)| start).filter(|start| text[*start..].starts_with(open));
                starts.all(|start| tag_at(start).is_some_and(is_literal))
            })
    }
}

/// Texts are joined with commas; one value of any other type stands alone.
fn join(mut found: Vec<Value>) -> Value {
    let native = matches!(found[0].as_text().map(Text::kind), Some(TextKind::Native | TextKind::NativeUnsafe));
    if found.len() == 1 {
        return found.swap_remove(0);
    }
    match found.iter().map(Value::as_str).collect::<Option<Vec<_>>>() {
        Some(texts) => Text::new(&texts.join(","), if native { TextKind::Native } else { TextKind::Plain }).into(),
        None => found.into(),
    }
}
