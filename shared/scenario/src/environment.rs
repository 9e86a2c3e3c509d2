//! The transports, timers and random numbers that a scenario injects into the engine.

use std::sync::Arc;

use addonkeeper_core::hash_key::HashKey;
use addonkeeper_engine::{Environment, RandomSource};
use addonkeeper_sandbox::Session;
use aws_sdk_sts::config::retry::RetryPartition;
use aws_smithy_runtime_api::client::http::SharedHttpConnector;
use fastrand::Rng;
use parking_lot::Mutex;

use crate::World;

impl World {
    /// The environment of one process: a function instance, or the CLI.
    pub(crate) fn build_environment(&self, session: &Session) -> Environment {
        // The SDK's default budgets are static, so parallel scenarios would drain each other's.
        let retry_partition = Some(RetryPartition::custom("scenario").build());
        if !self.options.is_deterministic() {
            return Environment { retry_partition, ..Environment::from(&session.sdk_config()) };
        }
        let connector = self.sandbox.get_in_process_connector();
        Environment {
            sdk_config: session.build_in_process_config(),
            aws_connector: SharedHttpConnector::new(connector.clone()),
            kubernetes_connector: Arc::new(move |config| connector.connect_kubernetes(&config)),
            retry_partition,
            random: self.random.clone(),
        }
    }
}

/// One generator for all processes of a scenario, so that their identifiers differ.
pub(crate) struct SeededRandom(Mutex<Rng>);

impl SeededRandom {
    pub fn new(seed: u64) -> Self {
        Self(Mutex::new(Rng::with_seed(seed)))
    }

    pub fn fork(&self) -> Rng {
        self.0.lock().fork()
    }
}

impl RandomSource for SeededRandom {
    fn generate_id(&self) -> u64 {
        self.0.lock().u64(..)
    }

    fn generate_hash_key(&self) -> Result<HashKey, addonkeeper_engine::Error> {
        let mut bytes = [0; 32];
        self.0.lock().fill(&mut bytes);
        Ok(HashKey::new(bytes))
    }
}
