//! The clients and settings that the other modules share.

use std::sync::Arc;

use addonkeeper_core::{
    arn::{AllowedAccounts, ClusterArn},
    fleet::ConcurrencyLimits,
};
use addonkeeper_planner::cluster::decision::Actor;
use jiff::Timestamp;

use crate::{
    aws::client::{Aws, build_client},
    environment::{Environment, KubernetesConnector},
    error::{Error, Result},
    observe::cache::CatalogCache,
    publisher::EventPublisher,
    queue::Queues,
    random::RandomSource,
    settings::Settings,
    store::{client::Store, overrides::Overrides},
};

pub struct Engine {
    pub(crate) aws: Aws,
    pub(crate) kubernetes_connector: KubernetesConnector,
    pub(crate) random: Arc<dyn RandomSource>,
    pub(crate) catalog_cache: CatalogCache,
    pub store: Store,
    /// `None` without a stack.
    pub(crate) stack: Option<Stack>,
    pub(crate) overrides: Overrides,
    identity: Identity,
}

/// Whose credentials the engine has.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Identity {
    /// A function's role, which assumes the member roles.
    Function,
    Caller,
}

pub(crate) struct Stack {
    pub settings: Settings,
    pub queues: Queues,
    pub publisher: EventPublisher,
}

impl Engine {
    /// The engine of the stack's own functions.
    pub fn for_stack(environment: impl Into<Environment>, settings: Settings) -> Self {
        let environment = environment.into();
        let aws = Aws::new(&environment);
        let dynamodb = build_client!(aws_sdk_dynamodb, &aws.config, aws.retry_partition);
        let store = Store::for_stack(dynamodb, environment.random.clone(), &settings);
        let stack = Stack {
            queues: Queues::new(&aws, &settings),
            publisher: EventPublisher::new(&aws, &settings),
            settings,
        };
        Self {
            aws,
            kubernetes_connector: environment.kubernetes_connector,
            random: environment.random,
            catalog_cache: CatalogCache::default(),
            store,
            stack: Some(stack),
            overrides: Overrides::default(),
            identity: Identity::Function,
        }
    }

    /// The CLI's engine, sharing a stack's tables, queues and bus.
    pub fn new_cli_with_stack(environment: impl Into<Environment>, settings: Settings) -> Self {
        Self { identity: Identity::Caller, ..Self::for_stack(environment, settings) }
    }

    /// The CLI's engine with no stack.
    pub fn standalone(environment: impl Into<Environment>, store: Store) -> Self {
        let environment = environment.into();
        Self {
            aws: Aws::new(&environment),
            kubernetes_connector: environment.kubernetes_connector,
            random: environment.random,
            catalog_cache: CatalogCache::default(),
            store,
            stack: None,
            overrides: Overrides::default(),
            identity: Identity::Caller,
        }
    }

    pub fn with_overrides(self, overrides: Overrides) -> Self {
        Self { overrides: overrides.sorted(), ..self }
    }

    /// The time, to the millisecond, by the SDK's time source.
    pub fn now(&self) -> Timestamp {
        self.aws.now()
    }

    pub fn settings(&self) -> Option<&Settings> {
        self.stack.as_ref().map(|stack| &stack.settings)
    }

    pub(crate) fn require_stack(&self) -> Result<&Stack> {
        self.stack.as_ref().ok_or_else(|| {
            Error::Input("this needs a stack: pass --stack or set ADDONKEEPER_STACK".into())
        })
    }

    /// The stack's settings, when this is one of its functions.
    pub(crate) fn get_function_settings(&self) -> Option<&Settings> {
        self.settings().filter(|_| self.identity == Identity::Function)
    }

    pub fn get_allowed_accounts(&self) -> Option<&AllowedAccounts> {
        self.settings().map(|settings| &settings.allowed_accounts)
    }

    pub(crate) fn check_account_allowed(&self, cluster: &ClusterArn) -> Result<()> {
        match self
            .get_allowed_accounts()
            .is_none_or(|allowed_accounts| allowed_accounts.has_cluster(cluster))
        {
            true => Ok(()),
            false => Err(Error::Input(format!("{cluster} is outside the stack's reach"))),
        }
    }

    /// The CLI, as it drives `run` with this engine.
    pub fn build_cli_actor(&self, run: &str) -> Actor {
        Actor::Cli {
            run: run.into(),
            has_stack: self.stack.is_some(),
            has_overrides: self.overrides.are_set(),
        }
    }

    pub(crate) fn get_limits(&self) -> ConcurrencyLimits {
        self.settings().map_or_else(ConcurrencyLimits::default, |settings| settings.limits)
    }
}
