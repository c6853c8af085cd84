//! A flood of posts to webhooks, and of calls that a typed skill must refuse.

use std::sync::Arc;
use std::time::Duration;

use a2a_mote_core::json::Value;
use a2a_mote_core::model::{Error, ErrorKind, Message, Part, Role};
use a2a_mote_core::wire::client::SendOptions;
use fastrand::Rng;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::callers::Caller;
use crate::base::{BoxFuture, Buffer};
use crate::hub::{Admission, Payload, Post, Upload};

/// Nobody answers what `nag` and `motion` ask.
pub(super) const TRIGGERS: &str = "[triggers]
    nag = { agent = 'senior', every = '11s', text = 'order 20 50 1 ', caller = 'c1' }
    motion = { agent = 'seer', webhook = true, text = 'order 200 50 3 ', caller = 'c1' }
    relay = { agent = 'typed', webhook = true, caller = 'c1' }";

/// Takes its room, and then some time to arrive.
struct SlowBody(Vec<u8>, Duration);

impl Upload for SlowBody {
    fn receive<'a>(
        self: Box<Self>,
        admission: &'a Admission<'a>,
    ) -> BoxFuture<'a, Result<Buffer, Error>>
    where
        Self: 'a,
    {
        Box::pin(async move {
            let mut body = admission.buffer(self.0.len());
            body.reserve(self.0.len(), Duration::from_secs(2)).await?;
            sleep(self.1).await;
            body.extend_reserved(&self.0);
            Ok(body)
        })
    }
}

impl Caller {
    pub(super) async fn flood(self, mut rng: Rng) {
        let (this, mut flood) = (Arc::new(self), JoinSet::new());
        for _ in 0..4 {
            for _ in 0..30 {
                let (this, rng) = (Arc::clone(&this), rng.fork());
                if cfg!(feature = "triggers") && this.id.0 == 1 && flood.len() % 3 > 0 {
                    flood.spawn(this.post(rng));
                } else {
                    flood.spawn(this.call_badly(rng));
                }
            }
            sleep(Duration::from_millis(rng.u64(..15_000))).await;
        }
        flood.join_all().await;
    }

    async fn post(self: Arc<Self>, mut rng: Rng) {
        sleep(Duration::from_millis(rng.u64(..1500))).await;
        let (path, media_type, bytes, status) = match rng.u8(..3) {
            0 => ("/hooks/motion", "image/jpeg", vec![7; rng.usize(1..self.setup.request)], 202),
            1 => ("/hooks/relay", "application/json", br#""order 90 50 0 ""#.into(), 202),
            _ => ("/hooks/relay", "application/json", br#"{"typed": 4}"#.into(), 400),
        };
        let (part, name) = self.hub.parts.at(path).unwrap();
        let body = Box::new(SlowBody(bytes, Duration::from_millis(rng.u64(..100))));
        let post = Post {
            name,
            poster: self.id.into(),
            payload: Payload { media_type, trace: self.trace(), body },
        };
        match part.post(&self.hub, post).await {
            Ok(answer) => assert_eq!(answer.status, status, "{path}: {:?}", answer.body),
            Err(denied) => {
                let error = denied.error;
                assert!(matches!(error.kind(), ErrorKind::Busy | ErrorKind::TooLarge), "{error}");
            }
        }
    }

    async fn call_badly(self: Arc<Self>, mut rng: Rng) {
        sleep(Duration::from_millis(rng.u64(..1500))).await;
        let call =
            format!(r#"{{"typed": [{}0]}}"#, "0,".repeat(rng.usize(..self.setup.request / 8)));
        let data = Part::data(Value::parse(call.as_bytes()).unwrap());
        let parts = [if rng.bool() { data } else { Part::text(&call) }];
        let message = Message::new(Role::User, &parts);
        let sent = self.send_message("typed", message, &SendOptions::default()).await;
        let error = sent.and_then(|answer| answer.task().map(drop)).unwrap_err();
        let names_field = error.to_string().contains("typed: must be a string");
        assert!(names_field || error.kind() == Some(ErrorKind::Busy), "{error}");
    }
}
