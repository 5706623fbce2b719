//! Whether a project will run, and what it needs.
