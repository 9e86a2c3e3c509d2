//! The engine's sources of nondeterminism: transports, the clock, timers and random numbers.

use std::{sync::Arc, time::Duration};

use aws_config::SdkConfig;
use aws_sdk_sts::config::retry::RetryPartition;
use aws_smithy_async::{
    future::timeout::Timeout,
    rt::sleep::{AsyncSleep, SharedAsyncSleep, Sleep, TokioSleep},
};
use aws_smithy_http_client::{Connector, proxy::ProxyConfig, tls};
use aws_smithy_runtime_api::client::http::SharedHttpConnector;

use crate::random::{RandomSource, SystemRandom};

/// Builds the client for one cluster's API server.
pub type KubernetesConnector =
    Arc<dyn Fn(kube::Config) -> kube::Result<kube::Client> + Send + Sync>;

/// `Environment::from(&sdk_config)` uses the network and the system's random numbers.
pub struct Environment {
    /// Supplies the credentials, the region, the clock (`time_source`) and timers (`sleep_impl`).
    pub sdk_config: SdkConfig,
    /// Sends manually signed requests, and the SDK's unless `sdk_config` has an `http_client`.
    pub aws_connector: SharedHttpConnector,
    pub kubernetes_connector: KubernetesConnector,
    /// The SDK's retry budget. `None` selects the SDK's process-wide budgets.
    pub retry_partition: Option<RetryPartition>,
    pub random: Arc<dyn RandomSource>,
}

impl From<&SdkConfig> for Environment {
    fn from(sdk_config: &SdkConfig) -> Self {
        // One connection pool for every service, account and region.
        let rustls = tls::Provider::Rustls(tls::rustls_provider::CryptoMode::AwsLc);
        let connector =
            Connector::builder().tls_provider(rustls).proxy_config(ProxyConfig::from_env()).build();
        Self {
            sdk_config: sdk_config.clone(),
            aws_connector: SharedHttpConnector::new(connector),
            kubernetes_connector: Arc::new(kube::Client::try_from),
            retry_partition: None,
            random: Arc::new(SystemRandom),
        }
    }
}

/// Timers on the same clock as the SDK's own timeouts and backoff.
#[derive(Clone)]
pub(crate) struct Timer(SharedAsyncSleep);

impl Timer {
    pub fn new(sleep_impl: Option<SharedAsyncSleep>) -> Self {
        Self(sleep_impl.unwrap_or_else(|| SharedAsyncSleep::new(TokioSleep::new())))
    }

    pub fn sleep(&self, duration: Duration) -> Sleep {
        self.0.sleep(duration)
    }

    pub fn timeout<F: Future>(&self, duration: Duration, future: F) -> Timeout<F, Sleep> {
        Timeout::new(future, self.sleep(duration))
    }
}
