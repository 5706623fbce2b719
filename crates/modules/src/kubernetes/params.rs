//! Parameters that several modules share.

use engine::{Param, ParamType};

/// For `module_defaults`.
pub(super) const GROUPS: &[&str] = &["kubernetes.core.k8s", "community.kubernetes.k8s", "community.okd.okd"];

pub(super) const API_VERSION: Param = Param::str("api_version").alias("api").alias("version").default_str("v1");
pub(super) const LABEL_SELECTORS: Param = Param::list("label_selectors").elements(ParamType::Str);
pub(super) const HIDDEN_FIELDS: Param = Param::list("hidden_fields").elements(ParamType::Str);
pub(super) const MERGE_TYPE: Param =
    Param::list("merge_type").elements(ParamType::Str).choices(&["merge", "strategic-merge"]);

pub(super) const SOURCE: [Param; 2] =
    [Param::raw("resource_definition").alias("definition").alias("inline"), Param::path("src")];

pub(super) const NAME: [Param; 4] = [Param::str("kind"), Param::str("name"), Param::str("namespace"), API_VERSION];

pub(super) const WAIT: [Param; 4] = [
    Param::bool("wait").default_bool(false),
    Param::int("wait_sleep").default_int(5),
    Param::int("wait_timeout").default_int(120),
    Param::dict("wait_condition").options(&[
        Param::str("type"),
        Param::str("status").default_str("True"),
        Param::str("reason"),
    ]),
];

pub(super) const CONNECTION: [Param; 16] = [
    Param::raw("kubeconfig"),
    Param::str("context"),
    Param::str("host"),
    Param::str("api_key").no_log(),
    Param::str("username"),
    Param::str("password").no_log(),
    Param::bool("validate_certs").alias("verify_ssl"),
    Param::path("ca_cert").alias("ssl_ca_cert"),
    Param::path("client_cert").alias("cert_file"),
    Param::path("client_key").alias("key_file"),
    Param::str("proxy"),
    Param::str("no_proxy"),
    Param::dict("proxy_headers").unsupported(),
    Param::bool("persist_config"),
    Param::str("impersonate_user"),
    Param::list("impersonate_groups").elements(ParamType::Str),
];

/// Arrays of parameters, and then those of the connection, as one slice.
macro_rules! with_connection {
    ($($group:expr),+ $(,)?) => {
        $crate::params::joined![$(&$group,)+ &$crate::kubernetes::params::CONNECTION]
    };
}
pub(super) use with_connection;
