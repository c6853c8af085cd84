//! A bearer token that is renewed while those who show it stay as they are.

use std::sync::{Arc, Mutex};

use hyper::HeaderMap;
use hyper::header::AUTHORIZATION;

use super::Credentials;
use crate::base::features::OAUTH;
use crate::base::{Secret, lock};

#[derive(Clone, Default)]
pub(crate) struct Bearer(Arc<Mutex<Option<Secret>>>);

impl Bearer {
    pub(crate) fn get(&self) -> Option<Secret> {
        lock(&self.0).clone()
    }

    /// Returns the one before.
    pub(crate) fn replace(&self, token: Secret) -> Option<Secret> {
        lock(&self.0).replace(token)
    }
}

impl Credentials {
    /// What a request that is sent now must carry.
    pub(crate) fn current_headers(&self) -> HeaderMap {
        let mut headers = self.headers.clone();
        if OAUTH
            && let Some(token) = self.bearer.as_ref().and_then(Bearer::get)
            && let Ok(value) = format!("Bearer {}", token.expose()).try_into()
        {
            headers.insert(AUTHORIZATION, value);
        }
        headers
    }
}
