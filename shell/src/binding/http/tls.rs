//! TLS on the listener.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::ring::Ticketer;
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::NoServerSessionStorage;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::sign::SingleCertAndKey;
use rustls::{DigitallySignedStruct, DistinguishedName, ServerConfig, SignatureScheme};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use crate::net::SOCKET_BUFFER;
use crate::net::tls::{has_aes, provider};

const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);
/// For each handshake. With two, a client gains one each time that it resumes.
const TICKETS: usize = 2;
/// As ALPN names it.
pub(super) const HTTP2: &[u8] = b"h2";

pub(super) fn acceptor(
    identity: Arc<SingleCertAndKey>,
    ask_clients: bool,
    offers_http2: bool,
) -> Result<TlsAcceptor, rustls::Error> {
    let provider = provider();
    let verifier = Arc::new(AnyCertificate {
        algorithms: provider.signature_verification_algorithms,
        ask_clients,
    });
    let builder =
        ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let mut config = builder.with_client_cert_verifier(verifier).with_cert_resolver(identity);
    // A client without AES asks for ChaCha20 first by itself.
    config.ignore_client_order = !has_aes();
    config.session_storage = Arc::new(NoServerSessionStorage {});
    // A ticket holds its session, sealed, so nothing is kept here for it.
    (config.ticketer, config.send_tls13_tickets) = (Ticketer::new()?, TICKETS);
    config.alpn_protocols = Vec::from_iter(offers_http2.then(|| HTTP2.to_vec()));
    config.alpn_protocols.push(b"http/1.1".to_vec());
    Ok(Arc::new(config).into())
}

pub(super) async fn accept<'a>(
    acceptor: &TlsAcceptor,
    socket: &'a mut TcpStream,
) -> io::Result<TlsStream<&'a mut TcpStream>> {
    let handshake = acceptor.accept_with(socket, |tls| tls.set_buffer_limit(Some(SOCKET_BUFFER)));
    tokio::time::timeout(HANDSHAKE_LIMIT, handshake).await?
}

/// Checks only that a client holds the key of the certificate it shows. That certificate then
/// identifies a caller if it is the very one in the config, which needs neither a CA nor a clock.
#[derive(Debug)]
struct AnyCertificate {
    algorithms: WebPkiSupportedAlgorithms,
    ask_clients: bool,
}

impl ClientCertVerifier for AnyCertificate {
    fn offer_client_auth(&self) -> bool {
        self.ask_clients
    }

    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        cert: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, cert, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        cert: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, cert, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
