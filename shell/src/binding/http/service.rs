//! One request's way from hyper to the hub's door, and back.

use std::net::IpAddr;
use std::sync::Arc;

use a2a_mote_core::model::{AgentId, Error, ErrorKind};
use a2a_mote_core::wire::{self, Call, Head, Refusal, ResponseHead, Route, Version};
use bytes::Bytes;
use hyper::header::HOST;
use hyper::http::request::Parts;
use hyper::http::uri::Authority;

use super::body::{self, Inflow};
use super::cards::{self, MAX_HOST, Wanted};
use super::entry::Entry;
use super::response::{Body, Response, deny, document, refuse, respond};
use super::{HttpServer, cors, fleet, local_only, openapi, web_app};
use crate::base::TraceParent;
use crate::base::features::{CONSOLE, OAUTH, SKILLS};
use crate::client::CHUNKS_URI;
use crate::hub::{Admission, Denied, PageRequest, REMOVED, Served, Visitor};

pub(super) const NO_ROUTE: Error = Error::new(ErrorKind::NoRoute, "this route is not served here");
pub(super) const NEEDS_CALLER: Error =
    Error::new(ErrorKind::Unauthenticated, "this needs a configured caller's credentials");

/// The other end of a connection.
pub(super) struct Remote {
    pub(super) address: IpAddr,
    pub(super) certificate: Option<rustls::pki_types::CertificateDer<'static>>,
}

/// A request's head, and who sent it.
pub(super) struct Exchange<'a> {
    pub(super) server: &'a Arc<HttpServer>,
    pub(super) entry: &'a Entry,
    pub(super) visitor: &'a Visitor<'a>,
    pub(super) parts: &'a Parts,
    pub(super) head: &'a Head<'a>,
}

pub(super) async fn answer(
    server: &Arc<HttpServer>,
    remote: &Remote,
    entry: &Entry,
    request: hyper::Request<Inflow>,
) -> Response {
    let (parts, body) = request.into_parts();
    let head = head(&parts);
    let visitor = visitor(server, remote, entry, &head).await;
    let exchange = Exchange { server, entry, visitor: &visitor, parts: &parts, head: &head };
    let (routed, path) = (wire::route(&head, &visitor), parts.uri.path());
    let routed = routed.map_err(|refusal| visitor.explain_refusal(refusal));
    let origins = &server.front.origins;
    let mut response = match (exchange.check_local_only(), &routed) {
        (Err(error), _) if server.hub.parts.at(path).is_some() => refuse(&Refusal::unrouted(error)),
        (Err(error), _) => refuse(&refusal(&routed, error)),
        (Ok(()), Ok(Route::Call(call))) => {
            let mut response = exchange.perform(call, body).await;
            exchange.name_extensions(call, &mut response);
            response
        }
        (Ok(()), _) if origins.is_asked_leave(&parts) => cors::give_leave(&parts.headers),
        // Boxed, so that they take no room in every connection.
        (Ok(()), _) => match (server.hub.parts.at(path), fleet::find(&server.hub, path)) {
            (Some((part, name)), _) => Box::pin(exchange.post(&*part, name, body)).await,
            (_, Some((gateway, rest))) => Box::pin(exchange.at_fleet(&*gateway, rest, body)).await,
            (None, None) => {
                if SKILLS && let Ok(route) = &routed {
                    Box::pin(exchange.learn_skills(route)).await;
                }
                // A client may ask for many without waiting. An HTTP/2 stream must have a place to
                // wait in, so nothing is written for one that would then be refused.
                if routed.is_ok() || exchange.is_long_page() {
                    tokio::task::yield_now().await;
                }
                exchange.read_only(&routed)
            }
        },
    };
    exchange.challenge(&mut response);
    origins.share(&parts.headers, &mut response);
    server.hub.refusals.note(response.status().as_u16());
    response
}

/// Who sent the request, with its token checked.
pub(super) async fn visitor<'a>(
    server: &'a HttpServer,
    remote: &'a Remote,
    entry: &Entry,
    head: &Head<'_>,
) -> Visitor<'a> {
    let mut visitor = Visitor::outsider(&server.hub, remote.address, remote.certificate.as_ref());
    if OAUTH {
        // As one that waits for a card, a stranger's connection gives way to a caller.
        visitor.check_token(head.credentials(), |waits| entry.awaits_card.set(waits)).await;
    }
    visitor
}

pub(super) fn head(parts: &Parts) -> Head<'_> {
    head_at(parts, parts.uri.path_and_query().map_or("/", |target| target.as_str()))
}

/// As if the request had been for `target`.
pub(super) fn head_at<'a>(parts: &'a Parts, target: &'a str) -> Head<'a> {
    let mut head = Head::new(parts.method.as_str(), target);
    parts.headers.iter().for_each(|(name, value)| head.header(name.as_str(), value.as_bytes()));
    head
}

/// In the request's own version and binding, as far as they are known.
fn refusal(routed: &Result<Route<'_>, Refusal>, error: Error) -> Refusal {
    match routed {
        Ok(Route::Call(call)) => call.refuse(error),
        Err(refusal) => refusal.instead(error),
        Ok(_) => Refusal::unrouted(error),
    }
}

impl Exchange<'_> {
    /// The refusal is boxed, as it is rare and large.
    pub(super) fn admit<'c>(&'c self, call: &'c Call<'c>) -> Result<Admission<'c>, Box<Response>> {
        self.entry.note_caller(call.caller());
        let admitted = self.visitor.admit(call, self.head.credentials());
        let mut admission = admitted
            .map_err(|Denied { error, retry_after }| deny(&call.refuse(error), retry_after))?;
        admission.trace = self.traceparent();
        if self.head.asks_for(CHUNKS_URI) {
            admission.keep_live();
        }
        Ok(admission)
    }

    pub(super) fn card(&self, agent: AgentId, version: Version, extended: bool) -> Bytes {
        let host = self.host();
        self.server.cards.write(agent, Wanted { extended, ..self.wanted(version, &host) }).1
    }

    pub(super) async fn perform(&self, call: &Call<'_>, body: Inflow) -> Response {
        let admission = match self.admit(call) {
            Ok(admission) => admission,
            Err(refusal) => return *refusal,
        };
        let extended_card = |version| self.card(call.agent(), version, true);
        let served = match body::receive(body, &admission, &self.server.hub, self.entry).await {
            Ok(body) => admission.perform(body, extended_card),
            Err(error) => Err(call.refuse(error)),
        };
        let (head, mut reader) = match served {
            Ok(Served::Reading(head, reader)) => (head, reader),
            Ok(Served::Whole(head, json)) => return respond(head, Body::whole(json)),
            Err(refusal) => return refuse(&refusal),
        };
        if head.is_stream() {
            return respond(head, Body::stream(reader));
        }
        match reader.next().await.transpose() {
            Ok(first) => respond(head, Body::continuing(first.unwrap_or_default(), reader)),
            Err(error) => refuse(&call.refuse(error)),
        }
    }

    pub(super) fn check_local_only(&self) -> Result<(), Error> {
        if !self.visitor.directory.is_local_only() {
            return Ok(());
        }
        local_only::check(&self.parts.headers, &self.server.front)
    }

    /// Says which of the extensions that the request asked for are the agent's.
    pub(super) fn name_extensions(&self, call: &Call<'_>, response: &mut Response) {
        let declared = self.visitor.directory.profile(call.agent()).extensions.iter();
        let declared = declared.map(|extension| extension.uri.as_str());
        // Every agent honours this one, even where its card has no need to list it.
        let declared = declared.filter(|&uri| uri != CHUNKS_URI).chain([CHUNKS_URI]);
        let active: Vec<_> = declared.filter(|uri| self.head.asks_for(uri)).collect();
        if !active.is_empty()
            && let Ok(list) = active.join(", ").try_into()
        {
            response.headers_mut().insert(call.extensions_header(), list);
        }
    }

    /// Waits for the agents that learn their skills, before their cards are shown.
    async fn learn_skills(&self, route: &Route<'_>) {
        let directory = &self.visitor.directory;
        let shown = match route {
            Route::Card(agent, _) => vec![*agent],
            Route::Cards(_) => directory.published().collect(),
            _ => return,
        };
        // As a stalled connection, a stranger's gives way to a caller.
        self.entry.awaits_card.set(true);
        self.server.hub.prepare_cards(directory, &shown).await;
        self.entry.awaits_card.set(false);
    }

    /// Answers whatever is no call: a card, a page or a mistake.
    fn read_only(&self, routed: &Result<Route<'_>, Refusal>) -> Response {
        let (cards, credentials) = (&self.server.cards, self.head.credentials());
        if let Err(Denied { error, retry_after }) = self.visitor.check_lockout(credentials) {
            return deny(&refusal(routed, error), retry_after);
        }
        match routed {
            Ok(Route::Card(agent, _)) if self.visitor.directory.is_removed(*agent) => {
                refuse(&Refusal::unrouted(REMOVED))
            }
            Ok(Route::Card(agent, version)) => cards.one(
                *agent,
                self.wanted(*version, &self.host()),
                self.head,
                &self.parts.headers,
            ),
            Ok(Route::Cards(version)) => {
                cards::all(self.server, &self.visitor.directory, *version, self.host())
            }
            Ok(_) => refuse(&Refusal::unrouted(NO_ROUTE)),
            Err(refusal) => {
                self.visitor.note_refusal(credentials);
                self.page().unwrap_or_else(|| refuse(refusal))
            }
        }
    }

    fn is_long_page(&self) -> bool {
        let path = self.parts.uri.path();
        path == openapi::PATH || self.server.pages.iter().any(|it| it.is_private && it.path == path)
    }

    fn page(&self) -> Option<Response> {
        let (server, directory) = (self.server, &self.visitor.directory);
        let path = Some(self.parts.uri.path()).filter(|_| self.parts.method.is_safe())?;
        let web_app = server.web_app.filter(|_| CONSOLE);
        if let Some(found) = web_app.and_then(|app| web_app::find(app, self.parts, self.head)) {
            return Some(found);
        }
        if let Some(metadata) = self.resource_metadata() {
            return Some(metadata);
        }
        if path == openapi::PATH {
            let json =
                openapi::document(server, directory, self.host().as_ref().map(Authority::as_str));
            let head = ResponseHead::card(directory.access.versions.default_version());
            return Some(respond(head, Body::whole(json)));
        }
        let page = server.pages.iter().find(|page| page.path == path)?;
        Some(match page.is_private.then(|| self.visitor.known_caller(self.head.credentials())) {
            Some(None) => refuse(&Refusal::unrouted(self.visitor.explain(NEEDS_CALLER))),
            caller => {
                let asker = caller.flatten().inspect(|&caller| self.entry.note_caller(caller));
                let asker = asker.map(|caller| self.visitor.principal(caller));
                let query = self.parts.uri.query().unwrap_or_default();
                document((page.write)(&server.hub, PageRequest { asker, query }))
            }
        })
    }

    pub(super) fn traceparent(&self) -> Option<TraceParent> {
        TraceParent::in_headers(&self.parts.headers)
    }

    pub(super) fn host(&self) -> Option<Authority> {
        let host = self.parts.headers.get(HOST).filter(|host| host.len() <= MAX_HOST)?;
        Authority::try_from(host.as_bytes()).ok()
    }

    fn wanted<'a>(&'a self, version: Version, host: &'a Option<Authority>) -> Wanted<'a> {
        let (front, directory) = (&self.server.front, &*self.visitor.directory);
        Wanted {
            front,
            directory,
            version,
            extended: false,
            host: host.as_ref().map(Authority::as_str),
        }
    }
}
