use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use testbed::{
    Keeper, Program, assert_in_order, behind_a_proxy, eventually, eventually_eq, eventually_some, output_of,
};

use crate::{TASKS, rolecall, scaffold};

/// `rolecall dev` on a new project, with a `TMPDIR` of its own and a proxy that it must not use.
struct Session {
    child: Child,
    kubeconfig: PathBuf,
    tmp: PathBuf,
    folder: Keeper,
}

impl Session {
    fn start() -> Self {
        // A first download may take longer than any wait below allows.
        for program in [Program::Etcd, Program::ApiServer, Program::Kubectl] {
            program.path().unwrap();
        }
        let (folder, project) = scaffold();
        let tmp = folder.dir().join("t");
        fs::create_dir(&tmp).unwrap();
        let mut dev = rolecall();
        dev.arg("dev").current_dir(project).env("TMPDIR", &tmp);
        let child = folder.spawn(behind_a_proxy(&mut dev), "log").unwrap();
        let mut session = Self { child, kubeconfig: PathBuf::new(), tmp, folder };
        session.wait_for("Ready: True");
        let log = session.folder.log("log");
        session.kubeconfig = log.split_once("export KUBECONFIG=").unwrap().1.split_whitespace().next().unwrap().into();
        session
    }

    #[track_caller]
    fn wait_for(&self, text: &str) {
        eventually(text, || self.folder.log("log").contains(text));
    }

    fn edit(&self, file: &str, from: &str, to: &str) {
        let text = fs::read_to_string(self.folder.dir().join(file)).unwrap();
        assert!(text.contains(from), "{text}");
        self.save(file, &text.replace(from, to));
    }

    /// All at once: on a busy machine, `dev` could otherwise see the file while it is empty.
    fn save(&self, file: &str, text: &str) {
        fs::rename(self.folder.write("draft", text).unwrap(), self.folder.dir().join(file)).unwrap();
    }

    fn kubectl(&self, args: &[&str]) -> String {
        let mut kubectl = Command::new(Program::Kubectl.path().unwrap());
        output_of(
            kubectl.env("KUBECONFIG", &self.kubeconfig).env("KUBECACHEDIR", self.folder.dir().join("cache")).args(args),
        )
    }

    fn message(&self) -> String {
        self.kubectl(&["get", "configmap", "cart-sample", "--output=jsonpath={.data.message}"])
    }

    /// The processes that work in its `TMPDIR`, as the servers and the roles' programs do.
    fn processes(&self) -> usize {
        let works_there = |process: &Path| process.join("cwd").read_link().is_ok_and(|dir| dir.starts_with(&self.tmp));
        fs::read_dir("/proc").unwrap().flatten().filter(|entry| works_there(&entry.path())).count()
    }

    /// Returns the exit code, once no process and no file is left.
    fn end_with(&mut self, signal: &str) -> Option<i32> {
        assert!(self.processes() >= 3);
        output_of(Command::new("sh").arg("-c").arg(format!("kill -s {signal} {}", self.child.id())));
        let status = eventually_some("dev to end", || self.child.try_wait().unwrap());
        eventually_eq(|| (self.processes(), fs::read_dir(&self.tmp).unwrap().count()), (0, 0));
        status.code()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- dev printed:\n{}", self.folder.log("log"));
        }
    }
}

#[test]
fn saves_take_effect_a_broken_one_does_not_and_ctrl_c_leaves_nothing() {
    let mut session = Session::start();
    assert_eq!(session.message(), "Hello from Cart");
    session.edit(TASKS, "{{ message }}", "{{ message | upper }}");
    eventually_eq(|| session.message(), "HELLO FROM CART");
    session.edit("shop/config/samples/shop_v1_cart.yaml", "Hello from Cart", "edited");
    eventually_eq(|| session.message(), "EDITED");

    for (from, to, complaint) in
        [("| upper", "| uper", "no filter `uper`"), ("kind: Con", "kind: [Con", "invalid YAML")]
    {
        session.edit(TASKS, from, to);
        let is_kept = |(_, after): (&str, &str)| after.contains("the last good version keeps running");
        eventually(complaint, || session.folder.log("log").split_once(complaint).is_some_and(is_kept));
    }
    assert_in_order(&session.folder.log("log"), &["reloaded in", "error", "roles/cart/tasks/main.yml:"]);
    session.kubectl(&["patch", "cart", "cart-sample", "--type=merge", r#"--patch={"spec": {"message": "patched"}}"#]);
    eventually_eq(|| session.message(), "PATCHED");

    let explained = output_of(rolecall().args(["explain", "cart/cart-sample"]).env("KUBECONFIG", &session.kubeconfig));
    assert!(explained.contains("Keep the message in a ConfigMap"), "{explained}");
    assert_eq!(session.end_with("INT"), Some(0));
}

#[test]
fn a_kill_leaves_nothing_not_even_what_a_role_started() {
    let mut session = Session::start();
    let mark = session.folder.dir().join("mark");
    // `cat` ends only when rolecall has finished starting the program.
    let tasks =
        format!("- shell: sleep 600 > /dev/null 2>&1 &\n- shell: cat; sleep 600 & touch {}; wait\n", mark.display());
    session.save(TASKS, &tasks);
    eventually("the role to start its programs", || mark.exists());
    assert_eq!(session.end_with("KILL"), None);
}
