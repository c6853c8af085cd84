//! The scanner and its spans, against serde_json.

#![no_main]

use a2a_mote_core::json::Value;
use serde_json::Value as Json;

fn same(ours: Value<'_>, theirs: &Json) -> bool {
    match theirs {
        Json::String(text) => ours.as_text().is_some_and(|own| own.chars().eq(text.chars())),
        Json::Array(all) => {
            ours.elements().count() == all.len()
                && ours.elements().zip(all).all(|(ours, theirs)| same(ours, theirs))
        }
        // Of a repeated key, serde_json keeps the last.
        Json::Object(all) => all.iter().all(|(key, theirs)| {
            let last = ours.members().filter(|(own, _)| *own == key.as_str()).last();
            last.is_some_and(|(_, ours)| same(ours, theirs))
        }),
        _ => serde_json::from_str::<Json>(ours.as_json()).is_ok_and(|own| own == *theirs),
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match (Value::parse(bytes), serde_json::from_slice::<Json>(bytes)) {
        (Ok(ours), Ok(theirs)) => {
            assert!(same(ours, &theirs));
            let mut line = Vec::new();
            ours.write(&mut |bytes| line.extend_from_slice(bytes));
            assert!(!line.contains(&b'\n'));
            assert_eq!(serde_json::from_slice::<Json>(&line).unwrap(), theirs);
        }
        (Ok(_), Err(error)) => assert!(error.to_string().contains("out of range"), "{error}"),
        (Err(error), Ok(_)) => assert!(error.to_string().contains("deep"), "{error}"),
        (Err(_), Err(_)) => {}
    }
});
