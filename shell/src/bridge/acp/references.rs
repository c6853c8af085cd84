//! Where the conversation takes place, as the operator tells it. It authorises nothing.

use crate::base::{Entries, Json, json};

const URI: &str = "urn:a2a-mote:extension:references:v1";

#[derive(clap::Args)]
pub(crate) struct References {
    /// Tell the agent which organisation it is called from
    #[arg(long, value_name = "NAME")]
    organization: Option<String>,

    /// Tell the agent which project it is called from
    #[arg(long, value_name = "NAME")]
    project: Option<String>,

    /// Tell the agent which channel it is called from
    #[arg(long, value_name = "NAME")]
    channel: Option<String>,
}

impl References {
    fn given(&self) -> impl Iterator<Item = (&'static str, &str)> + Clone {
        [
            ("organization", &self.organization),
            ("project", &self.project),
            ("channel", &self.channel),
        ]
        .into_iter()
        .filter_map(|(key, value)| Some((key, value.as_deref()?)))
    }

    /// Its URI, if it is in use.
    pub(super) fn extension(&self) -> Option<String> {
        self.given().next().map(|_| URI.to_owned())
    }

    /// A message's `extensions` and `metadata`, if it is in use.
    pub(super) fn json(&self) -> Option<[String; 2]> {
        let (extensions, metadata) = (json!([URI]), json!({URI: Entries(self.given())}));
        self.given().next().map(|_| [extensions.to_json(), metadata.to_json()])
    }
}
