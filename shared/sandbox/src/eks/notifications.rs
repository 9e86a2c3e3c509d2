//! The events that EKS and CloudTrail send about a cluster.

use serde_json::{Value, json};

use super::{Actor, ControlPlane, cluster::Cluster};
use crate::{ApiError, arn::AccountRegion, clock::format_whole_seconds, services::events::Event};

impl ControlPlane {
    /// One of EKS's own events. AWS documents little of their `detail`, so little is in it.
    pub(super) fn emit_event(&self, cluster: &Cluster, detail_type: &str, detail: Value) {
        self.emit_resource_event(cluster, &cluster.arn, detail_type, detail);
    }

    pub(super) fn emit_resource_event(
        &self,
        cluster: &Cluster,
        resource: &str,
        detail_type: &str,
        detail: Value,
    ) {
        if self.cloud.delivery.native {
            let event =
                Event { source: "aws.eks", detail_type, resources: json!([resource]), detail };
            self.cloud.emit(&cluster.location, event);
        }
    }

    /// CloudTrail's record of a call, accepted or not.
    pub(super) fn emit_cloud_trail_event(
        &self,
        cluster: &Cluster,
        actor: Actor,
        operation: &str,
        request: Value,
        reply: Result<&Value, &ApiError>,
    ) {
        if let Some(identity) = build_user_identity(actor, &cluster.location) {
            self.emit_cloud_trail_event_as(&cluster.location, identity, operation, request, reply);
        }
    }

    pub(super) fn emit_cloud_trail_event_as(
        &self,
        location: &AccountRegion,
        identity: Value,
        operation: &str,
        request: Value,
        reply: Result<&Value, &ApiError>,
    ) {
        if !self.cloud.delivery.cloud_trail {
            return;
        }
        let id = |what| {
            crate::rng::derive_uuid(
                self.cloud.seed,
                (what, location, operation, &request, self.now()),
            )
        };
        let source = identity["invokedBy"].as_str().unwrap_or("192.0.2.1");
        let detail = crate::json::remove_nulls(json!({
            "eventVersion": "1.11",
            "eventTime": format_whole_seconds(self.now()),
            "eventSource": "eks.amazonaws.com",
            "eventName": operation,
            "awsRegion": location.region,
            "sourceIPAddress": source,
            "userIdentity": identity,
            "errorCode": reply.err().map(|api_error| &api_error.code),
            "requestParameters": request,
            "responseElements": reply.map_or_else(|api_error| json!({ "message": api_error.message }), Value::clone),
            "requestID": id("request"),
            "eventID": id("event"),
            "readOnly": false,
            "eventType": "AwsApiCall",
            "managementEvent": true,
            "recipientAccountId": location.account,
            "eventCategory": "Management",
        }));
        let detail_type = "AWS API Call via CloudTrail";
        self.cloud
            .emit(location, Event { source: "aws.eks", detail_type, resources: json!([]), detail });
    }
}

pub(super) fn build_role_identity(account: &str, session_arn: &str, role_arn: &str) -> Value {
    json!({
        "type": "AssumedRole",
        "accountId": account,
        "arn": session_arn,
        "sessionContext": { "sessionIssuer": { "type": "Role", "accountId": account, "arn": role_arn } },
    })
}

fn build_user_identity(actor: Actor, location: &AccountRegion) -> Option<Value> {
    let account = &location.account;
    let session = |role: &str, session: &str| {
        let arn = location.arn("sts", format_args!("assumed-role/{role}/{session}"));
        build_role_identity(account, &arn, &location.arn("iam", format_args!("role/{role}")))
    };
    Some(match actor {
        Actor::Role => session("platform", "terraform"),
        Actor::Oidc => {
            let mut identity = session("pipeline", "deploy");
            let provider = location.arn("iam", "oidc-provider/ci.example.com");
            identity["sessionContext"]["webIdFederationData"] =
                json!({ "federatedProvider": provider, "attributes": {} });
            identity
        }
        Actor::User => json!({
            "type": "IAMUser", "accountId": account, "arn": location.arn("iam", "user/operator"), "userName": "operator",
        }),
        Actor::Root => json!({
            "type": "Root", "accountId": account, "arn": location.arn("iam", "root"),
            "sessionContext": { "sessionIssuer": {}, "webIdFederationData": {} },
        }),
        Actor::Service => {
            json!({ "type": "AWSService", "invokedBy": "cloudformation.amazonaws.com" })
        }
        Actor::Eks => return None,
    })
}
