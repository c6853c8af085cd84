//! API keys, and how often a caller may call or fail to log in.

use serde_json::json;

use crate::harness::{Folder, Mote, Request, Response, text};

/// The periods are so long that no allowance comes back during a test.
const CONFIG: &str = r#"
limits.rate = "4/1d"
callers.slow = { token = "slow-token", rate = "2/1d" }
callers.keyed = { token = "keyed-token", api_key_file = "key" }
agents.echo.echo = true
"#;

/// The limit on failed logins is a burst of this many. One comes back every few seconds.
const BURST: usize = 10;
const MAX_GUESSES: usize = 100;

fn serve() -> Mote {
    Folder::new().with("mote.toml", CONFIG).with("key", "the-key\n").serve(&[], &[])
}

fn list() -> Request {
    Request::rpc("ListTasks", &json!({}))
}

#[track_caller]
fn assert_limited(response: &Response, longest_wait: u64) {
    assert_eq!(response.status, 429, "{response:?}");
    let wait: u64 = response.header("retry-after").unwrap().parse().unwrap();
    assert!((1..=longest_wait).contains(&wait), "{response:?}");
}

#[test]
fn an_api_key_identifies_its_caller() {
    let mote = serve();
    let task = mote.with_token("keyed-token").send(&text("hi"));
    let with_key = |key| mote.request(list().with("X-API-Key", key));
    assert_eq!(with_key("the-key").result()["tasks"][0]["id"], task["id"]);
    // `slow` has no key, which must not make the empty one its own.
    assert_eq!(["wrong", "keyed-token", ""].map(|key| with_key(key).status), [401; 3]);
    assert_eq!(mote.with_token("the-key").request(list()).status, 401);

    let listed =
        mote.folder.call(&format!("task list -a {} --api-key the-key -o json", mote.address));
    assert_eq!(listed.json()["tasks"][0]["id"], task["id"]);
}

#[test]
fn each_caller_has_a_rate_of_its_own() {
    const DAY: u64 = 24 * 60 * 60;
    let mote = serve();
    for (token, allowed) in [("slow-token", 2), ("keyed-token", 4)] {
        let caller = mote.with_token(token);
        (0..allowed).for_each(|_| assert_eq!(caller.request(list()).status, 200));
        assert_limited(&caller.request(list()), DAY / allowed + 1);
        assert_limited(&caller.request(Request::new("GET /a2a/tasks", "")), DAY / allowed + 1);
        assert_eq!(caller.request(Request::card("1.0")).status, 200);
    }
}

#[test]
fn failed_logins_are_limited() {
    // An unserved version hides the 401, but its answer still tells a right token from a wrong one.
    for version in ["1.0", "9.9"] {
        let mote = serve();
        let guess = |number| {
            mote.request(
                list()
                    .with("A2A-Version", version)
                    .with("Authorization", &format!("Bearer guess-{number}")),
            )
        };
        let mut answers = (0..MAX_GUESSES).map(guess).enumerate();
        let (earlier, limited) = answers
            .find(|(_, answer)| answer.status == 429)
            .unwrap_or_else(|| panic!("no limit in version {version}"));
        assert!(earlier >= BURST);
        assert_limited(&limited, 60);
        assert_eq!(mote.request(Request::card("1.0")).status, 200);
    }
}

#[test]
fn a_stale_token_does_not_lock_out_its_neighbour() {
    let mote = serve();
    for token in ["stale", "staler"].repeat(2 * BURST) {
        assert_eq!(mote.with_token(token).request(list()).status, 401);
    }
    assert_eq!(mote.with_token("slow-token").request(list()).status, 200);
}

#[test]
fn a_request_without_credentials_is_no_failed_login() {
    let mote = serve();
    (0..2 * BURST).for_each(|_| assert_eq!(mote.request(list()).status, 401));
    assert_eq!(mote.with_token("slow-token").request(list()).status, 200);
}

#[test]
fn a_rate_that_would_limit_nothing_or_everything_is_refused() {
    for rate in ["5/0s", "0/m", "5"] {
        let refused = a2a_mote::Config::parse(&format!("limits.rate = '{rate}'"));
        assert!(refused.is_err_and(|why| why.to_string().contains("expected a rate")), "{rate}");
    }
}

#[test]
fn a_refusal_that_comes_before_its_body_says_that_the_connection_closes() {
    let mote = Mote::configured("callers.a.token = 'a'\nagents.a.echo = true");
    let request = Request::rpc("ListTasks", &json!({})).bytes();
    for (sent, closes) in [(request.len(), None), (request.len() - 1, Some("close"))] {
        let mut connection = mote.connect();
        connection.write(&request[..sent]);
        let response = connection.response();
        assert_eq!((response.status, response.header("connection")), (401, closes));
    }
}
