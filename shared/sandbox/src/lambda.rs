//! Lambda's side of an invocation: what is delivered to which function, and what a failure leads
//! to.

use std::{collections::VecDeque, fmt};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::{
    Error,
    arn::get_last_segment,
    clock::seconds,
    cloud::Cloud,
    json::{list, number, remove_nulls, text},
    rng,
    services::sqs::{Queues, format_receipt_handle},
    stack::{Permission, Stack, missing},
    timer_queue::{TimerKey, TimerQueue},
};

/// Lambda would run far more at once. A few are enough to make them race.
const MAX_CONCURRENT_EVENTS: usize = 3;
const EVENT_RETRY_DELAYS: [SignedDuration; 2] = [seconds(60), seconds(120)];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Function {
    Intake,
    Reconcile,
    Sweep,
}

impl Function {
    pub fn name(self) -> &'static str {
        match self {
            Self::Intake => "intake",
            Self::Reconcile => "reconcile",
            Self::Sweep => "sweep",
        }
    }

    /// From the name or ARN that the template gives it.
    pub(crate) fn named(name: &str) -> Option<Self> {
        [Self::Intake, Self::Reconcile, Self::Sweep]
            .into_iter()
            .find(|function| name.ends_with(function.name()))
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A payload for a function. Return it to [`crate::Sandbox::finish`] with the result.
#[derive(Debug)]
pub struct Invocation {
    pub function: Function,
    pub payload: Value,
    source: Source,
}

#[derive(Debug)]
enum Source {
    Event { failures: usize },
    Queue { mapping: usize, timer_key: TimerKey },
    Stream,
}

#[derive(Debug, Clone)]
pub struct DeadLetter {
    pub queue: String,
    pub body: String,
}

/// The pending invocations from queues, events and the policy stream.
pub(crate) struct InvocationQueue {
    pub queues: Queues,
    mappings: Vec<Mapping>,
    events: TimerQueue<Invocation>,
    events_running: usize,
    stream: Stream,
}

struct Mapping {
    function: Function,
    queue: String,
    limit: i64,
    running: i64,
}

struct Stream {
    function: Function,
    settings: Value,
    records: VecDeque<Value>,
    written: u64,
    failures: i64,
    /// Not set while a batch is running: a stream is delivered in order.
    ready_at: Option<Timestamp>,
}

impl InvocationQueue {
    pub fn new(stack: &Stack) -> Result<Self, Error> {
        let (mut mappings, mut stream) = (Vec::new(), None);
        for mapping in stack.hub.deployment.of_kind("AWS::Lambda::EventSourceMapping") {
            let (settings, source) =
                (&mapping.properties, text(&mapping.properties["EventSourceArn"]));
            let function = Function::named(text(&settings["FunctionName"]));
            let function =
                function.ok_or_else(|| missing(&format!("the function of {}", mapping.id)))?;
            let is_stream = source.contains("/stream/");
            let polling = match is_stream {
                true => {
                    ["dynamodb:DescribeStream", "dynamodb:GetRecords", "dynamodb:GetShardIterator"]
                }
                false => ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"],
            };
            let (_, role) = stack.function(function)?;
            if let Some(action) = polling
                .iter()
                .find(|action| role.policy.allows(&Permission::new(**action, source)).is_none())
            {
                return Err(missing(&format!("{action} for {}", mapping.id)));
            }
            if is_stream {
                let (settings, records, ready_at) =
                    (settings.clone(), VecDeque::new(), Some(Timestamp::UNIX_EPOCH));
                stream =
                    Some(Stream { function, settings, records, written: 0, failures: 0, ready_at });
            } else {
                let limit = number(&settings["ScalingConfig"]["MaximumConcurrency"]).unwrap_or(5);
                mappings.push(Mapping {
                    function,
                    queue: get_last_segment(source).into(),
                    limit,
                    running: 0,
                });
            }
        }
        Ok(Self {
            queues: Queues::create(&stack.hub.deployment),
            mappings,
            events: TimerQueue::default(),
            events_running: 0,
            stream: stream.ok_or_else(|| missing("a mapping for the policy stream"))?,
        })
    }

    pub fn invoke_later(
        &mut self,
        cloud: &Cloud,
        function: Function,
        payload: Value,
        delay: SignedDuration,
    ) {
        let invocation = Invocation { function, payload, source: Source::Event { failures: 0 } };
        self.events.add(cloud.clock.now() + delay, invocation);
        cloud.changed.notify_waiters();
    }

    pub fn add_to_stream(&mut self, cloud: &Cloud, key: &Value, old: &Value, new: &Value) {
        let name = match (old, new) {
            _ if old == new => return,
            (Value::Null, _) => "INSERT",
            (_, Value::Null) => "REMOVE",
            _ => "MODIFY",
        };
        let stream = &mut self.stream;
        stream.written += 1;
        let id = rng::derive_uuid(cloud.seed, ("stream", stream.written));
        let record = json!({
            "eventID": id,
            "eventName": name,
            "eventVersion": "1.1",
            "eventSource": "aws:dynamodb",
            "eventSourceARN": stream.settings["EventSourceArn"],
            "awsRegion": cloud.stack.location.region,
            "dynamodb": remove_nulls(json!({
                "ApproximateCreationDateTime": cloud.clock.now().as_second(),
                "Keys": key,
                "OldImage": old,
                "NewImage": new,
                "SequenceNumber": format!("1{:020}", stream.written),
                "SizeBytes": new.to_string().len(),
                "StreamViewType": "NEW_AND_OLD_IMAGES",
            })),
        });
        stream.records.extend(cloud.sample_delivery_delays(&id).map(|_| record.clone()));
        cloud.changed.notify_waiters();
    }

    /// When the next invocation is due, unless a running invocation ends first.
    pub fn next_due(&self) -> Option<Timestamp> {
        let free = self.mappings.iter().filter(|mapping| mapping.running < mapping.limit);
        let messages =
            free.filter_map(|mapping| self.queues.get(&mapping.queue)?.messages.next_due());
        let events = self.events.next_due().filter(|_| self.events_running < MAX_CONCURRENT_EVENTS);
        messages
            .chain(events)
            .chain(self.stream.ready_at.filter(|_| !self.stream.records.is_empty()))
            .min()
    }

    pub fn take(&mut self, cloud: &Cloud) -> Option<Invocation> {
        let (now, stream) = (cloud.clock.now(), &mut self.stream);
        if !stream.records.is_empty()
            && stream.ready_at.take_if(|ready_at| *ready_at <= now).is_some()
        {
            let size = number(&stream.settings["BatchSize"]).unwrap_or(100) as usize;
            let payload =
                json!({ "Records": stream.records.iter().take(size).collect::<Vec<_>>() });
            return Some(Invocation { function: stream.function, payload, source: Source::Stream });
        }
        if self.events_running < MAX_CONCURRENT_EVENTS
            && let Some((_, invocation)) = self.events.take_due(now)
        {
            self.events_running += 1;
            return Some(invocation);
        }
        let mut free = self
            .mappings
            .iter_mut()
            .enumerate()
            .filter(|(_, mapping)| mapping.running < mapping.limit);
        free.find_map(|(index, mapping)| {
            let (timer_key, message) = self.queues.receive(&mapping.queue, now)?;
            mapping.running += 1;
            let payload = json!({ "Records": [{
                "messageId": message.id,
                "receiptHandle": format_receipt_handle(timer_key),
                "body": message.body,
                "md5OfBody": message.digest(),
                "attributes": message.attributes(),
                "messageAttributes": {},
                "eventSource": "aws:sqs",
                "eventSourceARN": cloud.stack.location.arn("sqs", &mapping.queue),
                "awsRegion": cloud.stack.location.region,
            }] });
            Some(Invocation {
                function: mapping.function,
                payload,
                source: Source::Queue { mapping: index, timer_key },
            })
        })
    }

    /// `reply` is `None` if the function failed or was killed.
    pub fn finish(&mut self, cloud: &Cloud, invocation: Invocation, reply: Option<&Value>) {
        let failed_items = reply.map(|reply| list(&reply["batchItemFailures"]));
        match invocation.source {
            Source::Queue { mapping, timer_key } => {
                let mapping = &mut self.mappings[mapping];
                mapping.running -= 1;
                if failed_items.is_some_and(<[_]>::is_empty) {
                    self.queues.delete(&mapping.queue, timer_key);
                }
            }
            Source::Stream => {
                self.finish_batch(cloud, list(&invocation.payload["Records"]), failed_items)
            }
            Source::Event { failures } => {
                self.events_running -= 1;
                match (reply, EVENT_RETRY_DELAYS.get(failures)) {
                    (Some(_), _) => {}
                    (None, Some(delay)) => {
                        let source = Source::Event { failures: failures + 1 };
                        self.events
                            .add(cloud.clock.now() + *delay, Invocation { source, ..invocation });
                    }
                    (None, None) => {
                        if let Ok((function, _)) = cloud.stack.function(invocation.function) {
                            let queue = &function.properties["DeadLetterConfig"]["TargetArn"];
                            self.send_to_dead_letter_queue(cloud, queue, &invocation.payload);
                        }
                    }
                }
            }
        }
        cloud.changed.notify_waiters();
    }

    /// The stream resumes from the first failed record, until its retries are exhausted.
    fn finish_batch(&mut self, cloud: &Cloud, batch: &[Value], failed_items: Option<&[Value]>) {
        let has_failed = |record: &Value| {
            let is_named =
                |item: &Value| item["itemIdentifier"] == record["dynamodb"]["SequenceNumber"];
            failed_items.is_none_or(|items| items.iter().any(is_named))
        };
        let (stream, failed_at) = (&mut self.stream, batch.iter().position(has_failed));
        stream.failures = if failed_at.is_some() { stream.failures + 1 } else { 0 };
        stream.ready_at = Some(cloud.clock.now() + seconds(stream.failures));
        stream.records.drain(..failed_at.unwrap_or(batch.len()));
        if number(&stream.settings["MaximumRetryAttempts"])
            .is_some_and(|limit| stream.failures > limit)
        {
            stream.failures = 0;
            let record = stream.records.pop_front().unwrap_or_default();
            let queue = stream.settings["DestinationConfig"]["OnFailure"]["Destination"].clone();
            self.send_to_dead_letter_queue(cloud, &queue, &json!({ "DDBStreamBatchInfo": { "startSequenceNumber": record["dynamodb"]["SequenceNumber"] } }));
        }
    }

    fn send_to_dead_letter_queue(&mut self, cloud: &Cloud, queue_arn: &Value, body: &Value) {
        self.queues.send(
            cloud,
            get_last_segment(text(queue_arn)),
            &body.to_string(),
            SignedDuration::ZERO,
        );
    }

    /// The messages of every queue that no function reads.
    pub fn dead_letters(&self) -> Vec<DeadLetter> {
        let unread = self
            .queues
            .iter()
            .filter(|(name, _)| !self.mappings.iter().any(|mapping| mapping.queue == **name));
        let letters = unread.flat_map(|(name, queue)| {
            queue
                .messages
                .iter()
                .map(|(_, message)| DeadLetter { queue: name.clone(), body: message.body.clone() })
        });
        letters.collect()
    }
}
