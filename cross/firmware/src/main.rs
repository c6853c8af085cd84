//! An A2A agent on a Cortex-M3 with 64 KiB of RAM, no operating system and no heap.
//!
//! [`agent`] is what the device does, [`board`] is the hardware, and this file joins them to the
//! network. A port to another board replaces `board` and `memory.x`.

#![no_std]
#![no_main]

mod agent;
#[expect(unsafe_code, reason = "it drives the hardware")]
mod board;

use core::net::Ipv4Addr;
use core::time::Duration;

use a2a_mote_core::embedded::{Listener, Server, Settings};
use a2a_mote_core::node::Now;
use smoltcp::iface::{Config, Interface, SocketSet, SocketStorage};
use smoltcp::time::Instant;
use smoltcp::wire::Ipv4Cidr;
use static_cell::{ConstStaticCell, StaticCell};

use crate::agent::Device;
use crate::board::{Board, Ethernet, Seeds, serial};

/// What QEMU's user-mode network expects of its guest.
const ADDRESS: Ipv4Cidr = Ipv4Cidr::new(Ipv4Addr::new(10, 0, 2, 15), 24);
const PORT: u16 = 80;

const SOCKETS: usize = 4;
const MAX_BODY: usize = 2048;
const SOCKET_BYTES: usize = Listener::<SOCKETS>::memory_len(MAX_BODY);
const SERVER_BYTES: usize = 18 * 1024;

static SOCKET_MEMORY: ConstStaticCell<[u8; SOCKET_BYTES]> = ConstStaticCell::new([0; _]);
static SERVER_MEMORY: ConstStaticCell<[u8; SERVER_BYTES]> = ConstStaticCell::new([0; _]);

#[cortex_m_rt::entry]
fn main() -> ! {
    let Board { mut clock, ethernet, led, seeds } = Board::take().expect("it is taken only here");
    let node = Node::start(Device::new(led), ethernet, seeds);
    serial::line(format_args!("mote: serving on port {PORT}"));
    loop {
        // The board has no calendar, so statuses carry no timestamp.
        node.poll(Now::new(clock.uptime(), None));
        // The clock's tick ends this within a millisecond.
        node.ethernet.sleep_until_interrupt();
    }
}

struct Node {
    server: Server<'static, Device>,
    listener: Listener<'static, SOCKETS>,
    sockets: SocketSet<'static>,
    interface: Interface,
    ethernet: Ethernet,
}

impl Node {
    // Inlined, the temporaries of these constructors would hold kilobytes of stack for ever.
    #[inline(never)]
    fn start(device: Device, mut ethernet: Ethernet, seeds: Seeds) -> &'static mut Self {
        static NODE: StaticCell<Node> = StaticCell::new();
        static SOCKET_SLOTS: StaticCell<[SocketStorage; SOCKETS]> = StaticCell::new();

        let mut sockets = SocketSet::new(&mut SOCKET_SLOTS.init([SocketStorage::EMPTY; _])[..]);
        NODE.init_with(|| Self {
            server: Server::new(SERVER_MEMORY.take(), settings(), device, seeds.tasks)
                .unwrap_or_else(|too_small| panic!("{too_small}")),
            listener: Listener::new(&mut sockets, SOCKET_MEMORY.take(), PORT),
            sockets,
            interface: interface(&mut ethernet, seeds.tcp),
            ethernet,
        })
    }

    // Inlined, its frame would be in use before the board has guarded the stack.
    #[inline(never)]
    fn poll(&mut self, now: Now) {
        let Self { server, listener, sockets, interface, ethernet } = self;
        listener.poll(server, interface, ethernet, sockets, now);
    }
}

fn settings() -> Settings<'static> {
    let mut settings = Settings::new(&agent::CARD);
    settings.max_body = MAX_BODY;
    // A watch runs until it is cancelled, so one more turn is kept for commands.
    settings.agent.timeout = Duration::MAX;
    settings.agent.concurrency = agent::MAX_WATCHES + 1;
    settings
}

fn interface(ethernet: &mut Ethernet, seed: u64) -> Interface {
    let mut config = Config::new(ethernet.address().into());
    config.random_seed = seed;
    let mut interface = Interface::new(config, ethernet, Instant::ZERO);
    interface.update_ip_addrs(|addresses| addresses.extend([ADDRESS.into()]));
    interface
}
