//! A loopback listener that gives each connection a thread.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;

use super::PATIENCE;

pub(super) struct Listener {
    pub(super) address: SocketAddr,
    accepted: Arc<AtomicUsize>,
    closed: Arc<AtomicBool>,
}

impl Listener {
    pub(super) fn start(serve: impl Fn(TcpStream) + Send + Sync + 'static) -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = socket.local_addr().unwrap();
        let listener = Self { address, accepted: Arc::default(), closed: Arc::default() };
        let (accepted, closed) = (Arc::clone(&listener.accepted), Arc::clone(&listener.closed));
        let serve = Arc::new(serve);
        thread::spawn(move || {
            for stream in socket.incoming().flatten().take_while(|_| !closed.load(SeqCst)) {
                accepted.fetch_add(1, SeqCst);
                stream.set_read_timeout(Some(PATIENCE)).unwrap();
                stream.set_write_timeout(Some(PATIENCE)).unwrap();
                let serve = Arc::clone(&serve);
                thread::spawn(move || serve(stream));
            }
        });
        listener
    }

    pub(super) fn accepted(&self) -> usize {
        self.accepted.load(SeqCst)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.closed.store(true, SeqCst);
        // Wakes the thread that is waiting to accept.
        let _ = TcpStream::connect(self.address);
    }
}
