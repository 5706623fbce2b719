//! Why a resource is to run.

use std::fmt;
use std::time::Duration;

use cluster::{Cause, Trigger};

use crate::schedule::pace::Echo;
use crate::schedule::{Priority, Want};

#[derive(Clone, Debug)]
pub(crate) enum Reason {
    /// Something happened in the cluster. The duration is how long that was held back to slow a loop.
    Event(Box<Trigger>, Duration),
    Startup,
    Period,
    Retry,
    Requeue,
    Resumed,
    Reload,
    Asked,
    /// It needs only to be forgotten.
    Gone,
}

impl Reason {
    pub(crate) fn want(self) -> Want<Self> {
        let priority = match &self {
            Self::Event(trigger, _) => match trigger.cause {
                Cause::DependentChanged | Cause::DependentDeleted => Priority::Repair,
                Cause::ReadChanged => Priority::Follow,
                _ if trigger.own => Priority::Repair,
                _ => Priority::Edit,
            },
            Self::Resumed => Priority::Edit,
            Self::Reload | Self::Gone => Priority::Repair,
            Self::Retry | Self::Requeue => Priority::Follow,
            Self::Startup | Self::Period | Self::Asked => Priority::Resync,
        };
        Want::Run(priority, self)
    }

    pub(crate) fn trigger(&self) -> Option<&Trigger> {
        match self {
            Self::Event(trigger, _) => Some(trigger),
            _ => None,
        }
    }

    pub(crate) fn echo(&self) -> Option<Echo> {
        self.trigger().and_then(echo)
    }

    /// Whether a person is likely to be looking on.
    pub(crate) fn is_awaited(&self) -> bool {
        matches!(self, Self::Resumed | Self::Reload) || self.trigger().is_some_and(|trigger| echo(trigger).is_none())
    }

    /// Whether the resource changed in a way that is watched, but makes no new generation.
    pub(crate) fn is_metadata_edit(&self) -> bool {
        self.trigger()
            .is_some_and(|trigger| matches!(trigger.cause, Cause::Annotations | Cause::Labels) && !trigger.own)
    }

    /// Its name in logs and in `explain --json`.
    pub(crate) fn cause(&self) -> &'static str {
        match self {
            Self::Event(trigger, _) => match trigger.cause {
                Cause::Startup => "startup",
                Cause::Created => "created",
                Cause::Edited => "edited",
                Cause::Deleting => "deleting",
                Cause::Annotations => "annotations",
                Cause::Labels => "labels",
                Cause::DependentChanged => "dependentChanged",
                Cause::DependentDeleted => "dependentDeleted",
                Cause::ReadChanged => "readChanged",
            },
            Self::Startup => "startup",
            Self::Period => "period",
            Self::Retry => "retry",
            Self::Requeue => "requeue",
            Self::Resumed => "resumed",
            Self::Reload => "reload",
            Self::Asked => "asked",
            Self::Gone => "gone",
        }
    }
}

/// How an earlier run may have led to this trigger. `None` for someone's edit of the resource.
pub(crate) fn echo(trigger: &Trigger) -> Option<Echo> {
    match trigger.cause {
        Cause::ReadChanged => Some(Echo::Read),
        Cause::DependentDeleted => Some(Echo::Deletion),
        Cause::Deleting => None,
        _ if trigger.own => Some(Echo::OwnUpdate),
        Cause::DependentChanged => Some(Echo::ForeignUpdate),
        _ => None,
    }
}

/// Reasons that differ only in detail count as one.
impl PartialEq for Reason {
    fn eq(&self, other: &Self) -> bool {
        let object = |reason: &Self| reason.trigger().and_then(|trigger| trigger.object.clone());
        self.cause() == other.cause() && self.echo() == other.echo() && object(self) == object(other)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Event(trigger, _) => return trigger.fmt(out),
            Self::Startup => "the operator started",
            Self::Period => "its period was up",
            Self::Retry => "the last run failed",
            Self::Requeue => "the last run asked for another",
            Self::Resumed => "it is no longer paused",
            Self::Reload => "the project was reloaded",
            Self::Asked => "another run was asked for",
            Self::Gone => "it is gone",
        })
    }
}
