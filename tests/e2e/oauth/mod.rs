//! OAuth, against a scripted issuer. `tests/interop/oauth/` has a real one, RSA, P-256 and MQTT.

mod calling;
mod device;
mod keys;
mod providers;
mod subjects;
mod telling;
mod tokens;

use serde_json::json;

use crate::harness::issuer::Issuer;
use crate::harness::{Mote, Request, Response};

/// A node whose caller `staff` is the issuer's. `more` is more of its config.
fn node(issuer: &Issuer, more: &str) -> Mote {
    Mote::configured(&config(issuer, more))
}

fn config(issuer: &Issuer, more: &str) -> String {
    let rules = issuer.rules("");
    format!("server.root = 'echo'\nagents.echo.echo = true\ncallers.staff.jwt = {rules}\n{more}")
}

fn list(mote: &Mote, token: &'static str) -> Response {
    mote.with_token(token).request(Request::rpc("ListTasks", &json!({})))
}

fn get(mote: &Mote, token: &'static str, path: &str) -> Response {
    mote.with_token(token).request(Request::new(&format!("GET {path}"), ""))
}
