//! The policy table's stream: each edit is validated and recorded, and its clusters are enqueued.

use std::collections::BTreeSet;

use addonkeeper_core::{
    arn::{ClusterArn, Scope},
    audit::{Details, Record, RecordKind},
    event::Event,
    message::{Job, ReconcileReason, ReconcileRequest, Resync},
    metric::Metric,
    policy::{Item, PolicyId, PolicyResolution, Stored},
    reason::Reason,
};
use aws_lambda_events::dynamodb::{Event as Batch, StreamRecord};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde_json::{Value, json};

use super::payload::{build_batch_response, parse_payload};
use crate::{
    engine::Engine,
    error::Result,
    metrics::emit_metric,
    store::{
        audit::build_audit_put,
        commit::put_once,
        hash_key::get_or_create_hash_key,
        policies::{load_policies, parse_stored_policy},
    },
};

/// The most JSON in each of a record's three lists. Whatever the item holds, the record then fits
/// DynamoDB's 400 KB, and its problems fit the 256 KB that EventBridge has always taken.
const MAX_LIST_BYTES: usize = 48 << 10;

fn truncate_list<T: Serialize>(entries: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut remaining_bytes = MAX_LIST_BYTES;
    let fits = |entry: &T| {
        let left = remaining_bytes.checked_sub(json!(entry).to_string().len());
        left.inspect(|left| remaining_bytes = *left).is_some()
    };
    entries.into_iter().filter(fits).collect()
}

pub async fn handle_policy_edits(engine: &Engine, payload: Value) -> Result<Value> {
    let (mut ids, mut failed) = (BTreeSet::new(), None);
    let records = parse_payload::<Batch>(payload, "a DynamoDB stream batch")?.records;
    // A stream is delivered one batch at a time, so this limits the throughput of a large `policy
    // apply`.
    let edits: Vec<_> = records.iter().map(|record| record_edit(engine, &record.change)).collect();
    for (record, recorded) in records.iter().zip(futures::future::join_all(edits).await) {
        // In order, and not past a failure, so that a batch that is sent again repeats no alert.
        let published = async {
            let Some((id, invalid)) = recorded? else { return Ok(None) };
            if let Some(event) = invalid {
                emit_metric(engine, Metric::InvalidPolicies);
                engine.require_stack()?.publisher.publish(&event).await?;
            }
            Result::<_>::Ok(Some(id))
        };
        match published.await {
            Ok(id) => ids.extend(id),
            // Lambda sends this record again, with those after it, whose audit records already
            // exist.
            Err(error) => {
                tracing::error!(error = error.name(), "{error}");
                failed = Some(record.change.sequence_number.clone());
                break;
            }
        }
    }
    enqueue_covered_clusters(engine, ids.iter().filter_map(|id| id.parse().ok()).collect()).await?;
    Ok(build_batch_response(failed))
}

/// Returns the item's id, and the event to publish if it is invalid.
async fn record_edit(
    engine: &Engine,
    change: &StreamRecord,
) -> Result<Option<(String, Option<Event>)>> {
    let read = |image: &serde_dynamo::Item| {
        (!image.is_empty())
            .then(|| parse_stored_policy(image.clone(), engine.get_allowed_accounts()))
    };
    let (old, new) = (read(&change.old_image), read(&change.new_image));
    let Some(id) =
        new.as_ref().or(old.as_ref()).map(|stored| Stored::redact_id(&stored.id).to_owned())
    else {
        return Ok(None);
    };
    let problems = |stored: &Option<Stored>| {
        let problems = stored.iter().filter_map(|stored| stored.item.as_ref().err()).flatten();
        truncate_list(problems.map(ToString::to_string))
    };
    let (old_problems, mut new_problems) = (problems(&old), problems(&new));
    let (old_item, new_item) = (
        old.as_ref().and_then(|old| old.item.as_ref().ok()),
        new.as_ref().and_then(|new| new.item.as_ref().ok()),
    );
    if let Some(id) = new_item.and_then(Item::id) {
        new_problems = truncate_list(find_merge_problems(engine, id).await?);
    }
    let hash_key = get_or_create_hash_key(&engine.store).await?;
    let (changes, descriptions) = if new.is_none() || new_item.is_some() {
        (
            truncate_list(Item::changes(old_item, new_item, hash_key)),
            truncate_list(Item::describe_changes(old_item, new_item)),
        )
    } else {
        Default::default()
    };
    let summary = match (&old, &new, new_problems.is_empty()) {
        (_, None, _) => "Deleted. Nothing is removed from any cluster.",
        (_, _, false) => "Saved, and invalid: it blocks any cluster that it covers.",
        (None, _, true) => "Created, and valid. Each cluster that it covers gets a preview.",
        (Some(_), _, true) => "Edited, and valid. Each cluster that it covers gets a preview.",
    };
    let message = if descriptions.is_empty() {
        summary.into()
    } else {
        format!("{summary} {}.", descriptions.join("; "))
    };
    let details = Details {
        from: old_item.map(|item| hash_key.hash(item.fingerprint())),
        to: new_item.map(|item| hash_key.hash(item.fingerprint())),
        reason: (!new_problems.is_empty()).then_some(Reason::InvalidPolicy),
        problems: new_problems.clone(),
        changes,
        ..Details::default()
    };
    // The stream's own time and sequence make a repeated batch write the same record.
    let at = Timestamp::from_second(change.approximate_creation_date_time.timestamp())
        .unwrap_or_else(|_| engine.now());
    let record =
        Record::new(format!("policy/{id:.500}"), at, RecordKind::PolicyEdit, message, details);
    let sequence = change.sequence_number.as_deref().unwrap_or_default();
    put_once(&engine.store, build_audit_put(&engine.store, record, &format!("{sequence:0>40}"))?)
        .await?;
    let invalid = (!new_problems.is_empty())
        .then(|| Event::invalid_policy(&id, &new_problems, new_problems != old_problems));
    Ok(Some((id, invalid)))
}

/// The problems that appear only when an item is merged with the current inherited levels. A
/// profile is validated in the previews of the clusters that name it.
async fn find_merge_problems(engine: &Engine, id: &PolicyId) -> Result<Vec<String>> {
    let partition = &engine.require_stack()?.settings.allowed_accounts.partition;
    // No real cluster can be in this region, so none has an item of its own.
    let any_in =
        |account: &str| ClusterArn::new(partition, Scope::new(account, "anywhere")?, "any");
    let cluster = match id {
        PolicyId::Cluster(cluster) => cluster.clone(),
        PolicyId::Account(account) => any_in(account)?,
        PolicyId::Default => any_in("000000000000")?,
        PolicyId::Profile(_) => return Ok(Vec::new()),
    };
    let PolicyResolution::Invalid(mut problems) = load_policies(engine, &cluster).await?.resolution
    else {
        return Ok(Vec::new());
    };
    problems.retain(|problem| problem.starts_with(&format!("{id}: ")));
    Ok(problems)
}

async fn enqueue_covered_clusters(engine: &Engine, ids: Vec<PolicyId>) -> Result<()> {
    let (stack, cause) = (engine.require_stack()?, ReconcileReason::Resync(Resync::PolicyEdit));
    let allowed_accounts = &stack.settings.allowed_accounts;
    let (mut reconcile_requests, mut accounts) = (Vec::new(), BTreeSet::new());
    for id in ids {
        match id {
            PolicyId::Cluster(cluster) if allowed_accounts.has_cluster(&cluster) => {
                reconcile_requests.push(ReconcileRequest {
                    cluster,
                    due: engine.now(),
                    cause: cause.clone(),
                })
            }
            PolicyId::Account(account) if allowed_accounts.has_account(&account) => {
                _ = accounts.insert(Some(account))
            }
            PolicyId::Default | PolicyId::Profile(_) => _ = accounts.insert(None),
            PolicyId::Cluster(_) | PolicyId::Account(_) => {}
        }
    }
    if accounts.contains(&None) {
        accounts = [None].into();
    }
    let jobs: Vec<_> = accounts
        .into_iter()
        .map(|account| Job::Scopes { cause: cause.clone(), account, after: None })
        .collect();
    stack.queues.enqueue_requests(&reconcile_requests, SignedDuration::ZERO).await?;
    stack.queues.enqueue_jobs(&jobs, SignedDuration::ZERO).await
}
