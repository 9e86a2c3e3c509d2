//! STS and IAM.

use crate::{
    ApiError,
    arn::parse_account,
    clock::{format_whole_seconds, seconds},
    cloud::Cloud,
    identity::{Identity, SECRET_ACCESS_KEY},
    json::number,
    stack::{Permission, Policy, Role},
    wire::{Reply, Request, format_element},
};

pub(crate) fn serve(cloud: &Cloud, request: &mut Request) -> Result<Reply, ApiError> {
    let result = match request.operation.as_str() {
        "GetCallerIdentity" => {
            let caller = &request.caller;
            format_element("Account", &caller.account)
                + &format_element("Arn", &caller.arn)
                + &format_element("UserId", "SANDBOX")
        }
        "AssumeRole" => assume_role(cloud, request)?,
        "SimulatePrincipalPolicy" => simulate(cloud, request)?,
        _ => return Err(request.unknown()),
    };
    Ok(Reply::query(request, result))
}

fn assume_role(cloud: &Cloud, request: &mut Request) -> Result<String, ApiError> {
    let (arn, session) =
        (request.text("RoleArn").to_owned(), request.text("RoleSessionName").to_owned());
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_+=,.@-".contains(c);
    if !(2..=64).contains(&session.len()) || !session.chars().all(is_allowed) {
        return Err(ApiError::new(
            400,
            "ValidationError",
            "roleSessionName must match [\\w+=,.@-]{2,64}",
        ));
    }
    let lifetime = number(&request.input["DurationSeconds"]).unwrap_or(3600);
    if !(900..=3600).contains(&lifetime) {
        return Err(ApiError::new(
            400,
            "ValidationError",
            "DurationSeconds must be from 900 to 3600",
        ));
    }
    let permission = Permission::new("sts:AssumeRole", &arn)
        .with("sts:RoleSessionName", [&session])
        .with("aws:ResourceOrgID", cloud.stack.get_organization(parse_account(&arn)));
    request.require(permission.clone())?;
    // A role that does not exist gets the same error as one that does not trust the caller.
    let role = match request.optional("Policy") {
        Some(policy) => build_scoped_administrator_role(request, &arn, policy)?,
        None => cloud.stack.role(&arn)?,
    };
    let role = role.ok_or_else(|| request.denied(&permission))?;
    if request.caller.policy.is_some() {
        let trusted = role.trust.allows(&request.caller.add_caller_context(permission.clone()));
        request.grants.push(trusted.ok_or_else(|| request.denied(&permission))?);
    }

    let expires = cloud.clock.now() + seconds(lifetime);
    let identity = Identity::of_role(&cloud.stack, &role, &session, request.caller.process.clone());
    let user = format_element("Arn", &identity.arn)
        + &format_element("AssumedRoleId", format!("SANDBOX:{session}"));
    let key = cloud.keys.lock().issue(Identity { expires: Some(expires), ..identity });
    let credentials = [
        format_element("AccessKeyId", key),
        format_element("SecretAccessKey", SECRET_ACCESS_KEY),
        format_element("SessionToken", "sandbox"),
        format_element("Expiration", format_whole_seconds(expires)),
    ];
    Ok(format!(
        "<Credentials>{}</Credentials><AssumedRoleUser>{user}</AssumedRoleUser>",
        credentials.concat()
    ))
}

/// Each account has a role `administrator` that may do anything, so a session of it may do just
/// what its session policy allows. No other role takes a session policy here.
fn build_scoped_administrator_role(
    request: &Request,
    arn: &str,
    policy: &str,
) -> Result<Option<Role>, ApiError> {
    if policy.len() > 2048 {
        let message = "policy must have length less than or equal to 2048";
        return Err(ApiError::new(400, "ValidationError", message));
    }
    let document = serde_json::from_str(policy).ok();
    let policy = document.and_then(|document| Policy::new("session", [&document], &[]).ok());
    let malformed = || ApiError::new(400, "MalformedPolicyDocument", "The policy is not valid.");
    let (policy, trust) = (policy.ok_or_else(malformed)?, Policy::new("session", [], &[])?);
    let role = Role { arn: arn.into(), policy: policy.into(), trust: trust.into() };
    Ok((arn == request.location.arn("iam", "role/administrator")).then_some(role))
}

fn simulate(cloud: &Cloud, request: &mut Request) -> Result<String, ApiError> {
    let arn = request.text("PolicySourceArn").to_owned();
    request.require(Permission::new(request.action(), &arn))?;
    let subject = match cloud.stack.role(&arn)? {
        Some(role) => Identity::of_role(&cloud.stack, &role, "simulation", None),
        None if arn == request.caller.principal => Identity::clone(&request.caller),
        None => return Err(ApiError::new(404, "NoSuchEntity", format!("{arn} cannot be found."))),
    };
    let resources =
        Some(request.get_numbered_list("ResourceArns.member")).filter(|given| !given.is_empty());
    let mut results = String::new();
    for action in request.get_numbered_list("ActionNames.member") {
        for resource in resources.as_deref().unwrap_or(&["*"]) {
            let mut permission = subject.add_caller_context(Permission::new(action, *resource));
            for entry in (1..).map(|index| format!("ContextEntries.member.{index}")) {
                let Some(key) = request.optional(&format!("{entry}.ContextKeyName")) else { break };
                permission = permission.with(
                    key.to_owned(),
                    request.get_numbered_list(&format!("{entry}.ContextKeyValues.member")),
                );
            }
            let decision = match &subject.policy {
                Some(policy) if policy.denies(&permission) => "explicitDeny",
                Some(policy) if policy.allows(&permission).is_none() => "implicitDeny",
                _ => "allowed",
            };
            let fields = [
                ("EvalActionName", action),
                ("EvalResourceName", resource),
                ("EvalDecision", decision),
            ];
            results += &format!(
                "<member>{}</member>",
                fields.map(|(name, text)| format_element(name, text)).concat()
            );
        }
    }
    Ok(format!("<IsTruncated>false</IsTruncated><EvaluationResults>{results}</EvaluationResults>"))
}
