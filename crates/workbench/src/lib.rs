//! A project on the throwaway control plane: `dev` and `test`.
//!
//! Invariants:
//! - Roles and commands get a kubeconfig for the throwaway cluster, and no variable that leads to another.
//! - A project that cannot be loaded is reported before anything is downloaded or started.
//! - Nothing is written into the project.
