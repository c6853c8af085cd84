//! Push notifications, from a send to the receiver.

use std::sync::mpsc;

use serde_json::{Value as Json, json};

use crate::harness::{
    Folder, Mote, PATIENCE, Reply, Request, Stub, assert_has, eventually, old_text, output, state,
    text,
};

/// Asks a question, so that webhooks can be set before the rest happens.
const ASKER: &str = r#"
case $(cat) in
*'"go"'*)
    for word in one two three; do
        echo '{"artifactUpdate":{"append":true,"artifact":{"artifactId":"a","parts":[{"text":"'$word'"}]}}}'
    done ;;
*) echo '{"statusUpdate":{"status":{"state":"TASK_STATE_INPUT_REQUIRED"}}}' ;;
esac
"#;

/// What follows the answer to it.
const STORY: [&str; 4] = ["one", "two", "three", "COMPLETED"];

fn receiver() -> Stub {
    Stub::start(|_| Reply::new(200, ""))
}

fn serve(agent: &str, allowed: &[&Stub]) -> Mote {
    let allow: Vec<_> = allowed.iter().map(|stub| stub.address().to_string()).collect();
    let config = format!("outbound.allow = {allow:?}\nagents.a = {{ {agent} }}");
    Folder::new().with("mote.toml", config).with("asker.sh", ASKER).serve(&[], &[])
}

fn asker(allowed: &[&Stub]) -> (Mote, Json) {
    let mote = serve("exec = 'sh asker.sh', io = 'json'", allowed);
    let task = mote.send(&text("start"))["id"].take();
    (mote, task)
}

fn create(task: &Json, id: &str, stub: &Stub) -> Request {
    let params = json!({"taskId": task, "id": id, "url": stub.url()});
    Request::rpc("CreateTaskPushNotificationConfig", &params)
}

fn answer(mote: &Mote, task: &Json) {
    let mut params = text("go");
    params["message"]["taskId"] = task.clone();
    assert_eq!(state(&mote.send(&params)), "COMPLETED");
}

fn send_with(webhook: Json) -> Request {
    let mut params = text("hi");
    params["configuration"]["taskPushNotificationConfig"] = webhook;
    Request::rpc("SendMessage", &params)
}

/// Every post's body, once the task's end has come.
fn posts(stub: &Stub) -> Vec<Json> {
    let bodies = || stub.seen().into_iter().map(|seen| seen.body).collect::<Vec<_>>();
    let is_end = |body: &Json| body.to_string().to_lowercase().contains("completed");
    eventually("the end is pushed", || bodies().last().is_some_and(is_end));
    bodies()
}

/// The chunks and the end, in the order in which they came.
fn story(posts: &[Json]) -> Vec<&str> {
    let told = posts.iter().filter_map(|post| match post.get("statusUpdate") {
        Some(update) => Some(state(update)).filter(|&state| state == "COMPLETED"),
        None => post["artifactUpdate"]["artifact"]["parts"][0]["text"].as_str(),
    });
    told.collect()
}

#[test]
fn updates_come_in_order_with_the_webhooks_headers() {
    let stub = receiver();
    let (mote, task) = asker(&[&stub]);
    let mut params = text("go");
    params["message"]["taskId"] = task.clone();
    params["configuration"]["taskPushNotificationConfig"] = json!({
        "url": stub.url() + "/hook?n=1",
        "token": "mine",
        "authentication": {"scheme": "Bearer", "credentials": "secret"},
    });
    mote.send(&params);

    assert_eq!(story(&posts(&stub)), STORY);
    for seen in stub.seen() {
        assert_eq!(seen.line, "POST /hook?n=1");
        assert_eq!(
            ["content-type", "x-a2a-notification-token", "authorization"].map(|h| seen.header(h)),
            ["application/a2a+json", "mine", "Bearer secret"].map(Some)
        );
        assert_has(&seen.body, task.as_str().unwrap());
    }
}

#[test]
fn a_webhook_set_in_0_3_gets_the_whole_task() {
    let stub = receiver();
    let mote = serve("exec = 'tr a-z A-Z'", &[&stub]);
    let mut params = old_text("hi");
    params["configuration"]["pushNotificationConfig"] = json!({"url": stub.url()});
    let task = mote.call("message/send", &params);

    let last = posts(&stub).pop().unwrap();
    assert_eq!((&last["kind"], &last["id"], output(&last)), (&json!("task"), &task["id"], "HI"));
    let seen = &stub.seen()[0];
    assert_eq!(seen.header("content-type"), Some("application/json"));
    assert_eq!(seen.header("authorization"), None);
}

#[test]
fn a_post_that_fails_is_repeated_before_the_next() {
    let mut statuses = [500].into_iter();
    let stub = Stub::start(move |_| Reply::new(statuses.next().unwrap_or(200), ""));
    let (mote, task) = asker(&[&stub]);
    mote.request(create(&task, "flaky", &stub)).result();
    answer(&mote, &task);

    let posts = posts(&stub);
    assert_eq!(posts[0], posts[1]);
    assert_eq!(story(&posts[1..]), STORY);
}

#[test]
fn a_hanging_receiver_holds_up_no_other() {
    let (release, gate) = mpsc::channel::<()>();
    let hanging = Stub::start(move |_| {
        let _ = gate.recv_timeout(PATIENCE);
        Reply::new(200, "")
    });
    let healthy = receiver();
    let (mote, task) = asker(&[&hanging, &healthy]);
    mote.request(create(&task, "hanging", &hanging)).result();
    mote.request(create(&task, "healthy", &healthy)).result();
    answer(&mote, &task);

    eventually("a post hangs", || !hanging.seen().is_empty());
    let all = posts(&healthy);
    assert_eq!(story(&all), STORY);
    drop(release);
    // Had the other waited for the hanging post to be given up, that one would come twice.
    assert_eq!(posts(&hanging), all);
}

#[test]
fn a_forbidden_url_is_refused_at_once() {
    let unlisted = receiver();
    let (mote, task) = asker(&[]);
    let address = unlisted.address();
    let urls = [
        format!("http://{address}"),
        format!("https://{address}"),
        format!("https://localhost:{}", address.port()),
        format!("ftp://{address}"),
    ];
    for url in urls {
        assert_eq!(mote.request(send_with(json!({"url": url}))).code(), Some(-32602), "{url}");
    }
    assert_has(mote.request(create(&task, "a", &unlisted)).body, "outbound.allow");
    assert_eq!(mote.call("ListTasks", &json!({}))["totalSize"], 1);
    assert_eq!(unlisted.connections(), 0);
}

#[test]
fn an_agent_can_do_without() {
    let stub = receiver();
    let mote = serve("echo = true, push = false", &[&stub]);
    let task = mote.send(&text("hi"))["id"].take();
    for request in [send_with(json!({"url": stub.url()})), create(&task, "a", &stub)] {
        assert_eq!(mote.request(request).code(), Some(-32003));
    }
    let card = mote.request(Request::card("1.0")).json();
    assert_eq!(card["capabilities"]["pushNotifications"], false);
    assert_eq!(stub.connections(), 0);
}

#[test]
fn the_commands_manage_webhooks_in_each_version_and_binding() {
    let stub = receiver();
    let (mote, task) = asker(&[&stub]);
    let (task, url) = (task.as_str().unwrap(), stub.url());
    for version in ["1.0", "0.3"] {
        for binding in ["jsonrpc", "rest"] {
            let run = |words: String| {
                let to =
                    format!("-a {} --a2a-version {version} --transport {binding}", mote.address);
                mote.folder.call(&format!("task push-config {words} {to} -o json"))
            };
            assert_eq!(run(format!("create {task} --id h --url {url}")).json()["id"], "h");
            assert_eq!(run(format!("get {task} h")).json()["url"], url);
            assert_has(run(format!("list {task}")).text(), &url);
            run(format!("delete {task} h")).text();
            run(format!("get {task} h")).failed(1, "TaskNotFoundError");
        }
    }
}

/// Each time that it sleeps counts as one switch, so a node that polls would have many.
#[cfg(target_os = "linux")]
#[test]
fn a_receiver_that_never_answers_is_waited_for_asleep_and_holds_up_no_other() {
    let (silent, prompt) = (std::net::TcpListener::bind("127.0.0.1:0").unwrap(), receiver());
    let allow = [silent.local_addr().unwrap(), prompt.address()].map(|it| it.to_string());
    let mote = Mote::configured(&format!("outbound.allow = {allow:?}\nagents.a.echo = true"));
    let send_with_hook = |address: &str| {
        let mut params = text("news");
        params["configuration"] =
            json!({"taskPushNotificationConfig": {"url": format!("http://{address}")}});
        mote.send(&params);
    };
    (0..100).for_each(|_| send_with_hook(&allow[0]));
    send_with_hook(&allow[1]);
    let has_heard = || prompt.seen().iter().any(|seen| seen.body.to_string().contains("COMPLETED"));
    eventually("the other receiver has heard", has_heard);
    let switches = || mote.counter("status", "voluntary_ctxt_switches:");
    eventually("it sleeps for a whole second", || {
        let before = switches();
        std::thread::sleep(std::time::Duration::from_secs(1));
        switches() == before
    });
}
