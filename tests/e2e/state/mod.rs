//! `state_dir`: what survives a restart, and what a bad disk or file does.

mod changes;
mod faults;
mod kill;
mod restart;
mod versions;

use crate::harness::{Folder, Mote};

const DATABASE: &str = "state/mote.db";

fn folder(config: &str) -> Folder {
    Folder::new().with("mote.toml", format!("server.state_dir = 'state'\n{config}"))
}

fn start(folder: &Folder) -> Mote {
    folder.clone().serve(&[], &[])
}

fn kill(mote: Mote) {
    mote.signal("KILL");
}
