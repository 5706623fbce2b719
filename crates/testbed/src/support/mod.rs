//! What our own test programs share. Everything here panics where the rest of the crate returns an error.

mod command;
mod process;
mod sandbox;
mod wait;

use std::sync::LazyLock;

pub use self::command::{Ran, assert_in_order, behind_a_proxy, output_of};
pub use self::process::OperatorProcess;
pub use self::sandbox::Sandbox;
pub use self::wait::{eventually, eventually_eq, eventually_some};
use crate::{Keeper, Node, Options, Pace, Plane, Result};

/// The test program's API server, with an audit log. No controller runs, so objects change only when a test says so,
/// and nothing is garbage-collected.
#[track_caller]
pub fn shared() -> &'static Plane {
    static PLANE: LazyLock<Result<Plane>> =
        LazyLock::new(|| Plane::start(Options { audit: true, ..Options::default() }));
    PLANE.as_ref().expect("the control plane starts")
}

/// A second plane, with the controllers and the simulated node: Deployments get Pods, and Pods become Ready.
#[track_caller]
pub fn shared_with_node() -> &'static Plane {
    static PLANE: LazyLock<Result<(Node, Plane)>> = LazyLock::new(|| {
        let plane = Plane::start(Options { audit: true, controllers: true, ..Options::default() })?;
        plane.start_controllers()?;
        Ok((Node::start(&plane, Pace::default())?, plane))
    });
    &PLANE.as_ref().expect("the control plane starts").1
}

/// A temporary directory that holds `(path, text)` files. A text that starts with `#!` is made executable.
#[track_caller]
pub fn temp_project(files: &[(&str, &str)]) -> Keeper {
    use std::os::unix::fs::PermissionsExt;

    let project = Keeper::new("project").unwrap();
    for (path, text) in files {
        let path = project.write(path, text).unwrap();
        if text.starts_with("#!") {
            std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
        }
    }
    project
}
