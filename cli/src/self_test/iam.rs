//! Checks that the template's IAM statements are sufficient for EKS.
//!
//! The statements are the session policy of an assumed role, so IAM evaluates real calls against
//! them and no role is created. A session may do only what both the role and that policy allow.

use addonkeeper_core::{arn::ClusterArn, step::list};
use addonkeeper_engine::{AwsErrorKind, Error};
use addonkeeper_sandbox::get_last_segment;
use anyhow::{Context, Result, bail, ensure};
use aws_sdk_eks::{
    Client,
    config::Credentials,
    types::{AccessScope, AccessScopeType, ResolveConflicts},
};
use serde_json::{Value, json};

use super::{
    addons::{KUBE_PROXY, send_update},
    probe::{CallFailure, CallResult, Probe, UpdateTarget, classify_failure},
};
use crate::exit::bad_input;

pub fn validate_role(cluster: &ClusterArn, role: &str) -> Result<String> {
    let prefix = format!("arn:{}:iam::{}:role/", cluster.partition(), cluster.account());
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "/_+=.@-".contains(c);
    match role.strip_prefix(&prefix) {
        Some(name) if !name.is_empty() && name.chars().all(is_allowed) => Ok(role.into()),
        _ => Err(bad_input(format!("--role takes a role of the cluster's account: {prefix}NAME"))),
    }
}

/// The reconcile role's EKS statements, split because a session policy is limited to 2,048
/// characters.
struct RoleStatements<'a> {
    probe: &'a Probe<'a>,
    role: &'a str,
    addons: Vec<Value>,
    access: Vec<Value>,
    pass_role: Vec<Value>,
}

impl<'a> RoleStatements<'a> {
    fn new(probe: &'a Probe<'a>) -> Result<Self> {
        let role = probe.role.as_deref().context("needs --role")?;
        let template = probe.load_template()?;
        let (template_role, properties) = template.resource("ReconcileRole")?;
        // The access entry statements contain the role's own ARN.
        let policies = properties["Policies"].to_string();
        let policies = policies
            .replace(template_role, "\0")
            .replace(get_last_segment(template_role), get_last_segment(role));
        let policies: Vec<Value> = serde_json::from_str(&policies.replace('\0', role))?;
        let mut role_statements =
            Self { probe, role, addons: vec![], access: vec![], pass_role: vec![] };
        let documents = policies.iter().map(|policy| &policy["PolicyDocument"]["Statement"]);
        for mut statement in documents.filter_map(Value::as_array).flatten().cloned() {
            statement.as_object_mut().map(|fields| fields.remove("Sid"));
            match statement["Action"].to_string() {
                action if action.contains("iam:PassRole") => {
                    // `check_pass_role` varies only iam:PassRole, so each session keeps
                    // iam:GetRole.
                    let mut get_role = statement.clone();
                    if let Some(actions) = get_role["Action"].as_array_mut() {
                        actions.retain(|action| action != "iam:PassRole");
                        role_statements.addons.push(get_role);
                    }
                    statement["Action"] = json!("iam:PassRole");
                    role_statements.pass_role.push(statement);
                }
                action if !action.contains("eks:") => {}
                action if action.contains("Access") => role_statements.access.push(statement),
                _ => role_statements.addons.push(statement),
            }
        }
        Ok(role_statements)
    }

    async fn assume_role(&self, statements: &[&[Value]]) -> Result<Client> {
        let policy = json!({ "Version": "2012-10-17", "Statement": statements.concat() });
        let request = (aws_sdk_sts::Client::new(&self.probe.config).assume_role())
            .role_arn(self.role)
            .role_session_name("addonkeeper-self-test")
            .policy(policy.to_string());
        let reply = request.send().await.map_err(Error::aws("AssumeRole"))?;
        let issued = reply.credentials.context("AssumeRole gave no credentials")?;
        let (key, token) = (issued.access_key_id, Some(issued.session_token));
        let credentials = Credentials::new(key, issued.secret_access_key, token, None, "self-test");
        let config = self.probe.eks.config().to_builder().credentials_provider(credentials);
        Ok(Client::from_conf(config.build()))
    }
}

/// IAM's message if it denied the call. A rejection by EKS means that IAM allowed it.
fn get_denial_message<T>(reply: &CallResult<T>) -> Result<Option<String>> {
    match reply {
        Ok(_) | Err(CallFailure { rejection_code: Some(_), .. }) => Ok(None),
        Err(CallFailure { error, .. }) if error.get_aws_kind() == Some(AwsErrorKind::Denied) => {
            Ok(Some(error.to_string()))
        }
        Err(CallFailure { error, .. }) => bail!("{error}"),
    }
}

/// IAM's message for each denied call, by call name.
#[derive(Default)]
struct DeniedCalls(serde_json::Map<String, Value>);

impl DeniedCalls {
    /// Returns whether the call succeeded.
    fn record_call<T>(&mut self, call: &str, reply: &CallResult<T>) -> Result<bool> {
        self.0.extend(get_denial_message(reply)?.map(|message| (call.into(), message.into())));
        Ok(reply.is_ok())
    }

    /// For a call that later calls depend on. A rejection is an error, since those would be
    /// untested.
    fn record_required_call<T>(&mut self, call: &str, reply: &CallResult<T>) -> Result<bool> {
        match reply {
            Err(CallFailure { error, rejection_code: Some(_) }) => bail!("{error}"),
            _ => self.record_call(call, reply),
        }
    }

    fn record(self, probe: &Probe, check: &str) {
        let answer = match self.0.is_empty() {
            true => "all allowed".into(),
            false => format!("denied: {}", list(self.0.keys())),
        };
        probe.record_finding(check, answer, self.0.into());
    }
}

pub async fn check_addon_calls(probe: &Probe<'_>) -> Result<()> {
    let (role_statements, live) = (RoleStatements::new(probe)?, probe.managed(KUBE_PROXY).await?);
    let (eks, cluster) =
        (&role_statements.assume_role(&[&role_statements.addons]).await?, probe.arn.name());
    let mut denied = DeniedCalls::default();
    macro_rules! read {
        ($call:literal, $request:expr) => {
            denied.record_call($call, &$request.send().await.map_err(classify_failure($call)))?
        };
    }
    let addon = |name: &str| eks.describe_addon().cluster_name(cluster).addon_name(name);
    read!("DescribeCluster", eks.describe_cluster().name(cluster));
    read!("DescribeAddon", addon(KUBE_PROXY.as_str()));
    read!("DescribeAddon of an absent add-on", addon("no-such-add-on"));
    read!("DescribeAddonVersions", eks.describe_addon_versions().addon_name(KUBE_PROXY.as_str()));
    read!("ListUpdates", eks.list_updates().name(cluster));
    read!(
        "ListUpdates of an add-on",
        eks.list_updates().name(cluster).addon_name(KUBE_PROXY.as_str())
    );
    read!("ListNodegroups", eks.list_nodegroups().cluster_name(cluster));
    read!("ListFargateProfiles", eks.list_fargate_profiles().cluster_name(cluster));
    if let Some(group) =
        probe.read_cluster().await?.list_node_groups().await?.iter().flatten().next()
    {
        let request = eks.describe_nodegroup().cluster_name(cluster).nodegroup_name(&group.name);
        read!("DescribeNodegroup", request);
    }

    let update = send_update(probe.build_update_request(eks, KUBE_PROXY, &live)).await;
    denied.record_required_call("UpdateAddon", &update)?;
    if let Ok(id) = &update {
        let target = UpdateTarget::Addon(KUBE_PROXY.as_str());
        denied.record_call("DescribeUpdate", &probe.describe_update(eks, target, id).await)?;
    }
    probe.wait_for_update(&update).await?;
    probe.wait_until_quiescent(KUBE_PROXY).await?;
    if denied.record_required_call("DeleteAddon", &probe.detach(eks, KUBE_PROXY).await)? {
        probe.wait_until_quiescent(KUBE_PROXY).await?;
        let created =
            probe.create_addon(eks, KUBE_PROXY, Some(live.version), ResolveConflicts::Overwrite);
        denied.record_required_call("CreateAddon", &created.await)?;
    }
    denied.record(probe, "add-on calls with the stack's statements");
    Ok(())
}

pub async fn check_pass_role(probe: &Probe<'_>) -> Result<()> {
    let role_statements = RoleStatements::new(probe)?;
    let mut conditional = role_statements.pass_role.clone();
    for statement in &mut conditional {
        statement["Condition"] =
            json!({ "StringEquals": { "iam:PassedToService": "eks.amazonaws.com" } });
    }
    for (check, statements) in [
        ("passing a role without iam:PassRole", &Vec::new()),
        ("passing a role if iam:PassedToService is eks.amazonaws.com", &conditional),
        ("passing a role with the stack's statement", &role_statements.pass_role),
    ] {
        let live = probe.managed(KUBE_PROXY).await?;
        let eks = role_statements.assume_role(&[&role_statements.addons, statements]).await?;
        let reply = send_update(
            probe
                .build_update_request(&eks, KUBE_PROXY, &live)
                .service_account_role_arn(role_statements.role),
        )
        .await;
        let denial = get_denial_message(&reply)?;
        let answer = match (&denial, &reply) {
            // The engine identifies this denial by the action name.
            (Some(message), _) if message.contains("iam:PassRole") => "denied, naming iam:PassRole",
            (Some(_), _) => "denied",
            (None, Ok(_)) => "allowed",
            (None, Err(CallFailure { error, .. })) => bail!("{error}"),
        };
        probe.record_finding(check, answer, json!(denial));
        probe.wait_for_update(&reply).await?;
    }

    let live = probe.managed(KUBE_PROXY).await?;
    ensure!(live.settings.role.is_some(), "kube-proxy could not be given a role");
    let request_without_role = probe
        .build_update_request(&probe.eks, KUBE_PROXY, &live)
        .set_service_account_role_arn(None);
    let status = probe
        .wait_for_final_status(
            UpdateTarget::Addon(KUBE_PROXY.as_str()),
            &send_update(request_without_role).await?,
        )
        .await?;
    let answer = probe.managed(KUBE_PROXY).await?.settings.role.map_or("dropped", |_| "kept");
    probe.record_finding(
        "a role that UpdateAddon leaves out",
        answer,
        json!({ "update": status.as_str() }),
    );
    Ok(())
}

/// Makes the calls of `KubernetesAccess: grant`. Adds the entry to `leftovers` if it cannot be
/// deleted.
pub async fn check_access_entry(probe: &Probe<'_>, leftovers: &mut Vec<String>) -> Result<()> {
    let role_statements = RoleStatements::new(probe)?;
    let (cluster, role) = (probe.arn.name(), role_statements.role);
    let existing = probe.eks.describe_access_entry().cluster_name(cluster).principal_arn(role);
    match existing.send().await.map_err(Error::aws("DescribeAccessEntry")) {
        Err(error) if error.get_aws_kind() == Some(AwsErrorKind::NotFound) => {}
        Err(error) => bail!(error),
        Ok(_) => {
            bail!("{role} has an access entry already, which is not the self-test's to change")
        }
    }
    let eks = role_statements.assume_role(&[&role_statements.access]).await?;
    let denied = grant_access(&eks, &probe.arn, role).await;
    let delete = probe.eks.delete_access_entry().cluster_name(cluster).principal_arn(role);
    let deleted = delete.send().await.map_err(Error::aws("DeleteAccessEntry"));
    if let Some(error) =
        deleted.err().filter(|error| error.get_aws_kind() != Some(AwsErrorKind::NotFound))
    {
        leftovers.push(format!("the access entry of {role} may still exist: {error}"));
    }

    denied?.record(probe, "access entry calls with the stack's statements");
    Ok(())
}

async fn grant_access(eks: &Client, arn: &ClusterArn, role: &str) -> Result<DeniedCalls> {
    let (mut denied, cluster) = (DeniedCalls::default(), arn.name());
    let create = eks.create_access_entry().cluster_name(cluster).principal_arn(role);
    let created =
        create.r#type("STANDARD").send().await.map_err(classify_failure("CreateAccessEntry"));
    if !denied.record_required_call("CreateAccessEntry", &created)? {
        return Ok(denied);
    }
    let policy = |name| format!("arn:{}:eks::aws:cluster-access-policy/{name}", arn.partition());
    let (edit, scope) = ("AmazonEKSEditPolicy", AccessScope::builder);
    for (name, scope) in [
        ("AmazonEKSViewPolicy", scope().r#type(AccessScopeType::Cluster)),
        (edit, scope().r#type(AccessScopeType::Namespace).namespaces("kube-system")),
    ] {
        let request = (eks.associate_access_policy().cluster_name(cluster).principal_arn(role))
            .policy_arn(policy(name))
            .access_scope(scope.build());
        let reply = request.send().await.map_err(classify_failure("AssociateAccessPolicy"));
        denied.record_required_call(&format!("AssociateAccessPolicy {name}"), &reply)?;
    }
    let request = eks.disassociate_access_policy().cluster_name(cluster).principal_arn(role);
    let reply = request.policy_arn(policy(edit)).send().await;
    denied.record_call(
        "DisassociateAccessPolicy",
        &reply.map_err(classify_failure("DisassociateAccessPolicy")),
    )?;
    Ok(denied)
}
