//! A good token with each request. A binding only shows the peer's latest, and reports a 401.

use std::sync::Arc;
use std::time::Duration;

use super::tokens::Asker;
use super::{Tokens, advice};
use crate::base::BoxFuture;
use crate::client::{Attempt, CallError, Card, Cause, Dialer, Opened, Peer, Transport};
use crate::net::Connector;

/// Has `inner` get the peer's tokens, or else say what is missing if its card asks for one.
pub(in crate::client) fn with_tokens(
    inner: Arc<dyn Transport>,
    (peer, connector): (&Peer, &Arc<Connector>),
    card: Option<&Card>,
) -> Arc<dyn Transport> {
    let (tokens, named_by_card) = (peer.oauth.clone(), card.and_then(advice::named_by));
    if tokens.is_none() && (named_by_card.is_none() || peer.has_secrets()) {
        return inner;
    }
    let (connector, is_attended) = (Arc::clone(connector), peer.is_attended);
    Arc::new(WithTokens { inner, tokens, named_by_card, connector, is_attended })
}

struct WithTokens {
    inner: Arc<dyn Transport>,
    tokens: Option<Tokens>,
    named_by_card: Option<String>,
    connector: Arc<Connector>,
    is_attended: bool,
}

impl Transport for WithTokens {
    fn exchange<'a>(&'a self, attempt: Attempt<'a>) -> BoxFuture<'a, Result<Opened, CallError>> {
        let asker = Asker { connector: &self.connector, is_attended: self.is_attended };
        let (named, request) =
            (self.named_by_card.as_deref(), move || self.inner.exchange(attempt));
        Box::pin(async move {
            match &self.tokens {
                Some(tokens) if tokens.names_issuer() => tokens.authorize(asker, request).await,
                Some(_) => Err(advice::no_issuer(named)),
                None => request().await.map_err(|error| match named {
                    Some(named) if error.cause == Cause::CredentialsMissing => {
                        error.with_hint(advice::add_oauth(named))
                    }
                    _ => error,
                }),
            }
        })
    }

    fn place(&self) -> String {
        self.inner.place()
    }

    fn pause(&self, retries: u32, error: &CallError) -> Option<Duration> {
        self.inner.pause(retries, error)
    }
}

/// For what is no call: a card, a page or a file.
impl Dialer {
    fn asker(&self) -> Asker<'_> {
        Asker { connector: &self.connector, is_attended: self.peer.is_attended }
    }

    /// Sees to it that a peer with `oauth` has a good token.
    pub(in crate::client) async fn sign_in(&self) -> Result<(), CallError> {
        let Some(tokens) = &self.peer.oauth else { return Ok(()) };
        tokens.refresh(self.asker(), None).await
    }

    pub(in crate::client) async fn signed_in<T, F: Future<Output = Result<T, CallError>>>(
        &self,
        request: impl Fn() -> F,
    ) -> Result<T, CallError> {
        let request = || Box::pin(request());
        match &self.peer.oauth {
            Some(tokens) => tokens.authorize(self.asker(), request).await,
            None => request().await,
        }
    }

    /// Most cards are public, so nobody signs in for one until it is refused.
    pub(in crate::client) async fn signed_in_if_asked<T, F>(
        &self,
        request: impl Fn() -> F,
    ) -> Result<T, CallError>
    where
        F: Future<Output = Result<T, CallError>>,
    {
        let request = || Box::pin(request());
        let Some(tokens) = &self.peer.oauth else { return request().await };
        // With none at first it gets two, since one from the cache may have been revoked.
        for _ in 0..if tokens.bearer().get().is_some() { 1 } else { 2 } {
            let shown = tokens.bearer().get();
            match request().await {
                Err(error) if error.cause == Cause::CredentialsMissing => {}
                outcome => return outcome,
            }
            tokens.refresh(self.asker(), shown.as_ref()).await?;
        }
        request().await
    }
}
