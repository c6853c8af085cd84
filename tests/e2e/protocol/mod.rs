//! One set of requests and replies, through both the hyper server and the embedded one.

mod bad_input;
mod framing;
mod operations;
mod versions;

use crate::harness::device::Device;
use crate::harness::{Endpoint, Mote};

const TOKEN: &str = "open-sesame";

/// The same agent and limits as the embedded server has.
const CONFIG: &str = r#"
limits.request = 2048
callers.tester.token = "open-sesame"
agents.echo = { echo = true, input_modes = ["text/plain", "application/json", "image/*"] }
"#;

const CASES: &[fn(&Endpoint)] = &[
    operations::send_get_and_list,
    operations::stream,
    operations::rest,
    operations::cards,
    operations::routes_and_auth,
    versions::negotiation,
    versions::error_shapes,
    bad_input::is_refused_and_changes_nothing,
    framing::chunked_requests,
    framing::keep_alive_and_pipelining,
    framing::expect_continue,
    framing::too_large,
    framing::not_http,
];

fn run(endpoint: Endpoint, byte_by_byte: bool) {
    CASES.iter().for_each(|case| case(&Endpoint { byte_by_byte, ..endpoint.with_token(TOKEN) }));
}

fn device(one_byte: bool) -> Device {
    Device::start(&["text/plain", "application/json", "image/*"], &[TOKEN], one_byte)
}

#[test]
fn on_hyper() {
    run(*Mote::configured(CONFIG), false);
}

#[test]
fn on_hyper_a_byte_at_a_time() {
    run(*Mote::configured(CONFIG), true);
}

#[test]
fn embedded() {
    run(device(false).endpoint, false);
}

#[test]
fn embedded_a_byte_at_a_time() {
    run(device(true).endpoint, true);
}
