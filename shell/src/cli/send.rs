//! `mote send`

use a2a_mote_core::json::Value;
use a2a_mote_core::model::{Event, Message, Role, Webhook};
use a2a_mote_core::wire::client::SendOptions;
use clap::ArgMatches;
use clap::builder::{FalseyValueParser, NonEmptyStringValueParser};
use clap::parser::ValueSource;

use super::parts::{self, OwnedPart};
use super::progress::Progress;
use super::target::Target;
use crate::client::{CallError, Cause};
use crate::config::Config;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    #[command(flatten)]
    parts: parts::Args,

    /// Print each event as it happens
    #[arg(long)]
    stream: bool,

    /// Print the task at once, without waiting for it
    #[arg(long = "async", alias = "no-wait", env = "A2ACLI_ASYNC", value_parser = FalseyValueParser::new())]
    at_once: bool,

    /// Wait until the agent's turn is over, which is the default
    #[arg(long)]
    wait: bool,

    /// Answer this task, which is waiting for input
    // An empty id, as from a script's unset variable, would start a new task.
    #[arg(long, value_name = "ID", env = "A2ACLI_TASK_ID", value_parser = NonEmptyStringValueParser::new())]
    task_id: Option<String>,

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
    pub(super) target: Target,
}

pub(super) async fn run(
    args: Args,
    matches: &ArgMatches,
    config: &Config,
) -> Result<(), CallError> {
    let usage = |message| CallError::new(Cause::Usage, message);
    // A flag overrides the environment, so only the two flags conflict.
    if args.stream && matches.value_source("at_once") == Some(ValueSource::CommandLine) {
        return Err(usage("--stream cannot be used with --async".to_owned()));
    }
    let owned = args.parts.read(matches).map_err(usage)?;
    let parts: Vec<_> =
        owned.iter().map(OwnedPart::view).collect::<Result<_, _>>().map_err(usage)?;
    let mut message = Message::new(Role::User, &parts[..]);
    [message.id, message.task_id, message.context_id] =
        [&args.message_id, &args.task_id, &args.context_id].map(|id| id.as_deref().map(Into::into));
    if let Some(json) = &args.metadata {
        let object = Value::parse(json.as_bytes()).ok().filter(|value| value.is_object());
        message.metadata = Some(object.ok_or_else(|| {
            usage(r#"--metadata must be a JSON object, such as '{"k":"v"}'"#.to_owned())
        })?);
    }
    let mut options = SendOptions::default();
    options.return_immediately = args.at_once && !args.wait;
    options.webhook = args.push_url.as_deref().map(Webhook::new);
    options
        .webhook
        .iter_mut()
        .for_each(|webhook| webhook.token = args.push_token.as_deref().map(Into::into));

    let (client, mut output) = (args.target.connect(config).await?, args.target.output());
    if args.stream {
        return client.stream(&message, &options, |event| output.streamed(event)).await;
    }
    let progress = Progress::new(&output);
    let answer = progress
        .during(client.send_watching(&message, &options, &mut |event| progress.note(event)))
        .await?;
    drop(progress);
    let event = answer.event()?;
    output.event(&event)?;
    if let Event::Task(task) = event {
        output.advise(task.id, task.status.state);
    }
    Ok(())
}
