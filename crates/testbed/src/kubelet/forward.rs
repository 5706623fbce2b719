//! Port forwarding over a WebSocket, which the API server passes through to a kubelet as it is.

use std::net::Ipv4Addr;

use cluster::serve::{self, BoxError, Request, Response};
use futures_util::{SinkExt, StreamExt};
use http::header::{CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_PROTOCOL, UPGRADE};
use http::{HeaderValue, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{Message, Role};

const DATA: u8 = 0;
const ERRORS: u8 = 1;

pub(super) fn accept(request: Request, port: u16) -> Response {
    let key = derive_accept_key(request.headers().get(SEC_WEBSOCKET_KEY).map_or(&[], HeaderValue::as_bytes));
    tokio::spawn(relay(request, port));
    let mut response = serve::respond(StatusCode::SWITCHING_PROTOCOLS, "text/plain", "");
    let fixed = [(CONNECTION, "Upgrade"), (UPGRADE, "websocket"), (SEC_WEBSOCKET_PROTOCOL, "v4.channel.k8s.io")];
    response.headers_mut().extend(fixed.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response.headers_mut().extend(HeaderValue::try_from(key).map(|key| (SEC_WEBSOCKET_ACCEPT, key)));
    response
}

/// Each channel opens with the port's number, and each message with its channel's.
async fn relay(request: Request, port: u16) -> Result<(), BoxError> {
    let connection = TokioIo::new(hyper::upgrade::on(request).await?);
    let mut client = WebSocketStream::from_raw_socket(connection, Role::Server, None).await;
    for channel in [DATA, ERRORS] {
        client.send(Message::binary([&[channel], &port.to_le_bytes()[..]].concat())).await?;
    }
    let mut pod = tokio::net::TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    let mut buffer = vec![DATA; 16 << 10];
    loop {
        tokio::select! {
            message = client.next() => match message.transpose()? {
                Some(Message::Binary(data)) => pod.write_all(data.get(1..).unwrap_or_default()).await?,
                _ => return Ok(()),
            },
            count = pod.read(&mut buffer[1..]) => match count? {
                0 => return Ok(client.close(None).await?),
                count => client.send(Message::binary(buffer[..=count].to_vec())).await?,
            },
        }
    }
}
