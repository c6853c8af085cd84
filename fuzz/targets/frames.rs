//! HTTP/2's pace: turns end at the same bytes however those arrive, and each makes progress.

#![no_main]

#[path = "../../shell/src/net/http2/frames.rs"]
mod frames;

use frames::{Frames, TURN};

fn ends_of_turns(bytes: &[u8], step: usize) -> Vec<usize> {
    let (mut frames, mut spent, mut at, mut ends) = (Frames::after(3), 0, 0, Vec::new());
    while at < bytes.len() {
        let passed = frames.pass(&bytes[at..bytes.len().min(at + step)], &mut spent);
        assert!(passed > 0);
        at += passed;
        if spent >= TURN {
            ends.push(at);
            spent = 0;
        }
    }
    ends
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let whole = ends_of_turns(bytes, bytes.len());
    for step in [1, 4, 10] {
        assert_eq!(ends_of_turns(bytes, step), whole);
    }
});
