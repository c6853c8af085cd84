//! The embedded HTTP server: whatever arrives, it answers in HTTP or not at all, and then closes.

#![no_main]

use std::convert::Infallible;
use std::time::Duration;

use a2a_mote_core::embedded::{Agent, Connection, Flow, Server, Settings, Turn};
use a2a_mote_core::model::{Artifact, Card, Event, Input};
use a2a_mote_core::node::Now;

static CARD: Card = Card::new("echo", "Answers with what it was sent");
const MAX_POLLS: u64 = 100_000;

struct Echo;

impl Agent for Echo {
    type Job = ();

    fn start(
        &mut self,
        input: &Input<'_>,
        turn: &mut Turn<'_, '_>,
    ) -> Result<Option<()>, &'static str> {
        turn.update(&Event::artifact(Artifact::new(input.message.parts)));
        Ok(Some(()))
    }
}

/// Gives at most `step` bytes at a time.
struct Stream<'a> {
    unread: &'a [u8],
    step: usize,
    written: Vec<u8>,
}

impl embedded_io::ErrorType for Stream<'_> {
    type Error = Infallible;
}

impl embedded_io::ReadReady for Stream<'_> {
    fn read_ready(&mut self) -> Result<bool, Infallible> {
        Ok(!self.unread.is_empty())
    }
}

impl embedded_io::Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Infallible> {
        let len = buffer.len().min(self.step);
        self.unread.read(&mut buffer[..len])
    }
}

impl embedded_io::WriteReady for Stream<'_> {
    fn write_ready(&mut self) -> Result<bool, Infallible> {
        Ok(true)
    }
}

impl embedded_io::Write for Stream<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        self.written.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}

libfuzzer_sys::fuzz_target!(|unread: &[u8]| {
    let (mut memory, settings) = ([0; 16 * 1024], Settings::new(&CARD));
    let mut buffer = vec![0; Connection::buffer_len(settings.max_body)];
    let mut connection = Connection::new(&mut buffer);
    let mut server = Server::new(&mut memory, settings, Echo, [1; 16]).unwrap();
    let mut stream = Stream { unread, step: 1 << (unread.len() % 12), written: Vec::new() };
    let mut uptime = Duration::ZERO;
    let closed = (0..MAX_POLLS).any(|_| {
        // Once all is sent, time runs towards the deadlines.
        uptime += Duration::from_secs(stream.unread.is_empty().into());
        server.poll(Now::new(uptime, None));
        connection.poll(&mut server, &mut stream, Now::new(uptime, None)) != Flow::Open
    });
    assert!(closed);
    if !stream.written.is_empty() {
        let mut headers = [httparse::EMPTY_HEADER; 16];
        assert!(
            httparse::Response::new(&mut headers).parse(&stream.written).unwrap().is_complete()
        );
    }
});
