//! Commands in a Pod's container, and its log.

use std::time::{Duration, Instant};

use futures_util::{SinkExt, StreamExt};
use http::HeaderValue;
use http::header::{CONNECTION, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_PROTOCOL, SEC_WEBSOCKET_VERSION, UPGRADE};
use hyper_util::rt::TokioIo;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::Role;

use super::Session;
use crate::client::Request;
use crate::raw::Json;
use crate::{At, Error, MAX_RESPONSE_BYTES, Result};

/// Only this version can close standard input.
const V5: &str = "v5.channel.k8s.io";
const PROTOCOLS: &str = "v5.channel.k8s.io, v4.channel.k8s.io";
const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const STDERR: u8 = 2;
const STATUS: u8 = 3;
const CLOSE: u8 = 255;
/// Before 1.30, hanging up is the only way to end the input of a command that waits for that.
const HANG_UP_AFTER: Duration = Duration::from_secs(10);
const CHUNK: usize = 32 << 10;

#[derive(Clone, Copy, Debug, Default)]
pub struct Exec<'a> {
    /// Empty for the Pod's only container.
    pub container: &'a str,
    pub command: &'a [String],
    pub stdin: Option<&'a [u8]>,
}

#[derive(Clone, Debug, Default)]
pub struct ExecOutput {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// `None` if the command could not be run, or the stream ended without a verdict.
    pub exit_code: Option<i32>,
    /// The kubelet's account of a failure.
    pub message: String,
}

impl Session {
    /// Runs a command to its end, however long it stays quiet.
    pub fn exec(&self, pod: At<'_>, exec: &Exec<'_>) -> Result<ExecOutput> {
        if self.plan.is_some() {
            return Err(Error::Invalid("a plan runs no commands".into()));
        }
        self.streamed(pod.part("exec"), self.converse(pod.part("exec"), exec))
    }

    /// `options` are the API's parameters, such as `container` and `tailLines`.
    pub fn log(&self, pod: At<'_>, options: &[(&str, &str)]) -> Result<Vec<u8>> {
        let url = options.iter().fold(pod.part("log").url()?, |url, (name, value)| url.param(name, value));
        let request = Request::get(url).accept("*/*");
        self.streamed(pod.part("log"), async {
            self.client.collect(self.client.open(|| request.build()).await?.into_body()).await
        })
    }

    fn streamed<T>(&self, at: At<'_>, stream: impl Future<Output = Result<T>>) -> Result<T> {
        let started = Instant::now();
        let result = self.cancel.block_on(stream);
        self.record.lock().add("get", at, result.as_ref().map(|_| (false, false)), started.elapsed());
        result
    }

    async fn converse(&self, at: At<'_>, exec: &Exec<'_>) -> Result<ExecOutput> {
        let url = at.url()?.param("container", exec.container).param("stdout", "true").param("stderr", "true");
        let url = url.param("stdin", if exec.stdin.is_some() { "true" } else { "" });
        let request =
            Request::get(exec.command.iter().fold(url, |url, word| url.argument("command", word))).accept("*/*");
        let handshake = || {
            let mut request = request.build()?;
            let fixed = [
                (CONNECTION, "Upgrade"),
                (UPGRADE, "websocket"),
                (SEC_WEBSOCKET_VERSION, "13"),
                (SEC_WEBSOCKET_PROTOCOL, PROTOCOLS),
            ];
            request.headers_mut().extend(fixed.map(|(name, value)| (name, HeaderValue::from_static(value))));
            request.headers_mut().extend(HeaderValue::try_from(generate_key()).map(|key| (SEC_WEBSOCKET_KEY, key)));
            Ok(request)
        };
        let response = self.client.open(handshake).await?;
        let can_close = response.headers().get(SEC_WEBSOCKET_PROTOCOL).is_some_and(|protocol| protocol == V5);
        let connection = hyper::upgrade::on(response).await.map_err(|error| self.client.unreachable(&error))?;
        let (mut sink, mut messages) =
            WebSocketStream::from_raw_socket(TokioIo::new(connection), Role::Client, None).await.split();

        let feed = async {
            let data = exec.stdin.unwrap_or_default().chunks(CHUNK).map(|chunk| [&[STDIN], chunk].concat());
            for frame in data.chain((exec.stdin.is_some() && can_close).then(|| vec![CLOSE, STDIN])) {
                // The command may end without reading it all.
                if sink.send(Message::binary(frame)).await.is_err() {
                    break;
                }
            }
            if exec.stdin.is_some() && !can_close {
                tokio::time::sleep(HANG_UP_AFTER).await;
                let _ = sink.close().await;
            }
            std::future::pending().await
        };
        let drain = async {
            let (mut output, mut status) = (ExecOutput::default(), Vec::new());
            while let Some(message) = messages.next().await {
                let data = match message {
                    Ok(Message::Binary(data)) => data,
                    Ok(Message::Close(_)) => break,
                    Ok(_) => continue,
                    Err(_) if !status.is_empty() => break,
                    Err(error) => return Err(self.client.unreachable(&error)),
                };
                match data.split_first() {
                    Some((&STDOUT, data)) => output.stdout.extend_from_slice(data),
                    Some((&STDERR, data)) => output.stderr.extend_from_slice(data),
                    Some((&STATUS, data)) => status.extend_from_slice(data),
                    _ => {}
                }
                if output.stdout.len() + output.stderr.len() + status.len() > MAX_RESPONSE_BYTES {
                    return Err(Error::TooLarge);
                }
            }
            Ok(output.with_verdict(Json(&String::from_utf8_lossy(&status))))
        };
        tokio::select! {
            never = feed => never,
            output = drain => output,
        }
    }
}

impl ExecOutput {
    fn with_verdict(self, status: Json<'_>) -> Self {
        let [verdict, message, details] = status.pick(["status", "message", "details"]);
        let causes = details.get("causes").elements();
        let code = causes
            .iter()
            .find(|cause| cause.get("reason").text() == "ExitCode")
            .map(|cause| cause.get("message").text());
        let exit_code = if verdict.text() == "Success" { Some(0) } else { code.and_then(|code| code.parse().ok()) };
        Self { exit_code, message: message.text().into_owned(), ..self }
    }
}
