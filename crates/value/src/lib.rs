//! Values, YAML, JSON and diagnostics, as Python and Ansible have them.
