//! Typed `data` parts.

use a2a_mote_core::json::Value;
use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Switch {
    output: u8,
    on: bool,
}

fn read(json: &str) -> Result<Switch, &'static str> {
    Ok(Value::parse(json.as_bytes()).unwrap().deserialize()?)
}

#[test]
fn a_value_survives_the_round_trip_and_unknown_fields() {
    let (switch, mut buffer) = (Switch { output: 2, on: true }, [0; 32]);
    assert_eq!(
        Value::serialize(&switch, &mut buffer).unwrap().as_json(),
        r#"{"output":2,"on":true}"#
    );
    assert_eq!(read(r#"{ "on": true, "more": [{}], "output": 2 }"#), Ok(switch));
}

#[test]
fn misfits_name_their_cause() {
    assert!(read(r#"{"on": 1, "output": 2}"#).unwrap_err().contains("wrong type"));
    assert!(
        read(r#"{"on": true, "output": 2, "x": [[[[[[[[]]]]]]]]}"#)
            .unwrap_err()
            .contains("deeper than 8")
    );
    assert!(
        Value::serialize("too long", &mut [0; 4]).unwrap_err().to_string().contains("does not fit")
    );
}
