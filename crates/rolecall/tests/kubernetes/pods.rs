//! The modules that reach into a container, through the API server and a stand-in kubelet.

use std::fs;

use testbed::kubelet::LivePod;
use testbed::{shared, temp_project};

use crate::check;

#[test]
fn commands_are_split_without_a_shell_and_their_status_decides() {
    let sandbox = shared().sandbox();
    let pod = LivePod::start(&sandbox, &["main", "side"]);
    check(&sandbox, "exec", &[("pod", &pod.name)]);
}

#[test]
fn logs_are_found_by_name_selector_or_service_and_stay_text() {
    let sandbox = shared().sandbox();
    let pod = LivePod::start(&sandbox, &["main", "side"]);
    pod.set_log("main", "one\ntwo\n");
    pod.set_previous_log("main", "crashed");
    pod.set_log("side", "{{ 7*7 }}\n");
    check(&sandbox, "logs", &[("pod", &pod.name)]);
}

#[test]
fn files_and_trees_are_copied_in_and_out() {
    let sandbox = shared().sandbox();
    let pod = LivePod::start(&sandbox, &["main", "side"]);
    let files = temp_project(&[("tree/.hidden", "h"), ("tree/two words/large", "")]);
    let (local, remote) = (files.dir(), pod.directory("main"));
    let large: Vec<u8> = (0..=255).cycle().take(1 << 20).collect();
    fs::write(local.join("tree/two words/large"), &large).unwrap();

    let places = [("pod", &*pod.name), ("local", local.to_str().unwrap()), ("remote", remote.to_str().unwrap())];
    check(&sandbox, "copy", &places);
    for tree in [remote.join("copy"), local.join("copy"), local.join("new")] {
        assert!(fs::read(tree.join("two words/large")).unwrap() == large);
        assert_eq!(fs::read_to_string(tree.join(".hidden")).unwrap(), "h");
    }
    assert_eq!(fs::read_to_string(local.join("note")).unwrap(), "text");
    assert!(remote.join("two.yml").is_file());
}
