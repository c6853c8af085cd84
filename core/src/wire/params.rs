//! Each operation's parameters, read once for both bindings.

use super::method::Method;
use super::read::{Member, Source, message, pick, webhook};
use super::{Dialect, Filter, MAX_PAGE, NewWebhook, Operation, SendMessage, WebhookOperation};
use crate::json::Value;
use crate::model::{Error, Id, TaskId, TaskState, Timestamp};

const DEFAULT_PAGE: u8 = 50;

/// Reads an operation whose parameters are all in `params`.
pub(super) fn operation(
    method: Method,
    params: Value<'_>,
    dialect: Dialect,
) -> Result<Operation<'_>, Error> {
    match method {
        Method::Send | Method::Stream => {
            send(params, dialect, method == Method::Stream).map(Operation::Send)
        }
        Method::CreatePush => create_webhook(params, None, dialect),
        _ => bodiless(method, params, dialect),
    }
}

/// Reads an operation that keeps nothing of `params`, which REST builds from the URL.
pub(super) fn bodiless(
    method: Method,
    params: Value<'_>,
    dialect: Dialect,
) -> Result<Operation<'static>, Error> {
    let [id, history] = &pick(params, &["id", "historyLength"]);
    match method {
        Method::Get => {
            let history = history_length(history, dialect)?;
            Ok(Operation::Get { id: task_id(id)?, history })
        }
        Method::Cancel => task_id(id).map(Operation::Cancel),
        Method::Subscribe => task_id(id).map(Operation::Subscribe),
        Method::List => filter(params, dialect).map(Operation::List),
        Method::ExtendedCard => Ok(Operation::ExtendedCard),
        Method::Send | Method::Stream | Method::CreatePush => {
            Err(Error::invalid("", "a body is required"))
        }
        _ if !crate::PUSH => Err(Error::NO_PUSH),
        Method::GetPush | Method::ListPush | Method::DeletePush => {
            let [task, config] = &pick(params, &["taskId", "pushNotificationConfigId"]);
            // 0.3 calls the task `id`. 1.0 calls it `taskId`, and gives `id` to the config.
            let (task, config) = if task.any().is_some() || dialect == Dialect::V1 {
                (task, id)
            } else {
                (id, config)
            };
            let name = config.id()?.and_then(Id::new);
            let operation = match method {
                Method::ListPush => WebhookOperation::List,
                Method::GetPush if name.is_some() || dialect != Dialect::V1 => {
                    WebhookOperation::Get(name)
                }
                _ => WebhookOperation::Delete(name.ok_or(config.missing())?),
            };
            Ok(Operation::Webhook(task_id(task)?, operation))
        }
    }
}

/// `task` is the id in the URL, if there was one.
pub(super) fn create_webhook<'a>(
    params: Value<'a>,
    task: Option<&str>,
    dialect: Dialect,
) -> Result<Operation<'a>, Error> {
    let new = new_webhook(params, dialect)?;
    let id = match task {
        Some(id) => TaskId::parse(id.into()).ok_or(Error::TASK_NOT_FOUND)?,
        None => task_id(&pick(params, &["taskId"])[0])?,
    };
    Ok(Operation::Webhook(id, WebhookOperation::Create(new)))
}

fn new_webhook(json: Value<'_>, dialect: Dialect) -> Result<NewWebhook<'_>, Error> {
    if !crate::PUSH {
        return Err(Error::NO_PUSH);
    }
    Ok(NewWebhook { webhook: webhook(json)?, whole_task: dialect != Dialect::V1 })
}

pub(super) fn check_tenant(params: Value<'_>, tenant: Option<&str>) -> Result<(), Error> {
    let Some(tenant) = tenant else { return Ok(()) };
    let [named] = &pick(params, &["tenant"]);
    match named.text()? {
        Some(other) if other != tenant => Err(named.invalid("is not the one on this agent's card")),
        _ => Ok(()),
    }
}

// Inlined, its frame would lie under every other operation's on a small stack.
#[cfg_attr(target_os = "none", inline(never))]
fn send(params: Value<'_>, dialect: Dialect, stream: bool) -> Result<SendMessage<'_>, Error> {
    let [sent, request, configuration, metadata] =
        &pick(params, &["message", "request", "configuration", "metadata"]);
    // The 0.3 proto calls the field `request`, and gives it the JSON name `message`.
    let sent = if dialect == Dialect::Rest03 { sent.or(request) } else { sent };
    let mut send = SendMessage {
        message: message(sent.required()?, dialect, Source::Caller)?,
        stream,
        blocking: true,
        history: None,
        metadata: metadata.object()?,
        accepted_output_modes: None,
        webhook: None,
        prepared: None,
    };
    if let Some(configuration) = configuration.object()? {
        configure(&mut send, configuration, dialect)
            .map_err(|error| error.within("configuration"))?;
    }
    Ok(send)
}

fn configure<'a>(
    send: &mut SendMessage<'a>,
    configuration: Value<'a>,
    dialect: Dialect,
) -> Result<(), Error> {
    let [modes, history, immediately, blocking, push, push_rpc03, push_rest03] = &pick(
        configuration,
        &[
            "acceptedOutputModes",
            "historyLength",
            "returnImmediately",
            "blocking",
            "taskPushNotificationConfig",
            "pushNotificationConfig",
            "pushNotification",
        ],
    );
    send.webhook = push
        .or(push_rpc03)
        .or(push_rest03)
        .object()?
        .map(|json| new_webhook(json, dialect))
        .transpose()?;
    send.accepted_output_modes = modes.texts()?.filter(|modes| !modes.is_empty_array());
    send.history = history_length(history, dialect)?;
    send.blocking = match dialect {
        Dialect::V1 => immediately.boolean()? != Some(true),
        Dialect::Rpc03 => blocking.boolean()? != Some(false),
        // A proto3 client cannot write `false`: it leaves the field out.
        Dialect::Rest03 => blocking.boolean()? == Some(true),
    };
    Ok(())
}

pub(super) fn history_length(member: &Member<'_>, dialect: Dialect) -> Result<Option<u32>, Error> {
    // The 0.3 proto cannot tell 0 from unset, and defines it as no limit.
    Ok(member.count()?.filter(|&length| length > 0 || dialect != Dialect::Rest03))
}

fn task_id(member: &Member<'_>) -> Result<TaskId, Error> {
    TaskId::parse(member.text()?.ok_or(member.missing())?).ok_or(Error::TASK_NOT_FOUND)
}

fn filter(params: Value<'_>, dialect: Dialect) -> Result<Filter, Error> {
    let [context, state, size, token, history, since, artifacts] = &pick(
        params,
        &[
            "contextId",
            "status",
            "pageSize",
            "pageToken",
            "historyLength",
            "statusTimestampAfter",
            "includeArtifacts",
        ],
    );
    let page_size = match size.count()? {
        None => DEFAULT_PAGE,
        Some(count) if (1..=MAX_PAGE).contains(&(count as usize)) => count as u8,
        Some(_) => return Err(size.invalid("must be from 1 to {}").with_number(MAX_PAGE)),
    };
    let bad_token = token.invalid("must be the nextPageToken of an earlier page");
    Ok(Filter {
        context: context.id()?.and_then(Id::new),
        state: state.state()?.filter(|&state| state != TaskState::Unknown),
        since: since.read("must be a time such as 2026-01-31T12:00:00Z", |json| {
            Timestamp::parse(json.as_text()?)
        })?,
        page_size,
        before: token
            .text()?
            .map(|token| token.source().parse().map_err(|_| bad_token))
            .transpose()?,
        history: history_length(history, dialect)?,
        artifacts: artifacts.boolean()?.unwrap_or(false),
    })
}
