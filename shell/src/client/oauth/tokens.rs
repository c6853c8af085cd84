//! One peer's token. All its calls share it, and one of them at a time renews it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::Instant;

use super::cache::Cache;
use super::grants::Grants;
use super::{MAX_DOCUMENT, Settings, advice};
use crate::base::{Secret, SetupError, Table, lock};
use crate::client::{CallError, Cause};
use crate::format::oauth::Grant;
use crate::net::{Bearer, Connector, SOCKET_BUFFER};

/// A token is renewed this long before it expires, or halfway through its life if that is later.
const EARLY: Duration = Duration::from_secs(60);
/// After an early renewal has failed, how long the old token serves before the next try.
const RETRY_PAUSE: Duration = Duration::from_secs(10);
/// A cached token with less time left might expire on its way.
const LEAST_LEFT: Duration = Duration::from_secs(10);
const MAX_TOKEN: usize = SOCKET_BUFFER;

#[derive(Clone)]
pub(crate) struct Tokens(Arc<Shared>);

struct Shared {
    settings: Settings,
    bearer: Bearer,
    term: Mutex<Term>,
    /// Is held while renewing. Those who waited for a try share its failure, and do not each try in turn.
    last_failure: tokio::sync::Mutex<Option<(Instant, CallError)>>,
}

/// Both times are None for a token that did not say how long it lasts.
#[derive(Clone, Default)]
struct Term {
    renew_at: Option<Instant>,
    expires_at: Option<Instant>,
    /// A call that is under way may yet have it repeated.
    previous: Option<Secret>,
}

/// Who wants a token.
#[derive(Clone, Copy)]
pub(super) struct Asker<'a> {
    pub(super) connector: &'a Connector,
    /// Whether a person is there to sign in.
    pub(super) is_attended: bool,
}

impl Tokens {
    /// A reply as it grows, what is read from it, and the tokens that are held.
    pub(crate) const MEMORY: usize = 3 * MAX_DOCUMENT + 4 * MAX_TOKEN;

    pub(crate) fn new(settings: Settings) -> Self {
        let (bearer, term, last_failure) = Default::default();
        Self(Arc::new(Shared { settings, bearer, term, last_failure }))
    }

    pub(crate) fn read(peer: &Table<'_>) -> Result<Option<Self>, SetupError> {
        let table = peer.table("oauth")?;
        table.exists().then(|| Settings::read(&table).map(Self::new)).transpose()
    }

    /// For `mote check`.
    pub(crate) fn describe(&self) -> String {
        let Settings { issuer, token_url, client_id, is_personal, access, .. } = &self.0.settings;
        let flow = if *is_personal { "the device flow" } else { "client credentials" };
        match token_url.as_ref().or(issuer.as_ref()).and_then(|url| access.typed(url).ok()) {
            Some(at) => format!("tokens from {}, by {flow} as {client_id}", at.url.origin),
            None => advice::no_issuer(None).to_string(),
        }
    }

    pub(super) fn names_issuer(&self) -> bool {
        self.0.settings.names_issuer()
    }

    /// Always has the latest token.
    pub(in crate::client) fn bearer(&self) -> &Bearer {
        &self.0.bearer
    }

    pub(in crate::client) fn secrets(&self) -> Vec<Secret> {
        let previous = lock(&self.0.term).previous.clone();
        [self.0.bearer.get(), previous, self.0.settings.secret.clone()]
            .into_iter()
            .flatten()
            .collect()
    }

    pub(in crate::client) fn carry_on_from(&self, Self(before): &Self) {
        if let Some(token) = before.bearer.get()
            && self.0.settings.asks_as(&before.settings)
        {
            let term = lock(&before.term).clone();
            *lock(&self.0.term) = term;
            self.0.bearer.replace(token);
        }
    }

    /// Makes a request with a good token, and once more with a new one if it gets a 401.
    pub(super) async fn authorize<T, F: Future<Output = Result<T, CallError>>>(
        &self,
        asker: Asker<'_>,
        request: impl Fn() -> F,
    ) -> Result<T, CallError> {
        self.refresh(asker, None).await?;
        let shown = self.0.bearer.get();
        match request().await {
            // An origin that was not shown the token has not refused it.
            Err(error)
                if error.status() == Some(401) && error.cause != Cause::CredentialsMissing =>
            {
                log::debug!("{error}; renewing the token");
            }
            outcome => return outcome,
        }
        self.refresh(asker, shown.as_ref()).await?;
        request().await
    }

    /// Sees to it that there is a token, which is neither near its end nor the `refused` one.
    pub(super) async fn refresh(
        &self,
        asker: Asker<'_>,
        refused: Option<&Secret>,
    ) -> Result<(), CallError> {
        let (Shared { bearer, term, last_failure, .. }, asked) = (&*self.0, Instant::now());
        let is_good_until = |time: fn(&Term) -> Option<Instant>| {
            bearer.get().is_some_and(|token| Some(&token) != refused)
                && time(&lock(term)).is_none_or(|time| Instant::now() < time)
        };
        let is_fresh = || is_good_until(|term| term.renew_at);
        let is_usable = || is_good_until(|term| term.expires_at);
        let mut last_failure = match last_failure.try_lock() {
            _ if is_fresh() => return Ok(()),
            Ok(held) => held,
            Err(_) if is_usable() => return Ok(()),
            Err(_) => last_failure.lock().await,
        };
        match &*last_failure {
            _ if is_fresh() => return Ok(()),
            Some((when, error)) if *when > asked => return Err(copy(error)),
            _ => {}
        }
        // Nobody is asked to sign in while the old token will do.
        let asker = Asker { is_attended: asker.is_attended && !is_usable(), ..asker };
        let Err(error) = Box::pin(self.renew(asker, refused)).await else { return Ok(()) };
        *last_failure = Some((Instant::now(), copy(&error)));
        if !is_usable() {
            return Err(error);
        }
        log::debug!("the token was not renewed early: {error}");
        let term = &mut *lock(term);
        term.renew_at = term.expires_at.map(|end| end.min(Instant::now() + RETRY_PAUSE));
        Ok(())
    }

    async fn renew(&self, asker: Asker<'_>, refused: Option<&Secret>) -> Result<(), CallError> {
        let settings = &self.0.settings;
        let grant = if settings.is_personal {
            self.sign_in(asker, refused).await?
        } else {
            Grants::find(settings, asker.connector).await?.by_client_credentials().await?
        };
        let token = Secret::new(&grant.access_token).ok();
        let token = token.filter(|token| token.expose().len() <= MAX_TOKEN).ok_or_else(|| {
            let why =
                format_args!("the issuer's token is not one word of at most {MAX_TOKEN} bytes");
            CallError::new(Cause::CredentialsRejected, why)
        })?;
        let (now, mut term) = (Instant::now(), lock(&self.0.term));
        *term = Term {
            renew_at: grant.lifetime.map(|whole| now + (whole - EARLY.min(whole / 2))),
            expires_at: grant.lifetime.map(|whole| now + whole),
            previous: self.0.bearer.replace(token),
        };
        Ok(())
    }

    /// The cache is read each time, since another command may have used up the refresh token.
    async fn sign_in(
        &self,
        asker: Asker<'_>,
        refused: Option<&Secret>,
    ) -> Result<Grant, CallError> {
        let (cache, held) = (Cache::of(&self.0.settings), self.0.bearer.get());
        let is_worth_trying = |cached: &Grant| {
            held.iter().chain(refused).all(|known| known.expose() != cached.access_token)
                && cached.lifetime.is_none_or(|left| left >= LEAST_LEFT)
        };
        let turn = cache.take_turn().await?;
        let refresh_token = match cache.load().await {
            Some(cached) if is_worth_trying(&cached) => return Ok(cached),
            cached => cached.and_then(|cached| cached.refresh_token),
        };
        let (this, connector) = (self.clone(), asker.connector.clone());
        // The new refresh token must be saved even if the asker gives up, as the old one is spent.
        let refreshed = tokio::spawn(async move {
            let _turn = turn;
            let Some(old) = refresh_token else { return Ok(None) };
            this.spend(old, &connector).await
        });
        match refreshed.await.map_err(|error| CallError::new(Cause::Local, error))?? {
            Some(grant) => Ok(grant),
            None if asker.is_attended => {
                let grants = Grants::find(&self.0.settings, asker.connector).await?;
                let grant = grants.by_device().await?;
                cache.save(&grant).await;
                Ok(grant)
            }
            None => Err(advice::nobody_to_sign_in()),
        }
    }

    /// None if the issuer no longer takes it.
    async fn spend(
        &self,
        refresh_token: String,
        connector: &Connector,
    ) -> Result<Option<Grant>, CallError> {
        let grants = Grants::find(&self.0.settings, connector).await?;
        let Some(mut grant) = grants.by_refresh_token(&refresh_token).await? else {
            return Ok(None);
        };
        grant.refresh_token.get_or_insert(refresh_token);
        Cache::of(&self.0.settings).save(&grant).await;
        Ok(Some(grant))
    }
}

fn copy(error: &CallError) -> CallError {
    error.hint.iter().fold(CallError::new(error.cause, error.message()), CallError::with_hint)
}
