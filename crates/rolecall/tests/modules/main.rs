//! The local modules, the bridge to Python and `rolecall check`, through the binary.
//!
//! Where Ansible defines the result, the case is in `conformance/`. These are for what is rolecall's own.

mod bridge;
mod check;
mod files;
mod reference;
mod web;

use std::process::Command;

use testbed::{Keeper, Ran};

fn rolecall(project: &Keeper) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rolecall"));
    command.current_dir(project.dir());
    command
}

/// A project whose `play.yml` runs `tasks`, which are written without indentation.
fn playbook(tasks: &str, files: &[(&str, &str)]) -> Keeper {
    let play = "- hosts: localhost\n  gather_facts: false\n  tasks:\n  - import_tasks: tasks.yml\n";
    testbed::temp_project(&[&[("play.yml", play), ("tasks.yml", tasks)], files].concat())
}

/// Runs the play, whose own `assert` tasks are the test.
#[track_caller]
fn passes(project: &Keeper) -> String {
    Ran::of(rolecall(project).args(["play", "play.yml"])).exited(0).stdout
}
