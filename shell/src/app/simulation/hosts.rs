//! The hosts that the node calls: a model, a peer, an MCP server, a broker, an issuer, and receivers of notifications.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};

use super::commands::trickle;
use super::multiplexed;
use super::world::{Order, World};
use crate::binding::http::HttpServer;

const JSON: &str = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n";
const EVENTS: &str = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n";

pub(super) fn set_up(world: &Arc<World>, node: &Arc<HttpServer>) {
    let (world, node) = (Arc::clone(world), Arc::downgrade(node));
    crate::net::fake::install(move |host, stream| {
        let takes_it = host != "refusing.example";
        if host == "broker.example" {
            tokio::spawn(Arc::clone(&world.broker).serve(stream));
        } else if host == multiplexed::NODE {
            tokio::spawn(node.upgrade().unwrap().serve_http2_pipe(stream));
        } else if takes_it {
            tokio::spawn(serve(Arc::clone(&world), host.to_owned(), stream));
        }
        takes_it
    });
}

async fn serve(world: Arc<World>, host: String, mut stream: DuplexStream) -> Option<()> {
    let body = read_request(&mut stream).await?;
    let request: Value = serde_json::from_slice(&body).unwrap_or_default();
    let (mut from_node, mut to_node) = tokio::io::split(stream);
    let (mut reply, mut replied) = tokio::io::duplex(1024);
    let answer = async move {
        #[cfg(feature = "oauth")]
        if let Some(body) = world.issuer.answer(&host).await {
            return reply.write_all(format!("{JSON}{body}").as_bytes()).await.ok();
        }
        match &*host {
            "model.example" => model(&world, &request, &mut reply).await,
            "peer.example" => {
                peer(&world, &request, Order::find(&body).map(|it| it.0), &mut reply).await
            }
            "mcp.example" => {
                let head = JSON.replacen("\r\n", "\r\nMcp-Session-Id: s\r\n", 1);
                let body = super::mcp::answer(&world, &request).await.unwrap_or_default();
                trickle(&world, &mut reply, (head + &body).as_bytes()).await
            }
            "silent.example" => std::future::pending().await,
            _ if host.ends_with(multiplexed::CARDS) => {
                let card = multiplexed::card(host.split('.').next()?);
                reply.write_all(format!("{JSON}{card}").as_bytes()).await.ok()
            }
            _ => reply.write_all(JSON.as_bytes()).await.ok(),
        }
    };
    // Work for a node that has hung up would pass for progress.
    tokio::select! {
        _ = from_node.read_u8() => None,
        _ = async { tokio::join!(answer, tokio::io::copy(&mut replied, &mut to_node)) } => Some(()),
    }
}

async fn read_request(stream: &mut DuplexStream) -> Option<Vec<u8>> {
    let (mut reader, mut line, mut len) = (BufReader::new(stream), String::new(), 0);
    while line != "\r\n" {
        line.clear();
        reader.read_line(&mut line).await.ok().filter(|&read| read > 0)?;
        len =
            line.strip_prefix("content-length: ").map_or(Some(len), |it| it.trim().parse().ok())?;
    }
    let mut body = vec![0; len];
    reader.read_exact(&mut body).await.ok().map(|_| body)
}

/// It passes the message to one of its tools, and then answers.
async fn model(world: &World, request: &Value, reply: &mut DuplexStream) -> Option<()> {
    let messages = request["messages"].as_array()?;
    // With an image, the content is a list that starts with the words.
    let mut asked = messages.iter().enumerate().rev().filter(|(_, it)| it["role"] == "user");
    let (at, (order, text)) = asked.find_map(|(at, message)| {
        let words = message["content"].as_str().or(message["content"][0]["text"].as_str())?;
        Some((at, Order::find(words.as_bytes())?))
    })?;
    let result = messages[at..].iter().find(|it| it["role"] == "tool");
    let result = result.and_then(|it| it["content"].as_str());
    world.note_round(order, messages[at]["content"][1]["image_url"].is_object(), result);
    let (delta, reason) = match request["tools"].as_array().filter(|_| result.is_none()) {
        Some(tools) => {
            let name = &tools[order.route % tools.len()]["function"]["name"];
            let function = json!({"name": name, "arguments": json!({"message": text}).to_string()});
            (json!({"tool_calls": [{"index": 0, "id": "c", "function": function}]}), "tool_calls")
        }
        None => (json!({"content": order.answer()}), "stop"),
    };
    world.inspect(result.unwrap_or_default());
    world.work(order.millis).await;
    let chunk = json!({"choices": [{"delta": delta, "finish_reason": reason}]});
    trickle(world, reply, format!("{EVENTS}data: {chunk}\n\n").as_bytes()).await
}

/// Its first event repeats the message, as the official SDKs' do.
async fn peer(
    world: &World,
    request: &Value,
    order: Option<Order>,
    reply: &mut DuplexStream,
) -> Option<()> {
    let event = |result: Value| {
        format!("data: {}\n\n", json!({"jsonrpc": "2.0", "id": "1", "result": result}))
    };
    let status = |state| json!({"state": format!("TASK_STATE_{state}")});
    let Some(order) = order else {
        let interface = json!({"url": "https://peer.example/a2a", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"});
        let card = json!({"name": "peer", "supportedInterfaces": [interface], "capabilities": {"streaming": true}});
        let canceled = json!({"jsonrpc": "2.0", "id": "1", "result": {"id": "t", "status": status("CANCELED")}});
        let body = if request.is_null() { card } else { canceled };
        return trickle(world, reply, format!("{JSON}{body}").as_bytes()).await;
    };
    let task = json!({"id": "t", "contextId": "c", "status": status("WORKING"), "history": [request["params"]["message"]]});
    trickle(world, reply, format!("{EVENTS}{}", event(json!({"task": task}))).as_bytes()).await?;
    // Its silence would be taken for a dead link.
    for _ in 0..8 {
        world.work(order.millis / 8).await;
        reply.write_all(b":\n\n").await.ok()?;
    }
    let artifact =
        event(json!({"artifactUpdate": {"artifact": {"parts": [{"text": order.answer()}]}}}));
    let end = event(json!({"statusUpdate": {"status": status("COMPLETED")}}));
    trickle(world, reply, (artifact + &end).as_bytes()).await
}
