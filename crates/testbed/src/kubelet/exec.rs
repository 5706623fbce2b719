//! Version 4 of the remote command protocol, which the API server speaks to a kubelet whatever its own client spoke.

use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};

use cluster::serve::{self, Request, Response};
use http::header::{CONNECTION, UPGRADE};
use http::{HeaderValue, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use super::spdy::{self, Reader, Writer};
use crate::{Json, json};

pub(super) fn accept(request: Request, directory: &Path, query: &[(String, String)]) -> Response {
    let asks_for = |stream: &str| query.iter().any(|(name, value)| name == stream && value == "1");
    let streams = [true, asks_for("input"), asks_for("output"), asks_for("error")];
    let mut words = query.iter().filter(|(name, _)| name == "command").map(|(_, word)| word);
    let mut command = Command::new(words.next().map_or("", String::as_str));
    command.args(words).current_dir(directory).kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    tokio::spawn(async move {
        if let Ok(connection) = hyper::upgrade::on(request).await {
            let (reader, writer) = spdy::split(TokioIo::new(connection));
            // A client that hangs up is no concern of ours.
            let _ = converse(reader, &writer, streams, command).await;
        }
    });

    let mut response = serve::respond(StatusCode::SWITCHING_PROTOCOLS, "text/plain", "");
    let headers = response.headers_mut();
    headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
    headers.insert(UPGRADE, HeaderValue::from_static("SPDY/3.1"));
    headers.insert("x-stream-protocol-version", HeaderValue::from_static("v4.channel.k8s.io"));
    response
}

/// The client opens its streams in a fixed order: the verdict's, then standard input, output and error.
async fn converse(mut reader: Reader, writer: &Writer, asked: [bool; 4], mut command: Command) -> io::Result<()> {
    let mut streams = [None; 4];
    for (stream, _) in streams.iter_mut().zip(asked).filter(|(_, asked)| *asked) {
        *stream = Some(reader.accept(writer).await?);
    }
    let [verdict, stdin, stdout, stderr] = streams;
    let outcome = match command.spawn() {
        Ok(mut child) => {
            let input = child.stdin.take().filter(|_| stdin.is_some());
            let feed = async {
                let mut input = input;
                loop {
                    let frame = reader.data(writer).await?;
                    if Some(frame.stream) == stdin
                        && let Some(pipe) = &mut input
                        && (pipe.write_all(&frame.bytes).await.is_err() || frame.is_last)
                    {
                        input = None;
                    }
                }
            };
            tokio::select! {
                hung_up = feed => return hung_up,
                outcome = relay(child, writer, stdout, stderr) => outcome,
            }
        }
        Err(error) => Err(error),
    };
    writer.send(verdict, status(outcome).to_string().as_bytes(), false).await?;
    for stream in [stdout, stderr, verdict] {
        writer.send(stream, &[], true).await?;
    }
    // Closing first could reset the connection under what was sent.
    loop {
        reader.data(writer).await?;
    }
}

async fn relay(mut child: Child, writer: &Writer, stdout: Option<u32>, stderr: Option<u32>) -> io::Result<ExitStatus> {
    tokio::try_join!(copy(child.stdout.take(), writer, stdout), copy(child.stderr.take(), writer, stderr))?;
    child.wait().await
}

async fn copy(pipe: Option<impl AsyncRead + Unpin>, writer: &Writer, stream: Option<u32>) -> io::Result<()> {
    let Some(mut pipe) = pipe else { return Ok(()) };
    let mut buffer = vec![0; 16 << 10];
    loop {
        match pipe.read(&mut buffer).await? {
            0 => return Ok(()),
            count => writer.send(stream, &buffer[..count], false).await?,
        }
    }
}

fn status(outcome: io::Result<ExitStatus>) -> Json {
    match outcome.map(|status| status.code().unwrap_or(137)) {
        Ok(0) => json!({"status": "Success"}),
        Ok(code) => json!({
            "status": "Failure",
            "reason": "NonZeroExitCode",
            "message": format!("command terminated with non-zero exit code: {code}"),
            "details": {"causes": [{"reason": "ExitCode", "message": code.to_string()}]},
        }),
        Err(error) => json!({"status": "Failure", "message": format!("error executing command in container: {error}")}),
    }
}
