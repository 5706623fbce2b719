use testbed::json;

use crate::contestant::Contestant;
use crate::figures::{Figures, Measure};
use crate::round::{Role, Round, in_parallel, plane};
use crate::usage::{pss, settle, with_peak_pss};

const OF_EACH_KIND: usize = 25_000;

/// The heavy role owns a Secret and reads Pods, so both kinds are watched.
pub(super) fn run(contestant: &Contestant, figures: &mut Figures) {
    let plane = plane(false);
    let round = Round::new(&plane, contestant, Role::Heavy).with_pods();
    let (process, _) = round.start(None);
    round.fill(1);
    settle(process.pid());
    let alone = pss(process.pid());

    let ((), as_they_come) = with_peak_pss(process.pid(), || {
        in_parallel(OF_EACH_KIND, |index| {
            let name = format!("unrelated-{index}");
            let secret = json!({"metadata": {"name": name}, "stringData": {"key": "x".repeat(1024)}});
            round.api.create(&round.collection("secrets"), &secret).unwrap();
            round.create_pod(&name, "unrelated");
        });
    });
    drop(process);

    round.resize(0, 4);
    let (process, _) = round.start(None);
    let ((), already_there) = with_peak_pss(process.pid(), || {
        round.status_at(0, 4);
        settle(process.pid());
    });
    figures.record(round.who, Measure::UnrelatedPss, as_they_come.max(already_there) - alone);
}
