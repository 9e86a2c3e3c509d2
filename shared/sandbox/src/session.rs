//! Credentials for the sandbox, as an SDK configuration or as a program's environment.

use std::{collections::BTreeMap, path::PathBuf, process::Command, time::Duration};

use aws_config::{
    BehaviorVersion, Region, SdkConfig, retry::RetryConfig,
    stalled_stream_protection::StalledStreamProtectionConfig,
};
use aws_credential_types::{Credentials, provider::SharedCredentialsProvider};
use aws_smithy_async::rt::sleep::TokioSleep;
use aws_types::sdk_config;
use tokio::sync::watch;

use crate::{Clock, SECRET_ACCESS_KEY};

/// An administrator, or one instance of a function.
#[derive(Debug, Clone)]
pub struct Session {
    pub access_key_id: String,
    pub region: String,
    /// A function's variables, from the template.
    pub variables: BTreeMap<String, String>,
    /// A function's time limit.
    pub timeout: Duration,
    pub(crate) endpoint: String,
    pub(crate) https: Option<Https>,
    pub(crate) clock: Clock,
    pub(crate) killed: watch::Sender<bool>,
}

#[derive(Debug, Clone)]
pub(crate) struct Https {
    pub endpoint: String,
    pub ca_bundle_path: PathBuf,
}

impl Session {
    /// For a client on loopback. It reads the sandbox's clock, and its timers run in real time.
    pub fn sdk_config(&self) -> SdkConfig {
        let http_client = aws_smithy_http_client::Builder::new().build_http();
        self.create_config_builder().sleep_impl(TokioSleep::new()).http_client(http_client).build()
    }

    /// For a client on an [`crate::InProcessConnector`], which the caller must supply. Its timers
    /// run on the sandbox's clock.
    pub fn build_in_process_config(&self) -> SdkConfig {
        self.create_config_builder().sleep_impl(self.clock.clone()).build()
    }

    /// Retries as the SDK does, but with no backoff.
    fn create_config_builder(&self) -> sdk_config::Builder {
        let credentials =
            Credentials::new(&self.access_key_id, SECRET_ACCESS_KEY, None, None, "sandbox");
        SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .endpoint_url(&self.endpoint)
            .region(Region::new(self.region.clone()))
            .credentials_provider(SharedCredentialsProvider::new(credentials))
            .time_source(self.clock.clone())
            .retry_config(RetryConfig::standard().with_max_backoff(Duration::ZERO))
            .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
    }

    /// Points a program at the sandbox, and removes the inherited AWS settings.
    pub fn configure(&self, command: &mut Command) {
        let is_ours = |name: &str| name.starts_with("AWS_") || name.starts_with("ADDONKEEPER_");
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_ours))
        {
            command.env_remove(name);
        }
        command.envs(&self.variables).envs([
            ("AWS_ENDPOINT_URL", self.endpoint.as_str()),
            ("AWS_REGION", &self.region),
            ("AWS_DEFAULT_REGION", &self.region),
            ("AWS_ACCESS_KEY_ID", &self.access_key_id),
            ("AWS_SECRET_ACCESS_KEY", SECRET_ACCESS_KEY),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_CONFIG_FILE", "/dev/null"),
            ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
        ]);
        if let Some(Https { endpoint, ca_bundle_path }) = &self.https {
            command.env("AWS_ENDPOINT_URL", endpoint);
            command.envs([("SSL_CERT_FILE", ca_bundle_path), ("AWS_CA_BUNDLE", ca_bundle_path)]);
            command.env_remove("SSL_CERT_DIR").env_remove("NODE_EXTRA_CA_CERTS");
        }
    }

    /// Completes when an [`crate::Interruption`] kills this instance. Its later calls have no
    /// effect.
    pub async fn killed(&self) {
        // The session holds the sender, so the wait cannot fail.
        let _ = self.killed.subscribe().wait_for(|killed| *killed).await;
    }
}
