//! `pause` and `async_status`.

use std::time::{Duration, Instant};

use super::BASE;
use crate::run::Jobs;
use crate::{Args, Failure, ModuleSpec, Outcome, Param, Rule, TaskCx};

pub(super) const PAUSE: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.pause",
    summary: "Waits for a time. It never waits for input.",
    params: &[
        Param::float("minutes"),
        Param::float("seconds"),
        Param::str("prompt"),
        Param::bool("echo").default_bool(true),
    ],
    rules: &[Rule::MutuallyExclusive(&["minutes", "seconds"])],
    run: pause,
    ..BASE
};

pub(super) const ASYNC_STATUS: ModuleSpec = ModuleSpec {
    name: "ansible.builtin.async_status",
    summary: "Tells how a job that this run started with `async` stands.",
    params: &[Param::str("jid").required(), Param::str("mode").choices(&["status", "cleanup"]).default_str("status")],
    run: async_status,
    ..BASE
};

fn pause(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let now = || jiff::Zoned::now().strftime("%Y-%m-%d %H:%M:%S%.6f").to_string();
    let (start, started) = (now(), Instant::now());
    let (unit, length) = if args.has("seconds") { ("seconds", 1) } else { ("minutes", 60) };
    match args.opt_float(unit).map(|count| (count as u64).saturating_mul(length).max(1)) {
        Some(_) if !cx.may_wait() => {}
        Some(seconds) => {
            let _waiting = cx.waiting(&format!("a pause of {seconds} seconds to end"));
            cx.sleep(Duration::from_secs(seconds))?;
        }
        None => cx.warn("Not waiting for response to prompt as stdin is not interactive"),
    }
    let elapsed = started.elapsed();
    let shown = value::Value::Float((elapsed.as_secs_f64() / length as f64 * 100.0).round() / 100.0);
    let outcome =
        Outcome::unchanged().with("rc", 0).with("stderr", "").with("stdout", format!("Paused for {shown} {unit}"));
    let outcome = outcome.with("start", start).with("stop", now()).with("delta", elapsed.as_secs() as i64);
    Ok(outcome.with("echo", args.bool("echo")).with("user_input", ""))
}

fn async_status(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let (jobs, id) = (cx.run_state::<Jobs>(), args.str("jid"));
    let Some(mut status) = jobs.status(id) else {
        let failure =
            Failure::new("could not find job").hint("a job can be asked about only in the run that started it");
        return Err(failure.with("ansible_job_id", id).with("started", 1).with("finished", 1));
    };
    if args.str("mode") == "cleanup" {
        jobs.forget(id);
        return Ok(Outcome::unchanged().with("ansible_job_id", id).with("erased", &status["results_file"]));
    }
    for stream in ["stdout", "stderr"] {
        if !status.contains_key(stream) {
            status.insert(stream, "");
            status.insert(format!("{stream}_lines"), value::List::new());
        }
    }
    Ok(status.into())
}
