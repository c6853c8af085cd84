//! An echo agent on the official Rust SDK, in the cheapest set-up we know: one thread, a limit on
//! finished tasks, and one event a task. It is also the 1.0-only peer of the interop tests,
//! which add `--push`.

mod agent;
mod chunks;

use std::error::Error;
use std::net::SocketAddr;
use std::sync::Arc;

use a2a::AgentCard;
use a2a_server::agent_card::agent_card_router;
use a2a_server::jsonrpc::jsonrpc_router;
use a2a_server::rest::rest_router;
use a2a_server::{
    DefaultRequestHandler, HttpPushSender, HttpPushSenderConfig, InMemoryPushConfigStore,
    InMemoryTaskStore, StaticAgentCard, WELL_KNOWN_AGENT_CARD_PATH,
};
use axum::Router;
use axum::serve::ListenerExt;
use serde_json::json;
use tokio::net::TcpListener;

/// Without a limit the SDK keeps every task, and is slower for it.
const FINISHED_TASKS_KEPT: usize = 1000;
const JSON_RPC_PATH: &str = "/a2a";
const REST_PATH: &str = "/rest";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let listen = std::env::args().nth(1).ok_or("usage: rust-sdk HOST:PORT [--push | CERT KEY]")?;
    let push = std::env::args().nth(2).is_some_and(|flag| flag == "--push");
    let listener = TcpListener::bind(listen).await?;
    let address = listener.local_addr()?;
    let routes = routes(card(address, push)?, push);
    println!("card: http://{address}{WELL_KNOWN_AGENT_CARD_PATH}");
    #[cfg(feature = "tls")]
    if let [_, _, cert, key] = &std::env::args().collect::<Vec<_>>()[..] {
        use a2a_server::tls::axum_server::{self, accept::NoDelayAcceptor, tls_rustls};
        #[allow(deprecated, reason = "it is the cryptography that mote uses")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let config = tls_rustls::RustlsConfig::from_pem_file(cert, key).await?;
        let acceptor = tls_rustls::RustlsAcceptor::new(config).acceptor(NoDelayAcceptor);
        let server = axum_server::from_tcp(listener.into_std()?)?.acceptor(acceptor);
        return Ok(server.serve(routes.into_make_service()).await?);
    }
    let listener = listener.tap_io(|stream| {
        if let Err(error) = stream.set_nodelay(true) {
            eprintln!("cannot set TCP_NODELAY: {error}");
        }
    });
    Ok(axum::serve(listener, routes).await?)
}

fn routes(card: AgentCard, push: bool) -> Router {
    let store = InMemoryTaskStore::new().with_terminal_task_limit(FINISHED_TASKS_KEPT);
    let mut handler =
        DefaultRequestHandler::new(agent::Echo, store).with_capabilities(card.capabilities.clone());
    if push {
        // The SDK's setting for webhooks on loopback, where the tests' receiver is.
        let config = HttpPushSenderConfig { validate_urls: false, ..Default::default() };
        let sender = HttpPushSender::new(Some(config));
        handler = handler.with_push_notifications(InMemoryPushConfigStore::new(), sender);
    }
    let handler = Arc::new(handler);
    agent_card_router(Arc::new(StaticAgentCard::new(card)))
        .nest(JSON_RPC_PATH, jsonrpc_router(handler.clone()))
        .nest(REST_PATH, rest_router(handler))
}

fn card(address: SocketAddr, push: bool) -> serde_json::Result<AgentCard> {
    let interface = |binding: &str, path: &str| {
        let url = format!("http://{address}{path}");
        json!({"url": url, "protocolBinding": binding, "protocolVersion": "1.0"})
    };
    serde_json::from_value(json!({
        "name": "echo",
        "description": "An echo agent on the official Rust SDK",
        "version": "1.0.0",
        "supportedInterfaces": [
            interface("JSONRPC", JSON_RPC_PATH),
            interface("HTTP+JSON", REST_PATH),
        ],
        "capabilities": {"streaming": true, "pushNotifications": push},
        "defaultInputModes": ["text/plain"],
        "defaultOutputModes": ["text/plain"],
        "skills": [{
            "id": "echo",
            "name": "echo",
            "description": "Echoes. `ask` asks for input first; `hang` works until cancelled.",
            "tags": ["echo"],
        }],
    }))
}
