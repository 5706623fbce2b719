//! The Kubernetes modules and lookups.
