//! `requeue_after`: how a role says "not yet".

use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, TaskCx};

use super::Kubernetes;

pub(super) const REQUEUE_AFTER: ModuleSpec = ModuleSpec {
    name: "operator_sdk.util.requeue_after",
    summary: "Ends the reconcile here, and has the operator run it again after this time.",
    params: &[Param::str("time").required()],
    supports_check_mode: false,
    effect: Effect::ReadOnly,
    run,
    ..ModuleSpec::DEFAULT
};

fn run(cx: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let time = args.str("time");
    let invalid = || Failure::new("invalid time input").at(args.span("time")).hint("write a time such as 90s or 1h30m");
    if !time.bytes().all(|letter| letter.is_ascii_digit() || b"hms".contains(&letter)) {
        return Err(invalid());
    }
    let outcome = Outcome::unchanged().with("period", time);
    // With no operator to act on the result, the play goes on.
    let Some(operator) = cx.extension::<Kubernetes>() else { return Ok(outcome) };
    let period = value::duration::parse(time).map_err(|_| invalid())?;
    operator.requeue_after.get_or_init(|| period);
    Ok(outcome.ending_run())
}
