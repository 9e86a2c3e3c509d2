//! One endpoint for every AWS service. The credential scope selects the service.

use std::{io, net::Ipv4Addr, sync::Arc, time::Duration};

use aws_smithy_async::rt::sleep::AsyncSleep;
use http::{Response, request::Parts};
use http_body_util::BodyExt;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpListener,
    sync::Mutex,
    task::JoinSet,
};
use tokio_rustls::TlsAcceptor;

use crate::{
    ApiError, Call, FaultKind, arn,
    cloud::Cloud,
    eks::Eks,
    faults::Target,
    services::{ad_hoc, dynamodb, events, identity, lookups, sqs},
    wire::{self, Reply, Request},
};

#[derive(Clone)]
pub(crate) struct Server {
    pub cloud: Arc<Cloud>,
    pub eks: Arc<Mutex<Eks>>,
    pub latency: Duration,
}

impl Server {
    /// Returns the URL. The server stops when `tasks` is dropped.
    pub async fn listen(
        self,
        tls: Option<&'static TlsAcceptor>,
        tasks: &mut JoinSet<()>,
    ) -> io::Result<String> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr()?);
        tasks.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                while connections.try_join_next().is_some() {}
                let server = self.clone();
                connections.spawn(async move {
                    stream.set_nodelay(true)?;
                    match tls {
                        Some(acceptor) => {
                            server.serve_connection(acceptor.accept(stream).await?).await
                        }
                        None => server.serve_connection(stream).await,
                    }
                });
            }
        });
        Ok(url)
    }

    async fn serve_connection(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
    ) -> io::Result<()> {
        let service = service_fn(|request| self.respond_on_loopback(request));
        // The SDK takes a Date header for the true time, and corrects its clock by it.
        let mut http = http1::Builder::new();
        let connection =
            http.auto_date_header(false).serve_connection(TokioIo::new(stream), service);
        connection.await.map_err(io::Error::other)
    }

    /// An error closes the connection.
    async fn respond_on_loopback(
        &self,
        request: http::Request<Incoming>,
    ) -> io::Result<Response<String>> {
        self.cloud.first_request.lock().get_or_insert_with(|| self.cloud.clock.now());
        let (head, body) = request.into_parts();
        let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
        if !self.latency.is_zero() {
            tokio::time::sleep(self.latency).await;
        }
        self.respond(&head, &body).await
    }

    /// An error is a lost reply.
    pub async fn respond(&self, head: &Parts, body: &[u8]) -> io::Result<Response<String>> {
        let service = wire::parse_credential_scope(head).map_or("", |signer| signer.service);
        let result = match self.read(head, body) {
            Ok(request) => self.handle(request).await.ok_or(io::ErrorKind::ConnectionAborted)?,
            Err(api_error) => Err(api_error),
        };
        let response = Response::builder().header("content-type", wire::get_content_type(service));
        let response = match result {
            Ok(reply) => response.body(reply.body),
            Err(api_error) => response
                .status(api_error.status)
                .header("x-amzn-errortype", &api_error.code)
                .body(api_error.body(service)),
        };
        response.map_err(io::Error::other)
    }

    fn read(&self, head: &Parts, body: &[u8]) -> Result<Request, ApiError> {
        let unsigned =
            || ApiError::new(403, "MissingAuthenticationToken", "Missing Authentication Token");
        let signer = wire::parse_credential_scope(head).ok_or_else(unsigned)?;
        let token = |code, state| {
            ApiError::new(
                403,
                code,
                format!("The security token included in the request is {state}"),
            )
        };
        let caller = self.cloud.keys.lock().find(signer.key);
        let caller = caller.ok_or_else(|| token("UnrecognizedClientException", "invalid"))?;
        // A program on the system clock cannot detect that the clock has jumped past an expiry.
        if caller
            .expires
            .is_some_and(|expires| expires <= crate::kube::Host::signing_time(&*self.cloud))
        {
            return Err(token("ExpiredTokenException", "expired"));
        }
        let (operation, input) = wire::decode(signer.service, head, body)?;
        Ok(Request::new(caller, signer.region, signer.service, &operation, input))
    }

    /// Returns `None` if the reply is lost.
    pub async fn handle(&self, mut request: Request) -> Option<Result<Reply, ApiError>> {
        let cluster = match (request.service.as_str(), request.optional("name")) {
            ("eks", Some(name)) => Some(request.location.cluster_arn(name)),
            _ => arn::find_cluster_arn(&request.serialized_input).map(str::to_owned),
        };
        let reads = ["Describe", "List", "Get", "BatchGet", "Query", "Scan"];
        let target = Target {
            service: &request.service,
            operation: &request.operation,
            account: &request.location.account,
            cluster: cluster.as_deref(),
            is_write: !reads.iter().any(|verb| request.operation.starts_with(verb)),
        };
        let decision = self.cloud.admit(&request.caller, &target)?;
        self.cloud.clock.sleep(decision.delay).await;
        request.fault = decision.fault;
        let result = self.serve(&mut request).await;
        let call = Call {
            time: self.cloud.clock.now(),
            function: request.caller.function(),
            caller: request.caller.arn.clone(),
            service: request.service,
            operation: request.operation,
            cluster,
            error: result.as_ref().err().map(|api_error| api_error.code.clone()),
            wrote: result.as_ref().is_ok_and(|reply| reply.wrote),
            grants: request.grants,
            input: request.serialized_input.into(),
        };
        self.cloud.record_call(&request.caller, decision, call).then_some(result)
    }

    async fn serve(&self, request: &mut Request) -> Result<Reply, ApiError> {
        let cloud = &self.cloud;
        match (request.fault, request.service.as_str()) {
            (Some(FaultKind::Throttle), service) => Err(ApiError::throttled(service)),
            (Some(FaultKind::ServerError), service) => Err(ApiError::internal_error(service)),
            (Some(FaultKind::Denied), service) => {
                Err(ApiError::denied(service, &request.caller.arn, &request.action(), "*"))
            }
            (Some(FaultKind::Conflict), "eks") => Err(ApiError::new(
                409,
                "ResourceInUseException",
                "Another operation is in progress",
            )),
            (_, "eks") => self.eks.lock().await.serve(request).await,
            (_, "dynamodb") => dynamodb::serve(cloud, request),
            (_, "sqs" | "events") if ad_hoc::serves(&request.operation) => {
                ad_hoc::serve(cloud, request)
            }
            (_, "sqs") => sqs::serve(cloud, request),
            (_, "events") => events::serve(cloud, request),
            (_, "sts" | "iam") => identity::serve(cloud, request),
            _ => lookups::serve(cloud, &*self.eks.lock().await, request),
        }
    }
}
