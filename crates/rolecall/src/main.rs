//! Runs Ansible roles as Kubernetes operators.

fn main() {}
