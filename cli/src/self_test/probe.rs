//! Shared by all probes: the tag guard, polling, error classification and the findings.

use std::{cell::RefCell, collections::BTreeMap, time::Duration};

use addonkeeper_core::{arn::ClusterArn, version::KubernetesVersion};
use addonkeeper_engine::{
    AwsErrorKind, ClusterReader, Engine, Error, open_cluster_reader, resolve_cluster_arn,
    store::open_local_store,
};
use addonkeeper_sandbox::{AccountRegion, ResolvedTemplate, Sandbox, StackSpec};
use anyhow::{Context, Result, bail};
use aws_config::SdkConfig;
use aws_sdk_eks::{
    Client,
    error::{ProvideErrorMetadata, SdkError},
    types::{Update, UpdateStatus},
};
use jiff::SignedDuration;
use serde_json::{Value, json};

use crate::{exit::bad_input, render};

/// The value must equal the cluster's name, so that a tag copied to every cluster marks none.
pub const TAG: &str = "addonkeeper:disposable";

const INITIAL_POLL_INTERVAL: Duration = Duration::from_millis(250);
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(15);

pub struct Probe<'a> {
    pub engine: Engine,
    pub arn: ClusterArn,
    pub config: SdkConfig,
    pub eks: Client,
    pub timeout: SignedDuration,
    pub role: Option<String>,
    pub upgrades_control_plane: bool,
    pub findings: RefCell<Findings>,
    /// Set if the cluster is simulated. Waiting then advances the sandbox's clock.
    sandbox: Option<&'a Sandbox>,
}

#[derive(Default)]
pub struct Findings {
    pub recorded: Vec<Finding>,
    /// The error that ended each topic early.
    pub topic_errors: BTreeMap<String, String>,
    topic: String,
}

pub struct Finding {
    pub topic: String,
    pub check: String,
    /// The compared value. It contains no name, ID or version.
    pub answer: String,
    pub evidence: Value,
}

/// A failed call.
pub struct CallFailure {
    pub error: Error,
    /// EKS's error code if it rejected the request. `None` for denials, throttling and server
    /// errors.
    pub rejection_code: Option<String>,
}

impl From<CallFailure> for anyhow::Error {
    fn from(failure: CallFailure) -> Self {
        failure.error.into()
    }
}

pub type CallResult<T> = Result<T, CallFailure>;

/// For `map_err` on a call whose rejection is a valid probe result.
pub fn classify_failure<E>(operation: &'static str) -> impl Fn(SdkError<E>) -> CallFailure
where
    E: ProvideErrorMetadata + std::error::Error + 'static,
{
    move |error| {
        let status = error.raw_response().map(|response| response.status().as_u16());
        let code = error.code().filter(|_| matches!(status, Some(400 | 404 | 409)));
        let (code, error) = (code.map(str::to_owned), Error::aws(operation)(error));
        let is_denied_or_throttled =
            matches!(error.get_aws_kind(), Some(AwsErrorKind::Denied | AwsErrorKind::Throttled));
        CallFailure { rejection_code: code.filter(|_| !is_denied_or_throttled), error }
    }
}

/// The resource that an update belongs to.
#[derive(Clone, Copy)]
pub enum UpdateTarget<'a> {
    Cluster,
    Addon(&'a str),
    NodeGroup(&'a str),
}

pub fn get_update_id(update: Option<Update>) -> CallResult<String> {
    let error = Error::Unreadable("EKS accepted an update, and gave no id for it".into());
    update.and_then(|update| update.id).ok_or(CallFailure { error, rejection_code: None })
}

async fn read_disposable_cluster<'a>(
    engine: &'a Engine,
    arn: &'a ClusterArn,
) -> Result<ClusterReader<'a>> {
    let reader = open_cluster_reader(engine, arn).await?;
    match reader.get_tag(TAG) == Some(arn.name()) {
        true => Ok(reader),
        false => Err(bad_input(format!(
            "{arn} is not marked as disposable. The self-test changes a cluster irreversibly and can \
             break it, so it needs one with the tag {TAG}={}",
            arn.name()
        ))),
    }
}

impl<'a> Probe<'a> {
    /// Fails for a cluster that is not disposable.
    pub async fn new(
        config: &SdkConfig,
        cluster: &str,
        timeout: SignedDuration,
        sandbox: Option<&'a Sandbox>,
    ) -> Result<Self> {
        let store = open_local_store(addonkeeper_embedded::client(None)?).await?;
        let engine = Engine::standalone(config, store);
        let arn = resolve_cluster_arn(&engine, cluster).await?;
        let config = read_disposable_cluster(&engine, &arn).await?.get_sdk_config().clone();
        let (eks, findings) = (Client::new(&config), RefCell::default());
        let (role, upgrades_control_plane) = (None, false);
        Ok(Self {
            engine,
            arn,
            config,
            eks,
            timeout,
            role,
            upgrades_control_plane,
            findings,
            sandbox,
        })
    }

    /// Checks the tag again, so that removing it stops a running self-test.
    pub async fn read_cluster(&self) -> Result<ClusterReader<'_>> {
        read_disposable_cluster(&self.engine, &self.arn).await
    }

    /// Waits until the cluster is active, and also returns its Kubernetes version.
    pub async fn wait_until_active(&self) -> Result<(ClusterReader<'_>, KubernetesVersion)> {
        self.wait_until("the cluster to be active", async || {
            let reader = self.read_cluster().await?;
            Ok(reader.get_version().map(|version| (reader, version)))
        })
        .await
    }

    /// The hub's template, evaluated for the cluster's account and region.
    pub fn load_template(&self) -> Result<ResolvedTemplate> {
        let parameters = self.role.iter().map(|role| ("PassableRoles".into(), role.clone()));
        let location = AccountRegion::new(self.arn.account(), self.arn.region());
        Ok(ResolvedTemplate::new(StackSpec {
            location,
            parameters: parameters.collect(),
            ..Default::default()
        })?)
    }

    /// Runs one group of checks. An error skips the group's remaining checks, and no other group.
    pub async fn run_topic(&self, topic: &str, checks: impl Future<Output = Result<()>>) {
        if self.sandbox.is_none() {
            render::print_note(format!("Checking {topic}"));
        }
        self.findings.borrow_mut().topic = topic.into();
        if let Err(error) = Box::pin(checks).await {
            self.findings.borrow_mut().topic_errors.insert(topic.into(), format!("{error:#}"));
        }
    }

    pub fn record_finding(&self, check: &str, answer: impl Into<String>, evidence: Value) {
        let findings = &mut *self.findings.borrow_mut();
        let topic = findings.topic.clone();
        findings.recorded.push(Finding {
            topic,
            check: check.into(),
            answer: answer.into(),
            evidence,
        });
    }

    pub fn has_finding(&self, topic: &str) -> bool {
        self.findings.borrow().recorded.iter().any(|finding| finding.topic == topic)
    }

    /// Records a rejection by its error code, and a success as the text that `accepted` returns.
    pub fn record_result<T>(
        &self,
        check: &str,
        reply: &CallResult<T>,
        accepted: impl FnOnce(&T) -> &'static str,
    ) -> Result<()> {
        match reply {
            Ok(value) => self.record_finding(check, accepted(value), Value::Null),
            Err(CallFailure { error, rejection_code: Some(code) }) => {
                self.record_finding(check, format!("refused with {code}"), json!(error.to_string()))
            }
            Err(CallFailure { error, .. }) => bail!("{error}"),
        }
        Ok(())
    }

    pub async fn wait_until<T>(
        &self,
        description: &str,
        poll: impl AsyncFnMut() -> Result<Option<T>>,
    ) -> Result<T> {
        self.wait_with_timeout(self.timeout, description, poll).await
    }

    pub async fn wait_with_timeout<T>(
        &self,
        timeout: SignedDuration,
        description: &str,
        mut poll: impl AsyncFnMut() -> Result<Option<T>>,
    ) -> Result<T> {
        let (deadline, mut interval) = (self.engine.now() + timeout, INITIAL_POLL_INTERVAL);
        loop {
            if let Some(found) = poll().await? {
                return Ok(found);
            }
            if self.engine.now() >= deadline {
                bail!("waited {timeout:#} for {description}");
            }
            match self.sandbox {
                Some(sandbox) => sandbox.advance(interval.try_into()?).await?,
                None => tokio::time::sleep(interval).await,
            }
            interval = MAX_POLL_INTERVAL.min(interval * 2);
        }
    }

    pub async fn describe_update(
        &self,
        eks: &Client,
        target: UpdateTarget<'_>,
        id: &str,
    ) -> CallResult<Option<Update>> {
        let request = eks.describe_update().name(self.arn.name()).update_id(id);
        let request = match target {
            UpdateTarget::Cluster => request,
            UpdateTarget::Addon(name) => request.addon_name(name),
            UpdateTarget::NodeGroup(name) => request.nodegroup_name(name),
        };
        request.send().await.map(|reply| reply.update).map_err(classify_failure("DescribeUpdate"))
    }

    /// The update's final status, or `None` while it is in progress.
    pub async fn get_final_status(
        &self,
        target: UpdateTarget<'_>,
        id: &str,
    ) -> Result<Option<UpdateStatus>> {
        let update = self.describe_update(&self.eks, target, id).await?;
        let status = update.and_then(|update| update.status).context("an update has no status")?;
        Ok((status != UpdateStatus::InProgress).then_some(status))
    }

    pub async fn wait_for_final_status(
        &self,
        target: UpdateTarget<'_>,
        id: &str,
    ) -> Result<UpdateStatus> {
        self.wait_until(&format!("update {id} to end"), async || {
            self.get_final_status(target, id).await
        })
        .await
    }
}
