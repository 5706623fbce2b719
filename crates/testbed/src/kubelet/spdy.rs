//! As much of a SPDY/3.1 server as `exec` needs. Header blocks are not read, and those written are empty.

use std::io;

use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncReadExt, AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::sync::Mutex;

const SYN_STREAM: u32 = 0x8003_0001;
const SYN_REPLY: u32 = 0x8003_0002;
const PING: u32 = 0x8003_0006;
const CONTROL: u32 = 1 << 31;
const FIN: u32 = 1 << 24;

/// A connection's header blocks form one zlib stream, which starts so.
const ZLIB_START: &[u8] = &[0x78, 0x01];
/// A count of zero in a stored block, and then a flush.
const NO_HEADERS: &[u8] = &[0, 4, 0, 0xfb, 0xff, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff];

type Connection = TokioIo<Upgraded>;

pub(super) struct Reader {
    half: ReadHalf<Connection>,
    has_replied: bool,
}

pub(super) struct Writer(Mutex<WriteHalf<Connection>>);

pub(super) struct Frame {
    /// Of a control frame, its type.
    pub(super) stream: u32,
    pub(super) is_last: bool,
    pub(super) bytes: Vec<u8>,
}

pub(super) fn split(connection: Connection) -> (Reader, Writer) {
    let (reader, writer) = tokio::io::split(connection);
    (Reader { half: reader, has_replied: false }, Writer(Mutex::new(writer)))
}

impl Reader {
    /// Waits for the client to open a stream, and returns its number.
    pub(super) async fn accept(&mut self, writer: &Writer) -> io::Result<u32> {
        loop {
            let frame = self.frame(writer).await?;
            if let Some(id) = frame.bytes.first_chunk().filter(|_| frame.stream == SYN_STREAM) {
                let start = if std::mem::replace(&mut self.has_replied, true) { &[] } else { ZLIB_START };
                writer.send(Some(SYN_REPLY), &[id, start, NO_HEADERS].concat(), false).await?;
                return Ok(u32::from_be_bytes(*id));
            }
        }
    }

    pub(super) async fn data(&mut self, writer: &Writer) -> io::Result<Frame> {
        loop {
            let frame = self.frame(writer).await?;
            if frame.stream & CONTROL == 0 {
                return Ok(frame);
            }
        }
    }

    async fn frame(&mut self, writer: &Writer) -> io::Result<Frame> {
        let (stream, flags_and_length) = (self.half.read_u32().await?, self.half.read_u32().await?);
        let mut bytes = vec![0; (flags_and_length % FIN) as usize];
        self.half.read_exact(&mut bytes).await?;
        if stream == PING {
            writer.send(Some(PING), &bytes, false).await?;
        }
        Ok(Frame { stream, is_last: flags_and_length & FIN != 0, bytes })
    }
}

impl Writer {
    /// What is meant for a stream that was never opened is dropped.
    pub(super) async fn send(&self, stream: Option<u32>, bytes: &[u8], is_last: bool) -> io::Result<()> {
        let Some(stream) = stream else { return Ok(()) };
        let flags_and_length = bytes.len() as u32 | if is_last { FIN } else { 0 };
        let mut half = self.0.lock().await;
        half.write_all(&[&stream.to_be_bytes(), &flags_and_length.to_be_bytes(), bytes].concat()).await?;
        half.flush().await
    }
}
