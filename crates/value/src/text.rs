//! Strings, with the marks that decide whether Ansible evaluates them.

use std::any::Any;
use std::borrow::{Borrow, Cow};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use ecow::EcoString;

use crate::Span;

/// A shared string. Its kind plays no part in comparing or hashing.
#[derive(Clone)]
pub struct Text(Repr);

/// Which of Ansible's string classes a text stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum TextKind {
    #[default]
    Plain,
    /// Read from a YAML file of the project.
    Yaml,
    /// Data from outside: never evaluated, and it taints what is rendered from it.
    Unsafe,
    /// The result of a filter such as `to_json`, which must not be read back as a literal.
    Native,
    NativeUnsafe,
    /// Already escaped for HTML.
    Markup,
    /// The ciphertext of a `!vault` scalar.
    Vault,
}

#[derive(Clone)]
enum Repr {
    Bare(EcoString, TextKind),
    Located(Arc<Located>),
}

struct Located {
    text: EcoString,
    kind: TextKind,
    span: Span,
    compiled: OnceLock<Box<dyn Any + Send + Sync>>,
}

impl Text {
    pub fn new(text: &str, kind: TextKind) -> Self {
        Self(Repr::Bare(text.into(), kind))
    }

    /// Text that knows where it was written and can keep its compiled form. The YAML loader makes one of each template.
    pub fn located(text: &str, kind: TextKind, span: Span) -> Self {
        Self(Repr::Located(Arc::new(Located { text: text.into(), kind, span, compiled: OnceLock::new() })))
    }

    #[inline]
    pub fn as_str(&self) -> &str {
        self.shared()
    }

    #[inline]
    fn shared(&self) -> &EcoString {
        match &self.0 {
            Repr::Bare(text, _) => text,
            Repr::Located(located) => &located.text,
        }
    }

    #[inline]
    pub fn kind(&self) -> TextKind {
        match &self.0 {
            Repr::Bare(_, kind) => *kind,
            Repr::Located(located) => located.kind,
        }
    }

    /// The scalar that it was read from, quotes included; see [`Span::narrow`].
    pub fn span(&self) -> Option<&Span> {
        if let Repr::Located(located) = &self.0 { Some(&located.span) } else { None }
    }

    /// What `compile` gave on the first call for this located text or any clone of it.
    /// `None` if the text is not located, or if the slot holds another type.
    pub fn compiled<T: Any + Send + Sync>(&self, compile: impl FnOnce() -> T) -> Option<&T> {
        let Repr::Located(located) = &self.0 else { return None };
        located.compiled.get_or_init(|| Box::new(compile())).downcast_ref()
    }

    pub fn is_unsafe(&self) -> bool {
        matches!(self.kind(), TextKind::Unsafe | TextKind::NativeUnsafe)
    }

    #[must_use]
    pub fn with_kind(&self, kind: TextKind) -> Self {
        if self.kind() == kind { self.clone() } else { Self(Repr::Bare(self.shared().clone(), kind)) }
    }

    #[must_use]
    pub fn mark_unsafe(&self) -> Self {
        self.with_kind(match self.kind() {
            TextKind::Native | TextKind::NativeUnsafe => TextKind::NativeUnsafe,
            TextKind::Vault => TextKind::Vault,
            _ => TextKind::Unsafe,
        })
    }

    /// Whether `text` holds `{{`, `{%` or `{#`.
    pub fn looks_like_template(text: &str) -> bool {
        let bytes = text.as_bytes();
        memchr::memchr_iter(b'{', bytes).any(|at| matches!(bytes.get(at + 1), Some(b'{' | b'%' | b'#')))
    }
}

impl TextKind {
    pub fn type_name(self) -> &'static str {
        match self {
            Self::Plain => "str",
            Self::Yaml => "AnsibleUnicode",
            Self::Unsafe => "AnsibleUnsafeText",
            Self::Native => "NativeJinjaText",
            Self::NativeUnsafe => "NativeJinjaUnsafeText",
            Self::Markup => "Markup",
            Self::Vault => "AnsibleVaultEncryptedUnicode",
        }
    }
}

impl Default for Text {
    fn default() -> Self {
        Self::from("")
    }
}

impl std::ops::Deref for Text {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl AsRef<str> for Text {
    fn as_ref(&self) -> &str {
        self
    }
}

impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        self
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self::new(text, TextKind::Plain)
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self::from(text.as_str())
    }
}

impl From<&String> for Text {
    fn from(text: &String) -> Self {
        Self::from(text.as_str())
    }
}

impl From<Cow<'_, str>> for Text {
    fn from(text: Cow<'_, str>) -> Self {
        Self::from(&*text)
    }
}

impl PartialEq for Text {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for Text {}

impl PartialEq<str> for Text {
    fn eq(&self, other: &str) -> bool {
        self.as_str() == other
    }
}

impl PartialEq<&str> for Text {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl PartialOrd for Text {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Text {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.as_str().cmp(other.as_str())
    }
}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl fmt::Display for Text {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(out)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(out)
    }
}
