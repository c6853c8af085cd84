//! The bytes that a card's signature covers.
//!
//! The specification drops fields that have their default value, unless they are required. The
//! official SDKs drop every empty string, list and object. Usually the two agree.

use serde_json::Value;

/// What `a2a.proto` marks as required, among the fields that can be empty.
const REQUIRED: [&str; 12] = [
    "name",
    "description",
    "version",
    "supportedInterfaces",
    "defaultInputModes",
    "defaultOutputModes",
    "skills",
    "tags",
    "id",
    "url",
    "organization",
    "scopes",
];

/// What a server adds to a signed 1.0 card, for 0.3 clients.
const LEGACY: [&str; 6] = [
    "url",
    "protocolVersion",
    "preferredTransport",
    "additionalInterfaces",
    "security",
    "supportsAuthenticatedExtendedCard",
];

/// The SDKs' payload, and the specification's if it differs.
pub(super) fn forms(card: &Value) -> Vec<Vec<u8>> {
    let form = |every_empty| {
        let mut card = card.clone();
        card.as_object_mut()?.remove("signatures");
        prune(&mut card, every_empty);
        serde_json_canonicalizer::to_vec(&card).ok()
    };
    let mut forms: Vec<_> = [true, false].into_iter().filter_map(form).collect();
    forms.dedup();
    forms
}

pub(super) fn without_legacy(mut card: Value) -> Value {
    card.as_object_mut()
        .into_iter()
        .for_each(|card| card.retain(|key, _| !LEGACY.contains(&key.as_str())));
    card
}

fn is_empty(value: &Value) -> bool {
    value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
}

/// The parser's limit on nesting bounds this recursion.
fn prune(value: &mut Value, every_empty: bool) {
    let is_void = |value: &Value| {
        every_empty
            && (is_empty(value) || value.as_object().is_some_and(|members| members.is_empty()))
    };
    match value {
        Value::Array(items) => {
            items.iter_mut().for_each(|item| prune(item, every_empty));
            items.retain(|item| !is_void(item));
        }
        Value::Object(members) => {
            let is_extension = members.contains_key("uri");
            members.retain(|key, value| {
                // An extension's `params` are free-form, so have no defaults.
                if every_empty || key != "params" {
                    prune(value, every_empty);
                }
                let required = REQUIRED.contains(&key.as_str()) && !is_extension;
                let is_default = (is_empty(value) && !required)
                    || (is_extension && key == "required" && *value == false);
                !is_default && !is_void(value)
            });
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_are_canonical_and_leave_out_the_signatures() {
        let card = serde_json::json!({"skills": [], "name": "é\u{1f}", "capabilities": {"streaming": false, "extensions": []}, "signatures": [1]});
        let forms: Vec<_> =
            forms(&card).into_iter().map(|form| String::from_utf8(form).unwrap()).collect();
        let common = r#"{"capabilities":{"streaming":false},"name":"é\u001f""#;
        assert_eq!(forms, [format!("{common}}}"), format!(r#"{common},"skills":[]}}"#)]);
    }
}
