//! Captures EKS and CloudTrail events, and checks that the stack would match and parse them.

use std::cell::{OnceCell, RefCell};

use addonkeeper_core::{arn::AllowedAccounts, message::ReconcileReason};
use addonkeeper_engine::{AwsErrorKind, Error, handlers::parse_event};
use anyhow::{Context, Result, bail};
use aws_sdk_eventbridge::types::Target;
use aws_sdk_sqs::types::QueueAttributeName;
use jiff::SignedDuration;
use serde_json::{Value, json};

use super::{probe::Probe, upgrade::ensure_upgrade_started};

/// The calls that cause the events were made minutes before this wait starts.
const TIMEOUT: SignedDuration = SignedDuration::from_mins(5);

const TARGET: &str = "queue";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EventKind {
    Addon,
    Cluster,
    CloudTrail,
}

pub const EVENT_KINDS: [(&str, EventKind); 3] = [
    ("addon-event", EventKind::Addon),
    ("cluster-event", EventKind::Cluster),
    ("cloudtrail", EventKind::CloudTrail),
];

impl EventKind {
    /// Broader than the stack's rules, so that an event which they would miss is still captured.
    fn matches(self, event: &Value) -> bool {
        let title = event["detail-type"].as_str().unwrap_or_default().to_lowercase();
        let has = |words: &[&str]| words.iter().all(|word| title.contains(word));
        match self {
            Self::Addon => has(&["addon"]) || has(&["add-on"]),
            Self::Cluster => has(&["cluster", "update"]) && !has(&["started"]),
            Self::CloudTrail => event["detail"]["eventName"] == "UpdateClusterVersion",
        }
    }
}

/// A rule and a queue of the same name.
pub struct Listener<'a> {
    probe: &'a Probe<'a>,
    name: String,
    events: aws_sdk_eventbridge::Client,
    sqs: aws_sdk_sqs::Client,
    url: OnceCell<String>,
    received_events: RefCell<Vec<Value>>,
}

impl<'a> Listener<'a> {
    pub fn new(probe: &'a Probe<'a>) -> Self {
        Self {
            probe,
            name: format!("addonkeeper-self-test-{}", probe.engine.now().as_millisecond()),
            events: aws_sdk_eventbridge::Client::new(&probe.config),
            sqs: aws_sdk_sqs::Client::new(&probe.config),
            url: OnceCell::new(),
            received_events: RefCell::default(),
        }
    }

    pub async fn start(&self) -> Result<()> {
        let (name, cluster) = (&self.name, &self.probe.arn);
        let pattern = json!({ "source": ["aws.eks"] }).to_string();
        let rule = self.events.put_rule().name(name).event_pattern(pattern);
        let rule = rule.send().await.map_err(Error::aws("PutRule"))?.rule_arn;
        let (partition, region) = (cluster.partition(), cluster.region());
        let queue = format!("arn:{partition}:sqs:{region}:{}:{name}", cluster.account());
        let policy = json!({ "Version": "2012-10-17", "Statement": [{
            "Effect": "Allow",
            "Principal": { "Service": "events.amazonaws.com" },
            "Action": "sqs:SendMessage",
            "Resource": queue,
            "Condition": { "ArnEquals": { "aws:SourceArn": rule.context("the rule has no ARN")? } },
        }] });
        let create = (self.sqs.create_queue().queue_name(name))
            .attributes(QueueAttributeName::Policy, policy.to_string())
            // A received message stays invisible until the queue is deleted.
            .attributes(QueueAttributeName::VisibilityTimeout, "3600");
        let url = create.send().await.map_err(Error::aws("CreateQueue"))?.queue_url;
        let url = url.context("the queue has no URL")?;
        self.url.get_or_init(|| url);
        let target = Target::builder().id(TARGET).arn(queue).build()?;
        let put = self.events.put_targets().rule(name).targets(target);
        if let [failed, ..] = put.send().await.map_err(Error::aws("PutTargets"))?.failed_entries() {
            bail!("PutTargets: {}", failed.error_message().unwrap_or("the target was rejected"));
        }
        Ok(())
    }

    /// `None` if there is no such queue.
    async fn queue_url(&self) -> Result<Option<String>> {
        // GetQueueUrl is eventually consistent for a new queue.
        if let Some(url) = self.url.get() {
            return Ok(Some(url.clone()));
        }
        match self.sqs.get_queue_url().queue_name(&self.name).send().await {
            Err(error) if error.as_service_error().is_some_and(|e| e.is_queue_does_not_exist()) => {
                Ok(None)
            }
            reply => Ok(reply.map_err(Error::aws("GetQueueUrl"))?.queue_url),
        }
    }

    /// Deletes the rule and the queue by name, since a call whose response was lost may have
    /// created either. Returns a message for each one that may remain.
    pub async fn remove(&self) -> Vec<String> {
        let name = &self.name;
        let rule = async {
            let targets_removed = self.events.remove_targets().rule(name).ids(TARGET).send().await;
            if targets_removed
                .map_err(Error::aws("RemoveTargets"))
                .err()
                .and_then(|error| error.get_aws_kind())
                != Some(AwsErrorKind::NotFound)
            {
                let delete = self.events.delete_rule().name(name);
                delete.send().await.map_err(Error::aws("DeleteRule"))?;
            }
            anyhow::Ok(())
        };
        let queue = async {
            if let Some(url) = self.queue_url().await? {
                let delete = self.sqs.delete_queue().queue_url(url);
                delete.send().await.map_err(Error::aws("DeleteQueue"))?;
            }
            anyhow::Ok(())
        };
        let results = [("rule", rule.await), ("queue", queue.await)].into_iter();
        let describe_leftover = |(kind, result): (_, Result<()>)| {
            result.err().map(|error| format!("the {kind} {name} may still exist: {error:#}"))
        };
        results.filter_map(describe_leftover).collect()
    }

    /// Drains the queue. The rule matches every cluster in the region, so other clusters' events
    /// are discarded.
    async fn receive(&self, url: &str) -> Result<()> {
        let name = self.probe.arn.name();
        let name_patterns = [format!("\"{name}\""), format!("/{name}\""), format!("/{name}/")];
        loop {
            let request = self.sqs.receive_message().queue_url(url).max_number_of_messages(10);
            let reply = request.wait_time_seconds(2).send().await;
            let reply = reply.map_err(Error::aws("ReceiveMessage"))?;
            if reply.messages().is_empty() {
                return Ok(());
            }
            let bodies = reply.messages().iter().filter_map(|message| message.body());
            let own = bodies.filter(|body| {
                name_patterns.iter().any(|name_pattern| body.contains(name_pattern))
            });
            self.received_events
                .borrow_mut()
                .extend(own.filter_map(|body| serde_json::from_str(body).ok()));
        }
    }

    /// `update` is the id of the control plane's upgrade.
    pub async fn check_event(&self, kind: EventKind, update: Option<&str>) -> Result<()> {
        let probe = self.probe;
        let (subject, rule, description) = match kind {
            EventKind::Addon => ("EKS's event about an add-on", "EksRule", "an event"),
            EventKind::Cluster => ("EKS's event about an upgrade", "EksRule", "an event"),
            EventKind::CloudTrail => (
                "CloudTrail's UpdateClusterVersion",
                "CloudTrailRule",
                "an event, which needs a trail that logs this region",
            ),
        };
        if kind != EventKind::Addon {
            ensure_upgrade_started(probe, update.is_some())?;
        }
        let url = self.queue_url().await?.context("the queue no longer exists")?;
        let find_event = async || {
            self.receive(&url).await?;
            Ok(self.received_events.borrow().iter().find(|event| kind.matches(event)).cloned())
        };
        let event =
            probe.wait_with_timeout(probe.timeout.min(TIMEOUT), description, find_event).await?;

        let pattern = probe.load_template()?.resource(rule)?.1["EventPattern"].to_string();
        let test = self.events.test_event_pattern().event_pattern(pattern).event(event.to_string());
        let is_matched = test.send().await.map_err(Error::aws("TestEventPattern"))?.result;
        let allowed_accounts = AllowedAccounts {
            partition: probe.arn.partition().into(),
            accounts: [probe.arn.account().into()].into(),
            organization: false,
        };
        let parsed = parse_event(event.clone(), &allowed_accounts, probe.engine.now());
        let answer = match parsed
            .map(|signal| signal.reconcile_request.filter(|(arn, _)| *arn == probe.arn))
        {
            _ if !is_matched => "missed by the stack's rule".into(),
            Err(reason) => format!("refused, as {reason}"),
            Ok(None) => "read as about another cluster".into(),
            Ok(Some((_, ReconcileReason::CloudTrail(call))))
                if call.update.as_deref() == update =>
            {
                "understood, with the update's id".into()
            }
            Ok(Some(_)) => "understood".to_owned(),
        };
        probe.record_finding(subject, answer, event.clone());
        if kind != EventKind::CloudTrail {
            let fields = event["detail"].as_object().into_iter().flat_map(|detail| detail.keys());
            let arns = event["resources"].as_array().map_or(0, Vec::len);
            let shape = format!("resources: {arns}; detail: {}", json!(Vec::from_iter(fields)));
            probe.record_finding(&format!("the body of {subject}"), shape, Value::Null);
        }
        Ok(())
    }
}
