//! The HTTPS listener for clients, and the hook around each request.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use http::header::{CONTENT_TYPE, HeaderValue};
use http::request::Parts;
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

use super::request::{Reply, Request};
use super::token::Token;
use super::{Call, Cluster, Clusters, Error, HookAction};
use crate::tls::{Tls, get_tls};

pub const ANY_PORT: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

/// A port for each behaviour of an endpoint.
#[derive(Clone, Copy)]
pub struct Ports {
    pub answers: u16,
    pub hangs: u16,
    pub refuses: u16,
}

pub struct HttpsListener {
    pub authority: &'static str,
    pub ports: Ports,
    /// Listens and never accepts, so a handshake hangs.
    _hangs: TcpListener,
    /// Bound and not listening, so the port refuses and nothing else can take it.
    _refuses: TcpSocket,
}

impl HttpsListener {
    pub async fn start(clusters: &Clusters, tasks: &mut JoinSet<()>) -> Result<Self, Error> {
        let Tls { encoded: authority, acceptor, .. } = get_tls().map_err(Error::listen)?;
        let bind = async {
            let answers = TcpListener::bind(ANY_PORT).await?;
            let hangs = TcpListener::bind(ANY_PORT).await?;
            let refuses = TcpSocket::new_v4()?;
            refuses.bind(ANY_PORT)?;
            let ports = Ports {
                answers: answers.local_addr()?.port(),
                hangs: hangs.local_addr()?.port(),
                refuses: refuses.local_addr()?.port(),
            };
            io::Result::Ok((answers, Self { authority, ports, _hangs: hangs, _refuses: refuses }))
        };
        let (listener, https_listener) = bind.await.map_err(Error::listen)?;
        let clusters = clusters.clone();
        tasks.spawn(accept(listener, move |stream| {
            serve_connection(stream, acceptor, clusters.clone())
        }));
        Ok(https_listener)
    }
}

/// Does for an in-process request what the listener on the request's port would do.
#[derive(Clone)]
pub(crate) struct Router {
    pub(super) ports: Ports,
    pub(super) clusters: Clusters,
}

impl Router {
    pub fn is_hanging(&self, uri: &http::Uri) -> bool {
        uri.port_u16() == Some(self.ports.hangs)
    }

    pub async fn respond(
        &self,
        head: &Parts,
        body: Bytes,
    ) -> io::Result<http::Response<Full<Bytes>>> {
        if head.uri.port_u16() != Some(self.ports.answers) {
            return Err(io::ErrorKind::ConnectionRefused.into());
        }
        route(head, body, &self.clusters).await
    }
}

/// Serves connections until it is dropped, which also ends those that are open.
pub async fn accept<F>(listener: TcpListener, serve: impl Fn(TcpStream) -> F)
where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    let mut open = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(open.spawn(serve(stream))),
            Err(cause) => return tracing::error!(%cause, "a Kubernetes listener stopped"),
        }
        while open.try_join_next().is_some() {}
    }
}

async fn serve_connection(
    stream: TcpStream,
    acceptor: &TlsAcceptor,
    clusters: Clusters,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let stream = TokioIo::new(acceptor.accept(stream).await?);
    let service = service_fn(async |request: http::Request<Incoming>| {
        let (head, body) = request.into_parts();
        route(&head, body.collect().await.map_err(io::Error::other)?.to_bytes(), &clusters).await
    });
    http1::Builder::new().serve_connection(stream, service).await.map_err(io::Error::other)
}

/// An error closes the connection.
async fn route(
    head: &Parts,
    body: Bytes,
    clusters: &Clusters,
) -> io::Result<http::Response<Full<Bytes>>> {
    let found = head.uri.path().strip_prefix("/clusters/").and_then(|rest| {
        let (id, path) = rest.split_at(rest.find('/')?);
        Some((clusters.lock().get(&id.parse().ok()?)?.clone(), path))
    });
    // A deleted cluster must not answer 404, which would read as an absent object.
    let (cluster, path) = found.ok_or(io::ErrorKind::ConnectionReset)?;
    let reply = match Request::parse(head, path, body) {
        Some(request) => serve_with_hooks(&cluster, &request).await?,
        None => Reply::failure(404, "the server could not find the requested resource"),
    };
    Ok(respond(reply))
}

pub fn respond(reply: Reply) -> http::Response<Full<Bytes>> {
    let mut response = http::Response::new(Full::new(reply.body));
    *response.status_mut() = reply.status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

async fn serve_with_hooks(cluster: &Cluster, request: &Request) -> io::Result<Reply> {
    let call = Call {
        cluster: cluster.bootstrap.arn.clone(),
        verb: request.verb.to_owned(),
        kind: request.kind.name.to_owned(),
        namespace: request.namespace.clone(),
        name: request.name.clone(),
        query: request.query.clone(),
        body: serde_json::from_slice(&request.body).ok(),
        access_key_id: Token::parse(request.token()).ok().map(|t| t.access_key_id().to_owned()),
    };
    if let Some(reply) = apply_hook_action(cluster.host.before(&call).await)? {
        return Ok(reply);
    }
    let reply = cluster.serve(request).await.unwrap_or_else(|cause| {
        tracing::error!(%cause, %call, "the sandbox could not serve a Kubernetes request");
        Reply::failure(500, &cause.to_string())
    });
    Ok(apply_hook_action(cluster.host.after(&call, reply.status.as_u16()).await)?.unwrap_or(reply))
}

fn apply_hook_action(hook_action: HookAction) -> io::Result<Option<Reply>> {
    match hook_action {
        HookAction::Proceed => Ok(None),
        HookAction::Fail(code) => Ok(Some(Reply::failure(code, "an injected fault"))),
        HookAction::Disconnect => Err(io::ErrorKind::ConnectionReset.into()),
    }
}
