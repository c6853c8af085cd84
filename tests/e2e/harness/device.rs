//! The core's embedded server with an echo agent, on loopback sockets.

use std::io::{self, ErrorKind};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use a2a_mote_core::embedded::{Agent, Connection, Flow, Server, Settings, Turn};
use a2a_mote_core::model::{Artifact, Card, Event, Input};
use a2a_mote_core::node::Now;

use super::Endpoint;

const CONNECTIONS: usize = 8;

struct Echo;

impl Agent for Echo {
    type Job = ();

    fn start(
        &mut self,
        input: &Input<'_>,
        turn: &mut Turn<'_, '_>,
    ) -> Result<Option<()>, &'static str> {
        turn.update(&Event::artifact(Artifact::new(input.message.parts)));
        // Finishing on a later poll makes a blocking caller wait.
        Ok(Some(()))
    }
}

/// Runs until dropped.
pub(crate) struct Device {
    pub(crate) endpoint: Endpoint,
    stop: Arc<AtomicBool>,
}

impl Device {
    /// With `one_byte`, the server can read and write only a byte at a time.
    pub(crate) fn start(
        input_modes: &'static [&'static str],
        tokens: &'static [&'static str],
        one_byte: bool,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let device =
            Self { endpoint: Endpoint::new(listener.local_addr().unwrap()), stop: Arc::default() };
        let stop = Arc::clone(&device.stop);
        std::thread::spawn(move || {
            let mut card = Card::new("echo", "Answers with what it was sent");
            card.input_modes = input_modes;
            let mut settings = Settings::new(&card);
            settings.tokens = tokens;
            serve(&listener, settings, if one_byte { 1 } else { usize::MAX }, &stop);
        });
        device
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
    }
}

fn serve(listener: &TcpListener, settings: Settings<'_>, step: usize, stop: &AtomicBool) {
    let (mut memory, started) = (vec![0; 32 * 1024], Instant::now());
    let mut buffers = vec![vec![0; Connection::buffer_len(settings.max_body)]; CONNECTIONS];
    let mut server = Server::new(&mut memory, settings, Echo, [1; 16]).unwrap();
    let mut places: Vec<_> =
        buffers.iter_mut().map(|buffer| (Connection::new(buffer), None)).collect();
    while !stop.load(Ordering::Relaxed) {
        let now = Now::new(started.elapsed(), None);
        server.poll(now);
        for (connection, place) in &mut places {
            if place.is_some() {
                place.take_if(|stream| connection.poll(&mut server, stream, now) != Flow::Open);
            } else if let Ok((socket, _)) = listener.accept() {
                socket.set_nonblocking(true).and(socket.set_nodelay(true)).unwrap();
                *place = Some(Stream { socket, step });
            }
        }
        std::thread::sleep(Duration::from_micros(50));
    }
}

struct Stream {
    socket: TcpStream,
    step: usize,
}

impl embedded_io::ErrorType for Stream {
    type Error = io::Error;
}

impl embedded_io::ReadReady for Stream {
    fn read_ready(&mut self) -> io::Result<bool> {
        Ok(!self.socket.peek(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock))
    }
}

impl embedded_io::Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = buffer.len().min(self.step);
        io::Read::read(&mut self.socket, &mut buffer[..len])
    }
}

// No response here is larger than the kernel's buffer.
impl embedded_io::WriteReady for Stream {
    fn write_ready(&mut self) -> io::Result<bool> {
        Ok(true)
    }
}

impl embedded_io::Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::Write::write(&mut self.socket, &bytes[..bytes.len().min(self.step)])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
