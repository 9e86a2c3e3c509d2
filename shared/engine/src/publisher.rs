//! Publishes events to the stack's EventBridge bus.

use addonkeeper_core::event::Event;
use aws_sdk_eventbridge::types::PutEventsRequestEntry;

use crate::{
    aws::client::{Aws, build_client},
    error::{Error, Result, build_entry_error},
    settings::Settings,
};

pub(crate) struct EventPublisher {
    events: aws_sdk_eventbridge::Client,
    bus: String,
}

impl EventPublisher {
    pub fn new(aws: &Aws, settings: &Settings) -> Self {
        Self {
            events: build_client!(aws_sdk_eventbridge, &aws.config, aws.retry_partition),
            bus: settings.event_bus_name.clone(),
        }
    }

    pub async fn publish(&self, event: &Event) -> Result<()> {
        let entry = PutEventsRequestEntry::builder()
            .event_bus_name(&self.bus)
            .source("addonkeeper")
            .detail_type(&event.kind)
            .set_resources(event.resource.clone().map(|resource| vec![resource]))
            .detail(event.detail.to_string());
        let reply = self
            .events
            .put_events()
            .entries(entry.build())
            .send()
            .await
            .map_err(Error::aws("PutEvents"))?;
        match reply.failed_entry_count {
            0 => Ok(()),
            _ => Err(build_entry_error(
                "PutEvents",
                reply.entries().iter().find_map(|entry| entry.error_code()).unwrap_or("no code"),
            )),
        }
    }
}
