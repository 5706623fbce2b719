//! The connection parameters and their environment variables.

use testbed::{Sandbox, User, json, shared};

use crate::play;

const CREATE: &str = "k8s: {kind: ConfigMap, namespace: $NAMESPACE, generate_name: a-";

fn creations(sandbox: &Sandbox<'_>, user: &User) -> usize {
    sandbox.calls(user).iter().filter(|call| call.is_write() && call.code == 201).count()
}

#[test]
fn a_task_can_bring_its_own_identity_in_each_way() {
    let sandbox = shared().sandbox();
    let user = sandbox.user();
    let tasks = format!(
        "
- {CREATE}, kubeconfig: '{{{{ file }}}}'}}
- {CREATE}, kubeconfig: \"{{{{ lookup('file', file) | from_yaml }}}}\"}}
- {CREATE}, host: '{{{{ host }}}}/', api_key: '{{{{ token }}}}', ca_cert: '{{{{ ca }}}}'}}
- {CREATE}, host: '{{{{ host }}}}', api_key: '{{{{ token }}}}', verify_ssl: false}}
- {CREATE}}}
  environment: {{K8S_AUTH_HOST: '{{{{ host }}}}', K8S_AUTH_API_KEY: '{{{{ token }}}}', K8S_AUTH_VERIFY_SSL: 'no'}}
- {CREATE}}}
  environment: {{K8S_AUTH_KUBECONFIG: '{{{{ file }}}}'}}
- {CREATE}}}
"
    );
    let plane = sandbox.plane;
    let variables =
        json!({"file": user.kubeconfig, "host": plane.server(), "token": user.token, "ca": plane.ca_file()});
    let ran = play(&sandbox, &tasks, 0, |command| command.args(["-vvv", "-e", &variables.to_string()]));
    assert_eq!((creations(&sandbox, &user), sandbox.list("ConfigMap").len()), (6, 7));
    assert!(!ran.stdout.contains(&user.token));
}

#[test]
fn a_kubeconfig_that_is_rewritten_is_read_again() {
    let sandbox = shared().sandbox();
    let users = [sandbox.user(), sandbox.user()];
    let tasks = users.each_ref().map(|user| {
        format!("- copy: {{src: '{}', dest: ./config}}\n- {CREATE}, kubeconfig: config}}\n", user.kubeconfig.display())
    });
    play(&sandbox, &tasks.concat(), 0, |command| command);
    assert_eq!(users.map(|user| creations(&sandbox, &user)), [1, 1]);
}

#[test]
fn an_impersonated_user_has_only_their_own_rights() {
    let ran = play(&shared().sandbox(), &format!("- {CREATE}, impersonate_user: nobody}}"), 2, |command| command);
    assert!(ran.stdout.contains(r#""reason": "Forbidden""#), "{}", ran.stdout);
    assert!(ran.stderr.contains("add the verb to the Role"), "{}", ran.stderr);
}

#[test]
fn a_missing_kubeconfig_fails_only_the_task_that_needs_it() {
    let tasks = format!("- debug: {{msg: reached}}\n- {CREATE}}}");
    let ran = play(&shared().sandbox(), &tasks, 2, |command| command.env("KUBECONFIG", "/no/such/kubeconfig"));
    assert!(ran.stdout.contains("reached") && ran.stdout.contains("Could not create API client"), "{}", ran.stdout);
    assert!(ran.stderr.contains("set KUBECONFIG"), "{}", ran.stderr);
}
