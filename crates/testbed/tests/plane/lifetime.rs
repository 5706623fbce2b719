use std::net::TcpListener;
use std::process::Command;

use testbed::{Keeper, Port, eventually};

#[test]
fn a_keeper_takes_grandchildren_and_its_directory_with_it() {
    let keeper = Keeper::new("test").unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-c", "sleep 600 & echo $!"]);
    keeper.spawn(&mut shell, "pid").unwrap().wait().unwrap();
    let stat = format!("/proc/{}/stat", keeper.log("pid").trim());
    let alive = || std::fs::read_to_string(&stat).is_ok_and(|stat| !stat.contains(") Z"));
    assert!(alive());

    let dir = keeper.dir().to_owned();
    drop(keeper);
    assert!(!dir.exists());
    eventually("the grandchild to die", || !alive());
}

#[test]
fn a_reserved_port_can_be_listened_on_again_and_again() {
    let port = Port::reserve().unwrap();
    drop(TcpListener::bind(port.to_string()).unwrap());
    // A child that another test is just starting may hold the first listener for a moment.
    eventually("the port to be free", || TcpListener::bind(port.to_string()).is_ok());
}
