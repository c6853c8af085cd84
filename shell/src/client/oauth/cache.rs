//! A person's tokens, kept between commands in a file that only they can read.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use a2a_mote_core::json::Value;
use ring::digest::{SHA256, digest};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};

use super::{MAX_DOCUMENT, Settings};
use crate::base::{Json, List, json, read_text};
use crate::client::{CallError, Cause};
use crate::format::oauth::Grant;

const TURN_LIMIT: Duration = Duration::from_secs(30);
const TURN_POLL: Duration = Duration::from_millis(20);

pub(super) struct Cache(Option<PathBuf>);

impl Cache {
    /// Its name follows from all that makes a token what it is.
    pub(super) fn of(settings: &Settings) -> Self {
        let Settings { issuer, token_url, client_id, scopes, audience, resource, .. } = settings;
        let scopes = Vec::from_iter(BTreeSet::from_iter(scopes));
        let asked = json!([issuer, token_url, client_id, List(&scopes), audience, resource]);
        let name = hex::encode(&digest(&SHA256, asked.to_json().as_bytes()).as_ref()[..16]);
        let folder = |name| std::env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
        let base = folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache")));
        Self(base.map(|base| base.join("mote/tokens").join(name + ".json")))
    }

    /// While the file is open, no other process renews a sign-in. An issuer may end one whose
    /// refresh token comes twice. None if nothing is kept, or the file system has no locks.
    pub(super) async fn take_turn(&self) -> Result<Option<File>, CallError> {
        let folder = self.0.as_deref().and_then(Path::parent);
        let Some(folder) = folder.and_then(|it| File::open(it).ok()) else { return Ok(None) };
        let deadline = Instant::now() + TURN_LIMIT;
        while Instant::now() < deadline {
            match folder.try_lock() {
                Err(TryLockError::WouldBlock) => sleep(TURN_POLL).await,
                locked => return Ok(locked.ok().map(|()| folder)),
            }
        }
        let why = format_args!("another process has been renewing a sign-in for {TURN_LIMIT:?}");
        Err(CallError::new(Cause::Local, why).with_hint("end it, or try again"))
    }

    /// With what is left of its lifetime. A damaged file counts as none, and the next sign-in replaces it.
    pub(super) async fn load(&self) -> Option<Grant> {
        let path = self.0.clone()?;
        let read = move || {
            path.metadata().ok().filter(|file| file.len() <= MAX_DOCUMENT as u64)?;
            read_text(&path).ok()
        };
        let text = spawn_blocking(read).await.ok()??;
        let json = Value::parse(text.as_bytes()).ok()?;
        let (grant, saved) = (Grant::read(json)?, json.get("saved_at")?.as_i64()?);
        let age = Duration::from_secs(unix_seconds().abs_diff(saved.unsigned_abs()));
        Some(Grant { lifetime: grant.lifetime.map(|whole| whole.saturating_sub(age)), ..grant })
    }

    /// A failure costs only another sign-in.
    pub(super) async fn save(&self, grant: &Grant) {
        let Some(path) = self.0.clone() else {
            return log::warn!("the sign-in is not kept, since HOME is not set");
        };
        let json = json!({
            "access_token": &grant.access_token,
            "refresh_token"?: grant.refresh_token.as_ref(),
            "expires_in"?: grant.lifetime.map(|lifetime| lifetime.as_secs()),
            "saved_at": unix_seconds(),
        });
        let json = json.to_json();
        let write = move || {
            if let Err(error) = replace(&path, &json) {
                log::warn!("the sign-in is not kept: cannot write {}: {error}", path.display());
            }
        };
        let _ = spawn_blocking(write).await;
    }
}

/// Another command that reads it meanwhile sees the old one or the new, whole.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))?;
    let draft = path.with_extension(format!("{:016x}", getrandom::u64()?));
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
    let written = file.write_all(text.as_bytes()).and_then(|()| fs::rename(&draft, path));
    written.inspect_err(|_| drop(fs::remove_file(&draft)))
}

fn unix_seconds() -> u64 {
    UNIX_EPOCH.elapsed().map_or(0, |now| now.as_secs())
}
