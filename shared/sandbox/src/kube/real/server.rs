//! The connection to the real API server, and the webhook by which it checks tokens.

use std::io;
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use ::kube::client::Body;
use http::Method;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_rustls::rustls::pki_types::{CertificateDer, pem::PemObject};

use crate::json::text;
use crate::kube::https_listener::{accept, respond};
use crate::kube::request::{Reply, Request};
use crate::kube::{Clusters, Error, ObjectRef};

static FORWARDED: AtomicU64 = AtomicU64::new(0);

/// The `connection.json` that `tests/real.sh` writes.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Connection {
    port: u16,
    webhook_port: u16,
    /// An administrator's token, for the sandbox's own requests only.
    token: String,
}

#[derive(Clone)]
pub struct Server {
    client: ::kube::Client,
    token: String,
}

/// The reply to one of the sandbox's own requests.
pub struct ApiResponse {
    request_line: String,
    pub status: u16,
    pub body: Value,
}

impl ApiResponse {
    pub fn into_result(self) -> Result<Value, Error> {
        match self.status {
            200..300 => Ok(self.body),
            status => Err(Error::real(format!(
                "{}: {status} {}",
                self.request_line, self.body["message"]
            ))),
        }
    }

    fn ignore_not_found(self) -> Result<Option<Value>, Error> {
        if self.status == 404 { Ok(None) } else { self.into_result().map(Some) }
    }
}

impl Server {
    /// A control plane holds one cluster, so this waits for a file lock, held until `tasks` is
    /// dropped.
    pub async fn connect(
        directory: &Path,
        clusters: &Clusters,
        tasks: &mut JoinSet<()>,
    ) -> Result<Self, Error> {
        let read = |name: &str| {
            let path = directory.join(name);
            std::fs::read(&path)
                .map_err(|cause| Error::real(format!("{}: {cause}", path.display())))
        };
        let connection: Connection =
            serde_json::from_slice(&read("connection.json")?).map_err(Error::real)?;
        let url = format!("https://127.0.0.1:{}", connection.port);
        let mut config = ::kube::Config::new(url.parse().map_err(Error::real)?);
        let chain = read("apiserver.crt")?;
        let roots =
            CertificateDer::pem_slice_iter(&chain).map(|root| root.map(|root| root.to_vec()));
        config.root_cert = Some(roots.collect::<Result<_, _>>().map_err(Error::real)?);
        config.default_retry = false;
        let client = ::kube::Client::try_from(config).map_err(Error::real)?;

        let lock_file = std::fs::File::open(directory).map_err(Error::real)?;
        let lock_file = tokio::task::spawn_blocking(move || lock_file.lock().map(|()| lock_file));
        let lock_file = lock_file.await.map_err(Error::real)?.map_err(Error::real)?;
        let address = (Ipv4Addr::LOCALHOST, connection.webhook_port);
        let listener = TcpListener::bind(address).await.map_err(Error::listen)?;
        let clusters = clusters.clone();
        // The port is freed before the lock is released.
        tasks.spawn(async move {
            let _lock_file = lock_file;
            accept(listener, |stream| {
                let clusters = clusters.clone();
                let service = service_fn(move |request| review(request, clusters.clone()));
                let mut http = http1::Builder::new();
                let connection =
                    http.keep_alive(false).serve_connection(TokioIo::new(stream), service);
                async { connection.await.map_err(io::Error::other) }
            })
            .await;
        });
        Ok(Self { client, token: connection.token })
    }

    async fn exchange(&self, head: http::request::Builder, body: Vec<u8>) -> Result<Reply, Error> {
        let request = head.body(Body::from(body)).map_err(Error::real)?;
        let (head, body) = self.client.send(request).await.map_err(Error::real)?.into_parts();
        Ok(Reply { status: head.status, body: body.collect_bytes().await.map_err(Error::real)? })
    }

    /// The API server caches a token's user for ten real seconds, which may be days
    /// of sandbox time. A prefix makes each token new to it, and tells the webhook the cluster.
    pub async fn forward(&self, cluster: usize, request: &Request) -> Result<Reply, Error> {
        let (process, count) = (std::process::id(), FORWARDED.fetch_add(1, Ordering::Relaxed));
        let head = http::Request::builder()
            .method(&request.method)
            .uri(format!("{}?{}", request.path, request.query))
            .header(ACCEPT, request.header(ACCEPT))
            .header(CONTENT_TYPE, request.header(CONTENT_TYPE))
            .header(
                AUTHORIZATION,
                format!("Bearer {cluster}:{process}-{count}:{}", request.token()),
            );
        self.exchange(head, request.body.to_vec()).await
    }

    pub async fn send(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: &Value,
    ) -> Result<ApiResponse, Error> {
        let request_line = format!("{method} {path}");
        let head = http::Request::builder()
            .method(method)
            .uri(path)
            .header(CONTENT_TYPE, content_type)
            .header(AUTHORIZATION, format!("Bearer {}", self.token));
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let reply = self.exchange(head, body).await?;
        // A path that is not served is answered in plain text.
        let body = serde_json::from_slice(&reply.body).unwrap_or_default();
        Ok(ApiResponse { request_line, status: reply.status.as_u16(), body })
    }

    pub async fn get(&self, path: &str) -> Result<Option<Value>, Error> {
        self.send(Method::GET, path, "application/json", &Value::Null).await?.ignore_not_found()
    }

    pub async fn list(&self, path: &str) -> Result<Vec<Value>, Error> {
        match self.get(path).await?.as_mut().map(|list| list["items"].take()) {
            Some(Value::Array(items)) => Ok(items),
            _ => Ok(Vec::new()),
        }
    }

    pub async fn apply(
        &self,
        object_ref: &ObjectRef,
        object: &Value,
        query: &str,
    ) -> Result<ApiResponse, Error> {
        let path = format!("{}?{query}", object_ref.path());
        self.send(Method::PATCH, &path, "application/apply-patch+yaml", object).await
    }

    /// Deletes at once whatever is at the path.
    pub async fn delete(&self, path: &str) -> Result<(), Error> {
        let options = json!({"gracePeriodSeconds": 0});
        self.send(Method::DELETE, path, "application/json", &options)
            .await?
            .ignore_not_found()
            .map(drop)
    }
}

/// Handles a TokenReview.
async fn review(
    request: http::Request<Incoming>,
    clusters: Clusters,
) -> io::Result<http::Response<http_body_util::Full<hyper::body::Bytes>>> {
    let body = request.into_body().collect().await.map_err(io::Error::other)?.to_bytes();
    let review: Value = serde_json::from_slice(&body)?;
    let user = || {
        let mut parts = text(&review["spec"]["token"]).splitn(3, ':');
        let cluster = clusters.lock().get(&parts.next()?.parse().ok()?)?.clone();
        cluster.authenticate(parts.nth(1)?)
    };
    let status = match user() {
        Some(user) => {
            json!({"authenticated": true, "user": {"username": user.name, "groups": user.groups}})
        }
        None => json!({"authenticated": false}),
    };
    let reply =
        json!({"apiVersion": review["apiVersion"], "kind": "TokenReview", "status": status});
    Ok(respond(Reply::ok(&reply)))
}
