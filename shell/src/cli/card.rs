//! `mote card`

use std::io;

use a2a_mote_core::json::Value;
use a2a_mote_core::wire::client::{Ask, RemoteCard};

use super::output::{Output, line};
use super::target::Target;
use crate::client::{CallError, Card, Cause, standalone_allowance};
use crate::config::Config;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    pub(super) target: Target,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Fetch and show the card
    Get {
        /// Fetch the extended card, which needs credentials
        #[arg(long)]
        extended: bool,
    },
}

pub(super) async fn run(args: Args, config: &Config) -> Result<(), CallError> {
    let Command::Get { extended } = args.command;
    let card = if extended {
        let answer = args.target.connect(config).await?.call(&Ask::ExtendedCard).await?;
        Card::new(answer.result()?.as_json().as_bytes(), None, &"the extended card")?
    } else {
        args.target.caller(config)?.card(&standalone_allowance()).await?
    };
    let mut output = args.target.output();
    if output.is_json() {
        let json =
            Value::parse(card.json()).map_err(|error| CallError::new(Cause::CardInvalid, error))?;
        return Ok(line(|out| json.write(out))?);
    }
    Ok(show(&card.view()?, &mut output)?)
}

fn show(card: &RemoteCard<'_>, output: &mut Output) -> io::Result<()> {
    let text = &mut output.text;
    text.field("Name", card.name)?;
    text.field("Description", card.description)?;
    text.field("Version", card.version)?;
    for (label, offered) in
        [("Streaming", card.streaming), ("Push", card.push), ("Extended card", card.extended_card)]
    {
        text.field(label, if offered { "yes" } else { "no" })?;
    }
    for (index, interface) in card.interfaces().enumerate() {
        // A card for both versions lists the older interfaces twice.
        let same = |earlier: a2a_mote_core::wire::client::Interface<'_>| {
            (earlier.url, earlier.binding, earlier.protocol())
                == (interface.url, interface.binding, interface.protocol())
        };
        if !card.interfaces().take(index).any(same) {
            text.field(
                "Interface",
                format_args!("{} {} {}", interface.binding, interface.version, interface.url),
            )?;
        }
    }
    card.security_schemes().try_for_each(|scheme| text.field("Security", scheme))?;
    card.skills().try_for_each(|skill| {
        text.field("Skill", format_args!("{}: {}", skill.name, skill.description))
    })
}
