//! Sends messages to the stack's work queue and sweep queue.

use addonkeeper_core::message::{Job, ReconcileRequest};
use addonkeeper_planner::timing::MAX_REQUEUE_DELAY;
use aws_sdk_sqs::types::SendMessageBatchRequestEntry;
use jiff::SignedDuration;

use crate::{
    aws::client::{Aws, build_client},
    error::{Error, Result, build_entry_error},
    settings::Settings,
    store::client::to_json,
};

pub(crate) struct Queues {
    sqs: aws_sdk_sqs::Client,
    work_queue: String,
    sweep_queue: String,
}

impl Queues {
    pub fn new(aws: &Aws, settings: &Settings) -> Self {
        Self {
            sqs: build_client!(aws_sdk_sqs, &aws.config, aws.retry_partition),
            work_queue: settings.work_queue_url.clone(),
            sweep_queue: settings.sweep_queue_url.clone(),
        }
    }

    pub async fn enqueue_requests(
        &self,
        reconcile_requests: &[ReconcileRequest],
        delay: SignedDuration,
    ) -> Result<()> {
        self.send(
            &self.work_queue,
            reconcile_requests.iter().map(to_json).collect::<Result<_>>()?,
            delay,
        )
        .await
    }

    pub async fn enqueue_jobs(&self, jobs: &[Job], delay: SignedDuration) -> Result<()> {
        self.send(&self.sweep_queue, jobs.iter().map(to_json).collect::<Result<_>>()?, delay).await
    }

    async fn send(&self, queue: &str, bodies: Vec<String>, delay: SignedDuration) -> Result<()> {
        // Rounded up, so that a requeue is never delivered before its due time.
        let seconds =
            delay.clamp(SignedDuration::ZERO, MAX_REQUEUE_DELAY).as_secs_f64().ceil() as i32;
        if let [body] = &bodies[..] {
            let request =
                self.sqs.send_message().queue_url(queue).message_body(body).delay_seconds(seconds);
            return request.send().await.map(drop).map_err(Error::aws("SendMessage"));
        }
        for batch in bodies.chunks(10) {
            let entry = |(id, body): (usize, &String)| {
                SendMessageBatchRequestEntry::builder()
                    .id(id.to_string())
                    .message_body(body)
                    .delay_seconds(seconds)
                    .build()
            };
            let entries = batch
                .iter()
                .enumerate()
                .map(entry)
                .collect::<Result<_, _>>()
                .map_err(Error::from_build_error)?;
            let request = self.sqs.send_message_batch().queue_url(queue).set_entries(Some(entries));
            if let Some(failure) =
                request.send().await.map_err(Error::aws("SendMessageBatch"))?.failed.first()
            {
                return Err(build_entry_error("SendMessageBatch", &failure.code));
            }
        }
        Ok(())
    }
}
