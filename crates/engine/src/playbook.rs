//! Running playbooks as `ansible-playbook` does.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use crate::load::Library;
use crate::{Config, Ending, Plan, Registry, Report, RunOptions, Target, Transcript};

/// Loads `playbook` and runs it, ending with the recap. With no `transcript` it only loads.
pub fn run_playbook(
    playbook: &Path,
    config: Arc<Config>,
    registry: Arc<Registry>,
    options: RunOptions,
    transcript: Option<&mut Transcript<impl Write>>,
) -> Report {
    let target = Target::Playbook(playbook.to_owned());
    let (plan, transcript) =
        match (Plan::load_into(Library::new(config, registry), &target, &options.extra_vars), transcript) {
            (Ok(plan), Some(transcript)) => (plan, transcript),
            (Ok(_), None) => return Report::default(),
            (Err(error), _) => return Report { ending: error.into(), ..Report::default() },
        };
    let report = plan.run(options, transcript);
    if !matches!(report.ending, Ending::Invalid(_) | Ending::Aborted(_)) {
        transcript.recap(&report.stats);
    }
    report
}
