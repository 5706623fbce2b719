use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::{passes, playbook};

/// Answers each request with what `respond` makes of its head: a status, header lines and a body.
fn serve(respond: impl Fn(&str) -> (u16, String, String) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let (status, headers, body) = respond(&lines.collect::<Vec<_>>().join("\n"));
            let _ = write!(stream, "HTTP/1.1 {status} Fine\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len());
        }
    });
    format!("http://{address}")
}

fn echo() -> String {
    serve(|head| (200, String::new(), head.to_owned()))
}

#[test]
fn a_redirect_to_another_server_drops_the_login() {
    let location = format!("Location: {}\r\n", echo());
    let first = serve(move |_| (302, location.clone(), String::new()));
    let tasks = format!(
        "
- uri: {{url: '{first}', headers: {{Authorization: Bearer abc, X-Kept: one}}, return_content: true}}
  register: r
- assert: {{that: [r.redirected, \"'X-Kept: one' in r.content\", \"'Bearer' not in r.content\"]}}
"
    );
    passes(&playbook(&tasks, &[]));
}

#[test]
fn a_server_s_headers_do_not_steer_the_run() {
    let url =
        serve(|_| (200, "Failed: yes\r\nAnsible-Facts: x\r\nStatus: 500\r\nChanged: yes\r\n".into(), String::new()));
    let tasks =
        format!("- {{uri: {{url: '{url}'}}, register: r}}\n- assert: {{that: [r.status == 200, r is not changed]}}");
    passes(&playbook(&tasks, &[]));
}

#[test]
fn a_header_cannot_hold_a_second_one() {
    let tasks = format!(
        "- {{uri: {{url: '{}', headers: {{A: \"1\\r\\nB: 2\"}}}}, register: r, failed_when: \"'Invalid header value' not in r.msg\"}}",
        echo()
    );
    passes(&playbook(&tasks, &[]));
}

#[test]
fn the_task_s_environment_names_the_proxy() {
    let (target, proxy) = (echo(), echo());
    let tasks = format!(
        "
- uri: {{url: '{target}/path', return_content: true}}
  environment: {{http_proxy: '{proxy}', no_proxy: '', NO_PROXY: ''}}
  register: r
- uri: {{url: '{target}/path', return_content: true}}
  environment: {{http_proxy: '{proxy}', no_proxy: '*'}}
  register: direct
- assert: {{that: [\"r.content.startswith('GET {target}/path ')\", \"direct.content.startswith('GET /path ')\"]}}
"
    );
    passes(&playbook(&tasks, &[]));
}

#[test]
fn a_server_that_never_answers_times_out() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let tasks = format!(
        "
- {{uri: {{url: 'http://{}', timeout: 1}}, register: r, ignore_errors: true}}
- assert: {{that: \"r.msg == 'Status code was -1 and not [200]: Connection failure: timed out'\"}}
",
        silent.local_addr().unwrap()
    );
    passes(&playbook(&tasks, &[]));
}

#[test]
fn a_wrong_checksum_keeps_the_old_file() {
    let tasks = format!(
        "- {{get_url: {{url: '{}', dest: file, checksum: 'md5:00'}}, register: r, failed_when: \"'did not match' not in r.msg\"}}",
        echo()
    );
    let project = playbook(&tasks, &[("file", "old")]);
    passes(&project);
    assert_eq!(std::fs::read_to_string(project.dir().join("file")).unwrap(), "old");
}

#[test]
fn tls_trusts_only_what_the_task_says() {
    let plane = testbed::shared();
    let tasks = format!(
        r#"
- set_fact: {{config: "{{{{ lookup('file', '{}') | from_yaml }}}}"}}
- set_fact: {{cluster: "{{{{ config.clusters[0].cluster }}}}"}}
- copy: {{content: "{{{{ cluster['certificate-authority-data'] | b64decode }}}}", dest: ca.pem}}
- {{uri: {{url: "{{{{ cluster.server }}}}"}}, register: unknown, ignore_errors: true}}
- {{uri: {{url: "{{{{ cluster.server }}}}/api", ca_path: ca.pem, status_code: [401, 403]}}}}
- {{uri: {{url: "{{{{ cluster.server }}}}/api", validate_certs: false, status_code: [401, 403]}}}}
- assert: {{that: unknown.status == -1}}
"#,
        plane.kubeconfig().display()
    );
    passes(&playbook(&tasks, &[]));
}
