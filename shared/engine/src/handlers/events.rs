//! Parses an EventBridge event to find the cluster to reconcile.
//!
//! The details are read field by field. Their shapes vary with the caller, and those of EKS's own
//! events are not documented.

use addonkeeper_core::{
    arn::{AllowedAccounts, ClusterArn, Scope},
    message::{CloudTrailCall, ReconcileReason},
};
use aws_lambda_events::eventbridge::EventBridgeEvent;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::payload::parse_payload;

/// CloudTrail reports a call when it is accepted, and EKS may not show the change yet.
const INITIAL_RECONCILE_DELAY: SignedDuration = SignedDuration::from_secs(90);

pub struct ParsedEvent {
    pub scope: Scope,
    /// `None` for a member's heartbeat.
    pub reconcile_request: Option<(ClusterArn, ReconcileReason)>,
    pub delay: SignedDuration,
}

fn find_first_string<'a>(detail: &'a Value, pointers: &[&str]) -> Option<&'a str> {
    pointers
        .iter()
        .find_map(|pointer| detail.pointer(pointer)?.as_str().filter(|text| !text.is_empty()))
}

/// The cluster in the ARN of a cluster, an add-on or a node group.
fn parse_cluster_name(arn: &str) -> Option<&str> {
    match arn.splitn(6, ':').collect::<Vec<_>>()[..] {
        ["arn", _, "eks", _, _, resource] => resource.split('/').nth(1),
        _ => None,
    }
}

/// The error is the reason for rejecting the event.
pub fn parse_event(
    payload: Value,
    allowed_accounts: &AllowedAccounts,
    now: Timestamp,
) -> Result<ParsedEvent, String> {
    let event: EventBridgeEvent = parse_payload(payload, "an EventBridge event")
        .map_err(|error| error.to_string().chars().take(300).collect::<String>())?;
    // EventBridge sets these two itself, so a member cannot impersonate another account.
    let (account, region) = event
        .account
        .as_deref()
        .zip(event.region.as_deref())
        .ok_or("it has no account or no region")?;
    let scope = Scope::new(account, region).map_err(|error| error.to_string())?;
    if !allowed_accounts.has_account(account) {
        return Err(format!("account {account} is outside the stack's reach"));
    }
    let detail = &event.detail;
    let (name, cause, delay) = match (event.source.as_str(), event.detail_type.as_str()) {
        ("aws.events", "Scheduled Event") => {
            return Ok(ParsedEvent { scope, reconcile_request: None, delay: SignedDuration::ZERO });
        }
        ("aws.eks", "AWS API Call via CloudTrail") => {
            let name = find_first_string(
                detail,
                &[
                    "/requestParameters/name",
                    "/requestParameters/clusterName",
                    "/responseElements/cluster/name",
                    "/responseElements/cluster/clusterName",
                ],
            );
            (name, parse_cloudtrail_call(detail, now)?, INITIAL_RECONCILE_DELAY)
        }
        ("aws.eks", kind)
            if ["EKS Cluster ", "EKS Managed Update ", "EKS Addon "]
                .iter()
                .any(|family| kind.starts_with(family)) =>
        {
            let arns = event
                .resources
                .iter()
                .flatten()
                .map(String::as_str)
                .chain(find_first_string(detail, &["/clusterArn"]));
            let name = arns
                .filter_map(parse_cluster_name)
                .next()
                .or(find_first_string(detail, &["/clusterName"]));
            (
                name,
                ReconcileReason::Event,
                if kind.ends_with(" Started") {
                    INITIAL_RECONCILE_DELAY
                } else {
                    SignedDuration::ZERO
                },
            )
        }
        (source, kind) => {
            return Err(format!("{kind:.100} from {source:.100} is not about a cluster's add-ons"));
        }
    };
    let cluster = ClusterArn::new(
        &allowed_accounts.partition,
        scope.clone(),
        name.ok_or("it names no cluster")?,
    )
    .map_err(|error| error.to_string())?;
    Ok(ParsedEvent { scope, reconcile_request: Some((cluster, cause)), delay })
}

fn parse_cloudtrail_call(detail: &Value, now: Timestamp) -> Result<ReconcileReason, String> {
    let name = find_first_string(detail, &["/eventName"]).ok_or("it names no call")?;
    if find_first_string(detail, &["/eventSource"]) != Some("eks.amazonaws.com") {
        return Err(format!("{name:.100} was not a call to EKS"));
    }
    if let Some(code) = find_first_string(detail, &["/errorCode"]) {
        return Err(format!("EKS refused {name:.100} with {code:.100}"));
    }
    let update = match (name, find_first_string(detail, &["/responseElements/update/id"])) {
        ("CreateCluster", _) => None,
        ("UpdateClusterVersion", Some(id)) => Some(format!("{id:.100}")),
        ("UpdateClusterVersion" | "DeleteCluster", _) => return Ok(ReconcileReason::Event),
        _ => return Err(format!("{name:.100} neither creates, upgrades nor deletes a cluster")),
    };
    let who =
        ["arn", "invokedBy", "onBehalfOf/userId", "userName", "principalId", "accountId", "type"]
            .map(|field| format!("/userIdentity/{field}"));
    Ok(ReconcileReason::CloudTrail(CloudTrailCall {
        caller: format!(
            "{:.700}",
            find_first_string(detail, &who.each_ref().map(String::as_str)).unwrap_or("unknown")
        ),
        at: find_first_string(detail, &["/eventTime"])
            .and_then(|time| time.parse().ok())
            .unwrap_or(now),
        update,
    }))
}
