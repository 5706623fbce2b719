//! What one run left to be judged, and the verdict on it.

use cluster::{Client, ObjectRef};
use engine::Secrets;
use keg::Contents;
use readiness::script::{Input, Script};
use readiness::{Retries, Verdict, rules};
use value::{Diagnostic, Map, Value};

use super::{ReadyCheck, Rule, SANDBOX};
use crate::digest;
use crate::package::Deployed;

pub(super) struct Subject {
    pub(super) origin: Origin,
    pub(super) props: Map,
    pub(super) script: Option<(Script, Retries)>,
    by_rules: bool,
    /// What the scripts last said, and a digest of the objects' versions then.
    last: Option<(u64, Judgement)>,
}

pub(super) enum Origin {
    Role(Contents),
    Package(Deployed),
}

#[derive(Clone)]
pub(super) struct Judgement {
    /// It shows no Secret's value.
    pub(super) verdict: Verdict,
    pub(super) outputs: Option<Map>,
}

impl Subject {
    pub(super) fn new(check: &ReadyCheck, object: &Value, origin: Origin, client: &Client) -> Result<Self, Diagnostic> {
        let props = match (&origin, &check.rule) {
            (Origin::Package(deployed), _) => deployed.plan.props.clone(),
            (Origin::Role(_), Rule::Auto) => Map::new(),
            (Origin::Role(_), _) => check.props(object, client),
        };
        let script = match (&origin, &check.rule) {
            (Origin::Package(deployed), Rule::Package) => deployed.plan.ready.clone(),
            _ => check.script(&props)?,
        };
        Ok(Self { origin, props, script, by_rules: matches!(check.rule, Rule::Auto), last: None })
    }

    /// Takes over what `earlier` found, if the scripts would be asked the same.
    pub(super) fn succeed(&mut self, earlier: Self) {
        if self.props == earlier.props && self.script == earlier.script && self.deployed().is_none() {
            self.last = earlier.last;
        }
    }

    pub(super) fn contents(&self) -> &Contents {
        match &self.origin {
            Origin::Role(contents) => contents,
            Origin::Package(deployed) => &deployed.contents,
        }
    }

    pub(super) fn deployed(&self) -> Option<&Deployed> {
        if let Origin::Package(deployed) = &self.origin { Some(deployed) } else { None }
    }

    pub(super) fn judge(&mut self, input: &Input, missing: &[ObjectRef]) -> Judgement {
        let version =
            |object: &Value| (object["metadata"]["uid"].clone(), object["metadata"]["resourceVersion"].clone());
        let versions = digest((input.all_objects().map(version).collect::<Vec<_>>(), missing.len()));
        if let Some((_, judgement)) = self.last.as_ref().filter(|(last, _)| *last == versions) {
            return judgement.clone();
        }
        let mut judgement = Judgement { verdict: self.check(input, missing), outputs: None };
        if judgement.verdict == Verdict::Ready {
            self.add_outputs(input, &mut judgement);
        }
        if let Verdict::NotReady(reason) | Verdict::Failed(reason) = &mut judgement.verdict {
            let secrets = Secrets::default();
            input.all_objects().for_each(|object| secrets.add_object(object));
            *reason = secrets.mask(reason).into_owned();
        }
        // A script that ran out of time on a busy machine gets another chance.
        self.last = (!matches!(judgement.verdict, Verdict::Failed(_))).then(|| (versions, judgement.clone()));
        judgement
    }

    fn check(&self, input: &Input, missing: &[ObjectRef]) -> Verdict {
        match (&self.script, missing.first()) {
            (Some((script, _)), _) => SANDBOX.run(script, input).verdict(script),
            (None, _) if !self.by_rules => Verdict::Ready,
            (None, Some(gone)) => Verdict::NotReady(format!("{} {}: not found", gone.resource.kind, gone.key.name())),
            (None, None) => rules::judge_all(input.all_objects()),
        }
    }

    fn add_outputs(&self, input: &Input, judgement: &mut Judgement) {
        // Outputs that may have come from what has been cleaned up stay as they are.
        let deployed = self.deployed().filter(|it| it.finished != Some(true) || it.contents.is_whole());
        if let Some(script) = deployed.and_then(|deployed| deployed.plan.outputs.as_ref()) {
            let report = SANDBOX.run(script, input);
            judgement.verdict = report.verdict(script);
            judgement.outputs = (judgement.verdict == Verdict::Ready).then_some(report.outputs);
        }
    }
}
