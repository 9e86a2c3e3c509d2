//! Standard SQS queues.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use md5::{Digest, Md5};
use serde_json::{Value, json};

use crate::{
    ApiError, FaultKind,
    arn::get_last_segment,
    clock::seconds,
    cloud::Cloud,
    json::{list, number, text},
    rng,
    stack::{Deployment, Permission},
    timer_queue::{TimerKey, TimerQueue},
    wire::{Reply, Request},
};

/// By name.
pub(crate) struct Queues(BTreeMap<String, Queue>);

pub(crate) struct Queue {
    pub arn: String,
    /// Each is due when it becomes visible.
    pub messages: TimerQueue<Message>,
    pub sent: usize,
    visibility: SignedDuration,
    /// The dead-letter queue, and the receives that a message gets before it goes there.
    redrive: Option<(String, i64)>,
}

#[derive(Clone)]
pub(crate) struct Message {
    pub id: String,
    pub body: String,
    sent: Timestamp,
    receives: i64,
    /// The source queue of a dead letter.
    source: Option<String>,
}

impl Message {
    pub fn digest(&self) -> String {
        hex::encode(Md5::digest(&self.body))
    }

    pub fn attributes(&self) -> Value {
        json!({
            "ApproximateReceiveCount": self.receives.to_string(),
            "SentTimestamp": self.sent.as_millisecond().to_string(),
        })
    }
}

pub(crate) fn format_receipt_handle((due, order): TimerKey) -> String {
    format!("{due} {order}")
}

impl Queues {
    pub fn create(deployment: &Deployment) -> Self {
        let queues = deployment.of_kind("AWS::SQS::Queue").map(|resource| {
            let redrive = &resource.properties["RedrivePolicy"];
            let target = get_last_segment(text(&redrive["deadLetterTargetArn"])).to_owned();
            let queue = Queue {
                arn: resource.arn.clone(),
                messages: TimerQueue::default(),
                sent: 0,
                visibility: seconds(
                    number(&resource.properties["VisibilityTimeout"]).unwrap_or(30),
                ),
                redrive: number(&redrive["maxReceiveCount"]).map(|limit| (target, limit)),
            };
            (resource.name.clone(), queue)
        });
        Self(queues.collect())
    }

    pub fn add(&mut self, arn: String, visibility: SignedDuration) {
        let name = get_last_segment(&arn).to_owned();
        let queue =
            Queue { arn, messages: TimerQueue::default(), sent: 0, visibility, redrive: None };
        self.0.insert(name, queue);
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(name);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &Queue)> {
        self.0.iter()
    }

    pub fn get(&self, name: &str) -> Option<&Queue> {
        self.0.get(name)
    }

    pub fn send(
        &mut self,
        cloud: &Cloud,
        name: &str,
        body: &str,
        delay: SignedDuration,
    ) -> Option<Message> {
        let (queue, now) = (self.0.get_mut(name)?, cloud.clock.now());
        queue.sent += 1;
        let id = rng::derive_uuid(cloud.seed, (name, queue.sent));
        let message = Message { id, body: body.into(), sent: now, receives: 0, source: None };
        for extra_delay in cloud.sample_delivery_delays(&message.id) {
            queue.messages.add(now + delay + extra_delay, message.clone());
        }
        cloud.changed.notify_waiters();
        Some(message)
    }

    pub fn receive(&mut self, name: &str, now: Timestamp) -> Option<(TimerKey, Message)> {
        loop {
            let queue = self.0.get_mut(name)?;
            let (_, mut message) = queue.messages.take_due(now)?;
            if let Some((target, _)) =
                queue.redrive.clone().filter(|(_, limit)| message.receives >= *limit)
            {
                self.0
                    .get_mut(&target)?
                    .messages
                    .add(now, Message { source: Some(name.into()), ..message });
                continue;
            }
            message.receives += 1;
            return Some((queue.messages.add(now + queue.visibility, message.clone()), message));
        }
    }

    pub fn delete(&mut self, name: &str, timer_key: TimerKey) -> Option<Message> {
        self.0.get_mut(name)?.messages.remove(timer_key)
    }

    /// Moves dead letters back to the queues that they came from.
    pub fn redrive(&mut self, name: &str, now: Timestamp) {
        let Some(queue) = self.0.get_mut(name) else { return };
        let mut letters = std::mem::take(&mut queue.messages);
        while let Some((_, message)) = letters.take_due(Timestamp::MAX) {
            if let Some(source_queue) = self.0.get_mut(message.source.as_deref().unwrap_or(name)) {
                source_queue.messages.add(now, Message { receives: 0, source: None, ..message });
            }
        }
    }
}

pub(crate) fn serve(cloud: &Cloud, request: &mut Request) -> Result<Reply, ApiError> {
    let name = get_last_segment(request.optional("SourceArn").unwrap_or(request.text("QueueUrl")))
        .to_owned();
    let action = request.action();
    request.require(Permission::new(
        action.trim_end_matches("Batch"),
        cloud.stack.location.arn("sqs", &name),
    ))?;
    let (queues, input, now) =
        (&mut cloud.invocation_queue.lock().queues, &request.input, cloud.clock.now());
    let no_queue =
        || ApiError::new(400, "QueueDoesNotExist", "The specified queue does not exist.");
    let queue = queues
        .get(&name)
        .filter(|_| request.location.region == cloud.stack.location.region)
        .ok_or_else(no_queue)?;
    match request.operation.as_str() {
        "SendMessage" => send(cloud, queues, &name, input).map(Reply::wrote),
        "SendMessageBatch" => send_batch(cloud, queues, &name, request),
        "ReceiveMessage" => {
            let received = std::iter::from_fn(|| queues.receive(&name, now));
            let messages = received
                .take(number(&input["MaxNumberOfMessages"]).unwrap_or(1).clamp(1, 10) as usize);
            let messages = messages.map(|(timer_key, message)| {
                json!({
                    "MessageId": message.id, "ReceiptHandle": format_receipt_handle(timer_key), "Body": message.body,
                    "MD5OfBody": message.digest(), "Attributes": message.attributes(),
                })
            });
            Ok(Reply::read(json!({ "Messages": messages.collect::<Value>() })))
        }
        "DeleteMessage" => {
            let parts = request.text("ReceiptHandle").split_once(' ');
            let timer_key = parts.and_then(|(due, order)| due.parse().ok().zip(order.parse().ok()));
            let timer_key = timer_key.ok_or_else(|| {
                ApiError::new(404, "ReceiptHandleIsInvalid", "The handle is not valid.")
            })?;
            Ok(Reply { body: "{}".into(), wrote: queues.delete(&name, timer_key).is_some() })
        }
        "GetQueueAttributes" => {
            let count = |predicate: &dyn Fn(bool, bool) -> bool| {
                queue
                    .messages
                    .iter()
                    .filter(|(due, message)| predicate(*due <= now, message.receives > 0))
                    .count()
                    .to_string()
            };
            Ok(Reply::read(json!({ "Attributes": {
                "QueueArn": queue.arn,
                "ApproximateNumberOfMessages": count(&|visible, _| visible),
                "ApproximateNumberOfMessagesNotVisible": count(&|visible, received| !visible && received),
                "ApproximateNumberOfMessagesDelayed": count(&|visible, received| !visible && !received),
            } })))
        }
        "StartMessageMoveTask" => {
            queues.redrive(&name, now);
            Ok(Reply::wrote(json!({ "TaskHandle": name })))
        }
        _ => Err(request.unknown()),
    }
}

fn send(cloud: &Cloud, queues: &mut Queues, name: &str, entry: &Value) -> Result<Value, ApiError> {
    let invalid = |message| ApiError::new(400, "InvalidParameterValue", message);
    let (body, delay) = (text(&entry["MessageBody"]), number(&entry["DelaySeconds"]).unwrap_or(0));
    if !(0..=900).contains(&delay) {
        return Err(invalid("DelaySeconds must be >= 0 and <= 900."));
    }
    if !(1..=1 << 20).contains(&body.len()) {
        return Err(invalid("The message body must be from 1 to 1048576 bytes."));
    }
    let message = queues
        .send(cloud, name, body, seconds(delay))
        .ok_or_else(|| ApiError::internal_error("sqs"))?;
    Ok(json!({ "MessageId": message.id, "MD5OfMessageBody": message.digest() }))
}

fn send_batch(
    cloud: &Cloud,
    queues: &mut Queues,
    name: &str,
    request: &Request,
) -> Result<Reply, ApiError> {
    let entries = list(&request.input["Entries"]);
    let ids: std::collections::BTreeSet<_> =
        entries.iter().map(|entry| text(&entry["Id"])).collect();
    let is_id = |id: &&str| {
        (1..=80).contains(&id.len())
            && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    let fault = match entries.len() {
        0 => Some("EmptyBatchRequest"),
        11.. => Some("TooManyEntriesInBatchRequest"),
        count if count > ids.len() => Some("BatchEntryIdsNotDistinct"),
        _ => (!ids.iter().all(is_id)).then_some("InvalidBatchEntryId"),
    };
    if let Some(code) = fault {
        return Err(ApiError::new(
            400,
            code,
            "A batch has 1 to 10 entries, each with an id of its own.",
        ));
    }
    let (mut successful, mut failed) = (Vec::new(), Vec::new());
    for (index, entry) in entries.iter().enumerate() {
        let fails = request.fault == Some(FaultKind::FailedEntries) && index % 2 == 0;
        match if fails {
            Err(ApiError::internal_error("sqs"))
        } else {
            send(cloud, queues, name, entry)
        } {
            Ok(mut sent) => {
                sent["Id"] = entry["Id"].clone();
                successful.push(sent);
            }
            Err(ApiError { status, code, message, .. }) => {
                failed.push(json!({ "Id": entry["Id"], "SenderFault": status < 500, "Code": code, "Message": message }));
            }
        }
    }
    Ok(Reply {
        wrote: !successful.is_empty(),
        body: json!({ "Successful": successful, "Failed": failed }).to_string(),
    })
}
