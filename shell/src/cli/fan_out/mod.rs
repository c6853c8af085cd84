//! `mote send` to every agent that a `+` stands for.

mod line;
mod report;

use std::path::{Path, PathBuf};

use a2a_mote_core::model::{Event, Message};
use a2a_mote_core::wire::client::{News, write_event};
use a2a_mote_core::wire::mqtt::{Address, Presence};
use futures_util::{StreamExt, stream};
use line::Outcome;
use report::Report;

use super::CommandError;
use super::download::Saver;
use super::send::Request;
use crate::base::{Allowance, Interrupt};
use crate::client::mqtt::{Fleet, MqttUrl};
use crate::client::{Answer, CallError, Dialer, Peer, Peers, Reference, standalone_allowance};

const MAX_CONCURRENCY: i64 = 1000;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// With a `+` in an mqtt:// REF: how many agents are asked at once
    #[arg(long, value_name = "COUNT", default_value = "64", value_parser = clap::value_parser!(u16).range(1..=MAX_CONCURRENCY))]
    concurrency: u16,
}

/// None if the request is for one agent.
pub(super) async fn run(request: &Request<'_>, peers: &Peers) -> Option<Result<(), CommandError>> {
    match request.args.target.peer_or(Peer::default(), peers).ok()?.reference? {
        Reference::Mqtt(url) if url.address().is_pattern() => {
            Some(Box::pin(ask_all(request, peers, &url)).await)
        }
        _ => None,
    }
}

async fn ask_all(
    request: &Request<'_>,
    peers: &Peers,
    pattern: &MqttUrl,
) -> Result<(), CommandError> {
    let args = request.args;
    if args.stream || args.task_id.is_some() {
        let flag = if args.stream { "--stream" } else { "--task-id" };
        let why = format_args!("{flag} is for one agent; name it in place of the `+`");
        return Err(CommandError::usage(why));
    }
    let dialer = args.target.dialer(peers)?;
    let fleet = Fleet::of(&dialer, pattern)?;
    let mut roll = fleet.roll(pattern, |member| member.presence == Presence::Offline).await?;
    if roll.is_empty() {
        return Err(pattern.matches_nobody().into());
    }
    // Those that are offline wait behind nobody.
    roll.sort_by_key(|&(_, is_offline)| !is_offline);

    let mut interrupt = Interrupt::catch()?;
    let report = Report::new(args, &roll);
    let asker = Asker { request, fleet, dialer, allowance: standalone_allowance() };
    let at_once = most_at_once(args.fan_out.concurrency, request.message, &asker.allowance);
    let all = stream::iter(&roll).for_each_concurrent(at_once, async |(agent, is_offline)| {
        let mut pending = report.begin(agent);
        let outcome = if *is_offline {
            Outcome::Offline
        } else {
            let note = |news: &News<'_>| pending.note(&news.event);
            asker.ask(Address::as_shown(agent), note).await
        };
        pending.end(outcome);
    });
    tokio::select! {
        () = all => report.verdict(),
        () = interrupt.arrived() => Err(CommandError::INTERRUPTED),
    }
}

/// Each call holds a copy of the message, and the copies must leave room for the answers.
fn most_at_once(wanted: u16, message: &Message<'_>, allowance: &Allowance) -> usize {
    let mut len = 1;
    write_event(&Event::Message(*message), &mut |piece| len += piece.len());
    (allowance.limit / len).clamp(1, wanted.into())
}

/// What all the calls share.
struct Asker<'a> {
    request: &'a Request<'a>,
    fleet: Fleet,
    dialer: Dialer,
    allowance: Allowance,
}

impl Asker<'_> {
    async fn ask(&self, agent: Address<'_>, mut note: impl FnMut(&News<'_>) + Send) -> Outcome {
        let Request { args, message, options } = self.request;
        let mut listener = |news: &News<'_>| {
            note(news);
            Ok(())
        };
        let send = async {
            let mut client = self.fleet.client(agent, self.allowance.clone()).await?;
            client.poll_interval = args.target.poll_interval();
            let answer = client.send_watching(message, options, &mut listener).await?;
            answer.event().map(drop).map(|()| answer)
        };
        match send.await {
            Ok(answer) => {
                Outcome::Answered { unsaved: self.save(agent, &answer).await.err(), answer }
            }
            Err(error) => Outcome::Failed(error),
        }
    }

    async fn save(&self, agent: Address<'_>, answer: &Answer) -> Result<(), CallError> {
        let Some(root) = &self.request.args.save else { return Ok(()) };
        let folder = folder_of(agent, root);
        let mut saver = Saver::new(&folder)?;
        saver.answer(&self.dialer, &answer.event()?).await;
        saver.log();
        saver.outcome()
    }
}

/// `ROOT/UNIT/AGENT`. A name may be `..`, so one that starts with a dot gets a `+`, which no name has.
fn folder_of(agent: Address<'_>, root: &Path) -> PathBuf {
    let safe = |name: &str| format!("{}{name}", if name.starts_with('.') { "+" } else { "" });
    root.join(safe(agent.unit())).join(safe(agent.agent()))
}
