//! Passes one request on to the API server, and its answer back: streams and upgrades included.

use bytes::Bytes;
use http::StatusCode;
use http::header::{AUTHORIZATION, CONTENT_LENGTH, EXPECT, HOST, TRANSFER_ENCODING, UPGRADE};
use http_body_util::{BodyExt, Limited};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;

use crate::serve::{BoxError, Request, Response};
use crate::{Client, Error, Result};

/// The server itself takes 3 MiB.
const MAX_REQUEST_BYTES: usize = 16 << 20;

/// A request that has been read whole and stripped of its sender's credentials.
pub struct Relayed {
    pub request: http::Request<Bytes>,
    upgrade: OnUpgrade,
}

impl Relayed {
    pub async fn read(mut request: Request) -> Result<Self> {
        let upgrade = hyper::upgrade::on(&mut request);
        let (mut head, body) = request.into_parts();
        let body = Limited::new(body, MAX_REQUEST_BYTES).collect().await;
        let body = body.map_err(|error| Error::Invalid(format!("cannot read the request: {error}")))?.to_bytes();
        for header in [AUTHORIZATION, CONTENT_LENGTH, EXPECT, HOST, TRANSFER_ENCODING] {
            head.headers.remove(header);
        }
        head.uri = head.uri.path_and_query().cloned().map(Into::into).unwrap_or_default();
        Ok(Self { request: http::Request::from_parts(head, body), upgrade })
    }

    pub fn is_upgrade(&self) -> bool {
        self.request.headers().contains_key(UPGRADE)
    }

    /// An upgraded connection is carried until either side closes it, or `until` ends.
    pub async fn send(self, client: &Client, until: impl Future<Output = ()> + Send + 'static) -> Result<Response> {
        let mut response = client.forward(self.request).await?;
        if response.status() == StatusCode::SWITCHING_PROTOCOLS {
            let server = hyper::upgrade::on(&mut response);
            let carry = async move {
                if let (Ok(near), Ok(far)) = (self.upgrade.await, server.await) {
                    let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(near), &mut TokioIo::new(far)).await;
                }
            };
            tokio::spawn(async move {
                tokio::select! {
                    () = until => {}
                    () = carry => {}
                }
            });
        }
        Ok(response.map(|body| body.map_err(BoxError::from).boxed_unsync()))
    }
}
