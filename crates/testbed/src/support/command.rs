use std::process::Command;
use std::sync::LazyLock;

use crate::Port;

/// How a program ended, and what it printed.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// Fails the test, showing both streams, unless the program exited with `code`.
    #[track_caller]
    pub fn exited(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n--- stdout:\n{}\n--- stderr:\n{}", self.stdout, self.stderr);
        self
    }
}

/// Runs a program that must succeed, and returns its standard output.
#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    Ran::of(command).exited(0).stdout
}

/// Gives `command` a proxy for all hosts, as an office would. It refuses every connection.
pub fn behind_a_proxy(command: &mut Command) -> &mut Command {
    static PROXY: LazyLock<Port> = LazyLock::new(|| Port::reserve().unwrap());
    let proxies = ["HTTPS_PROXY", "HTTP_PROXY"].map(|name| (name, format!("http://{}", *PROXY)));
    command.envs(proxies).env_remove("NO_PROXY").env_remove("no_proxy")
}

/// Fails the test unless `text` has all of `parts`, in this order.
#[track_caller]
pub fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("{part:?} is missing or out of order in:\n{text}")).1
    });
}
