//! `rolecall play`, through the binary.

mod conformance;
mod messages;
mod output;

use std::process::Command;

use testbed::{Ran, temp_project};

/// Runs `play.yml` among `files`.
fn play(files: &[(&str, &str)], args: &[&str]) -> Ran {
    let project = temp_project(files);
    let mut command = Command::new(env!("CARGO_BIN_EXE_rolecall"));
    let mut ran = Ran::of(command.current_dir(project.dir()).args(["play", "play.yml"]).args(args));
    let root = project.dir().canonicalize().unwrap();
    for stream in [&mut ran.stdout, &mut ran.stderr] {
        *stream = stream.replace(root.to_str().unwrap(), "<root>");
    }
    ran
}

/// A playbook whose one play has these tasks, from line 4 on.
fn playbook(tasks: &str) -> String {
    format!("- hosts: localhost\n  gather_facts: false\n  tasks:\n{}", tasks.trim_start_matches('\n'))
}
