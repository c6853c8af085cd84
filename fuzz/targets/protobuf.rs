//! Protobuf to JSON and back: what is written is JSON, and a second round trip changes nothing.

#![no_main]

#[path = "../../shell/src/format/grpc/protobuf/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the shell uses the rest")]
mod protobuf;

use a2a_mote_core::wire::Version;
use a2a_mote_core::wire::grpc::{Method, Procedure};
use protobuf::{Fault, FromJson, Shape, most_lead, shapes_of, tenant_in, to_json};

const METHODS: [Method; 8] = [
    Method::Send,
    Method::Get,
    Method::List,
    Method::Cancel,
    Method::CreatePush,
    Method::GetPush,
    Method::ListPush,
    Method::ExtendedCard,
];

fn json_of(shape: Shape, message: &[u8]) -> Result<Vec<u8>, Fault> {
    let mut json = Vec::new();
    to_json(shape, message, &mut |bytes| json.extend_from_slice(bytes))?;
    assert!(a2a_mote_core::json::Value::parse(&json).is_ok());
    Ok(json)
}

/// With no more room than the trial asks for.
fn message_of(shape: Shape, json: &[u8]) -> Result<Vec<u8>, Fault> {
    let lead = FromJson::lead(shape, &mut json.to_vec())?;
    assert!(lead <= most_lead(json.len()));
    let mut bytes = [&vec![0; lead], json].concat();
    let len = FromJson::translate(shape, &mut bytes, lead)?;
    bytes.truncate(len);
    Ok(bytes)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, input @ ..] = input else { return };
    let version = if choice & 1 == 0 { Version::V1_0 } else { Version::V0_3 };
    let method = METHODS[usize::from(choice >> 2) % METHODS.len()];
    let (request, response) = shapes_of(Procedure { version, method });
    let shape = if choice & 2 == 0 { request } else { response };

    tenant_in(shape, input);
    let _ = message_of(shape, input);
    // An enum's unknown number is written, but never comes from mote.
    let Ok(message) = json_of(shape, input).and_then(|json| message_of(shape, &json)) else {
        return;
    };
    let json = json_of(shape, &message).unwrap();
    assert_eq!(message_of(shape, &json).unwrap(), message);
});
