//! CPU time and memory of a process and all that it started, as Linux counts them.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

/// CPU seconds so far, with those of children that have ended.
pub(crate) fn cpu(root: u32) -> f64 {
    tree(root).into_iter().map(|pid| own_cpu(pid) + reaped_cpu(pid)).sum()
}

/// Read from the process's clock, since `/proc` counts only in steps of 10 ms.
fn own_cpu(pid: u32) -> f64 {
    let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // SAFETY: both calls only write to the locals that they are given.
    let read = unsafe {
        libc::clock_getcpuclockid(pid.cast_signed(), &mut clock) == 0 && libc::clock_gettime(clock, &mut time) == 0
    };
    if read { time.tv_sec as f64 + time.tv_nsec as f64 / 1e9 } else { 0.0 }
}

/// CPU seconds of the children that `pid` has waited for.
pub(crate) fn reaped_cpu(pid: u32) -> f64 {
    const TICKS_PER_SECOND: f64 = 100.0;
    stat(pid).iter().skip(13).take(2).filter_map(|ticks| ticks.parse::<f64>().ok()).sum::<f64>() / TICKS_PER_SECOND
}

/// The fields of `/proc/PID/stat` that follow the program's name.
fn stat(pid: u32) -> Vec<String> {
    let text = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    text.rsplit(')').next().unwrap_or_default().split_whitespace().map(str::to_owned).collect()
}

fn tree(root: u32) -> Vec<u32> {
    let pids = fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let parents: Vec<(u32, u32)> = pids.filter_map(|pid| Some((pid, stat(pid).get(1)?.parse().ok()?))).collect();
    let mut found = vec![root];
    let mut next = 0;
    while let Some(&parent) = found.get(next) {
        found.extend(parents.iter().filter(|(_, of)| *of == parent).map(|(pid, _)| *pid));
        next += 1;
    }
    found
}

/// Proportional set size, in MiB.
pub(crate) fn pss(root: u32) -> f64 {
    let of = |pid: u32| {
        let rollup = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
        rollup.lines().find_map(|line| line.strip_prefix("Pss:")?.trim_end_matches("kB").trim().parse::<f64>().ok())
    };
    tree(root).into_iter().filter_map(of).sum::<f64>() / 1024.0
}

/// Does `work`, and also gives the highest PSS seen meanwhile.
pub(crate) fn with_peak_pss<T>(root: u32, work: impl FnOnce() -> T) -> (T, f64) {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }

    let stopped = AtomicBool::new(false);
    thread::scope(|scope| {
        let sampler = scope.spawn(|| {
            let mut peak = 0.0_f64;
            while !stopped.load(Ordering::Relaxed) {
                thread::sleep(Duration::from_millis(100));
                peak = peak.max(pss(root));
            }
            peak
        });
        let stop = Stop(&stopped);
        let result = work();
        drop(stop);
        (result, sampler.join().unwrap())
    })
}

/// The share of one core that the tree uses over the next `window`, in percent.
pub(crate) fn percent_of_core(root: u32, window: Duration) -> f64 {
    let before = cpu(root);
    thread::sleep(window);
    (cpu(root) - before) / window.as_secs_f64() * 100.0
}

/// Waits until the tree has stopped working.
pub(crate) fn settle(root: u32) {
    for _ in 0..2000 {
        if percent_of_core(root, Duration::from_millis(300)).abs() < 1.0 {
            return;
        }
    }
    panic!("the contestant never came to rest");
}
