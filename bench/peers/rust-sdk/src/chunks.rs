//! The streaming workloads. `chunks COUNT LEAD PAUSE` waits LEAD milliseconds, then appends COUNT
//! chunks, PAUSE milliseconds apart.

use std::time::Duration;

use a2a::{Part, StreamResponse, TaskArtifactUpdateEvent};
use futures::stream::{self, Stream, StreamExt};

use crate::agent::output;

const CHUNK: &str = "A few more words. ";

pub struct Script {
    count: u64,
    lead: u64,
    pause: u64,
}

impl Script {
    pub fn read(text: &str) -> Option<Self> {
        let mut numbers = text.strip_prefix("chunks ")?.split(' ').flat_map(str::parse);
        Some(Self { count: numbers.next()?, lead: numbers.next()?, pause: numbers.next()? })
    }

    pub fn play(self, task_id: String, context_id: String) -> impl Stream<Item = StreamResponse> {
        stream::iter(0..self.count).then(move |index| {
            let update = TaskArtifactUpdateEvent {
                task_id: task_id.clone(),
                context_id: context_id.clone(),
                artifact: output(vec![Part::text(CHUNK)]),
                append: Some(index > 0),
                last_chunk: None,
                metadata: None,
            };
            async move {
                match if index == 0 { self.lead } else { self.pause } {
                    // The SDK drops events if its reader falls 32 behind.
                    0 => tokio::task::yield_now().await,
                    wait => tokio::time::sleep(Duration::from_millis(wait)).await,
                }
                StreamResponse::ArtifactUpdate(update)
            }
        })
    }
}
