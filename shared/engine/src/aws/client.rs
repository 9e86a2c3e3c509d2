//! SDK configuration, clients and cached role credentials.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
    time::{Duration, SystemTime},
};

use aws_config::{SdkConfig, timeout::TimeoutConfig};
use aws_credential_types::Credentials;
use aws_sdk_sts::config::retry::RetryPartition;
use aws_smithy_runtime_api::client::http::{SharedHttpConnector, http_client_fn};
use jiff::Timestamp;

use crate::{
    environment::{Environment, Timer},
    error::{Error, Result},
};

/// Several attempts fit in a reconcile, and a reconcile in its lease.
pub(super) const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(8);

/// Longer than a reconcile, so that credentials never expire in the middle of one.
const CREDENTIAL_MARGIN: Duration = Duration::from_secs(300);

/// Keeps a function's memory flat however large the fleet is.
const MAX_SESSIONS: usize = 128;

/// Builds a client of the SDK crate `$sdk`. An `SdkConfig` cannot hold a retry partition, and the
/// crates' builders share no trait.
macro_rules! build_client {
    ($sdk:ident, $config:expr, $retry_partition:expr) => {{
        let mut builder = $sdk::config::Builder::from($config);
        builder.set_retry_partition($retry_partition.clone());
        $sdk::Client::from_conf(builder.build())
    }};
}
pub(crate) use build_client;

pub struct Aws {
    pub config: SdkConfig,
    pub retry_partition: Option<RetryPartition>,
    pub(super) connector: SharedHttpConnector,
    assumed: Mutex<HashMap<(String, String), Credentials>>,
}

/// Clients for one account and region, under one identity.
pub struct Session {
    pub config: SdkConfig,
    pub eks: aws_sdk_eks::Client,
    pub retry_partition: Option<RetryPartition>,
    pub(super) connector: SharedHttpConnector,
}

impl Aws {
    pub fn new(environment: &Environment) -> Self {
        let config = &environment.sdk_config;
        let connector = environment.aws_connector.clone();
        let shared = connector.clone();
        let config = (config.to_builder())
            .http_client(
                config.http_client().unwrap_or_else(|| http_client_fn(move |_, _| shared.clone())),
            )
            .timeout_config(
                TimeoutConfig::builder().operation_attempt_timeout(ATTEMPT_TIMEOUT).build(),
            )
            .build();
        let retry_partition = environment.retry_partition.clone();
        Self { config, retry_partition, connector, assumed: Mutex::default() }
    }

    pub fn get_timer(&self) -> Timer {
        Timer::new(self.config.sleep_impl())
    }

    pub(super) fn build_sts_client(&self) -> aws_sdk_sts::Client {
        build_client!(aws_sdk_sts, &self.config, self.retry_partition)
    }

    pub fn now(&self) -> Timestamp {
        let now = Timestamp::try_from(get_system_time(&self.config)).unwrap_or_default();
        Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now)
    }

    pub(super) async fn assume_role(&self, role: String, name: String) -> Result<Credentials> {
        let cache = || self.assumed.lock().unwrap_or_else(PoisonError::into_inner);
        let is_fresh = |credentials: &Credentials| {
            credentials.expiry() > Some(get_system_time(&self.config) + CREDENTIAL_MARGIN)
        };
        let key = (role, name);
        if let Some(credentials) = cache().get(&key).filter(|credentials| is_fresh(credentials)) {
            return Ok(credentials.clone());
        }
        let request =
            self.build_sts_client().assume_role().role_arn(&key.0).role_session_name(&key.1);
        let reply = request.send().await.map_err(Error::aws("AssumeRole"))?;
        let issued =
            reply.credentials.ok_or_else(|| Error::missing("AssumeRole", "credentials"))?;
        let expiry = SystemTime::try_from(issued.expiration).ok();
        let credentials = Credentials::new(
            issued.access_key_id,
            issued.secret_access_key,
            Some(issued.session_token),
            expiry,
            "AssumeRole",
        );
        let mut cache = cache();
        if cache.len() >= MAX_SESSIONS {
            cache.clear();
        }
        cache.insert(key, credentials.clone());
        Ok(credentials)
    }
}

pub(super) fn get_system_time(config: &SdkConfig) -> SystemTime {
    config.time_source().unwrap_or_default().now()
}

pub fn to_timestamp(time: &aws_smithy_types::DateTime) -> Option<Timestamp> {
    // The wire form is a float, whose last digits need not be the same in every reply.
    Timestamp::from_millisecond((time.as_secs_f64() * 1000.0).round() as i64).ok()
}
