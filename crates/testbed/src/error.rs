use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone)]
pub struct Error {
    pub message: String,
    pub hint: Option<String>,
    /// The HTTP status, when it was the API server that refused.
    pub code: Option<u16>,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), hint: None, code: None }
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// "cannot `action`", followed by the whole chain of causes.
    pub fn cannot(action: impl fmt::Display, cause: impl std::error::Error) -> Self {
        let mut message = format!("cannot {action}: {cause}");
        for source in std::iter::successors(cause.source(), |source| source.source()) {
            message.push_str(&format!(": {source}"));
        }
        Self::new(message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, "\nhint: {hint}"))
    }
}

// Tests unwrap these, and a server's log is unreadable once it is escaped.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

impl From<Error> for value::Diagnostic {
    fn from(error: Error) -> Self {
        let mut diagnostic = Self::error(error.message);
        diagnostic.hint = error.hint;
        diagnostic
    }
}
