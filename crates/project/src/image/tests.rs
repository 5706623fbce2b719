use std::collections::BTreeMap;
use std::fs;
use std::io::Read;

use serde_json::Value as Json;
use tempfile::TempDir;

use super::*;

const WATCH: &str = "- {group: example.com, version: v1, kind: Thing, role: thing}\n";
const AMD64: u8 = 62;
const ARM64: u8 = 183;

fn project(more: &[(&str, &str)]) -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    for (name, text) in [("watches.yaml", WATCH), ("roles/thing/tasks/main.yml", "[]")].iter().chain(more) {
        let path = dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    dir
}

/// The header of a static program.
fn program(dir: &Path, machine: u8) -> PathBuf {
    let mut bytes = b"\x7fELF\x02\x01".to_vec();
    bytes.resize(64, 0);
    bytes[18] = machine;
    let path = dir.join(format!("program-{machine}"));
    fs::write(&path, bytes).unwrap();
    path
}

fn options(dir: &TempDir) -> BuildOptions {
    let binaries = vec![("linux/amd64".parse().unwrap(), program(dir.path(), AMD64))];
    BuildOptions { dir: dir.path().into(), tag: "example.com/thing:1".into(), binaries, ..Default::default() }
}

fn packed_files(dir: &TempDir, include: &[PathBuf]) -> Vec<String> {
    let layer = contents::gather(dir.path(), include, false).unwrap().layer;
    let files = layer.0.iter().filter(|(_, entry)| matches!(entry, layer::Entry::Copy(_)));
    files.map(|(path, _)| path.strip_prefix("opt/ansible").unwrap().display().to_string()).collect()
}

fn documents(archive: &Path) -> BTreeMap<String, Json> {
    let mut archive = tar::Archive::new(fs::File::open(archive).unwrap());
    let parse = |mut entry: tar::Entry<'_, fs::File>| {
        let mut bytes = Vec::new();
        entry.read_to_end(&mut bytes).unwrap();
        let name = entry.path().unwrap().display().to_string().replace("blobs/sha256/", "sha256:");
        Some((name, serde_json::from_slice(&bytes).ok()?))
    };
    archive.entries().unwrap().map(|entry| entry.unwrap()).filter_map(parse).collect()
}

#[test]
fn the_digest_follows_the_content_and_not_the_place_time_or_umask() {
    let (first, second) = (project(&[]), project(&[]));
    let tasks = second.path().join("roles/thing/tasks/main.yml");
    fs::set_permissions(&tasks, std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
    fs::File::open(&tasks).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    let name = build(&options(&first)).unwrap();
    assert_eq!(build(&options(&second)).unwrap(), name);
    assert!(
        fs::read(first.path().join(DEFAULT_OUTPUT)).unwrap() == fs::read(second.path().join(DEFAULT_OUTPUT)).unwrap()
    );
    fs::write(tasks, "[] # edited").unwrap();
    assert_ne!(build(&options(&second)).unwrap(), name);
}

#[test]
fn several_binaries_give_an_index() {
    let dir = project(&[]);
    let mut options = options(&dir);
    options.binaries.insert(0, ("linux/arm64".parse().unwrap(), program(dir.path(), ARM64)));
    let name = build(&options).unwrap();
    let documents = documents(&dir.path().join(DEFAULT_OUTPUT));
    let follow = |descriptor: &Json| &documents[descriptor["digest"].as_str().unwrap()];
    let entries = documents[name.split_once('@').unwrap().1]["manifests"].as_array().unwrap();
    assert_eq!(entries.len(), 2);
    for (entry, architecture) in entries.iter().zip(["amd64", "arm64"]) {
        assert_eq!(entry["platform"]["architecture"], architecture);
        assert_eq!(follow(&follow(entry)["config"])["architecture"], architecture);
    }
}

#[test]
fn only_what_a_run_may_read_is_packed() {
    let dir = project(&[
        (".dockerignore", "\u{feff}**/*.key\r\n!roles/thing/files/public.key\r\n"),
        (".env", ""),
        ("Dockerfile", "FROM base\nCOPY --chown=1001 charts/ \\\n  ${HOME}/charts/\nCOPY tool.sh /usr/bin/\n"),
        ("charts/a.yaml", ""),
        ("config/samples/secret.yaml", ""),
        ("data/deep/a.json", ""),
        ("data/other.json", ""),
        ("filter_plugins/__pycache__/a.pyc", ""),
        ("filter_plugins/a.py", ""),
        ("kubeconfig", ""),
        ("roles/thing/files/private.key", ""),
        ("roles/thing/files/public.key", ""),
        ("roles/thing/tasks/main.yml~", ""),
        ("tool.sh", ""),
    ]);
    std::os::unix::fs::symlink("nobody@nowhere", dir.path().join("roles/thing/tasks/.#main.yml")).unwrap();
    std::os::unix::fs::symlink("../../../tool.sh", dir.path().join("roles/thing/files/linked")).unwrap();
    let expected = "charts/a.yaml data/deep/a.json filter_plugins/a.py roles/thing/files/linked \
                    roles/thing/files/public.key roles/thing/tasks/main.yml watches.yaml";
    assert_eq!(packed_files(&dir, &["./data/deep".into()]).join(" "), expected);
    assert_eq!(contents::gather(dir.path(), &[], false).unwrap().warnings[0].notes, ["COPY tool.sh /usr/bin/"]);
}

#[test]
fn what_the_watches_name_is_packed_wherever_it_lies() {
    let watch = "- {group: example.com, version: v1, kind: Thing, playbook: /opt/ansible/plays/main.yml}";
    let dir = project(&[("watches.yaml", watch), ("plays/main.yml", "[]"), ("plays/imported.yml", "[]")]);
    assert_eq!(
        packed_files(&dir, &[]),
        ["plays/imported.yml", "plays/main.yml", "roles/thing/tasks/main.yml", "watches.yaml"]
    );
}

#[test]
fn bad_input_is_named_and_nothing_is_written() {
    type Spoil = fn(&mut BuildOptions);
    let cases: [(Spoil, &str); 10] = [
        (|options| fs::write(options.dir.join("roles/thing/tasks/main.yml"), "[").unwrap(), "no image was built"),
        (|options| options.tag = "Example/Thing".into(), "is no image name"),
        (|options| options.tag = format!("thing@sha256:{}", "0".repeat(64)), "cannot name a digest"),
        (|options| options.binaries[0].1 = program(&options.dir, ARM64), "is for linux/arm64, not linux/amd64"),
        (|options| options.binaries[0].1 = options.dir.join("watches.yaml"), "is no 64-bit Linux program"),
        (|options| options.binaries.push(options.binaries[0].clone()), "names linux/amd64 twice"),
        (|options| options.include.push("../elsewhere".into()), "no file or folder in the project"),
        (|options| options.output = Some(options.dir.clone()), "it is not a file"),
        (|options| fs::write(options.dir.join(".dockerignore"), "roles").unwrap(), "needs roles/thing"),
        (|options| std::os::unix::fs::symlink("..", options.dir.join("roles/thing/files")).unwrap(), "in a circle"),
    ];
    for (spoil, expected) in cases {
        let dir = project(&[]);
        let mut options = options(&dir);
        spoil(&mut options);
        let error = build(&options).unwrap_err().render(false);
        assert!(error.contains(expected), "{error}");
        assert!(!dir.path().join(DEFAULT_OUTPUT).exists());
    }
}

#[test]
fn a_project_that_starts_a_program_must_choose_a_base() {
    let dir = project(&[("roles/thing/tasks/main.yml", "- debug: {}\n- command: helm version\n")]);
    let error = build(&options(&dir)).unwrap_err().to_string();
    assert!(["needs helm", "main.yml:2", "--base"].iter().all(|part| error.contains(part)), "{error}");
    build(&BuildOptions { base: Some("scratch".into()), ..options(&dir) }).unwrap();
}

#[test]
fn only_loopback_may_go_without_tls() {
    assert!(["localhost", "localhost:5000", "127.0.0.1:5000"].into_iter().all(registry::is_loopback));
    assert!(
        !["localhost.example.com", "127.0.0.1.example.com:5000", "192.0.2.1"].into_iter().any(registry::is_loopback)
    );
}
