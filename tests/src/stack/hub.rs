//! Deploys and inspects the hub stack on ministack.

use std::{collections::BTreeMap, fs};

use addonkeeper_sandbox::{Function, Sandbox};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::ministack::{Ministack, get_zip_directory, wait_until};
use crate::repository;

pub const STACK: &str = "addonkeeper";

pub fn read_sample_event(file: &str) -> Value {
    serde_json::from_slice(&fs::read(repository("events/in").join(file)).unwrap()).unwrap()
}

pub fn expect_text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

pub struct Rule {
    pub id: String,
    pub on_default_bus: bool,
    pub pattern: Option<String>,
    pub target: String,
}

/// A deployed stack's rules, by logical id.
pub async fn list_rules(ministack: &Ministack, stack: &str) -> Vec<Rule> {
    let events = aws_sdk_eventbridge::Client::new(&ministack.sdk_config());
    let resources =
        ministack.aws(&["cloudformation", "list-stack-resources", "--stack-name", stack]).await;
    let resources = resources["StackResourceSummaries"].as_array().unwrap();
    let mut rules = Vec::new();
    for bus in ["default", STACK] {
        for rule in events.list_rules().event_bus_name(bus).send().await.unwrap().rules() {
            let name = rule.name().unwrap();
            let is_this_rule = |resource: &&Value| {
                resource["ResourceType"] == "AWS::Events::Rule"
                    && expect_text(&resource["PhysicalResourceId"]).ends_with(name)
            };
            let Some(resource) = resources.iter().find(is_this_rule) else { continue };
            let targets =
                events.list_targets_by_rule().event_bus_name(bus).rule(name).send().await.unwrap();
            rules.push(Rule {
                id: expect_text(&resource["LogicalResourceId"]).into(),
                on_default_bus: bus == "default",
                pattern: rule.event_pattern().filter(|pattern| !pattern.is_empty()).map(Into::into),
                target: targets.targets()[0].arn().into(),
            });
        }
    }
    rules
}

impl Rule {
    pub async fn matches(&self, events: &aws_sdk_eventbridge::Client, event: &Value) -> bool {
        let Some(pattern) = &self.pattern else { return false };
        events
            .test_event_pattern()
            .event_pattern(pattern)
            .event(event.to_string())
            .send()
            .await
            .unwrap()
            .result()
    }
}

/// Registers each function's dummy key with the sandbox. ministack derives the key from two ARNs.
fn register_function_credentials(sandbox: &Sandbox) {
    let hash = |text: String| hex::encode(Sha256::digest(text));
    for (function, name) in [(Function::Reconcile, "reconcile"), (Function::Sweep, "sweep")] {
        let function_arn = format!("arn:aws:lambda:eu-west-1:111122223333:function:{STACK}-{name}");
        let seed =
            hash(format!("{function_arn}:arn:aws:iam::111122223333:role/{STACK}-eu-west-1-{name}"));
        sandbox
            .admit(
                function,
                &format!("ASIA{}", seed[..16].to_uppercase()),
                &hash(format!("secret:{seed}")),
            )
            .unwrap();
    }
}

pub struct Hub {
    pub ministack: Ministack,
    pub outputs: BTreeMap<String, String>,
    pub rules: Vec<Rule>,
    pub events: aws_sdk_eventbridge::Client,
    pub sqs: aws_sdk_sqs::Client,
    dynamodb: aws_sdk_dynamodb::Client,
}

impl Hub {
    pub async fn deploy(sandbox: &Sandbox) -> Self {
        register_function_credentials(sandbox);
        let ministack = Ministack::start(sandbox).await;
        ministack
            .run("infra/deploy.sh", &["--bucket", "code", "--zips", &get_zip_directory()])
            .await;

        // ministack leaves a Number parameter as text, and its poller then fails on it. This sets the same value.
        let mappings = ministack
            .aws(&[
                "lambda",
                "list-event-source-mappings",
                "--function-name",
                "addonkeeper-reconcile",
            ])
            .await;
        let mapping = &mappings["EventSourceMappings"][0];
        let (id, scaling) = (expect_text(&mapping["UUID"]), mapping["ScalingConfig"].to_string());
        ministack
            .aws(&[
                "lambda",
                "update-event-source-mapping",
                "--uuid",
                id,
                "--scaling-config",
                &scaling,
            ])
            .await;

        let stacks =
            ministack.aws(&["cloudformation", "describe-stacks", "--stack-name", STACK]).await;
        let outputs = stacks["Stacks"][0]["Outputs"].as_array().unwrap().iter();
        let config = ministack.sdk_config();
        Self {
            outputs: outputs
                .map(|output| {
                    (
                        expect_text(&output["OutputKey"]).into(),
                        expect_text(&output["OutputValue"]).into(),
                    )
                })
                .collect(),
            rules: list_rules(&ministack, STACK).await,
            events: aws_sdk_eventbridge::Client::new(&config),
            sqs: aws_sdk_sqs::Client::new(&config),
            dynamodb: aws_sdk_dynamodb::Client::new(&config),
            ministack,
        }
    }

    /// Routes `event` like the default bus, because ministack, like AWS, rejects PutEvents with an
    /// AWS source.
    pub async fn deliver(&self, event: &Value) {
        let mut matched = Vec::new();
        for rule in self.rules.iter().filter(|rule| rule.on_default_bus) {
            if rule.matches(&self.events, event).await {
                matched.push(rule);
            }
        }
        assert_eq!(matched.len(), 1, "one rule takes {event}");
        self.invoke(matched[0], event).await;
    }

    pub async fn invoke(&self, rule: &Rule, event: &Value) {
        fs::write(self.ministack.directory.path().join("event"), event.to_string()).unwrap();
        let target = rule.target.as_str();
        let invoke = [
            "lambda",
            "invoke",
            "--function-name",
            target,
            "--invocation-type",
            "Event",
            "--payload",
            "fileb://event",
            "reply",
        ];
        self.ministack.aws(&invoke).await;
    }

    pub async fn put_policy(&self, policy: Value) {
        let item = serde_dynamo::to_item(policy).unwrap();
        self.dynamodb
            .put_item()
            .table_name(&self.outputs["PolicyTable"])
            .set_item(Some(item))
            .send()
            .await
            .unwrap();
    }

    /// A table's first page, which is all that these tests write.
    pub async fn items(&self, table: &str) -> Vec<Value> {
        let page = self.dynamodb.scan().table_name(&self.outputs[table]).send().await.unwrap();
        assert!(page.last_evaluated_key.is_none());
        serde_dynamo::from_items(page.items.unwrap_or_default()).unwrap()
    }

    /// Creates a queue that `service` may send to. Returns its URL and ARN.
    pub async fn create_queue_for(&self, service: &str) -> (String, String) {
        let arn = format!("arn:aws:sqs:eu-west-1:111122223333:{service}");
        let policy = json!({ "Version": "2012-10-17", "Statement": [{
            "Effect": "Allow", "Principal": { "Service": format!("{service}.amazonaws.com") },
            "Action": "sqs:SendMessage", "Resource": arn,
        }] });
        let queue = self
            .sqs
            .create_queue()
            .queue_name(service)
            .attributes("Policy".into(), policy.to_string());
        (queue.send().await.unwrap().queue_url.unwrap(), arn)
    }

    /// Consumes messages from a queue until one satisfies `predicate`.
    pub async fn receive(&self, url: &str, predicate: impl Fn(&Value) -> bool) -> Value {
        wait_until(url, async || {
            let message =
                self.sqs.receive_message().queue_url(url).send().await.unwrap().messages?.pop()?;
            self.sqs
                .delete_message()
                .queue_url(url)
                .set_receipt_handle(message.receipt_handle)
                .send()
                .await
                .unwrap();
            Some(serde_json::from_str(&message.body?).unwrap()).filter(&predicate)
        })
        .await
    }

    /// The message count of the queue that `output` names, including invisible and delayed
    /// messages.
    pub async fn count_messages(&self, output: &str) -> usize {
        let names = ["", "NotVisible", "Delayed"]
            .map(|kind| format!("ApproximateNumberOfMessages{kind}").as_str().into());
        let reply = self
            .sqs
            .get_queue_attributes()
            .queue_url(&self.outputs[output])
            .set_attribute_names(Some(names.into()));
        reply
            .send()
            .await
            .unwrap()
            .attributes
            .unwrap()
            .values()
            .map(|count| count.parse::<usize>().unwrap())
            .sum()
    }
}
