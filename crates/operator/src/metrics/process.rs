//! The `process_*` metrics that every Prometheus client gives on Linux.

use std::{fmt, fs};

use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::metrics::counter::ConstCounter;
use rustix::process::{Resource, getrlimit};

use super::{family, gauge};

/// The unit of times in `/proc`, which is the same on every architecture that we run on.
const TICKS_PER_SECOND: i64 = 100;

pub(super) fn encode(out: &mut DescriptorEncoder<'_>) -> fmt::Result {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let stat = read("/proc/self/stat");
    let Some((_, after_name)) = stat.rsplit_once(')') else { return Ok(()) };
    let numbered = |field: usize| {
        after_name.split_whitespace().nth(field - 3).and_then(|text| text.parse::<i64>().ok()).unwrap_or(0)
    };
    let booted =
        read("/proc/stat").lines().find_map(|line| line.strip_prefix("btime ")?.parse::<i64>().ok()).unwrap_or(0);
    let cpu = (numbered(14) + numbered(15)) as f64 / TICKS_PER_SECOND as f64;
    family(out, "process_cpu_seconds", "User and system CPU time.", [(Vec::new(), ConstCounter::new(cpu))])?;
    let open = fs::read_dir("/proc/self/fd").map_or(0, Iterator::count);
    let limit = getrlimit(Resource::Nofile).current.and_then(|limit| limit.try_into().ok());
    [
        ("process_open_fds", "Open file descriptors.", open as i64),
        ("process_max_fds", "The limit on file descriptors.", limit.unwrap_or(i64::MAX)),
        ("process_threads", "Threads.", numbered(20)),
        ("process_start_time_seconds", "When the process started.", booted + numbered(22) / TICKS_PER_SECOND),
        ("process_virtual_memory_bytes", "Virtual memory.", numbered(23)),
        ("process_resident_memory_bytes", "Resident memory.", numbered(24) * page_size()),
    ]
    .into_iter()
    .try_for_each(|(name, help, value)| family(out, name, help, [(Vec::new(), gauge(value))]))
}

fn page_size() -> i64 {
    // SAFETY: `sysconf` only reads a constant of the system.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) }
}
