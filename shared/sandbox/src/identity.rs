//! Access keys and their IAM identities.

use std::{collections::HashMap, sync::Arc};

use jiff::Timestamp;
use tokio::sync::watch;

use crate::{
    Error, Function,
    arn::{AccountRegion, get_last_segment, parse_account},
    stack::{Permission, Policy, Role, Stack},
};

/// The secret of every key that the sandbox issues. It protects nothing, so all keys share it.
pub const SECRET_ACCESS_KEY: &str = "sandbox";

#[derive(Clone)]
pub(crate) struct Identity {
    pub secret: String,
    pub account: String,
    pub organization: Option<String>,
    /// The IAM role or user.
    pub principal: String,
    /// The ARN that GetCallerIdentity returns.
    pub arn: String,
    /// An administrator has none, and may do anything.
    pub policy: Option<Arc<Policy>>,
    /// The function's instance, also when it has assumed another role.
    pub process: Option<Process>,
    pub expires: Option<Timestamp>,
}

#[derive(Clone)]
pub(crate) struct Process {
    pub function: Function,
    pub killed: watch::Sender<bool>,
}

impl Identity {
    pub fn administrator(stack: &Stack, location: &AccountRegion) -> Self {
        let arn = location.arn("iam", "user/administrator");
        Self {
            secret: SECRET_ACCESS_KEY.into(),
            account: location.account.clone(),
            organization: stack.get_organization(&location.account).map(str::to_owned),
            principal: arn.clone(),
            arn,
            policy: None,
            process: None,
            expires: None,
        }
    }

    pub fn of_role(stack: &Stack, role: &Role, session: &str, process: Option<Process>) -> Self {
        let location = AccountRegion::new(parse_account(&role.arn), &stack.location.region);
        Self {
            principal: role.arn.clone(),
            arn: location
                .arn("sts", format_args!("assumed-role/{}/{session}", get_last_segment(&role.arn))),
            policy: Some(role.policy.clone()),
            process,
            ..Self::administrator(stack, &location)
        }
    }

    pub fn of_function(stack: &Stack, function: Function) -> Result<Self, Error> {
        let (resource, role) = stack.function(function)?;
        let process = Process { function, killed: watch::Sender::new(false) };
        Ok(Self::of_role(stack, &role, &resource.name, Some(process)))
    }

    /// Adds the condition keys that come from the caller.
    pub fn add_caller_context(&self, permission: Permission) -> Permission {
        let owner =
            Some(parse_account(&permission.resource).to_owned()).filter(|owner| !owner.is_empty());
        permission
            .with("aws:PrincipalArn", [&self.principal])
            .with("aws:PrincipalAccount", [&self.account])
            .with("aws:PrincipalOrgID", &self.organization)
            .with("aws:ResourceAccount", owner)
    }

    pub fn function(&self) -> Option<Function> {
        self.process.as_ref().map(|process| process.function)
    }
}

#[derive(Default)]
pub(crate) struct AccessKeys(HashMap<String, Arc<Identity>>);

impl AccessKeys {
    pub fn issue(&mut self, identity: Identity) -> String {
        let key = format!("SANDBOX{:013}", self.0.len() + 1);
        self.admit(&key, identity);
        key
    }

    pub fn admit(&mut self, key: &str, identity: Identity) {
        self.0.insert(key.into(), identity.into());
    }

    pub fn find(&self, key: &str) -> Option<Arc<Identity>> {
        self.0.get(key).cloned()
    }
}
