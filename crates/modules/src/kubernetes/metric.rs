//! `osdk_metric`: publishes a metric on the operator's own endpoint.

use engine::{Args, Effect, Failure, ModuleSpec, Outcome, Param, TaskCx};

use super::metrics::{self, Kind, Update};

pub(super) const OSDK_METRIC: ModuleSpec = ModuleSpec {
    name: "operator_sdk.util.osdk_metric",
    summary: "Updates a counter, gauge, histogram or summary on the operator's metrics endpoint.",
    params: &[
        Param::str("name").required(),
        Param::str("description").required(),
        Param::dict("counter").options(&[Param::bool("increment"), Param::float("add")]),
        Param::dict("gauge").options(&[
            Param::bool("increment"),
            Param::bool("decrement"),
            Param::float("add"),
            Param::float("subtract"),
            Param::float("set"),
            Param::bool("set_to_current_time"),
        ]),
        Param::dict("histogram").options(&[Param::float("observe")]),
        Param::dict("summary").options(&[Param::float("observe")]),
        Param::str("address").choices(&["http://localhost:5050/metrics", "http://127.0.0.1:5050/metrics"]),
    ],
    supports_check_mode: false,
    effect: Effect::ReadOnly,
    run,
    ..ModuleSpec::DEFAULT
};

fn run(_: &mut TaskCx<'_>, args: &Args) -> Result<Outcome, Failure> {
    let refused = |message: &str| Failure::new(message).with("status_code", 400);
    let mut given = Kind::ALL.into_iter().filter_map(|kind| Some((kind, args.options(kind.name())?)));
    let (kind, options) = given.next().ok_or_else(|| refused("a request should contain at least one metric"))?;
    if given.next().is_some() {
        return Err(refused("only one metric can be processed at a time"));
    }
    metrics::record(args.str("name"), args.str("description"), kind, update(kind, &options))
        .map_err(|message| refused(&message))?;
    Ok(Outcome::changed())
}

/// The first option that is not zero decides, so `set: 0` does nothing.
fn update(kind: Kind, options: &Args) -> Update {
    let number = |name| options.opt_float(name).filter(|number| *number != 0.0);
    if matches!(kind, Kind::Histogram | Kind::Summary) {
        return Update::Observe(number("observe").unwrap_or(0.0));
    }
    let steps = [("increment", 1.0), ("decrement", -1.0), ("add", 1.0), ("subtract", -1.0)];
    let step = steps.into_iter().find_map(|(name, sign)| Some(Update::Add(sign * number(name)?)));
    let now = || options.bool("set_to_current_time").then(|| jiff::Timestamp::now().as_duration().as_secs_f64());
    step.or_else(|| number("set").or_else(now).map(Update::Set)).unwrap_or(Update::Add(0.0))
}
