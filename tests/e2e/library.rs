//! What a program needs of the crate, beyond serving an agent.

use std::io::Read;
use std::net::TcpListener;
use std::time::Duration;

use a2a_mote::{
    Client, Config, Content, Event, Message, Part, Parts, Role, SendOptions, Server, Status,
    TaskState,
};

use crate::harness::{Mote, assert_has};

#[tokio::test]
async fn what_events_hold_has_a_name_and_debug_shows_no_secret() {
    fn note(parts: Parts<'_>, said: &mut String) {
        for part in parts.iter() {
            if let Content::Text(text) = part.content {
                said.extend(text.chars());
            }
        }
    }
    let mote = Mote::configured("callers.me.token = 's3cret'\nagents.a.echo = true");
    let config = format!(
        "callers.me.token = 's3cret'\nagents.b.exec = 'echo s3cret'\npeers.a = {{ url = 'http://{}', token = 's3cret' }}",
        mote.address
    );
    let config = Config::parse(&config).unwrap();
    let client = Client::connect(&config, "a").await.unwrap();
    let (parts, options) = ([Part::text("s3cret")], SendOptions::default());
    let (message, mut said) = (Message::new(Role::User, &parts), String::new());
    let on_event = |event: &Event<'_>| {
        if let Event::Artifact(update) = event {
            note(update.artifact.parts, &mut said);
        }
        Ok(())
    };
    client.stream(&message, &options, on_event).await.unwrap();
    let answer = client.send(&message, &options).await.unwrap();
    let status: Status<'_> = answer.task().unwrap().status;
    assert_eq!((said.as_str(), status.state), ("s3cret", TaskState::Completed));

    let shown = format!("{config:?} {client:?} {answer:?}");
    let server = Server::builder(config).listen("127.0.0.1:0").bind().await.unwrap();
    let shown = format!("{shown} {server:?}");
    assert_has(&shown, &server.local_addr().to_string());
    assert!(!shown.contains("s3cret"), "{shown}");
}

#[tokio::test]
async fn a_silent_host_is_told_from_one_that_is_not_there() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (config, address) = (Config::default(), listener.local_addr().unwrap().to_string());
    let silence = async {
        let heard = tokio::task::spawn_blocking(move || {
            let (mut socket, _) = listener.accept().unwrap();
            socket.read_exact(&mut [0]).map(|()| socket).unwrap()
        });
        let _open = heard.await.unwrap();
        tokio::time::pause();
        tokio::time::sleep(Duration::from_hours(1)).await;
        tokio::time::resume();
    };
    let (silent, ()) = tokio::join!(Client::connect(&config, &address), silence);
    let absent = Client::connect(&config, &address).await;
    let kinds =
        [silent, absent].map(Result::unwrap_err).map(|it| (it.is_timeout(), it.is_unreachable()));
    assert_eq!(kinds, [(true, false), (false, true)]);
}

#[test]
fn a_server_can_cross_threads_and_frees_its_port_when_it_stops() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let bound = Server::builder(Config::parse("agents.a.echo = true").unwrap())
        .listen("127.0.0.1:0")
        .bind();
    let address = std::thread::spawn(move || {
        let bound = runtime.block_on(bound).unwrap();
        let address =
            std::thread::scope(|scope| scope.spawn(|| bound.local_addr()).join().unwrap());
        runtime.block_on(runtime.spawn(bound.run_until(async {}))).unwrap();
        address
    });
    assert!(std::net::TcpStream::connect(address.join().unwrap()).is_err());
}
