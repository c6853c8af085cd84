//! Where the conversation takes place, as the operator tells it. It authorises nothing.

use a2a_mote_core::json::Text;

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
    fn given(&self) -> impl Iterator<Item = (&'static str, &str)> {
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
        let member = |(key, value)| format!(r#""{key}":{}"#, Text::new(value).quoted());
        let members = self.given().map(member).collect::<Vec<_>>().join(",");
        self.extension()
            .map(|uri| [format!(r#"["{uri}"]"#), format!(r#"{{"{uri}":{{{members}}}}}"#)])
    }
}
