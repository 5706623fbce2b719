//! Roles and playbooks, loaded once and run many times.
