mod diagnostics;
mod limits;
mod properties;
mod recorded;
