//! The size quotas that AWS enforces at deployment.

use serde_json::Value;

use super::Resource;
use crate::{Error, json::list};

pub(super) fn check(Resource { id, kind, name, properties, .. }: &Resource) -> Result<(), Error> {
    let size = |value: &Value| value.to_string().len();
    let at_most = |what: &str, size: usize, limit: usize| match size <= limit {
        true => Ok(()),
        false => {
            Err(Error::Template(format!("{id} has {size} characters of {what}, over {limit}")))
        }
    };
    match kind.as_str() {
        "AWS::IAM::Role" => {
            let policies = list(&properties["Policies"]).iter();
            let total = policies.map(|policy| size(&policy["PolicyDocument"])).sum();
            // CloudFormation shortens a name that it generates.
            let named = if properties["RoleName"].is_null() { 0 } else { name.len() };
            at_most("name", named, 64).and(at_most("inline policy", total, 10_240))
        }
        "AWS::Lambda::Function" => {
            at_most("variables", size(&properties["Environment"]["Variables"]), 4096)
        }
        "AWS::Events::EventBus" => at_most("policy", size(&properties["Policy"]), 10_240),
        _ => Ok(()),
    }
}
