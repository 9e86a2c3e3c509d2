//! Lambda's Runtime API on loopback, for running a compiled function.

use std::{
    net::Ipv4Addr,
    process::Command,
    sync::Arc,
    time::{Duration, SystemTime},
};

use axum::{
    Router,
    extract::{Path, State},
    http::StatusCode,
    response::IntoResponse,
    routing::{get, post},
    serve::ListenerExt,
};
use serde_json::Value;
use tokio::{
    net::TcpListener,
    process::Child,
    sync::{Mutex, mpsc},
    task::JoinSet,
};

use crate::{Error, Session};

/// A running program that takes one invocation at a time. It is killed when dropped.
pub struct Bootstrap {
    child: Child,
    payloads: mpsc::UnboundedSender<(u64, String)>,
    results: mpsc::UnboundedReceiver<Result<String, String>>,
    invocations: u64,
    timeout: Duration,
    _server: JoinSet<std::io::Result<()>>,
}

struct Api {
    payloads: Mutex<mpsc::UnboundedReceiver<(u64, String)>>,
    results: mpsc::UnboundedSender<Result<String, String>>,
    timeout: Duration,
    function_arn: String,
}

impl Bootstrap {
    /// Starts `command` with the session's credentials and variables. The program reads the
    /// system time, so the sandbox should have a [`crate::Clock::running`].
    pub async fn start(session: &Session, mut command: Command) -> Result<Self, Error> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        session.configure(&mut command);
        command.env("AWS_LAMBDA_RUNTIME_API", listener.local_addr()?.to_string());
        let program = command.get_program().to_string_lossy().into_owned();
        let child = tokio::process::Command::from(command).kill_on_drop(true).spawn();
        let child = child.map_err(|cause| Error::Program(program, cause))?;

        let ((payloads, waiting), (report, results)) =
            (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let name =
            session.variables.get("AWS_LAMBDA_FUNCTION_NAME").map_or("function", String::as_str);
        let api = Api {
            payloads: Mutex::new(waiting),
            results: report,
            timeout: session.timeout,
            function_arn: format!("arn:aws:lambda:{}:000000000000:function:{name}", session.region),
        };
        let routes = Router::new()
            .route("/2018-06-01/runtime/invocation/next", get(next))
            .route("/2018-06-01/runtime/invocation/{id}/{ending}", post(end))
            .route("/2018-06-01/runtime/{phase}/{ending}", post(end))
            .with_state(Arc::new(api));
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let mut server = JoinSet::new();
        server.spawn(axum::serve(listener, routes).into_future());
        Ok(Self {
            child,
            payloads,
            results,
            invocations: 0,
            timeout: session.timeout,
            _server: server,
        })
    }

    pub fn process_id(&self) -> Option<u32> {
        self.child.id()
    }

    /// The function's reply, or the cause of its failure. After an error, start another program.
    pub async fn invoke(&mut self, payload: &Value) -> Result<Value, String> {
        self.invocations += 1;
        self.payloads
            .send((self.invocations, payload.to_string()))
            .map_err(|error| error.to_string())?;
        tokio::select! {
            biased;
            Some(result) = self.results.recv() => serde_json::from_str(&result?).map_err(|error| error.to_string()),
            status = self.child.wait() => Err(match status {
                Ok(status) => format!("the program ended with {status}"),
                Err(error) => error.to_string(),
            }),
            () = tokio::time::sleep(self.timeout) => Err(format!("timed out after {:?}", self.timeout)),
        }
    }
}

async fn next(State(api): State<Arc<Api>>) -> Result<impl IntoResponse, StatusCode> {
    let (id, payload) = api.payloads.lock().await.recv().await.ok_or(StatusCode::GONE)?;
    let deadline = (SystemTime::now() + api.timeout)
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default();
    let headers = [
        ("content-type", "application/json".to_owned()),
        ("lambda-runtime-aws-request-id", crate::rng::derive_uuid(id, &api.function_arn)),
        ("lambda-runtime-deadline-ms", deadline.as_millis().to_string()),
        ("lambda-runtime-invoked-function-arn", api.function_arn.clone()),
    ];
    Ok((headers, payload))
}

async fn end(
    State(api): State<Arc<Api>>,
    Path((_, ending)): Path<(String, String)>,
    body: String,
) -> StatusCode {
    match api.results.send(if ending == "response" { Ok(body) } else { Err(body) }) {
        Ok(()) => StatusCode::ACCEPTED,
        Err(_) => StatusCode::GONE,
    }
}
