//! `mote send`

use std::io;
use std::path::PathBuf;

use a2a_mote_core::json::Value;
use a2a_mote_core::model::{Event, Message, Role, TaskState, Webhook};
use a2a_mote_core::wire::client::{News, SendOptions};
use clap::ArgMatches;
use clap::builder::{FalseyValueParser, NonEmptyStringValueParser};
use clap::parser::ValueSource;

use super::download::Saver;
use super::output::{Advice, Output, Raw};
use super::parts::{self, OwnedPart};
use super::progress::Progress;
use super::target::Target;
use super::{CommandError, Invocation, Run, fan_out};
use crate::client::{Answer, CallError, Client, Seen};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    #[command(flatten)]
    parts: parts::Args,

    /// Print each event as it happens
    #[arg(long)]
    pub(super) stream: bool,

    /// Print the answer alone: text as it is, and data as JSON
    #[arg(long)]
    pub(super) raw: bool,

    /// Exit with 6 unless the task completes
    #[arg(long)]
    pub(super) fail: bool,

    /// Save the answer's files in this folder too. No file there is overwritten
    #[arg(long, value_name = "DIR")]
    pub(super) save: Option<PathBuf>,

    /// Print the task at once, without waiting for it
    #[arg(long = "async", alias = "no-wait", env = "A2ACLI_ASYNC", value_parser = FalseyValueParser::new())]
    at_once: bool,

    /// Wait until the agent's turn is over, which is the default
    #[arg(long)]
    wait: bool,

    /// Answer this task, which is waiting for input
    // An empty id, as from a script's unset variable, would start a new task.
    #[arg(long, value_name = "ID", env = "A2ACLI_TASK_ID", value_parser = NonEmptyStringValueParser::new())]
    pub(super) task_id: Option<String>,

    /// Start the task in this conversation
    #[arg(long, value_name = "ID", env = "A2ACLI_CONTEXT_ID")]
    context_id: Option<String>,

    /// The message's id. Repeat it to retry a send safely
    #[arg(long, value_name = "ID")]
    message_id: Option<String>,

    /// The message's metadata, a JSON object
    #[arg(long, value_name = "JSON")]
    metadata: Option<String>,

    /// Have the agent post the task's updates here
    #[arg(long, value_name = "URL")]
    push_url: Option<String>,

    /// A token for the agent to send with each of them
    #[arg(
        long,
        value_name = "TOKEN",
        requires = "push_url",
        env = "A2ACLI_PUSH_TOKEN",
        hide_env_values = true
    )]
    push_token: Option<String>,

    #[command(flatten)]
    pub(super) fan_out: fan_out::Args,

    #[command(flatten)]
    pub(super) target: Target,
}

/// A send that has been read from the flags.
pub(super) struct Request<'a> {
    pub(super) args: &'a Args,
    pub(super) message: &'a Message<'a>,
    pub(super) options: &'a SendOptions<'a>,
}

impl Run for Args {
    fn target(&self) -> Option<&Target> {
        Some(&self.target)
    }

    fn is_json(&self) -> bool {
        self.target.is_json() && !self.raw
    }

    async fn run(self, invocation: &Invocation<'_>) -> Result<(), CommandError> {
        let (peers, matches) = (&self.target.peers(&invocation.config)?, invocation.matches);
        self.check_flags(matches)?;
        let owned = self.parts.read(matches)?;
        let parts: Vec<_> = owned.iter().map(OwnedPart::view).collect::<Result<_, _>>()?;
        let mut message = Message::new(Role::User, &parts[..]);
        [message.id, message.task_id, message.context_id] =
            [&self.message_id, &self.task_id, &self.context_id]
                .map(|id| id.as_deref().map(Into::into));
        if let Some(json) = &self.metadata {
            let object = Value::parse(json.as_bytes()).ok().filter(|value| value.is_object());
            message.metadata = Some(object.ok_or_else(|| {
                CommandError::usage(r#"--metadata must be a JSON object, such as '{"k":"v"}'"#)
            })?);
        }
        let mut options = SendOptions::default();
        options.return_immediately = self.at_once && !self.wait && self.flag_that_waits().is_none();
        options.webhook = self.push_url.as_deref().map(Webhook::new);
        options
            .webhook
            .iter_mut()
            .for_each(|webhook| webhook.token = self.push_token.as_deref().map(Into::into));

        // A folder that cannot be made is found before the agent has done any work.
        let saver = self.save.as_deref().map(Saver::new).transpose()?;
        let request = Request { args: &self, message: &message, options: &options };
        if let Some(outcome) = fan_out::run(&request, peers).await {
            return outcome;
        }
        let (client, dialer) = self.target.connect(peers).await?;
        let mut report = Report {
            output: self.target.output(),
            raw: self.raw.then(|| Raw::new(saver.is_some())),
            state: None,
        };
        report.output.advice = Advice::new(matches);
        let (answer, mut shown) = self.exchange(&client, &message, &options, &mut report).await?;
        if let Some((mut saver, answer)) = saver.zip(answer) {
            saver.answer(&dialer, &answer.event()?).await;
            shown = shown.and_then(|()| report.saved(&saver));
            saver.outcome()?;
        }
        match report.state {
            Some(state) if self.fail && state != TaskState::Completed => {
                if state == TaskState::Canceled {
                    log::warn!("the task ended as {state}");
                }
                Err(CommandError::UNFINISHED)
            }
            _ => Ok(shown?),
        }
    }
}

impl Args {
    fn flag_that_waits(&self) -> Option<&'static str> {
        let flags = [
            ("--stream", self.stream),
            ("--raw", self.raw),
            ("--fail", self.fail),
            ("--save", self.save.is_some()),
        ];
        flags.into_iter().find_map(|(flag, is_given)| is_given.then_some(flag))
    }

    /// A flag overrides the environment, so only two flags conflict.
    fn check_flags(&self, matches: &ArgMatches) -> Result<(), CommandError> {
        let is_flag = |id| matches.value_source(id) == Some(ValueSource::CommandLine);
        if let Some(flag) = self.flag_that_waits().filter(|_| is_flag("at_once")) {
            return Err(CommandError::usage(format_args!("{flag} cannot be used with --async")));
        }
        if self.raw && self.target.is_json() && is_flag("output") {
            return Err(CommandError::usage("--raw cannot be used with -o json"));
        }
        Ok(())
    }

    /// Gives the whole answer, unless it was only streamed, and whether it could be printed.
    async fn exchange(
        &self,
        client: &Client,
        message: &Message<'_>,
        options: &SendOptions<'_>,
        report: &mut Report,
    ) -> Result<(Option<Answer>, io::Result<()>), CallError> {
        if !self.stream {
            let progress = Progress::new(&report.output.advice);
            let mut note = |news: &News<'_>| progress.note(&news.event);
            let answer = progress.during(client.send_watching(message, options, &mut note)).await?;
            drop(progress);
            let shown = report.news(&News::new(answer.event()?), true);
            return Ok((Some(answer), shown));
        }
        // --fail and --save need the end of the turn, even if stdout's reader has left.
        let (needs_end, mut shown) = (self.fail || self.save.is_some(), Ok(()));
        let mut show = |news: &News<'_>| match report.news(news, false) {
            Err(error) if needs_end => {
                shown = Err(error);
                Ok(())
            }
            outcome => outcome,
        };
        let answer = if self.save.is_some() {
            Some(client.send_watching(message, options, &mut show).await?)
        } else {
            client.begin(message, options).await?.follow(&mut Seen::default(), &mut show).await?;
            None
        };
        Ok((answer, shown))
    }
}

/// What is printed of a send.
struct Report {
    output: Output,
    /// Takes the place of the output's format.
    raw: Option<Raw>,
    /// None if there is no task.
    state: Option<TaskState>,
}

impl Report {
    /// `is_whole` says that this is the outcome, and not one event of several.
    fn news(&mut self, news: &News<'_>, is_whole: bool) -> io::Result<()> {
        let (state, is_last) = match news.event {
            Event::Task(task) => (Some(task.status.state), is_whole),
            Event::Status(update) => (Some(update.status.state), update.status.state.is_settled()),
            _ => (None, false),
        };
        self.state = state.or(self.state);
        match &mut self.raw {
            Some(raw) => raw.news(news),
            None => self.output.news(news),
        }?;
        if let Some(state) = state.filter(|_| is_last) {
            self.output.advice.give(news.event.ids().0.unwrap_or_default(), state);
        }
        Ok(())
    }

    fn saved(&mut self, saver: &Saver<'_>) -> io::Result<()> {
        match &mut self.raw {
            Some(raw) => raw.finish()?,
            None if self.output.is_json() => {}
            None => return saver.list(&mut self.output),
        }
        saver.log();
        Ok(())
    }
}
