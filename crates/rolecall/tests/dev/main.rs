//! `rolecall dev`. Each run of it starts a control plane, so a test looks at several things in one.

mod live;
mod once;

use std::path::PathBuf;
use std::process::Command;

use testbed::{Keeper, output_of, temp_project};

const TASKS: &str = "shop/roles/cart/tasks/main.yml";

fn rolecall() -> Command {
    Command::new(env!("CARGO_BIN_EXE_rolecall"))
}

/// A folder that holds a new project named `shop`, and that project.
fn scaffold() -> (Keeper, PathBuf) {
    let folder = temp_project(&[]);
    let project = folder.dir().join("shop");
    output_of(rolecall().arg("new").arg(&project).args(["--api-version=shop.example.com/v1", "--kind=Cart"]));
    (folder, project)
}
