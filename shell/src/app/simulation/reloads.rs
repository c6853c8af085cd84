//! An operator who keeps editing the config while the callers work.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use tokio::time::sleep;

use crate::app::{Config, Reloader, read_text_of_config};

pub(super) const RELOADS: usize = 12;

/// As `mote serve` reads a file.
pub(super) fn read(text: &str) -> Config {
    let config = read_text_of_config(text, Path::new("mote.toml"), |file| {
        let mut config = Config::read(file, &[])?;
        config.note_digests(file).map(|()| config)
    });
    config.unwrap()
}

/// Each reload replaces some agents with their like, and adds or removes one that delegates.
pub(super) async fn keep_changing(node: Arc<Reloader>, text: String, mut rng: Rng) {
    for round in 0..RELOADS {
        sleep(Duration::from_millis(rng.u64(..1500))).await;
        let version = format!("version = '{round}', timeout =");
        let edit =
            |line: &str| line.replace("timeout =", if rng.bool() { &version } else { "timeout =" });
        let edited = Vec::from_iter(text.lines().map(edit)).join("\n");
        let extra = ["agents.extra = { exec = 'text', delegates = ['lead'] }\n", ""][round % 2];
        node.reload(read(&format!("{extra}{edited}"))).unwrap();
    }
}
