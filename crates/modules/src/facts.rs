//! `setup`, with the facts that mean something in a container, and `ping`.

use std::sync::LazyLock;

use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, ParamType, TaskCx};
use jiff::Zoned;
use jiff::fmt::strtime::BrokenDownTime;
use value::{Map, Value, value};

use crate::os::accounts::{Account, Accounts};
use crate::os::paths;

pub(crate) const SETUP: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.setup",
    aliases: &["ansible.builtin.gather_facts"],
    summary: "Gathers facts: `date_time`, `env`, `user_*`, `dns`, the host's names, kernel, size and distribution.",
    params: &[
        Param::list("filter").elements(ParamType::Str),
        Param::list("gather_subset"),
        Param::int("gather_timeout"),
        Param::bool("parallel"),
        Param::path("fact_path").unsupported(),
    ],
    effect: Effect::ReadOnly,
    run: setup,
    ..ModuleSpec::DEFAULT
};

pub(crate) const PING: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.ping",
    summary: "Answers with its `data`.",
    params: &[Param::str("data").default_str("pong")],
    effect: Effect::ReadOnly,
    run: |_, args| match args.str("data") {
        "crash" => Err(Failure::new("boom")),
        data => Ok(Outcome::unchanged().with("ping", data)),
    },
    ..ModuleSpec::DEFAULT
};

/// A play that does not say otherwise gathers facts in every run, so what cannot change is read once.
static LASTING: LazyLock<Map> = LazyLock::new(|| {
    // With these keys in place, a run only replaces their values, and its copy neither grows nor needs marking.
    let places = [("env".into(), Value::None), ("date_time".into(), Value::None)];
    let facts = platform().into_iter().chain(user()).chain(distribution()).chain(resources()).chain(places);
    facts.map(|(name, value)| (Value::unsafe_text(&format!("ansible_{name}")), value.mark_unsafe())).collect()
});

fn setup(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let mut env = cx.environment().to_map();
    for (name, value) in cx.task_env() {
        env.insert(Value::unsafe_text(name), Value::unsafe_text(value));
    }
    let mut facts = LASTING.clone().with("ansible_env", env).with("ansible_date_time", date_time(&Zoned::now()));
    if args.strs("filter").any(|pattern| !pattern.is_empty()) {
        let is_wanted = |name: &str| args.strs("filter").any(|pattern| paths::matches(pattern, name));
        facts.retain(|name, _| is_wanted(&name.to_text()) || is_wanted(name.to_text().trim_start_matches("ansible_")));
    }
    Ok(Outcome::unchanged().with("ansible_facts", facts))
}

fn date_time(now: &Zoned) -> Map {
    const LOCAL: [(&str, &str); 18] = [
        ("year", "%Y"),
        ("month", "%m"),
        ("weekday", "%A"),
        ("weekday_number", "%w"),
        ("weeknumber", "%W"),
        ("day", "%d"),
        ("hour", "%H"),
        ("minute", "%M"),
        ("second", "%S"),
        ("epoch", "%s"),
        ("epoch_int", "%s"),
        ("date", "%Y-%m-%d"),
        ("time", "%H:%M:%S"),
        ("iso8601_basic", "%Y%m%dT%H%M%S%6f"),
        ("iso8601_basic_short", "%Y%m%dT%H%M%S"),
        ("tz", "%Z"),
        ("tz_dst", "%Z"),
        ("tz_offset", "%z"),
    ];
    const UTC: [(&str, &str); 2] = [("iso8601_micro", "%Y-%m-%dT%H:%M:%S.%6fZ"), ("iso8601", "%Y-%m-%dT%H:%M:%SZ")];
    let (mut fields, mut text) = (Map::with_capacity(LOCAL.len() + UTC.len()), String::with_capacity(32));
    for (time, formats) in [(BrokenDownTime::from(now), &LOCAL[..]), (now.timestamp().into(), &UTC)] {
        for (name, format) in formats {
            text.clear();
            time.format(format, &mut text).expect("the time has every field that these formats name");
            fields.insert(Value::unsafe_text(name), Value::unsafe_text(&text));
        }
    }
    fields
}

fn platform() -> Map {
    let system = rustix::system::uname();
    let [name, node, release, version, machine] =
        [system.sysname(), system.nodename(), system.release(), system.version(), system.machine()]
            .map(|text| text.to_string_lossy());
    let (host, domain) = node.split_once('.').unwrap_or((&node, ""));
    Map::new()
        .with("system", name)
        .with("kernel", release)
        .with("kernel_version", version)
        .with("machine", &*machine)
        .with("architecture", machine)
        .with("userspace_bits", usize::BITS.to_string())
        .with("nodename", &*node)
        .with("fqdn", &*node)
        .with("hostname", host)
        .with("domain", domain)
        .with("dns", dns(&std::fs::read_to_string("/etc/resolv.conf").unwrap_or_default()))
        .with("local", value!({}))
}

/// Roles find the cluster's domain in `search`.
fn dns(resolv_conf: &str) -> Value {
    let mut dns = value!({});
    let mut servers = Vec::new();
    for line in resolv_conf.lines() {
        match Vec::from_iter(line.split_whitespace())[..] {
            ["nameserver", ref addresses @ ..] => servers.extend(addresses.iter().copied()),
            ["domain", name, ..] => *dns.entry(&["domain"]) = name.into(),
            [key @ ("search" | "sortlist"), ref names @ ..] => *dns.entry(&[key]) = names.to_vec().into(),
            ["options", ref options @ ..] => {
                for option in options {
                    let (name, value) =
                        option.split_once(':').map_or((*option, true.into()), |(name, value)| (name, value.into()));
                    *dns.entry(&["options", name]) = value;
                }
            }
            _ => {}
        }
    }
    dns.make_map().extend((!servers.is_empty()).then_some(("nameservers", servers)));
    dns
}

/// As in Ansible, all but `processor_nproc` are the node's and not the container's.
fn resources() -> Map {
    let [cpus, memory] =
        ["/proc/cpuinfo", "/proc/meminfo"].map(|path| std::fs::read_to_string(path).unwrap_or_default());
    let kibibytes =
        memory.lines().find_map(|line| line.strip_prefix("MemTotal:")?.split_whitespace().next()?.parse::<i64>().ok());
    Map::new()
        .with("processor_nproc", std::thread::available_parallelism().map_or(1, usize::from))
        .with("processor_vcpus", cpus.lines().filter(|line| line.starts_with("processor")).count())
        .with("memtotal_mb", kibibytes.map(|size| size / 1024))
}

fn user() -> Map {
    let (uid, gid, users) = (rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw(), Accounts::users());
    let field = |read: fn(&Account) -> &str| users.by_id(uid).map(read).unwrap_or_default();
    Map::new()
        .with("user_id", users.label(uid))
        .with("user_uid", uid)
        .with("user_gid", gid)
        .with("user_gecos", field(Account::gecos))
        .with("user_dir", field(Account::home))
        .with("user_shell", field(Account::shell))
        .with("real_user_id", uid)
        .with("real_group_id", gid)
        .with("effective_user_id", rustix::process::geteuid().as_raw())
        .with("effective_group_id", rustix::process::getegid().as_raw())
}

fn distribution() -> Map {
    let release = std::fs::read_to_string("/etc/os-release").unwrap_or_default();
    let field = |name: &str| {
        let value = release.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
        value.map_or("NA", |value| value.trim_matches('"'))
    };
    let (name, family) = match field("ID") {
        "alpine" => ("Alpine", "Alpine"),
        "debian" => ("Debian", "Debian"),
        "ubuntu" => ("Ubuntu", "Debian"),
        "rhel" => ("RedHat", "RedHat"),
        "centos" => ("CentOS", "RedHat"),
        "fedora" => ("Fedora", "RedHat"),
        "rocky" => ("Rocky", "RedHat"),
        "almalinux" => ("AlmaLinux", "RedHat"),
        _ => ("OtherLinux", "OtherLinux"),
    };
    Map::new()
        .with("distribution", name)
        .with("os_family", family)
        .with("distribution_version", field("VERSION_ID"))
        .with("distribution_major_version", field("VERSION_ID").split('.').next())
        .with("distribution_release", field("VERSION_CODENAME"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pods_resolver_settings_are_read() {
        let text =
            "# generated\nsearch shop.svc.cluster.local cluster.local\nnameserver 10.96.0.10\noptions ndots:5 edns0\n";
        let expected = value!({
            "search": ["shop.svc.cluster.local", "cluster.local"],
            "options": {"ndots": "5", "edns0": true},
            "nameservers": ["10.96.0.10"]
        });
        assert_eq!(dns(text), expected);
    }
}
