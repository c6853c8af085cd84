//! What the device does: it reports its state, switches its LED, and streams readings.

use core::task::Poll;
use core::time::Duration;

use a2a_mote_core::embedded::{Agent, Turn};
use a2a_mote_core::json::Value;
use a2a_mote_core::model::{Artifact, Card, Content, Event, Input, Part, Skill};
use serde::{Deserialize, Serialize};

use crate::board::{Led, stack};

pub const MAX_WATCHES: u32 = 4;

pub static CARD: Card = {
    let mut card = Card::new("device", "A board with one LED");
    card.input_modes = &["text/plain", "application/json"];
    card.output_modes = &["application/json"];
    card.skills = &const {
        [
            Skill::new("report", "Any text is answered with the uptime and the state"),
            Skill::new("switch", r#"The data {"switch":{"on":true}} switches the LED"#),
            Skill::new("watch", r#"The data {"watch":{"everyMs":500}} streams until cancelled"#),
        ]
    };
    card
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Command {
    Switch { on: bool },
    Watch {},
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Reading {
    uptime_ms: u64,
    led: bool,
    stack_peak: usize,
}

pub struct Watch {
    every: Duration,
    due: Duration,
}

pub struct Device {
    led: Led,
    watches: u32,
}

impl Device {
    pub fn new(led: Led) -> Self {
        Self { led, watches: 0 }
    }

    fn watch(&mut self, command: Value<'_>) -> Result<Watch, &'static str> {
        // Clients built on protobuf send 500 as 500.0, which serde would refuse as an integer.
        let every_ms = command.get("watch").and_then(|watch| watch.get("everyMs")?.as_i64());
        let Some(every_ms @ 1..) = every_ms else {
            return Err("everyMs must be a whole number, at least 1");
        };
        if self.watches == MAX_WATCHES {
            return Err("too many watches are running; cancel one");
        }
        self.watches += 1;
        Ok(Watch { every: Duration::from_millis(every_ms.cast_unsigned()), due: Duration::ZERO })
    }

    /// Each reading replaces the last, so a watch of any length takes the same room.
    fn report(&self, turn: &mut Turn<'_, '_>) -> Result<(), &'static str> {
        let uptime_ms = turn.now().uptime().as_millis() as u64;
        let reading = Reading { uptime_ms, led: self.led.is_on(), stack_peak: stack::peak() };
        let mut buffer = [0; 80];
        let parts = [Part::data(Value::serialize(&reading, &mut buffer)?)];
        turn.update(&Event::artifact(Artifact::new(&parts)));
        Ok(())
    }
}

impl Agent for Device {
    type Job = Watch;

    fn start(
        &mut self,
        input: &Input<'_>,
        turn: &mut Turn<'_, '_>,
    ) -> Result<Option<Watch>, &'static str> {
        for part in input.message.parts.iter() {
            if let Content::Data(data) = part.content {
                match data.deserialize()? {
                    Command::Switch { on } => self.led.set(on),
                    Command::Watch {} => return self.watch(data).map(Some),
                }
            }
        }
        self.report(turn).map(|()| None)
    }

    fn resume(
        &mut self,
        watch: &mut Watch,
        turn: &mut Turn<'_, '_>,
    ) -> Poll<Result<(), &'static str>> {
        let now = turn.now().uptime();
        if now >= watch.due {
            watch.due = now + watch.every;
            self.report(turn).inspect_err(|_| self.watches -= 1)?;
        }
        Poll::Pending
    }

    fn stop(&mut self, _: Watch) {
        self.watches -= 1;
    }
}
