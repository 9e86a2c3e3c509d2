//! Shared by the three functions: logging, client initialization and the Lambda runtime loop.

use addonkeeper_engine::{Engine, Settings};
use aws_config::{
    BehaviorVersion, Region, environment::EnvironmentVariableCredentialsProvider,
    retry::RetryConfig,
};
use lambda_runtime::{Diagnostic, Error, LambdaEvent, service_fn};
use serde_json::Value;
use tracing::Level;
use tracing_subscriber::{filter::Targets, fmt, prelude::*};

/// Serves `handler` until Lambda stops the process.
pub fn serve<F>(handler: fn(&'static Engine, Value) -> F) -> Result<(), Error>
where
    F: Future<Output = Result<Value, addonkeeper_engine::Error>>,
{
    start_logging();
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let get_variable = |name: &str| std::env::var(name).ok();
        // Lambda always sets the region and credentials, so the default provider chains are
        // skipped.
        let config = aws_config::defaults(BehaviorVersion::latest())
            .region(get_variable("AWS_REGION").map(Region::new))
            .credentials_provider(EnvironmentVariableCredentialsProvider::new())
            .retry_config(
                RetryConfig::standard().with_initial_backoff(std::time::Duration::from_millis(50)),
            );
        let engine = &*Box::leak(Box::new(Engine::for_stack(
            &config.load().await,
            Settings::from_environment(get_variable)?,
        )));
        let invoke = |event: LambdaEvent<Value>| async move {
            let diagnostic = |error: addonkeeper_engine::Error| Diagnostic {
                error_type: error.name(),
                error_message: error.to_string(),
            };
            handler(engine, event.payload).await.map_err(diagnostic)
        };
        lambda_runtime::run(service_fn(invoke)).await
    })
}

/// Logs JSON lines with the cluster and the run. The level is fixed, because the libraries' debug
/// output contains whole requests, including configuration values.
fn start_logging() {
    let log_targets = Targets::new()
        .with_target("addonkeeper_engine", Level::INFO)
        .with_target("lambda_runtime", Level::ERROR);
    let logs = fmt::layer()
        .json()
        .flatten_event(true)
        .with_span_list(false)
        .with_target(false)
        .without_time();
    // CloudWatch extracts a metric only from a line that contains nothing else.
    let metrics = fmt::layer().with_ansi(false).with_level(false).with_target(false).without_time();
    tracing_subscriber::registry()
        .with(logs.with_filter(log_targets))
        .with(metrics.with_filter(Targets::new().with_target("metrics", Level::INFO)))
        .init();
}
