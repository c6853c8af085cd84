//! One request to the model's provider, with its retries.

use std::time::Duration;

use a2a_mote_core::json::{Out, Value};
use a2a_mote_core::model::Error;
use bytes::Bytes;
use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};

use super::completion::{Completion, text};
use super::config::Chat;
use super::conversation::Transcript;
use crate::base::{
    Allowance, Backoff, Entries, Failure, Items, Json, Outcome, Printable, jittered, json,
};
use crate::client::{CallError, Cause, EventStream, read_body};
use crate::hub::Turn;
use crate::net::{Credentials, Destination, Outgoing, Response, Trust};

/// How long the provider may be silent. A small machine is slow to read a long prompt.
const SILENCE: Duration = Duration::from_mins(5);
const RETRIES: u32 = 4;
/// A provider that asks for a longer pause is not tried again.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const BACKOFF: Backoff = Backoff::new(Duration::from_millis(500), LONGEST_PAUSE);
const MAX_REFUSAL: usize = 64 * 1024;
/// How much of the provider's reason is kept, in characters.
const MAX_REASON: usize = 500;

enum Fault {
    /// The same request might succeed, after the pause that the provider asked for if it did.
    Temporary(Failure, Option<Duration>),
    Permanent(Failure),
}

impl From<CallError> for Fault {
    fn from(error: CallError) -> Self {
        match error.cause {
            Cause::Broken | Cause::Silent | Cause::Unreachable => {
                Self::Temporary(error.into(), None)
            }
            _ => Self::Permanent(error.into()),
        }
    }
}

impl Chat {
    /// `tools` is the members that offer them.
    pub(super) async fn request(
        &self,
        turn: &Turn,
        transcript: &Transcript,
        tools: &(impl Items + Sync),
    ) -> Result<Bytes, Error> {
        let write = |out: Out<'_>| {
            let (messages, options) = (transcript.messages(), Entries(&self.options));
            json!({"model": &self.model, "stream": true, "messages": messages, ..tools, ..options})
                .write(out);
        };
        turn.allowance().written(write).await.map(Bytes::from_owner)
    }

    pub(super) async fn complete(
        &self,
        turn: &Turn,
        request: Bytes,
        completion: &mut Completion<'_>,
    ) -> Outcome {
        let mut retries = 0;
        loop {
            let (failure, asked) = match self.attempt(turn, request.clone(), completion).await {
                Ok(()) => return Ok(()),
                Err(Fault::Permanent(failure)) => return Err(failure),
                Err(Fault::Temporary(failure, asked)) => (failure, asked),
            };
            let pause = asked.unwrap_or_else(|| jittered(BACKOFF, retries));
            // Text that the caller has seen cannot be taken back.
            if retries == RETRIES || pause > LONGEST_PAUSE || !completion.text.is_empty() {
                return Err(failure);
            }
            log::debug!("{failure}; trying again");
            completion.calls.clear();
            tokio::time::sleep(pause).await;
            retries += 1;
        }
    }

    async fn attempt(
        &self,
        turn: &Turn,
        request: Bytes,
        completion: &mut Completion<'_>,
    ) -> Result<(), Fault> {
        let allowance = turn.allowance();
        let response = self.post(turn, request).await?;
        if response.status() != 200 {
            return Err(self.refusal(response, allowance).await);
        }
        if !response.is_event_stream() {
            self.take(&read_body(response, &allowance).await?, completion).await?;
            let whole = completion.is_finished.then_some(());
            return whole.ok_or_else(|| self.not_a_model());
        }
        let mut events = EventStream::new(response, allowance);
        while !completion.is_finished {
            match events.next_data(SILENCE).await? {
                Some(data) if data.trim_ascii() == b"[DONE]" => break,
                Some(data) => self.take(&data, completion).await?,
                None => return Err(Fault::Temporary("the model's answer broke off".into(), None)),
            }
        }
        Ok(())
    }

    async fn post(&self, turn: &Turn, request: Bytes) -> Result<Response, CallError> {
        let bearer = self.key.as_ref().map(|key| format!("Bearer {}", key.expose()));
        let bearer = bearer.and_then(|value| HeaderValue::try_from(value).ok());
        let credentials = Credentials {
            origin: self.url.origin.clone(),
            headers: bearer.map(|value| (AUTHORIZATION, value)).into_iter().collect(),
            query: None,
            allow_http: self.allow_http,
        };
        let to = Destination {
            url: &self.url,
            trust: Trust::Typed,
            credentials: Some(&credentials),
            roots: None,
        };
        let headers =
            HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        let peers = turn.hub().peers();
        Ok(peers.connector.request(to, Outgoing::post(headers, request), SILENCE).await?)
    }

    async fn take(&self, data: &[u8], completion: &mut Completion<'_>) -> Result<(), Fault> {
        let chunk = Value::parse(data).map_err(|_| self.not_a_model())?;
        if chunk.get("error").is_some_and(|error| error.as_json() != "null") {
            return Err(Fault::Permanent(
                format!("the model failed: {}", self.reason(data)).into(),
            ));
        }
        completion.take(chunk).await.map_err(Fault::Permanent)
    }

    fn not_a_model(&self) -> Fault {
        let origin = &self.url.origin;
        Fault::Permanent(
            format!("{origin} did not answer as a chat model does; check chat.url").into(),
        )
    }

    async fn refusal(&self, response: Response, allowance: Allowance) -> Fault {
        let (status, pause) = (response.status(), response.retry_after());
        let body = read_body(response, &allowance.with_limit(MAX_REFUSAL)).await;
        let reason = self.reason(body.as_deref().unwrap_or_default());
        let failure = format!("the model's provider answered HTTP {status}: {reason}").into();
        match status {
            408 | 429 | 500 | 502.. => Fault::Temporary(failure, pause),
            _ => Fault::Permanent(failure),
        }
    }

    /// The provider's own words, less the key, which some of them quote.
    fn reason(&self, body: &[u8]) -> String {
        let said = Value::parse(body).ok().and_then(|json| {
            let json = json.elements().next().unwrap_or(json);
            let error = json.get("error").unwrap_or(json);
            error.as_text().or(text(error, "message")).or(text(error, "detail"))
        });
        let said = said.unwrap_or(str::from_utf8(body).unwrap_or_default().trim().into());
        let said = said.chars().take(MAX_REFUSAL).collect();
        let said = self.key.iter().fold(said, |said, key| key.hide_in(said));
        Printable(said.chars().take(MAX_REASON).collect::<String>()).to_string()
    }
}
