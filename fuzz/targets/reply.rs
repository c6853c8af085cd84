//! What the client reads: replies and cards, in every dialect. What it writes from them is JSON.

#![no_main]

use a2a_mote_core::json::{Out, Value};
use a2a_mote_core::model::Event;
use a2a_mote_core::wire::Version;
use a2a_mote_core::wire::client::{self, Binding, Protocol, RemoteCard, FixedTracker};

fn assert_json(write: impl Fn(Out<'_>)) {
    let mut json = Vec::new();
    write(&mut |bytes| json.extend_from_slice(bytes));
    let read = serde_json::from_slice::<&serde_json::value::RawValue>(&json);
    assert!(read.is_ok() && !json.contains(&b'\n'), "{}", String::from_utf8_lossy(&json));
}

/// The second time round, everything is compared with what was told the first.
fn follow(event: &Event<'_>) {
    let mut tracker = FixedTracker::<2>::default();
    for _ in 0..2 {
        let _ = tracker.take::<()>(event, &mut |news| {
            assert_json(|out| client::write_event(&news.event, out));
            std::hint::black_box(news.unseen().chain(news.remark()).count());
            Ok(())
        });
    }
    if let Event::Task(task) = event {
        let _ = tracker.source(&task.status, Some(task), false);
        std::hint::black_box(client::recall(task).chain(client::said(task)).count());
        std::hint::black_box((client::is_plain(task, false), tracker.last_word(task)));
    }
}

fn read_reply(protocol: Protocol, body: &[u8]) {
    let _ = protocol.result(404, body);
    let Ok(result) = protocol.result(200, body) else { return };
    if let Ok(event) = protocol.event(result) {
        assert_json(|out| client::write_event(&event, out));
        follow(&event);
    }
    for task in protocol.page(result).iter().flat_map(|page| page.tasks()).flatten() {
        assert_json(|out| client::write_task(&task, out));
    }
    for webhook in protocol.webhooks(result).chain([protocol.webhook(result)]).flatten() {
        assert_json(|out| client::write_webhook("task", &webhook, out));
    }
}

fn read_card(card: &RemoteCard<'_>) {
    let interfaces = card.interfaces().filter_map(|interface| interface.protocol());
    let counts = [interfaces.count(), card.skills().count(), card.extensions().count()];
    std::hint::black_box((counts, card.security_schemes().count(), card.api_key()));
}

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    for version in [Version::V1_0, Version::V0_3] {
        for binding in [Binding::JsonRpc, Binding::Rest] {
            read_reply(Protocol { version, binding }, body);
        }
    }
    if let Ok(Ok(card)) = Value::parse(body).map(RemoteCard::read) {
        read_card(&card);
    }
});
