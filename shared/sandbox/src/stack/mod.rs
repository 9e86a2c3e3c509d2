//! The shipped templates, as if deployed: a hub stack, and the member stack everywhere else.

mod policy;
mod quotas;
mod template;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Arc, LazyLock},
};

use parking_lot::Mutex;
pub use policy::Grant;
pub(crate) use policy::{Permission, Policy};
use quamina::Quamina;
use serde_json::Value;
pub(crate) use template::{Deployment, Resource};

use crate::{
    Error, Function,
    arn::AccountRegion,
    json::{list, text},
};

type Template = LazyLock<Result<Value, String>>;
static HUB: Template = LazyLock::new(|| parse(include_str!("../../../../infra/template.yaml")));
static MEMBER: Template = LazyLock::new(|| parse(include_str!("../../../../infra/member.yaml")));

/// Compiling a pattern costs more than the rest of a sandbox's start, so all sandboxes share them.
static PATTERNS: Mutex<BTreeMap<String, Arc<Quamina<()>>>> = Mutex::new(BTreeMap::new());

fn parse(yaml: &str) -> Result<Value, String> {
    serde_saphyr::from_str(yaml).map_err(|error| error.to_string())
}

/// Where and how the stack is installed.
#[derive(Debug, Clone)]
pub struct StackSpec {
    pub name: String,
    pub location: AccountRegion,
    /// The hub's parameters. Members get those that their template shares.
    pub parameters: BTreeMap<String, String>,
    /// Accounts that forward their events but lack the member role.
    pub accounts_without_role: Vec<String>,
    /// With `OrganizationId` set, every other account is in the organisation.
    pub accounts_outside_organization: Vec<String>,
    /// Grants to leave out of the roles, to show that they are needed.
    pub revoked_grants: Vec<Grant>,
}

impl Default for StackSpec {
    fn default() -> Self {
        Self {
            name: "addonkeeper".into(),
            location: AccountRegion::new("111122223333", "eu-west-1"),
            parameters: BTreeMap::new(),
            accounts_without_role: Vec::new(),
            accounts_outside_organization: Vec::new(),
            revoked_grants: Vec::new(),
        }
    }
}

/// The hub's template with its references resolved, for use outside a sandbox.
pub struct ResolvedTemplate(Arc<DeployedStack>);

impl ResolvedTemplate {
    pub fn new(spec: StackSpec) -> Result<Self, Error> {
        Stack::new(spec).map(|stack| Self(stack.hub))
    }

    /// The ARN and the properties of the resource with this logical id.
    pub fn resource(&self, id: &str) -> Result<(&str, &Value), Error> {
        let found = self.0.deployment.resources.iter().find(|resource| resource.id == id);
        found.map(|found| (&*found.arn, &found.properties)).ok_or_else(|| missing(id))
    }
}

pub(crate) struct Stack {
    pub location: AccountRegion,
    pub spec: StackSpec,
    pub hub: Arc<DeployedStack>,
    pub bus: Bus,
    members: Mutex<HashMap<AccountRegion, Arc<DeployedStack>>>,
}

pub(crate) struct DeployedStack {
    pub deployment: Deployment,
    pub rules: Vec<Rule>,
    /// By ARN.
    roles: HashMap<String, Role>,
}

#[derive(Clone)]
pub(crate) struct Role {
    pub arn: String,
    pub policy: Arc<Policy>,
    pub trust: Arc<Policy>,
}

pub(crate) struct Bus {
    pub arn: String,
    pub policy: Policy,
}

pub(crate) struct Rule {
    pub arn: String,
    pub is_on_default_bus: bool,
    /// A rule without one runs on a schedule.
    pub pattern: Option<Arc<Quamina<()>>>,
    pub targets: Vec<Value>,
}

impl Stack {
    pub fn new(spec: StackSpec) -> Result<Self, Error> {
        let code = [("CodeBucket", "sandbox"), ("CodePrefix", "sandbox")];
        let mut parameters: BTreeMap<_, _> =
            code.map(|(name, value)| (name.into(), value.into())).into();
        parameters.extend(spec.parameters.clone());
        let deployment =
            Deployment::new(get_template(&HUB)?, &spec.name, &spec.location, &parameters)?;
        let bus =
            deployment.of_kind("AWS::Events::EventBus").next().ok_or_else(|| missing("a bus"))?;
        let policy = Policy::new(&bus.id, [&bus.properties["Policy"]], &[])?;
        Ok(Self {
            location: spec.location.clone(),
            bus: Bus { arn: bus.arn.clone(), policy },
            hub: Arc::new(DeployedStack::new(deployment, &spec.revoked_grants)?),
            members: Mutex::default(),
            spec,
        })
    }

    /// The stack in `location`: the hub in its own, and the member stack in any other.
    pub fn get_deployed_stack(
        &self,
        location: &AccountRegion,
    ) -> Result<Arc<DeployedStack>, Error> {
        if *location == self.location {
            return Ok(self.hub.clone());
        }
        let mut members = self.members.lock();
        if let Some(member) = members.get(location) {
            return Ok(member.clone());
        }
        let (template, hub) = (get_template(&MEMBER)?, &self.location);
        let mut parameters = self.hub.deployment.parameters.clone();
        parameters.retain(|name, _| template["Parameters"].get(name).is_some());
        let own = [
            ("HubAccountId", &hub.account),
            ("HubRegion", &hub.region),
            ("HubStackName", &self.spec.name),
            ("RoleRegion", &hub.region),
        ];
        parameters.extend(own.map(|(name, value)| (name.into(), value.clone())));
        let deployment = Deployment::new(
            template,
            &format!("{}-member", self.spec.name),
            location,
            &parameters,
        )?;
        let member = Arc::new(DeployedStack::new(deployment, &self.spec.revoked_grants)?);
        members.insert(location.clone(), member.clone());
        Ok(member)
    }

    pub fn role(&self, arn: &str) -> Result<Option<Role>, Error> {
        let account = crate::arn::parse_account(arn);
        if self.spec.accounts_without_role.iter().any(|without| without == account) {
            return Ok(None);
        }
        Ok(self
            .get_deployed_stack(&AccountRegion::new(account, &self.location.region))?
            .roles
            .get(arn)
            .cloned())
    }

    pub fn function(&self, function: Function) -> Result<(&Resource, Role), Error> {
        let mut functions = self.hub.deployment.of_kind("AWS::Lambda::Function");
        let found = functions.find(|resource| Function::named(&resource.name) == Some(function));
        let resource = found.ok_or_else(|| missing(&format!("the function {function}")))?;
        let role = self.hub.roles.get(text(&resource.properties["Role"]));
        Ok((resource, role.cloned().ok_or_else(|| missing(&format!("a role for {function}")))?))
    }

    pub fn get_organization(&self, account: &str) -> Option<&str> {
        let id =
            self.hub.deployment.parameters.get("OrganizationId").filter(|id| !id.is_empty())?;
        let is_outside =
            self.spec.accounts_outside_organization.iter().any(|outside| outside == account);
        (!is_outside).then_some(id)
    }

    /// The grants of the hub's roles, and of the roles of the members that have been used.
    pub fn grants(&self) -> BTreeSet<Grant> {
        let members = self.members.lock();
        let roles = members.values().chain([&self.hub]).flat_map(|stack| stack.roles.values());
        roles.flat_map(|role| role.policy.grants()).map(|grant| Grant::clone(grant)).collect()
    }
}

impl DeployedStack {
    fn new(deployment: Deployment, revoked_grants: &[Grant]) -> Result<Self, Error> {
        deployment.resources.iter().try_for_each(quotas::check)?;
        let mut roles = HashMap::new();
        for Resource { id, arn, properties, .. } in deployment.of_kind("AWS::IAM::Role") {
            let documents =
                list(&properties["Policies"]).iter().map(|policy| &policy["PolicyDocument"]);
            let policy = Policy::new(id, documents, revoked_grants)?.into();
            let trust =
                Policy::new(id, [&properties["AssumeRolePolicyDocument"]], revoked_grants)?.into();
            roles.insert(arn.clone(), Role { arn: arn.clone(), policy, trust });
        }
        let mut rules = Vec::new();
        for Resource { arn, properties, .. } in deployment.of_kind("AWS::Events::Rule") {
            rules.push(Rule {
                arn: arn.clone(),
                is_on_default_bus: properties["EventBusName"].is_null(),
                pattern: properties.get("EventPattern").map(compile).transpose()?,
                targets: list(&properties["Targets"]).to_vec(),
            });
        }
        Ok(Self { deployment, rules, roles })
    }

    pub fn role(&self, arn: &str) -> Option<&Role> {
        self.roles.get(arn)
    }
}

pub(crate) fn compile(pattern: &Value) -> Result<Arc<Quamina<()>>, Error> {
    let (pattern, mut compiled) = (pattern.to_string(), PATTERNS.lock());
    if let Some(matcher) = compiled.get(&pattern) {
        return Ok(matcher.clone());
    }
    let mut matcher = Quamina::new();
    matcher
        .add_pattern((), &pattern)
        .map_err(|error| Error::Template(format!("{pattern}: {error}")))?;
    Ok(compiled.entry(pattern).or_insert(matcher.into()).clone())
}

fn get_template(template: &'static Template) -> Result<&'static Value, Error> {
    template.as_ref().map_err(|cause| Error::Template(cause.clone()))
}

pub(crate) fn missing(what: &str) -> Error {
    Error::Template(format!("{what} is missing"))
}

pub(crate) fn format_stack_id(location: &AccountRegion, name: &str) -> String {
    location
        .arn("cloudformation", format_args!("stack/{name}/{}", crate::rng::derive_uuid(0, name)))
}
