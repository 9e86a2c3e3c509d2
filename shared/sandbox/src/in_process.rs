//! The transport that connects the SDK and kube clients to the sandbox without a socket.

use std::{fmt, io};

use aws_smithy_runtime_api::client::{
    http::{HttpConnector, HttpConnectorFuture},
    orchestrator::{HttpRequest, HttpResponse},
    result::ConnectorError,
};
use aws_smithy_types::body::SdkBody;
use kube::client::{Body, ConfigExt};
use tokio::task::coop::unconstrained;
use tower::ServiceBuilder;

use crate::{kube::Router, server::Server};

/// Clones share the sandbox.
#[derive(Clone)]
pub struct InProcessConnector {
    server: Server,
    router: Router,
}

impl InProcessConnector {
    pub(crate) fn new(server: Server, router: Router) -> Self {
        Self { server, router }
    }

    /// A client with the URL and the token of `config`. It does no TLS handshake.
    pub fn connect_kubernetes(&self, config: &kube::Config) -> kube::Result<kube::Client> {
        let router = self.router.clone();
        let send_request = move |request: http::Request<Body>| {
            let router = router.clone();
            async move {
                if router.is_hanging(request.uri()) {
                    return std::future::pending().await;
                }
                let (head, body) = request.into_parts();
                let body = body.collect_bytes().await.map_err(io::Error::other)?;
                let response = run_detached(async move { router.respond(&head, body).await });
                Ok::<_, tower::BoxError>(response.await?)
            }
        };
        let service = ServiceBuilder::new()
            .layer(config.base_uri_layer())
            .option_layer(config.auth_layer()?)
            .service_fn(send_request);
        Ok(kube::Client::new(service, &config.default_namespace))
    }
}

impl HttpConnector for InProcessConnector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let server = self.server.clone();
        HttpConnectorFuture::new(async move {
            let request = request.try_into_http1x();
            let (head, body) =
                request.map_err(|error| ConnectorError::user(error.into()))?.into_parts();
            let respond =
                async move { server.respond(&head, body.bytes().unwrap_or_default()).await };
            let response =
                run_detached(respond).await.map_err(|error| ConnectorError::io(error.into()))?;
            HttpResponse::try_from(response.map(SdkBody::from))
                .map_err(|error| ConnectorError::other(error.into(), None))
        })
    }
}

impl fmt::Debug for InProcessConnector {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("InProcessConnector")
    }
}

/// Serves a request in its own task. The caller therefore yields at every request, and a request
/// that was sent takes effect even if the caller is dropped, as on a network.
///
/// The task is `unconstrained`, so it yields only for the delay of a `slow` fault.
async fn run_detached<T: Send + 'static>(
    respond: impl Future<Output = io::Result<T>> + Send + 'static,
) -> io::Result<T> {
    match tokio::spawn(unconstrained(respond)).await {
        Ok(response) => response,
        // The client would retry a transport error, which would hide a bug in the sandbox.
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        Err(error) => Err(error.into()),
    }
}
