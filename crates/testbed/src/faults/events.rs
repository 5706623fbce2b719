//! Passes a watch's events on late, or not at all.

use std::pin::pin;

use bytes::{Bytes, BytesMut};
use cluster::serve::Body;
use futures_util::future::{Either, select};
use futures_util::stream;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use tokio::sync::watch::Receiver;

use crate::json;

/// Kinds go by their plural, and the empty name stands for all.
#[derive(Default)]
pub(super) struct Flow {
    pub(super) held: Option<String>,
    /// Each kind whose watches were expired, oldest first.
    pub(super) expired: Vec<String>,
    /// How often the watches that were open have been silenced.
    pub(super) silenced: usize,
}

pub(super) struct Valve {
    plural: String,
    flow: Receiver<Flow>,
    /// The expiries from before this watch began.
    earlier: usize,
    silenced_earlier: usize,
}

impl Valve {
    pub(super) fn new(plural: String, flow: Receiver<Flow>) -> Self {
        let (earlier, silenced_earlier) = (flow.borrow().expired.len(), flow.borrow().silenced);
        Self { plural, flow, earlier, silenced_earlier }
    }

    pub(super) fn fit(self, events: Body) -> Body {
        let frames = stream::unfold(Some((self, events, BytesMut::new())), |open| async {
            let (mut valve, mut events, mut unsent) = open?;
            match valve.next(&mut events, &mut unsent).await? {
                Next::Events(lines) => Some((Ok(Frame::data(lines)), Some((valve, events, unsent)))),
                Next::Expired => Some((Ok(Frame::data(expiry())), None)),
            }
        });
        StreamBody::new(frames).boxed_unsync()
    }

    /// Only whole lines go out, so that an expiry never follows half an event.
    async fn next(&mut self, events: &mut Body, unsent: &mut BytesMut) -> Option<Next> {
        loop {
            let (held, expired) = {
                let flow = self.flow.borrow_and_update();
                let ours = |kind: &String| kind.is_empty() || *kind == self.plural;
                let held = flow.held.as_ref().is_some_and(ours) || flow.silenced > self.silenced_earlier;
                (held, flow.expired[self.earlier..].iter().any(ours))
            };
            if expired {
                return Some(Next::Expired);
            }
            if let Some(end) = unsent.iter().rposition(|byte| *byte == b'\n').filter(|_| !held) {
                return Some(Next::Events(unsent.split_to(end + 1).freeze()));
            }
            match select(pin!(self.flow.changed()), events.frame()).await {
                Either::Left((changed, _)) => changed.ok()?,
                Either::Right((frame, _)) => unsent.extend_from_slice(&frame?.ok()?.into_data().unwrap_or_default()),
            }
        }
    }
}

enum Next {
    Events(Bytes),
    Expired,
}

fn expiry() -> Bytes {
    let status = json!({
        "kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "Expired", "code": 410,
        "message": "too old resource version",
    });
    format!("{}\n", json!({"type": "ERROR", "object": status})).into()
}
