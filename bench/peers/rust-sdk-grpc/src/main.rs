//! The Rust SDK's echo agent, on one thread, over gRPC.

#[path = "../../rust-sdk/src/agent.rs"]
mod agent;
#[path = "../../rust-sdk/src/chunks.rs"]
mod chunks;

use std::error::Error;
use std::sync::Arc;

use a2a_grpc::GrpcHandler;
use a2a_pb::proto::a2a_service_server::A2aServiceServer;
use a2a_server::{DefaultRequestHandler, InMemoryTaskStore};
use tokio::net::TcpListener;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let listen = std::env::args().nth(1).ok_or("usage: rust-sdk-grpc HOST:PORT")?;
    let listener = TcpListener::bind(listen).await?;
    println!("grpc: http://{}/", listener.local_addr()?);
    // This release of the store has no limit on finished tasks.
    let store = InMemoryTaskStore::new();
    let handler = GrpcHandler::new(Arc::new(DefaultRequestHandler::new(agent::Echo, store)));
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
    Ok(Server::builder().serve_with_incoming(A2aServiceServer::new(handler), incoming).await?)
}
