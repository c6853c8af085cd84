//! What clients and operators are told: cards, RFC 9728's metadata, and the config's faults.

use serde_json::json;

use super::{config, node};
use crate::harness::issuer::Issuer;
use crate::harness::{Folder, Request, assert_has};

#[test]
fn cards_and_the_openapi_document_list_the_issuer() {
    let issuer = Issuer::start();
    let (mote, url) = (node(&issuer, ""), issuer.url() + "/.well-known/openid-configuration");
    let [new, old] = ["1.0", "0.3"].map(|version| mote.request(Request::card(version)).json());
    let scheme = json!({"oidc": {"openIdConnectSecurityScheme": {"openIdConnectUrl": url}}});
    assert_eq!(new["securitySchemes"], scheme);
    assert_eq!(new["securityRequirements"], json!([{"schemes": {"oidc": {"list": ["agents"]}}}]));
    let scheme = &old["securitySchemes"]["oidc"];
    assert_eq!([&scheme["type"], &scheme["openIdConnectUrl"]], ["openIdConnect", &url]);
    assert_eq!(old["security"], json!([{"oidc": ["agents"]}]));

    let document = mote.request(Request::new("GET /openapi.json", "")).json();
    assert_eq!(document["components"]["securitySchemes"]["oidc"]["openIdConnectUrl"], url);
    // The console asks for a token only if it finds the first.
    assert_eq!(document["security"], json!([{"bearer": []}, {"oidc": ["agents"]}]));
}

#[test]
fn a_401_leads_to_the_metadata_of_the_very_url_that_was_called() {
    let issuer = Issuer::start();
    let mote = node(&issuer, "");
    let base = format!("http://{}", mote.address);
    for (verb, path) in [("POST", ""), ("POST", "/agents/echo/a2a"), ("GET", "/status")] {
        let line = format!("{verb} /{}", path.trim_start_matches('/'));
        let refused = mote.request(Request::rpc("ListTasks", &json!({})).at(&line));
        let at = format!("/.well-known/oauth-protected-resource{path}");
        let challenge = format!(r#"Bearer resource_metadata="{base}{at}""#);
        assert_eq!((refused.status, refused.header("www-authenticate")), (401, Some(&*challenge)));
        let expected = json!({
            "resource": format!("{base}{path}"),
            "authorization_servers": [issuer.url()],
            "scopes_supported": ["agents"],
            "bearer_methods_supported": ["header"],
        });
        assert_eq!(mote.request(Request::new(&format!("GET {at}"), "")).json(), expected);
    }
}

#[cfg(feature = "setup")]
#[test]
fn mote_check_shows_issuers_and_their_memory_and_asks_them_nothing() {
    let issuer = Issuer::start();
    let peer = "peers.far = { url = 'far.example', oauth = { client_id = 'pi', secret = 's' } }";
    let check = |config: &str| Folder::new().with("mote.toml", config).call("check");
    let shown = check(&config(&issuer, peer));
    assert_has(shown.text(), &format!("caller staff: tokens of {} for mote", issuer.url()));
    assert_has(shown.text(), "peer far: the peer's oauth has no `issuer`");
    assert_has(shown.text(), "\n  oauth ");
    assert!(!check("agents.echo.echo = true").text().contains("oauth"));
    assert!(issuer.requests("").is_empty());
}

#[test]
fn a_bad_config_names_its_fix() {
    let jwt = |keys| format!("callers.a.jwt = {{ issuer = 'https://id.example', {keys} }}\n");
    let oauth =
        |keys| format!("peers.a = {{ url = 'a.example', oauth = {{ client_id = 'c', {keys} }} }}");
    for (config, fix) in [
        (jwt(""), "needs an `audience`"),
        (jwt("audience = 'a', scope = ['b']"), "scopes"),
        (jwt("audience = 'a', scopes = ['b c']"), "one word"),
        (jwt("audience = 'a', leeway = '2h'"), "an hour at most"),
        (jwt("audience = 'a', keys_file = 'mote.toml'"), "holds no RSA"),
        (jwt("audience = 'a'").replace("https", "http"), "plain HTTP"),
        (jwt("audience = 'a'").replace("https://", ""), "https://"),
        (jwt("audience = 'a'") + &jwt("audience = ['a']").replace("s.a", "s.b"), "also that of"),
        (oauth("token_url = 'http://id.example'"), "plain HTTP"),
        (oauth("flow = 'client_credentials'"), "secret_file"),
        (oauth("flow = 'password'"), r#""device""#),
        (oauth("").replace("url", "token = 't', url"), "only one of"),
    ] {
        let ran = Folder::new().with("mote.toml", &config).call("serve --listen 127.0.0.1:0");
        assert_eq!(ran.status, Some(2), "{config}");
        assert_has(ran.stderr, fix);
    }
}
