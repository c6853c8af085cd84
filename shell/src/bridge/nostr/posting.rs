//! What the agent publishes: its profile, its requests to join, and the outbox.

use super::event::{self, Signed};
use super::relay::Refusal;
use super::session::RelaySession;
use super::store::Outgoing;
use crate::base::{Failure, Json, Printable, Verbatim, json};

/// In seconds: how long a reply that the relay keeps putting off may hold up those behind it.
const GIVE_UP_AFTER: i64 = 3600;

impl RelaySession<'_> {
    async fn publish(&mut self, event: &Signed) -> Result<Result<(), Refusal>, Failure> {
        Ok(self.ask(&event.id, &json!(["EVENT", Verbatim(&event.json)]).to_json()).await?.map(drop))
    }

    /// Publishes the profile. An agent without one can still answer.
    pub(super) async fn introduce(&mut self) -> Result<(), Failure> {
        let (member, agent) = (self.member, self.member.profile());
        let profile = json!({
            "name": &agent.name, "display_name": &agent.name, "about": &agent.description,
            "bot": true, "picture"?: agent.icon_url.as_ref(),
        });
        let event =
            Signed::new(&member.config.key, event::now(), event::PROFILE, &[], &profile.to_json())?;
        if let Err(Refusal(why)) = self.publish(&event).await? {
            log::warn!("{}: the relay refused the profile ({})", member.name, Printable(why));
        }
        Ok(())
    }

    /// Returns the time from which the channel's mentions are wanted. It asks to join only the
    /// first time, so an agent that has been removed stays out.
    pub(super) async fn join(&mut self, channel: &str) -> Result<i64, Failure> {
        let (member, [wanted, joined]) = (self.member, [channel; 2].map(str::to_owned));
        if let Some(since) = member.with_store(move |store| store.since(&wanted)).await? {
            return Ok(since);
        }
        let now = event::now();
        let request = Signed::new(&member.config.key, now, event::JOIN, &[&["h", channel]], "")?;
        if let Err(Refusal(why)) = self.publish(&request).await? {
            let (name, why) = (&member.name, Printable(why));
            log::info!("{name}: could not join channel {channel} ({why}); an admin can add it");
        }
        member.with_store(move |store| store.join(&joined, now)).await.map(|()| now)
    }

    pub(super) async fn post_outbox(&mut self) -> Result<(), Failure> {
        while let Some(reply) = self.member.with_store(|store| store.next_outgoing()).await? {
            self.post(&reply).await?;
            self.member.with_store(move |store| store.remove_outgoing(&reply.event.id)).await?;
            self.member.to_answer.notify_one();
        }
        Ok(())
    }

    /// After an error the reply stays in the outbox. It is never signed again: that would give it
    /// another id, and the channel might show both.
    async fn post(
        &mut self,
        Outgoing { event, channel, mention }: &Outgoing,
    ) -> Result<(), Failure> {
        let is_final = |refusal: Refusal| {
            if refusal.is_temporary() && event::now() - event.created_at < GIVE_UP_AFTER {
                return Err(format!("the relay keeps putting off a reply ({})", refusal.0));
            }
            Ok(refusal.0)
        };
        let (name, id) = (&self.member.name, &event.id);
        if let Err(refusal) = self.publish(event).await? {
            let why = Printable(is_final(refusal)?);
            // Buzz refuses an event that is 900 s old before it looks whether it has it already.
            let filter = json!({"ids": [id], "kinds": [event::CHAT], "#h": [channel]});
            let found = match self.query(&filter.to_json()).await? {
                Ok(page) => page.events > 0,
                Err(refusal) => is_final(refusal).map(|_| false)?,
            };
            if !found {
                log::error!(
                    "{name}: the reply to {mention} was not delivered: the relay refused it ({why})"
                );
                return Ok(());
            }
        }
        log::info!("{name}: posted {id} in reply to {mention}");
        Ok(())
    }
}
