//! The Kubernetes API behind a small synchronous interface.
