//! `wait_for`.

use std::io::Read;
use std::net::{TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, TaskCx};
use template::regex::{Flags, Regex};
use value::{Map, Value, value};

use crate::files::{Place, described};
use crate::os::{self, TICK};

pub(crate) const WAIT_FOR: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.wait_for",
    summary: "Waits for a port, a file or text in either; with neither, for `timeout` seconds.",
    params: &[
        Param::str("host").default_str("127.0.0.1"),
        Param::int("port"),
        Param::path("path"),
        Param::str("search_regex"),
        Param::str("state").choices(&["absent", "present", "started", "stopped"]).default_str("started"),
        Param::int("timeout").default_int(300),
        Param::int("connect_timeout").default_int(5),
        Param::int("delay").default_int(0),
        Param::int("sleep").default_int(1),
        Param::str("msg"),
        Param::list("active_connection_states").unsupported(),
        Param::list("exclude_hosts").unsupported(),
    ],
    supports_check_mode: false,
    effect: Effect::ReadOnly,
    run: wait_for,
    ..ModuleSpec::DEFAULT
};

/// How much of what a server sends is searched.
const MAX_GREETING_BYTES: usize = 1 << 20;

fn wait_for(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let seconds = |name| Duration::from_secs(args.int(name).clamp(0, u32::MAX.into()) as u64);
    let (started, state) = (Instant::now(), args.str("state"));
    let deadline = started + seconds("timeout");
    let fail = |message: &str| Failure::new(message).with("elapsed", started.elapsed().as_secs());
    let path = args.opt_str("path").filter(|path| !path.is_empty()).map(|path| Place::new(cx, path));
    let awaited = match (&path, args.int("port")) {
        (Some(_), 1..) => return Err(fail("port and path parameter can not both be passed to wait_for")),
        (Some(_), _) if state == "stopped" => {
            return Err(fail("state=stopped should only be used for checking a port in the wait_for module"));
        }
        (Some(path), _) => Some(path.to_string()),
        (None, port) => (port != 0).then(|| format!("{}:{port}", args.str("host"))),
    };
    let wants_gone = matches!(state, "absent" | "stopped");
    let pattern = args.opt_str("search_regex").filter(|_| !wants_gone);
    let regex = Regex::new(pattern.unwrap_or_default(), Flags { multiline: true, ..Flags::default() })?;
    let outcome = |groups: Vec<Value>, named: Map| {
        let outcome = Outcome::from(Map::from_iter(
            ["state", "port", "search_regex", "path"].map(|name| (name, args.value(name))),
        ));
        let outcome = outcome.with("match_groups", groups).with("match_groupdict", named).with("changed", false);
        described(cx, Ok(outcome.with("elapsed", started.elapsed().as_secs())))
    };

    cx.sleep(seconds("delay"))?;
    let Some(awaited) = awaited else {
        cx.sleep(seconds("timeout"))?;
        return outcome(Vec::new(), Map::new());
    };
    let _waiting = cx.waiting(&awaited);
    while Instant::now() < deadline {
        let content = match &path {
            Some(path) => path.exists().then(|| pattern.and_then(|_| os::read(path).ok()).unwrap_or_default()),
            None => connect(args, seconds("connect_timeout")).map(|stream| listen(cx, stream, &regex, deadline)),
        };
        let text = content.as_deref().map(String::from_utf8_lossy);
        match text.as_deref().map(|text| regex.search(text)).transpose()?.flatten() {
            None if wants_gone => return outcome(Vec::new(), Map::new()),
            Some(found) if !wants_gone => {
                let groups = (1..=regex.group_count()).map(|index| value!(found.group(index))).collect();
                let names = pattern.unwrap_or_default().split("(?P<").filter_map(|rest| rest.split('>').next());
                return outcome(
                    groups,
                    names.filter_map(|name| Some((name, found.group(regex.group_named(name)?)))).collect(),
                );
            }
            _ => cx.sleep(seconds("sleep").max(TICK))?,
        }
    }
    let what = match (pattern, wants_gone, path.is_some()) {
        (Some(pattern), ..) => format!("search string {pattern} in {awaited}"),
        (None, true, true) => format!("{awaited} to be absent."),
        (None, true, false) => format!("{awaited} to stop."),
        (None, false, true) => format!("file {awaited}"),
        (None, false, false) => awaited,
    };
    Err(fail(args.opt_str("msg").unwrap_or(&format!("Timeout when waiting for {what}"))))
}

fn connect(args: &Args, timeout: Duration) -> Option<TcpStream> {
    let mut addresses = (args.str("host"), u16::try_from(args.int("port")).ok()?).to_socket_addrs().ok()?;
    addresses.find_map(|address| TcpStream::connect_timeout(&address, timeout.max(TICK)).ok())
}

/// What the server says, until that matches or the server or the time ends.
fn listen(cx: &TaskCx<'_>, mut stream: TcpStream, regex: &Regex, deadline: Instant) -> Vec<u8> {
    let (mut heard, mut buffer) = (Vec::new(), [0; 16 << 10]);
    let _ = stream.set_read_timeout(Some(TICK));
    while regex.search(&String::from_utf8_lossy(&heard)).is_ok_and(|found| found.is_none())
        && heard.len() < MAX_GREETING_BYTES
        && Instant::now() < deadline
        && !cx.cancel().is_cancelled()
    {
        match stream.read(&mut buffer) {
            Ok(count @ 1..) => heard.extend_from_slice(&buffer[..count]),
            Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => {}
            _ => break,
        }
    }
    heard
}
