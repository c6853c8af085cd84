//! The floor: what HTTP alone costs. Bare hyper on one thread reads each body and returns a
//! constant reply, so whatever another server spends beyond this is spent on A2A.

use std::error::Error;

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

/// mote's answer to the harness's echo request, with fixed ids. It passes the harness's check of
/// each reply, so the load generator works as hard for the floor as for the others.
const REPLY: &[u8] = include_bytes!("reply.json").trim_ascii_end();

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let listen = std::env::args().nth(1).ok_or("usage: floor HOST:PORT")?;
    let listener = TcpListener::bind(listen).await?;
    let address = listener.local_addr()?;
    // There is no card, but this line is how every server tells the harness its address.
    println!("card: http://{address}/.well-known/agent-card.json");
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let io = TokioIo::new(stream);
        tokio::spawn(http1::Builder::new().serve_connection(io, service_fn(answer)));
    }
}

async fn answer(request: Request<Incoming>) -> hyper::Result<Response<Full<Bytes>>> {
    let mut body = request.into_body();
    while body.frame().await.transpose()?.is_some() {}
    let mut response = Response::new(Full::new(Bytes::from_static(REPLY)));
    let json = HeaderValue::from_static("application/json");
    response.headers_mut().insert(CONTENT_TYPE, json);
    Ok(response)
}
