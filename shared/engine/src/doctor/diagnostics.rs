//! The function's side of `doctor`: read-only checks of the access that a run needs.

use std::collections::BTreeSet;

use addonkeeper_core::{
    addon::Addon,
    arn::{ClusterArn, Scope},
    inventory::NoAccessKind,
    message::{DiagnosticRequest, ReconcileRequest},
    policy::{Action, AddonPolicy, PolicyResolution, SelfManaged},
    step::list,
};
use jiff::SignedDuration;
use serde::Deserialize;

use super::check::{CheckStatus, DiagnosticResponse, Topic, get_response_scope};
use crate::{
    aws::{
        client::Session,
        identity::open_session,
        signed::{Query, send_query},
    },
    engine::Engine,
    error::{AwsErrorKind, Error, Result},
    kubernetes::{cni::read_daemons, details::read_details},
    observe::{
        addons::describe_addon,
        client::ClusterClient,
        cluster::{Phase, describe_cluster},
    },
    settings::KubernetesAccess,
    store::{
        commit::commit_writes,
        item::{VersionedItem, build_put},
        policies::load_policies,
        state::load_cluster_state,
    },
};

const RESPONSE_TTL: SignedDuration = SignedDuration::from_hours(24);

/// A throttle says nothing about permissions, so the request is retried for this long.
const THROTTLE_TIMEOUT: SignedDuration = SignedDuration::from_mins(2);
const THROTTLE_DELAY: SignedDuration = SignedDuration::from_secs(5);

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Simulated {
    simulate_principal_policy_result: Simulation,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Simulation {
    evaluation_results: Evaluations,
}

#[derive(Deserialize)]
struct Evaluations {
    member: Evaluation,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Evaluation {
    eval_decision: String,
}

pub(super) async fn list_cluster_names(session: &Session) -> Result<Vec<String>> {
    let names = session.eks.list_clusters().into_paginator().items().send();
    names.try_collect().await.map_err(Error::aws("ListClusters"))
}

/// IAM's decision: `allowed`, `implicitDeny` or `explicitDeny`.
async fn simulate_pass_role(session: &Session, principal: &str, role: &str) -> Result<String> {
    let parameters = &[
        ("PolicySourceArn", principal),
        ("ActionNames.member.1", "iam:PassRole"),
        ("ResourceArns.member.1", role),
        ("ContextEntries.member.1.ContextKeyName", "iam:PassedToService"),
        ("ContextEntries.member.1.ContextKeyType", "string"),
        ("ContextEntries.member.1.ContextKeyValues.member.1", "eks.amazonaws.com"),
    ];
    let (service, action, version) = ("iam", "SimulatePrincipalPolicy", "2010-05-08");
    let reply: Simulated =
        send_query(session, Query { service, action, version, parameters }).await?;
    Ok(reply.simulate_principal_policy_result.evaluation_results.member.eval_decision)
}

pub(crate) async fn run_diagnostics(
    engine: &Engine,
    reconcile_request: &ReconcileRequest,
    request: DiagnosticRequest,
) -> Result<()> {
    let arn = &reconcile_request.cluster;
    let mut response;
    let result = if request.of_scope {
        response = DiagnosticResponse::new(arn.scope());
        check_scope(engine, arn.scope(), &mut response).await
    } else {
        response = DiagnosticResponse::new(arn);
        check_cluster(engine, arn, &mut response).await
    };
    if let Err(error) = result {
        if error.get_aws_kind() == Some(AwsErrorKind::Throttled)
            && engine.now() < reconcile_request.due + THROTTLE_TIMEOUT
        {
            return engine
                .require_stack()?
                .queues
                .enqueue_requests(std::slice::from_ref(reconcile_request), THROTTLE_DELAY)
                .await;
        }
        let (topic, remediation) = get_remediation(&error);
        response.add(topic, CheckStatus::Failed, format!("{error}. {remediation}"));
    }
    let item =
        VersionedItem::new(get_response_scope(request.checkup), response.subject.clone(), response);
    let item = VersionedItem { expires_at: Some(engine.now() + RESPONSE_TTL), ..item };
    commit_writes(&engine.store, build_put(&engine.store, &item)?).await
}

async fn check_scope(
    engine: &Engine,
    scope: &Scope,
    response: &mut DiagnosticResponse,
) -> Result<()> {
    let settings = &engine.require_stack()?.settings;
    let (session, role) =
        (open_session(engine, scope, "doctor").await?, settings.get_role_arn(scope.account()));
    if scope.account() == settings.hub_account {
        response.add(Topic::AssumeRole, CheckStatus::Ok, format!("The function runs as {role}."));
    } else {
        response.add(Topic::AssumeRole, CheckStatus::Ok, format!("The function assumed {role}."));
        response.clusters = list_cluster_names(&session).await?;
    }
    Ok(())
}

async fn check_cluster(
    engine: &Engine,
    arn: &ClusterArn,
    response: &mut DiagnosticResponse,
) -> Result<()> {
    let session = open_session(engine, arn.scope(), "doctor").await?;
    let description = match describe_cluster(&session, arn).await? {
        Some(description) if description.phase != Phase::Terminating => description,
        _ => {
            let message = "EKS has no such cluster, or it is being deleted. Check its name.";
            response.add(Topic::Eks, CheckStatus::Warning, message);
            return Ok(());
        }
    };
    let desired = match load_policies(engine, arn).await?.resolution {
        PolicyResolution::Valid(policy) => {
            response.add(
                Topic::Policy,
                CheckStatus::Ok,
                format!("From {}.", list(&policy.sources)),
            );
            Some(policy.addons)
        }
        PolicyResolution::NoPolicy => {
            let message = "No policy covers it, so it is never changed. Add an item for the cluster, its account or `default`.";
            response.add(Topic::Policy, CheckStatus::Warning, message);
            None
        }
        PolicyResolution::Invalid(problems) => {
            response.add(Topic::Policy, CheckStatus::Failed, list(problems));
            None
        }
    };
    let defaults = || Addon::DEFAULTS.map(|addon| (addon, AddonPolicy::default())).into();
    let (client, mut unmanaged) =
        (ClusterClient::new(engine, arn, session, &description), Vec::new());
    let mut roles = Vec::new();
    for (addon, desired) in desired.unwrap_or_else(defaults) {
        if desired.action == Action::Skip {
            continue;
        }
        let live = match describe_addon(&client.session, arn, &addon).await? {
            Some(managed) => managed.settings.role,
            None if !addon.is_default() => continue,
            None => {
                unmanaged.push(addon.clone());
                find_adopted_role(&client, &addon, &desired).await
            }
        };
        let is_sent = matches!(desired.action, Action::Sync | Action::Ensure);
        // An adoption and a revert send the live role, even where the policy names another.
        let addon_roles =
            BTreeSet::from_iter(desired.service_account_role_arn.into_iter().chain(live));
        roles.extend(addon_roles.into_iter().filter(|_| is_sent).map(|role| (addon.clone(), role)));
    }
    check_roles(&client, &roles, response).await?;
    check_kubernetes(&client, &unmanaged, response).await
}

fn get_remediation(error: &Error) -> (Topic, &'static str) {
    match error {
        Error::Aws { operation: "AssumeRole", kind: AwsErrorKind::Denied, .. } => (
            Topic::AssumeRole,
            "Deploy infra/member.yaml in that account, with this stack's account, region, name and MemberRoleName.",
        ),
        Error::Aws { kind: AwsErrorKind::Denied, .. } => (
            Topic::Eks,
            "Update the stack that holds the role, and look for a service control policy or a permissions boundary that denies the call.",
        ),
        _ => (Topic::Function, "If it happens again, check the function's network path to AWS."),
    }
}

/// The role that an adoption would copy from the ServiceAccount.
async fn find_adopted_role(
    client: &ClusterClient<'_>,
    addon: &Addon,
    desired: &AddonPolicy,
) -> Option<String> {
    if desired.self_managed != SelfManaged::Adopt {
        return None;
    }
    read_details(&client.kubernetes, &client.session, addon).await.ok()?.role
}

async fn check_roles(
    client: &ClusterClient<'_>,
    roles: &[(Addon, String)],
    response: &mut DiagnosticResponse,
) -> Result<()> {
    let settings = &client.engine.require_stack()?.settings;
    if roles.is_empty() {
        response.add(Topic::PassRole, CheckStatus::Ok, "No role was found that a run would pass.");
    }
    for (addon, role) in roles {
        let decision =
            simulate_pass_role(&client.session, &settings.get_role_arn(client.arn.account()), role)
                .await;
        let (verdict, found) = match decision.as_deref() {
            Ok("allowed") => (CheckStatus::Ok, "may be passed.".into()),
            Ok(_) if settings.read_only => (
                CheckStatus::Warning,
                "may not be passed while the stack is ReadOnly. Put it in PassableRoles before turning that off.".into(),
            ),
            Ok("explicitDeny") => (
                CheckStatus::Failed,
                "is denied outright. Find the policy or permissions boundary that denies iam:PassRole.".into(),
            ),
            Ok(_) => (
                CheckStatus::Failed,
                "may not be passed. Add it to PassableRoles in this account's stack.".into(),
            ),
            Err(error) if error.get_aws_kind() == Some(AwsErrorKind::Throttled) => return Err(error.clone()),
            Err(error) => (
                CheckStatus::Warning,
                format!("could not be checked ({error}). Compare it with PassableRoles by hand."),
            ),
        };
        response.add(Topic::PassRole, verdict, format!("{addon}'s role {role} {found}"));
    }
    Ok(())
}

async fn check_kubernetes(
    client: &ClusterClient<'_>,
    unmanaged: &[Addon],
    response: &mut DiagnosticResponse,
) -> Result<()> {
    let engine = client.engine;
    let Err(no_access) = read_daemons(&client.kubernetes, &client.session).await else {
        response.add(
            Topic::Kubernetes,
            CheckStatus::Ok,
            "The API server answers, and can be read.",
        );
        return Ok(());
    };
    let has_entry = load_cluster_state(&engine.store, client.arn).await?.value.history.access_entry;
    let is_off = engine.require_stack()?.settings.kubernetes_access == KubernetesAccess::None;
    let (verdict, message) = match unmanaged {
        _ if no_access.kind == NoAccessKind::Denied && client.kubernetes.can_grant && !has_entry => (
            CheckStatus::Warning,
            "The API server answers, and the stack has no access entry yet. It makes one in its first enforced run.".into(),
        ),
        [] => (
            CheckStatus::Warning,
            format!("{} Until then its managed add-ons are synced, but not verified.", no_access.message),
        ),
        _ => (
            if is_off { CheckStatus::Warning } else { CheckStatus::Failed },
            format!("{} Until then these cannot be seen: {}.", no_access.message, list(unmanaged)),
        ),
    };
    response.add(Topic::Kubernetes, verdict, message);
    Ok(())
}
