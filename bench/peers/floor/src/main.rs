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

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().collect();
    let [_, listen, reply] = &arguments[..] else {
        return Err("usage: floor HOST:PORT REPLY-FILE".into());
    };
    // The harness passes mote's own reply, so the load's check of it is as much work as for mote.
    let reply: &[u8] = std::fs::read(reply)?.leak();
    let listener = TcpListener::bind(listen).await?;
    let address = listener.local_addr()?;
    // There is no card, but this line is how every server tells the harness its address.
    println!("card: http://{address}/.well-known/agent-card.json");
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let io = TokioIo::new(stream);
        let service = service_fn(move |request| answer(request, reply));
        tokio::spawn(http1::Builder::new().serve_connection(io, service));
    }
}

async fn answer(
    request: Request<Incoming>,
    reply: &'static [u8],
) -> hyper::Result<Response<Full<Bytes>>> {
    let mut body = request.into_body();
    while body.frame().await.transpose()?.is_some() {}
    let mut response = Response::new(Full::new(Bytes::from_static(reply)));
    let json = HeaderValue::from_static("application/json");
    response.headers_mut().insert(CONTENT_TYPE, json);
    Ok(response)
}
