//! A stack's settings. Each is one of its outputs, and a variable of its functions.

use std::collections::BTreeSet;

use addonkeeper_core::{
    arn::{AllowedAccounts, Scope},
    fleet::ConcurrencyLimits,
};

use crate::error::{Error, Result};

#[derive(Debug, Clone)]
pub struct Settings {
    pub stack_name: String,
    pub policy_table: String,
    pub state_table: String,
    pub audit_table: String,
    pub work_queue_url: String,
    pub sweep_queue_url: String,
    pub event_bus_name: String,
    pub reconcile_role_arn: String,
    pub hub_account: String,
    pub allowed_accounts: AllowedAccounts,
    pub regions: Vec<String>,
    pub member_role_name: String,
    pub kubernetes_access: KubernetesAccess,
    pub read_only: bool,
    pub limits: ConcurrencyLimits,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum KubernetesAccess {
    Grant,
    Provided,
    None,
}

impl Settings {
    /// From a function's variables, where `PolicyTable` is `ADDONKEEPER_POLICY_TABLE`.
    pub fn from_environment(variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        Self::from_outputs(|name| {
            let words = name.chars().flat_map(|c| {
                [c.is_ascii_uppercase().then_some('_'), Some(c.to_ascii_uppercase())]
            });
            variable(&format!("ADDONKEEPER{}", words.flatten().collect::<String>()))
        })
    }

    pub fn from_outputs(output: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let optional = |name: &str| output(name).filter(|value| !value.trim().is_empty());
        let text = |name: &str| {
            optional(name)
                .ok_or_else(|| Error::Input(format!("the stack setting {name} is missing")))
        };
        let list = |name: &str| -> Vec<String> {
            optional(name)
                .iter()
                .flat_map(|list| list.split(','))
                .map(|entry| entry.trim().to_owned())
                .collect()
        };
        fn parse_setting<T: std::str::FromStr>(
            name: &str,
            text: &dyn Fn(&str) -> Result<String>,
        ) -> Result<T> {
            let value = text(name)?;
            value
                .parse()
                .map_err(|_| Error::Input(format!("the stack setting {name} cannot be {value:?}")))
        }

        let reconcile_role_arn = text("ReconcileRoleArn")?;
        let ["arn", partition, "iam", "", hub_account, _] =
            reconcile_role_arn.splitn(6, ':').collect::<Vec<_>>()[..]
        else {
            return Err(Error::Input(format!(
                "the stack setting ReconcileRoleArn cannot be {reconcile_role_arn:?}"
            )));
        };
        Ok(Self {
            stack_name: text("StackName")?,
            policy_table: text("PolicyTable")?,
            state_table: text("StateTable")?,
            audit_table: text("AuditTable")?,
            work_queue_url: text("WorkQueueUrl")?,
            sweep_queue_url: text("SweepQueueUrl")?,
            event_bus_name: text("EventBusName")?,
            allowed_accounts: AllowedAccounts {
                partition: partition.into(),
                accounts: list("MemberAccounts").into_iter().chain([hub_account.into()]).collect(),
                organization: optional("OrganizationId").is_some(),
            },
            hub_account: hub_account.into(),
            regions: list("Regions"),
            member_role_name: text("MemberRoleName")?,
            kubernetes_access: parse_setting("KubernetesAccess", &text)?,
            read_only: parse_setting("ReadOnly", &text)?,
            limits: ConcurrencyLimits {
                changing: parse_setting("MaxChanging", &text)?,
                unproven: parse_setting("MaxUnproven", &text)?,
            },
            reconcile_role_arn,
        })
    }

    /// The role that acts on the clusters of `account`.
    pub fn get_role_arn(&self, account: &str) -> String {
        if account == self.hub_account {
            return self.reconcile_role_arn.clone();
        }
        format!(
            "arn:{}:iam::{account}:role/{}",
            self.allowed_accounts.partition, self.member_role_name
        )
    }

    /// Every listed account in every listed region, and in the stack's own.
    pub fn list_configured_scopes(&self, own_region: &str) -> Result<BTreeSet<Scope>> {
        let regions = || self.regions.iter().map(String::as_str).chain([own_region]);
        let pairs = self
            .allowed_accounts
            .accounts
            .iter()
            .flat_map(|account| regions().map(|region| Scope::new(account, region)));
        Ok(pairs.collect::<Result<_, _>>()?)
    }
}
