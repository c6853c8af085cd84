//! Writing requests.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::show::message_fields;
use super::{Binding, Protocol};
use crate::json::{Out, Text, Value, Writer};
use crate::model::{Emit, Field, Message, TaskState, Webhook};
use crate::wire::Dialect;
use crate::wire::method::Method;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// An operation to ask of an agent. A bare string is a task's id.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Ask<'a> {
    /// Send a message, which must have an id.
    Send(&'a Message<'a>, &'a SendOptions<'a>),
    /// Send a message, and stream the answer.
    Stream(&'a Message<'a>, &'a SendOptions<'a>),
    /// Get a task, with at most this much of its history.
    Get(&'a str, Option<u32>),
    /// List tasks.
    List(&'a ListOptions<'a>),
    /// Cancel a task.
    Cancel(&'a str),
    /// Stream a task's events.
    Subscribe(&'a str),
    /// Add a webhook to a task.
    CreateWebhook(&'a str, &'a Webhook<'a>),
    /// The same, in the other of the two bodies that 0.3 REST servers expect.
    CreateBareWebhook(&'a str, &'a Webhook<'a>),
    /// Get the task's webhook that has this id.
    GetWebhook(&'a str, &'a str),
    /// List a task's webhooks.
    ListWebhooks(&'a str),
    /// Remove the task's webhook that has this id.
    DeleteWebhook(&'a str, &'a str),
    /// Get the extended card.
    ExtendedCard,
}

/// What goes with a message.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct SendOptions<'a> {
    /// Ask for the task at once, instead of when the turn is over.
    pub return_immediately: bool,
    /// The most messages of history to get back.
    pub history_length: Option<u32>,
    /// The request's own metadata, a JSON object.
    pub metadata: Option<Value<'a>>,
    /// The media types wanted back, a JSON array.
    pub accepted_output_modes: Option<Value<'a>>,
    /// Where to push the task's updates.
    pub webhook: Option<Webhook<'a>>,
}

/// Which tasks to list.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct ListOptions<'a> {
    /// Only this conversation's.
    pub context_id: Option<&'a str>,
    /// Only those in this state.
    pub state: Option<TaskState>,
    /// Only those whose status changed at or after this RFC 3339 time.
    pub since: Option<&'a str>,
    /// The most on a page.
    pub page_size: Option<u32>,
    /// From the page before.
    pub page_token: Option<&'a str>,
    /// The most messages of history for each.
    pub history_length: Option<u32>,
    /// Whether to include their artifacts.
    pub include_artifacts: bool,
}

/// A parameter that is in the query in REST, and in `params` in JSON-RPC.
#[derive(Clone, Copy)]
enum Scalar<'a> {
    Text(&'a str),
    Number(u32),
    True,
}

impl<'a> Ask<'a> {
    #[doc(hidden)]
    pub const fn method(&self) -> Method {
        match self {
            Self::Send(..) => Method::Send,
            Self::Stream(..) => Method::Stream,
            Self::Get(..) => Method::Get,
            Self::List(_) => Method::List,
            Self::Cancel(_) => Method::Cancel,
            Self::Subscribe(_) => Method::Subscribe,
            Self::CreateWebhook(..) | Self::CreateBareWebhook(..) => Method::CreatePush,
            Self::GetWebhook(..) => Method::GetPush,
            Self::ListWebhooks(_) => Method::ListPush,
            Self::DeleteWebhook(..) => Method::DeletePush,
            Self::ExtendedCard => Method::ExtendedCard,
        }
    }

    /// Whether the answer is a stream of events.
    pub const fn streams(&self) -> bool {
        self.method().streams()
    }

    fn scalars(&self, dialect: Dialect) -> impl Iterator<Item = (&'static str, Scalar<'a>)> {
        let options = match *self {
            Self::List(options) => *options,
            Self::Get(_, history_length) => {
                ListOptions { history_length, ..ListOptions::default() }
            }
            _ => ListOptions::default(),
        };
        let all = [
            ("contextId", options.context_id.map(Scalar::Text)),
            ("status", options.state.map(|state| Scalar::Text(dialect.state_name(state)))),
            ("statusTimestampAfter", options.since.map(Scalar::Text)),
            ("pageSize", options.page_size.map(Scalar::Number)),
            ("pageToken", options.page_token.map(Scalar::Text)),
            ("historyLength", options.history_length.map(Scalar::Number)),
            ("includeArtifacts", options.include_artifacts.then_some(Scalar::True)),
        ];
        all.into_iter().filter_map(|(key, value)| Some((key, value?)))
    }
}

impl Protocol {
    /// The HTTP method. Only a `POST` has a body.
    pub fn verb(self, ask: &Ask<'_>) -> &'static str {
        match ask.method() {
            _ if self.binding != Binding::Rest => "POST",
            Method::Send | Method::Stream | Method::Cancel | Method::CreatePush => "POST",
            Method::DeletePush => "DELETE",
            // The proto says GET and the prose says POST. Each version's SDKs serve at least this one.
            Method::Subscribe if self.dialect() == Dialect::V1 => "POST",
            _ => "GET",
        }
    }

    /// What to ask instead when a server finds `ask`'s parameters invalid. To create a webhook in 0.3
    /// REST, one official SDK wants the whole request as the body and another only the config.
    pub fn alternative<'a>(self, ask: &Ask<'a>) -> Option<Ask<'a>> {
        match (*ask, self.dialect()) {
            (Ask::CreateWebhook(task, webhook), Dialect::Rest03) if !self.binding.is_grpc() => {
                Some(Ask::CreateBareWebhook(task, webhook))
            }
            _ => None,
        }
    }

    /// Writes what follows the interface's URL: nothing in JSON-RPC, and a path in REST.
    pub fn write_path(self, ask: &Ask<'_>, tenant: Option<&str>, out: Out<'_>) {
        if self.binding == Binding::JsonRpc {
            return;
        }
        let is_1_0 = self.dialect() == Dialect::V1;
        let mut put = |fixed: &str, variable: &str| {
            out(fixed.as_bytes());
            utf8_percent_encode(variable, RESERVED).for_each(|piece| out(piece.as_bytes()));
        };
        if let Some(prefix) = if is_1_0 { tenant } else { Some("v1") } {
            put("/", prefix);
        }
        const HOOKS: &str = "/pushNotificationConfigs";
        let (task, rest, hook) = match *ask {
            Ask::Send(..) => (None, "/message:send", None),
            Ask::Stream(..) => (None, "/message:stream", None),
            Ask::List(_) => (None, "/tasks", None),
            Ask::ExtendedCard => (None, if is_1_0 { "/extendedAgentCard" } else { "/card" }, None),
            Ask::Get(task, _) => (Some(task), "", None),
            Ask::Cancel(task) => (Some(task), ":cancel", None),
            Ask::Subscribe(task) => (Some(task), ":subscribe", None),
            Ask::CreateWebhook(task, _)
            | Ask::CreateBareWebhook(task, _)
            | Ask::ListWebhooks(task) => (Some(task), HOOKS, None),
            Ask::GetWebhook(task, hook) | Ask::DeleteWebhook(task, hook) => {
                (Some(task), HOOKS, Some(hook))
            }
        };
        task.inspect(|task| put("/tasks/", task));
        put(rest, "");
        hook.inspect(|hook| put("/", hook));
        for (number, (key, value)) in ask.scalars(self.dialect()).enumerate() {
            put(if number == 0 { "?" } else { "&" }, key);
            match value {
                Scalar::Text(text) => put("=", text),
                Scalar::Number(number) => put("=", itoa::Buffer::new().format(number)),
                Scalar::True => put("=", "true"),
            }
        }
    }

    /// Writes the body, as `application/json`.
    pub fn write_body(self, ask: &Ask<'_>, tenant: Option<&str>, out: Out<'_>) {
        let params = |json: &mut Writer<'_>| {
            json.object(|json| {
                if let (Some(tenant), Dialect::V1) = (tenant, self.dialect()) {
                    json.member("tenant", tenant);
                }
                self.params(ask, json);
            });
        };
        match self.binding {
            _ if self.verb(ask) != "POST" => {}
            Binding::Rest | Binding::Grpc => params(&mut Writer::new(out)),
            // HTTP pairs each reply with its request, so one id serves for all.
            Binding::JsonRpc => Writer::new(out).object(|json| {
                json.member("jsonrpc", "2.0");
                json.member("id", "1");
                json.member("method", ask.method().rpc_name(self.version));
                params(json.key("params"));
            }),
        }
    }

    fn params(self, ask: &Ask<'_>, json: &mut Writer<'_>) {
        let dialect = self.dialect();
        let (task_key, hook_key) = if dialect == Dialect::V1 {
            ("taskId", "id")
        } else {
            ("id", "pushNotificationConfigId")
        };
        let has_names = self.binding.is_grpc() && dialect == Dialect::Rest03;
        match *ask {
            Ask::Get(task, _) | Ask::Subscribe(task) if has_names => {
                json.key("name").joined(&["tasks/".into(), task.into()])
            }
            Ask::ListWebhooks(task) if has_names => {
                json.key("parent").joined(&["tasks/".into(), task.into()])
            }
            Ask::GetWebhook(task, hook) | Ask::DeleteWebhook(task, hook) if has_names => {
                webhook_name(task, hook.into(), json)
            }
            Ask::Send(message, options) | Ask::Stream(message, options) => {
                spell(dialect, json.key("message"), &|emit| message_fields(message, emit));
                json.key("configuration").object(|json| configuration(dialect, options, json));
                options.metadata.inspect(|metadata| json.key("metadata").json(*metadata));
            }
            Ask::Cancel(task) if dialect == Dialect::Rest03 => {
                json.key("name").joined(&["tasks/".into(), task.into()])
            }
            Ask::Get(task, _) | Ask::Cancel(task) | Ask::Subscribe(task) => json.member("id", task),
            Ask::CreateWebhook(task, webhook) => create_webhook(dialect, task, webhook, json),
            Ask::CreateBareWebhook(task, webhook) => named_webhook(task, webhook, json),
            Ask::ListWebhooks(task) => json.member(task_key, task),
            Ask::GetWebhook(task, hook) | Ask::DeleteWebhook(task, hook) => {
                json.member(task_key, task);
                json.member(hook_key, hook);
            }
            Ask::List(_) | Ask::ExtendedCard => {}
        }
        for (key, value) in ask.scalars(dialect) {
            match value {
                Scalar::Text(text) => json.member(key, text),
                Scalar::Number(number) => json.key(key).number(number.into()),
                Scalar::True => json.key(key).boolean(true),
            }
        }
    }
}

fn spell(dialect: Dialect, json: &mut Writer<'_>, fields: &dyn Fn(Emit<'_>)) {
    json.value(&mut |out| fields(&mut |field, body| dialect.write(field, body, out)));
}

fn spell_webhook(dialect: Dialect, webhook: &Webhook<'_>, json: &mut Writer<'_>) {
    spell(dialect, json, &|emit| {
        webhook.fields(emit);
        Field::End.mark(emit);
    });
}

fn configuration(dialect: Dialect, options: &SendOptions<'_>, json: &mut Writer<'_>) {
    match options.accepted_output_modes {
        Some(modes) => json.key("acceptedOutputModes").json(modes),
        // Some 0.3 servers insist on it.
        None if dialect == Dialect::Rpc03 => json.key("acceptedOutputModes").texts(&[]),
        None => {}
    }
    options.history_length.inspect(|&length| json.key("historyLength").number(length.into()));
    match dialect {
        Dialect::V1 => json.key("returnImmediately").boolean(options.return_immediately),
        Dialect::Rpc03 | Dialect::Rest03 => {
            json.key("blocking").boolean(!options.return_immediately)
        }
    }
    let key = match dialect {
        Dialect::V1 => "taskPushNotificationConfig",
        Dialect::Rpc03 => "pushNotificationConfig",
        Dialect::Rest03 => "pushNotification",
    };
    options.webhook.inspect(|webhook| spell_webhook(dialect, webhook, json.key(key)));
}

fn create_webhook(dialect: Dialect, task: &str, webhook: &Webhook<'_>, json: &mut Writer<'_>) {
    match dialect {
        Dialect::V1 => {
            json.member("taskId", task);
            // The config's members stand beside the tenant, without braces of their own.
            let members =
                [("id", webhook.id), ("url", Some(webhook.url)), ("token", webhook.token)];
            texts(&members, json);
            if webhook.scheme.is_some() {
                let members = [("scheme", webhook.scheme), ("credentials", webhook.credentials)];
                json.key("authentication").object(|json| texts(&members, json));
            }
        }
        Dialect::Rpc03 => {
            json.member("taskId", task);
            spell_webhook(dialect, webhook, json.key("pushNotificationConfig"));
        }
        Dialect::Rest03 => {
            json.key("parent").joined(&["tasks/".into(), task.into()]);
            json.key("configId").joined(&[webhook.id.unwrap_or(task.into())]);
            json.key("config").object(|json| named_webhook(task, webhook, json));
        }
    }
}

fn webhook_name(task: &str, id: Text<'_>, json: &mut Writer<'_>) {
    json.key("name").joined(&[
        "tasks/".into(),
        task.into(),
        "/pushNotificationConfigs/".into(),
        id,
    ]);
}

fn named_webhook(task: &str, webhook: &Webhook<'_>, json: &mut Writer<'_>) {
    let id = webhook.id.unwrap_or(task.into());
    webhook_name(task, id, json);
    spell_webhook(
        Dialect::Rest03,
        &Webhook { id: Some(id), ..*webhook },
        json.key("pushNotificationConfig"),
    );
}

fn texts(members: &[(&str, Option<Text<'_>>)], json: &mut Writer<'_>) {
    for &(key, text) in members {
        text.inspect(|&text| json.key(key).joined(&[text]));
    }
}
