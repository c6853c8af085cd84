//! `mote card`

use std::io;
use std::path::PathBuf;

use a2a_mote_core::json::Value;
use a2a_mote_core::wire::client::{Ask, RemoteCard};

use super::output::{Output, line};
use super::target::Target;
use super::{CommandError, Invocation, Run};
use crate::base::{SetupError, features};
use crate::client::{CallError, Card, Cause, standalone_allowance};
use crate::format::{oasf, signing};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Fetch and show the card
    Get {
        /// Fetch the extended card, which needs credentials
        #[arg(long)]
        extended: bool,
        /// Fail unless the card is signed by a key in this file: PEM, a JWK or a JWK set
        #[arg(long, value_name = "KEY_FILE")]
        verify: Option<PathBuf>,
        /// Print an OASF record that holds the card
        #[arg(long, hide = !features::OASF)]
        oasf: bool,
        /// A skill for the record, by its name or id in OASF's taxonomy (repeatable)
        #[arg(long = "skill", value_name = "NAME|ID", requires = "oasf", hide = !features::OASF)]
        skills: Vec<oasf::Skill>,
    },
}

impl Run for Args {
    fn target(&self) -> Option<&Target> {
        Some(&self.target)
    }

    async fn run(self, invocation: &Invocation<'_>) -> Result<(), CommandError> {
        let peers = &self.target.peers(&invocation.config)?;
        let Command::Get { extended, verify, oasf: as_record, skills } = self.command;
        if as_record && !features::OASF {
            return Err(SetupError::lacks_feature("oasf").into());
        }
        let mut card = if extended {
            let answer = self.target.connect(peers).await?.0.call(&Ask::ExtendedCard).await?;
            Card::new(answer.result()?.as_json().as_bytes(), None, &"the extended card")?
        } else {
            self.target.dialer(peers)?.card(&standalone_allowance()).await?
        };
        if let Some(keys) = &verify {
            let covered = signing::verify(card.json(), keys)
                .map_err(|why| CallError::new(Cause::CardInvalid, why))?;
            card = Card::new(&covered, None, &"the signed part of the card")?;
        }
        let json =
            Value::parse(card.json()).map_err(|error| CallError::new(Cause::CardInvalid, error))?;
        if features::OASF && as_record {
            let record = oasf::write(json, &skills, std::time::SystemTime::now())
                .map_err(|why| CallError::new(Cause::CardInvalid, why))?;
            if skills.is_empty() {
                log::warn!(
                    "the record has no skills, so a directory will refuse it; add --skill NAME|ID, from OASF's taxonomy"
                );
            }
            return Ok(line(&record)?);
        }
        let mut output = self.target.output();
        if output.is_json() {
            return Ok(line(&json)?);
        }
        show(&card.view()?, &mut output)?;
        let signed = json.get("signatures").is_some_and(|all| all.elements().next().is_some());
        let signature = match verify {
            Some(_) => "verified",
            None if signed => "not checked; pass --verify KEY_FILE",
            None => "absent",
        };
        Ok(output.text.field("Signature", signature)?)
    }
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
            (earlier.url, earlier.binding, earlier.any_protocol())
                == (interface.url, interface.binding, interface.any_protocol())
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
