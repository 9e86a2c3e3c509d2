//! The connection to a cluster's API server, and the classification of its failures.

use std::{fmt::Debug, net::IpAddr, sync::OnceLock, time::Duration};

use addonkeeper_core::{
    arn::ClusterArn,
    inventory::{KubernetesResult, NoAccess, NoAccessKind},
};
use aws_sdk_eks::types::AuthenticationMode;
use base64::{Engine as _, engine::general_purpose::STANDARD};
use kube::{
    Api, Client, Config,
    api::{ListParams, ObjectList},
};
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;

use crate::{
    aws::{client::Session, signed::create_kubernetes_token},
    engine::Engine,
    environment::{KubernetesConnector, Timer},
    error::format_root_cause,
    observe::cluster::ClusterDescription,
    settings::KubernetesAccess,
};

pub const NAMESPACE: &str = "kube-system";

/// After one request takes this long the rest are not tried, so a reconcile is delayed by less than
/// 5 s.
pub(super) const TIMEOUT: Duration = Duration::from_secs(4);

/// The maximum number of node names in a message.
pub(super) const MAX_NAMES: usize = 5;

pub(crate) struct Kubernetes {
    /// Whether the stack may give itself an access entry here.
    pub can_grant: bool,
    endpoint: Option<String>,
    authority: Option<String>,
    /// What the token names: the cluster, or on an Outpost its id.
    token_name: String,
    /// The address of the `kubernetes` Service, which only a service proxy provides.
    pub(super) service_address: Option<IpAddr>,
    denial_hint: String,
    /// The cluster's settings that would explain a connection timeout.
    timeout_hint: Option<String>,
    connector: KubernetesConnector,
    pub(super) timer: Timer,
    client: OnceCell<KubernetesResult<Client>>,
    outage: OnceLock<NoAccess>,
}

/// Why a request failed.
pub(crate) enum Failure {
    /// The API server's status code and message.
    Refused(u16, String),
    Unreachable(NoAccess),
}

impl Kubernetes {
    pub fn new(engine: &Engine, arn: &ClusterArn, description: &ClusterDescription) -> Self {
        let raw = &description.raw;
        let mode = raw.access_config().and_then(|config| config.authentication_mode());
        let has_entries =
            matches!(mode, Some(AuthenticationMode::Api | AuthenticationMode::ApiAndConfigMap));
        let function = engine.get_function_settings();
        let access = function.map(|settings| settings.kubernetes_access);
        let can_grant = has_entries
            && access == Some(KubernetesAccess::Grant)
            && function.is_some_and(|settings| !settings.read_only);
        let denial_hint = match function.map(|settings| settings.get_role_arn(arn.account())) {
            None => "Your identity needs an access entry or an aws-auth entry on this cluster, with the rights in infra/rbac.yaml.".into(),
            Some(role) if !has_entries => format!(
                "The cluster's authentication mode is CONFIG_MAP. Apply infra/rbac.yaml, and add to mapRoles in ConfigMap kube-system/aws-auth: \
                 {{rolearn: {role}, username: addonkeeper, groups: [addonkeeper]}}."
            ),
            Some(role) if can_grant => format!("The access entry for {role} does not work. If that role was re-created, delete the entry and run `addonkeeper trigger`."),
            Some(role) => format!(
                "Apply infra/rbac.yaml, and run `aws eks create-access-entry --region {} --cluster-name {} --principal-arn {role} --kubernetes-groups addonkeeper`.",
                arn.region(),
                arn.name()
            ),
        };
        let network_hint = if function.is_some() {
            "Give the stack's functions a VPC that reaches it."
        } else {
            "Run from a network that reaches it."
        };
        let timeout_hint = raw.resources_vpc_config().and_then(|vpc| {
            let open = |range: &String| range.ends_with("/0");
            match vpc.public_access_cidrs() {
                _ if !vpc.endpoint_public_access => Some(format!("The cluster's endpoint is private. {network_hint}")),
                ranges if !ranges.is_empty() && !ranges.iter().any(open) => {
                    Some(format!("The endpoint's address allow list (publicAccessCidrs) admits only {}. {network_hint}", addonkeeper_core::step::list(ranges)))
                }
                _ => None,
            }
        });
        let outage = OnceLock::new();
        if access == Some(KubernetesAccess::None) {
            let message =
                "The stack's KubernetesAccess is `none`. Set it to `grant` or `provided`.".into();
            outage.get_or_init(|| NoAccess { kind: NoAccessKind::Disabled, message });
        }
        let range = raw
            .kubernetes_network_config()
            .and_then(|network| network.service_ipv4_cidr().or(network.service_ipv6_cidr()));
        Self {
            can_grant,
            endpoint: raw.endpoint.clone(),
            authority: raw.certificate_authority().and_then(|authority| authority.data.clone()),
            token_name: raw
                .id()
                .filter(|_| raw.outpost_config.is_some())
                .unwrap_or(arn.name())
                .into(),
            service_address: range.and_then(get_first_address),
            denial_hint,
            timeout_hint,
            connector: engine.kubernetes_connector.clone(),
            timer: engine.aws.get_timer(),
            client: OnceCell::new(),
            outage,
        }
    }

    pub async fn client(&self, session: &Session) -> KubernetesResult<Client> {
        if let Some(outage) = self.outage.get() {
            return Err(outage.clone());
        }
        let unusable = |cause| NoAccess {
            kind: NoAccessKind::Disabled,
            message: format!("No connection to Kubernetes could be set up: {cause}."),
        };
        self.client
            .get_or_init(|| async { self.connect(session).await.map_err(unusable) })
            .await
            .clone()
    }

    async fn connect(
        &self,
        session: &Session,
    ) -> Result<Client, Box<dyn std::error::Error + Send + Sync>> {
        let mut config =
            Config::new(self.endpoint.as_ref().ok_or("EKS gives no endpoint")?.parse()?);
        // While the cluster's CA rotates there are two.
        let authorities = pem::parse_many(
            STANDARD
                .decode(self.authority.as_ref().ok_or("EKS gives no certificate authority")?)?,
        )?;
        config.root_cert = Some(authorities.into_iter().map(pem::Pem::into_contents).collect());
        config.auth_info.token =
            Some(create_kubernetes_token(session, &self.token_name).await?.into());
        config.default_retry = false;
        Ok((self.connector)(config)?)
    }

    pub async fn call<T>(
        &self,
        request: impl Future<Output = kube::Result<T>>,
    ) -> Result<T, Failure> {
        if let Some(outage) = self.outage.get() {
            return Err(Failure::Unreachable(outage.clone()));
        }
        let cause = match self.timer.timeout(TIMEOUT, request).await {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(kube::Error::Api(status))) => {
                return Err(Failure::Refused(status.code, status.message));
            }
            // The parser's own message could quote a variable's value.
            Ok(Err(kube::Error::SerdeError(_))) => "its reply could not be read".into(),
            Ok(Err(error)) => format_root_cause(&error),
            Err(_) => "timed out".into(),
        };
        let (kind, hint) = match &self.timeout_hint {
            Some(cause) => (NoAccessKind::NetworkRestricted, cause.as_str()),
            None => (NoAccessKind::Transient, "Check the network path to the cluster's endpoint."),
        };
        let message = format!("The API server did not answer ({cause}). {hint}");
        Err(Failure::Unreachable(self.outage.get_or_init(|| NoAccess { kind, message }).clone()))
    }

    fn classify_failure(&self, failure: Failure) -> NoAccess {
        match failure {
            Failure::Unreachable(no_access) => no_access,
            Failure::Refused(code @ (401 | 403), _) => NoAccess {
                kind: NoAccessKind::Denied,
                message: format!("The API server answered {code}. {}", self.denial_hint),
            },
            Failure::Refused(code, message) => NoAccess {
                kind: NoAccessKind::Transient,
                message: format!("The API server answered {code}: {message}"),
            },
        }
    }

    pub(super) async fn read<T>(
        &self,
        request: impl Future<Output = kube::Result<T>>,
    ) -> KubernetesResult<T> {
        self.call(request).await.map_err(|failure| self.classify_failure(failure))
    }

    /// `None` when this one read is forbidden, as cluster-wide ones are under AWS's access policies.
    pub(super) async fn read_if_allowed<T>(
        &self,
        request: impl Future<Output = kube::Result<T>>,
    ) -> KubernetesResult<Option<T>> {
        match self.call(request).await {
            Err(Failure::Refused(403, _)) => Ok(None),
            other => other.map(Some).map_err(|failure| self.classify_failure(failure)),
        }
    }

    /// Calls `visit` for each item until it returns false, holding one page at a time.
    pub(super) async fn visit_items<K>(
        &self,
        api: &Api<K>,
        mut params: ListParams,
        mut visit: impl FnMut(K) -> bool,
    ) -> KubernetesResult<()>
    where
        K: Clone + DeserializeOwned + Debug,
    {
        loop {
            let ObjectList { items, metadata, .. } = self.read(api.list(&params)).await?;
            params.continue_token = metadata.continue_.filter(|token| !token.is_empty());
            if !items.into_iter().all(&mut visit) || params.continue_token.is_none() {
                return Ok(());
            }
        }
    }
}

fn get_first_address(range: &str) -> Option<IpAddr> {
    Some(match range.split_once('/')?.0.parse().ok()? {
        IpAddr::V4(network) => IpAddr::V4((network.to_bits() | 1).into()),
        IpAddr::V6(network) => IpAddr::V6((network.to_bits() | 1).into()),
    })
}
