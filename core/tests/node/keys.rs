//! Which spellings of a key are read.

use serde_json::json;

use crate::bench::Bench;

#[test]
fn a_key_with_a_stray_underscore_is_an_unknown_key() {
    let bench = &mut Bench::roomy();
    for stray in ["text_", "text__", "_text", "te_xt"] {
        let body = format!(
            r#"{{"jsonrpc":"2.0","id":1,"method":"SendMessage","method_":"CancelTask","params":{{
            "configuration":{{"return_immediately":true}},"message":{{"message_id":"{stray}",
            "message__id":"other","role":"ROLE_USER","parts":[{{"text":"real","{stray}":"other"}}]}}}}}}"#
        );
        let reply = bench.http("1.0", "POST", "", &body).unwrap();
        let sent = &bench.finish(reply)["result"]["task"]["history"][0];
        assert_eq!(
            (&sent["messageId"], &sent["parts"]),
            (&json!(stray), &json!([{"text": "real"}]))
        );
    }
}
