//! A TCP proxy that breaks once, at a chosen place in a reply, and stays down until it is mended.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use super::listener::Listener;
use super::{PATIENCE, eventually};

pub(crate) struct Cutter {
    listener: Listener,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// None once the cut has been made.
    marker: Option<&'static [u8]>,
    down: bool,
    /// Every reply's bytes, as far as they were let through.
    passed: Vec<u8>,
}

impl State {
    /// Returns whether the link is still up.
    fn pass(&mut self, byte: u8) -> bool {
        self.passed.push(byte);
        self.down |= self.marker.take_if(|marker| self.passed.ends_with(marker)).is_some();
        !self.down
    }
}

impl Cutter {
    /// The cut comes just before the last byte of the first `marker`.
    pub(crate) fn start(server: SocketAddr, marker: &'static str) -> Self {
        let state = State { marker: Some(marker.as_bytes()), ..State::default() };
        let state = Arc::new(Mutex::new(state));
        let shared = Arc::clone(&state);
        let listener = Listener::start(move |client| {
            eventually("the link is mended", || !shared.lock().unwrap().down);
            // Either end may leave at any time.
            let _ = relay(&client, server, &shared);
            let _ = client.shutdown(Shutdown::Both);
        });
        Self { listener, state }
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.listener.address)
    }

    pub(crate) fn has_passed(&self, text: &str) -> bool {
        String::from_utf8_lossy(&self.state.lock().unwrap().passed).contains(text)
    }

    pub(crate) fn is_down(&self) -> bool {
        self.state.lock().unwrap().down
    }

    pub(crate) fn mend(&self) {
        self.state.lock().unwrap().down = false;
    }
}

fn relay(mut client: &TcpStream, server: SocketAddr, state: &Mutex<State>) -> io::Result<()> {
    let mut server = TcpStream::connect(server)?;
    server.set_read_timeout(Some(PATIENCE))?;
    let (mut from, mut to) = (client.try_clone()?, server.try_clone()?);
    thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
    let mut buffer = [0; 4096];
    while let len @ 1.. = server.read(&mut buffer)? {
        let mut state = state.lock().unwrap();
        let passed = buffer[..len].iter().take_while(|&&byte| state.pass(byte)).count();
        client.write_all(&buffer[..passed])?;
        if passed < len {
            break;
        }
    }
    Ok(())
}
