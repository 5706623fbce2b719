//! Where Ansible sends the short names that modules and plugins had before collections.

use std::process::Command;
use std::sync::LazyLock;

use value::{TextKind, Value, yaml};

use super::interpreter::Interpreter;
use crate::os::child;

/// The names that operators use, so that `check` knows them on a machine without Ansible.
const USUAL: [(&str, &str, &str); 11] = [
    ("modules", "amazon.aws", "aws_s3 aws_caller_info cloudformation route53 s3_bucket"),
    ("modules", "ansible.posix", "acl authorized_key mount patch synchronize sysctl"),
    (
        "modules",
        "community.crypto",
        "acme_account acme_certificate certificate_complete_chain get_certificate openssh_cert openssh_keypair \
         openssl_certificate openssl_certificate_info openssl_csr openssl_csr_info openssl_dhparam openssl_pkcs12 \
         openssl_privatekey openssl_privatekey_info openssl_publickey x509_crl",
    ),
    (
        "modules",
        "community.general",
        "archive consul_kv htpasswd ini_file java_cert java_keystore keycloak_client keycloak_group ldap_entry mail \
         make read_csv redis slack terraform xml",
    ),
    ("modules", "community.mysql", "mysql_db mysql_info mysql_query mysql_replication mysql_user mysql_variables"),
    ("modules", "community.okd", "k8s_auth"),
    (
        "modules",
        "community.postgresql",
        "postgresql_db postgresql_ext postgresql_info postgresql_owner postgresql_ping postgresql_privs \
         postgresql_query postgresql_schema postgresql_set postgresql_table postgresql_user",
    ),
    ("modules", "kubernetes.core", "helm helm_info helm_plugin helm_plugin_info helm_repository"),
    ("lookup", "amazon.aws", "aws_secret aws_ssm"),
    ("lookup", "community.general", "consul_kv dig dnstxt etcd filetree passwordstore redis"),
    ("lookup", "community.hashi_vault", "hashi_vault"),
];

const PRINT_TABLE: &str =
    "import pkgutil, sys; sys.stdout.buffer.write(pkgutil.get_data('ansible.config', 'ansible_builtin_runtime.yml'))";

/// The whole table, if ansible-core is installed. It is read only for a name that nothing else explains.
static INSTALLED: LazyLock<Option<Value>> = LazyLock::new(|| {
    let python = Interpreter::locate(&std::env::var("PATH").ok()?)?;
    let printed = child::run(Command::new(python).args(["-c", PRINT_TABLE]).current_dir("/"), b"", &|| false).ok()?;
    yaml::parse(&printed.stdout(), TextKind::Plain).ok()
});

/// `kind` is `modules`, `lookup`, `filter` or `test`.
pub(super) fn collection_of(kind: &str, name: &str) -> Option<String> {
    let usual = USUAL.iter().find(|(of, _, names)| *of == kind && names.split_whitespace().any(|it| it == name));
    let installed = || {
        let full_name = INSTALLED.as_ref()?["plugin_routing"][kind][name]["redirect"].as_str()?;
        Some(full_name.rsplit_once('.')?.0)
    };
    usual.map(|(_, collection, _)| *collection).or_else(installed).map(str::to_owned)
}
