//! The event stream parser: a stream reads the same however it is split.

#![no_main]

use a2a_mote_core::wire::client::SseParser;

fn events(stream: &[u8], step: usize) -> Vec<Vec<u8>> {
    let (mut parser, mut data, mut events) = (SseParser::default(), Vec::new(), Vec::new());
    for mut piece in stream.chunks(step) {
        while parser.feed(&mut piece, &mut |bytes| data.extend_from_slice(bytes)) {
            events.push(std::mem::take(&mut data));
        }
        assert!(piece.is_empty());
    }
    events
}

libfuzzer_sys::fuzz_target!(|stream: &[u8]| {
    let whole = events(stream, usize::MAX);
    for step in [1, 2, 7] {
        assert_eq!(events(stream, step), whole);
    }
});
