//! What stands around a task: its play, roles, blocks, imports and includes, as a chain from the inside out.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use value::{Diagnostic, Map, Span};

use super::Stop;
use crate::Role;
use crate::plan::Keywords;

/// How deep blocks, roles and includes may nest in a run. An include that includes itself takes one level each time.
const MAX_DEPTH: usize = 500;

pub(super) struct Frame {
    parent: Option<Rc<Frame>>,
    pub(super) keywords: Arc<Keywords>,
    pub(super) kind: Kind,
    depth: usize,
}

pub(super) enum Kind {
    Play,
    /// A block, an import, or an include's `apply`.
    Block,
    /// It passes on no keyword. Its variables, the loop's among them, win over facts.
    Include(Map),
    Role(RoleRun),
}

/// One use of a role.
pub(super) struct RoleRun {
    pub(super) role: Arc<Role>,
    pub(super) params: Map,
    /// By `include_role` or `import_role`.
    pub(super) is_included: bool,
    /// One of its tasks was not skipped.
    pub(super) has_worked: Cell<bool>,
    /// The same use has run already. Only the roles that it imports run again, since each decides that for itself.
    pub(super) is_repeat: Cell<bool>,
}

impl RoleRun {
    pub(super) fn new(role: Arc<Role>, params: Map, is_included: bool) -> Self {
        Self { role, params, is_included, has_worked: Cell::new(false), is_repeat: Cell::new(false) }
    }
}

impl Frame {
    pub(super) fn of_play(keywords: &Arc<Keywords>) -> Rc<Self> {
        Rc::new(Self { parent: None, keywords: keywords.clone(), kind: Kind::Play, depth: 0 })
    }

    pub(super) fn enter(self: &Rc<Self>, kind: Kind, keywords: &Arc<Keywords>, at: &Span) -> Result<Rc<Self>, Stop> {
        if self.depth == MAX_DEPTH {
            let error =
                Diagnostic::error(format!("includes, roles and blocks nest deeper than the limit of {MAX_DEPTH}"));
            return Err(Stop::abort(error.at(at).hint("a file that includes itself needs a `when` that ends it")));
        }
        Ok(Rc::new(Self { parent: Some(self.clone()), keywords: keywords.clone(), kind, depth: self.depth + 1 }))
    }

    pub(super) fn outwards(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |frame| frame.parent.as_deref())
    }

    /// The keywords that a task in this frame inherits, innermost first.
    pub(super) fn inherited(&self) -> impl Iterator<Item = &Keywords> {
        self.outwards().filter(|frame| !matches!(frame.kind, Kind::Include(_))).map(|frame| &*frame.keywords)
    }

    /// Each role that leads here with the keywords of its use, innermost first.
    pub(super) fn roles(&self) -> impl Iterator<Item = (&RoleRun, &Keywords)> {
        self.outwards()
            .filter_map(|frame| if let Kind::Role(run) = &frame.kind { Some((run, &*frame.keywords)) } else { None })
    }

    pub(super) fn role(&self) -> Option<&RoleRun> {
        self.roles().next().map(|(run, _)| run)
    }
}
