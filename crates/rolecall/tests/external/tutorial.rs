//! The tutorial's commands, as they stand there.

use std::path::Path;
use std::process::Command;

use testbed::{Program, Ran, assert_in_order, temp_project};

use crate::registry::Registry;

const TUTORIAL: &str = include_str!("../../../../docs/tutorial.md");

/// What a reader does by hand: leave `dev` running, wait for the sample, and paste the line that it printed.
const SECOND_TERMINAL: &str = r#"
rolecall dev > ../dev.log 2>&1 &
until grep -q 'Ready: True' ../dev.log; do kill -0 $! && [ $SECONDS -lt 180 ] || { cat ../dev.log; exit 1; }; sleep 0.1; done
line=$(grep 'export KUBECONFIG=' ../dev.log)
eval "$line"
"#;

#[test]
fn the_tutorial_can_be_followed_from_top_to_bottom() {
    let (registry, home) = (Registry::start(), temp_project(&[]));
    let blocks = TUTORIAL.split("```sh\n").skip(1).map(|block| block.split_once("```").unwrap().0);
    let script: String = blocks.map(|block| if block == "rolecall dev\n" { SECOND_TERMINAL } else { block }).collect();
    let script = script.replace("registry.example.com", &registry.address.to_string());
    let kubectl = Program::Kubectl.path().unwrap();
    let [ours, kubectl] =
        [Path::new(env!("CARGO_BIN_EXE_rolecall")), &kubectl].map(|path| path.parent().unwrap().display());

    let mut bash = Command::new("bash");
    bash.args(["-e", "-c", &format!("trap 'kill $!; wait' EXIT\n{script}")]).current_dir(home.dir());
    bash.env("PATH", format!("{ours}:{kubectl}:{}", std::env::var("PATH").unwrap()));
    bash.env("DOCKER_CONFIG", registry.keeper.dir()).env("KUBECACHEDIR", home.dir().join("cache"));
    let ran = Ran::of(bash.env("KUBECONFIG", home.dir().join("none"))).exited(0);
    let milestones =
        ["condition met", "Run the cache", "1 passed", "@sha256:", "rolled out", "condition met", "deleted"];
    assert_in_order(&ran.stdout, &milestones);
}
