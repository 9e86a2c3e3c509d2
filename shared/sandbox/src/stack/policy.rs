//! IAM's evaluation of policy documents.

use std::{borrow::Cow, fmt, sync::Arc};

use serde_json::Value;

use crate::{
    Error,
    arn::{parse_account, wildcard_match},
    json::{fields, list, scalars},
};

/// One action of one `Allow` statement, as the template writes it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Grant {
    /// The logical id of the role, or of the resource policy.
    pub holder: String,
    /// The statement's `Sid`, or its index if it has none.
    pub statement: String,
    pub action: String,
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.holder, self.statement, self.action)
    }
}

/// An action on a resource that a call requires, with its condition keys.
#[derive(Debug, Clone)]
pub(crate) struct Permission {
    pub action: String,
    pub resource: String,
    context: Vec<(Cow<'static, str>, String)>,
}

impl Permission {
    pub fn new(action: impl Into<String>, resource: impl Into<String>) -> Self {
        Self { action: action.into(), resource: resource.into(), context: Vec::new() }
    }

    /// Sets a condition key. With no values, the key stays absent.
    pub fn with(
        mut self,
        key: impl Into<Cow<'static, str>>,
        values: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let key = key.into();
        self.context.extend(values.into_iter().map(|value| (key.clone(), value.into())));
        self
    }

    fn values<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        let entries = self.context.iter().filter(move |(name, _)| name.eq_ignore_ascii_case(key));
        entries.map(|(_, value)| value.as_str())
    }
}

pub(crate) struct Policy {
    statements: Vec<Statement>,
}

struct Statement {
    allows: bool,
    /// Each action in lower case, with its grant.
    actions: Vec<(String, Arc<Grant>)>,
    /// Empty in a trust policy, whose resource is the role itself.
    resources: Vec<String>,
    principals: Option<Vec<String>>,
    conditions: Vec<Condition>,
}

struct Condition {
    key: String,
    expected: Vec<String>,
    test: Test,
    negated: bool,
    /// Whether every value of the key must pass, so that an absent key passes too.
    for_all: bool,
    if_exists: bool,
}

enum Test {
    Equal,
    Like,
    Absent,
}

impl Policy {
    pub fn new<'a>(
        holder: &str,
        documents: impl IntoIterator<Item = &'a Value>,
        revoked_grants: &[Grant],
    ) -> Result<Self, Error> {
        let mut statements = Vec::new();
        for statement in documents.into_iter().flat_map(|document| list(&document["Statement"])) {
            if let Some(key) = ["NotAction", "NotPrincipal", "NotResource"]
                .iter()
                .find(|k| statement[k] != Value::Null)
            {
                return Err(Error::Template(format!("the sandbox does not support {key}")));
            }
            let position = format!("#{}", statements.len() + 1);
            let id = statement["Sid"].as_str().unwrap_or(&position);
            let grants = scalars(&statement["Action"])
                .into_iter()
                .map(|action| Grant { holder: holder.into(), statement: id.into(), action })
                .filter(|grant| !revoked_grants.contains(grant));
            let mut conditions = Vec::new();
            for (operator, keys) in fields(&statement["Condition"]) {
                for (key, expected) in fields(keys) {
                    conditions.push(Condition::new(operator, key, scalars(expected))?);
                }
            }
            statements.push(Statement {
                allows: statement["Effect"] == "Allow",
                actions: grants.map(|grant| (grant.action.to_lowercase(), grant.into())).collect(),
                resources: scalars(&statement["Resource"]),
                principals: statement.get("Principal").map(|principal| match principal {
                    Value::Object(kinds) => kinds.values().flat_map(scalars).collect(),
                    anyone => scalars(anyone),
                }),
                conditions,
            });
        }
        Ok(Self { statements })
    }

    pub fn grants(&self) -> impl Iterator<Item = &Arc<Grant>> {
        let allowing = self.statements.iter().filter(|statement| statement.allows);
        allowing.flat_map(|statement| statement.actions.iter().map(|(_, grant)| grant))
    }

    pub fn denies(&self, permission: &Permission) -> bool {
        self.find_matching_statements(permission).any(|(statement, _)| !statement.allows)
    }

    /// The first grant that allows `permission`, unless a statement denies it.
    pub fn allows(&self, permission: &Permission) -> Option<Arc<Grant>> {
        let mut matching = self.find_matching_statements(permission);
        let (first, grant) = matching.next()?;
        (first.allows && matching.all(|(statement, _)| statement.allows)).then(|| grant.clone())
    }

    fn find_matching_statements(
        &self,
        permission: &Permission,
    ) -> impl Iterator<Item = (&Statement, &Arc<Grant>)> {
        let action = permission.action.to_lowercase();
        self.statements.iter().filter_map(move |statement| {
            let (_, grant) =
                statement.actions.iter().find(|(name, _)| wildcard_match(name, &action))?;
            statement.applies_to(permission).then_some((statement, grant))
        })
    }
}

impl Statement {
    fn applies_to(&self, permission: &Permission) -> bool {
        let is_resource = |pattern: &String| wildcard_match(pattern, &permission.resource);
        let caller = permission.values("aws:PrincipalArn").next().unwrap_or_default();
        let is_caller = |principal: &String| {
            let whole_account = principal.strip_suffix(":root").map_or(&**principal, parse_account);
            principal == "*" || principal == caller || whole_account == parse_account(caller)
        };
        (self.resources.is_empty() || self.resources.iter().any(is_resource))
            && self.principals.as_ref().is_none_or(|principals| principals.iter().any(is_caller))
            && self.conditions.iter().all(|condition| condition.is_satisfied(permission))
    }
}

impl Condition {
    fn new(operator: &str, key: &str, expected: Vec<String>) -> Result<Self, Error> {
        let (set, name) = operator.split_once(':').unwrap_or(("", operator));
        let plain = name.strip_suffix("IfExists");
        let (test, negated) = match plain.unwrap_or(name) {
            "StringEquals" | "Bool" => (Test::Equal, false),
            "StringNotEquals" => (Test::Equal, true),
            "StringLike" | "ArnLike" | "ArnEquals" => (Test::Like, false),
            "StringNotLike" | "ArnNotLike" | "ArnNotEquals" => (Test::Like, true),
            "Null" => (Test::Absent, false),
            _ => return Err(Error::Template(format!("the sandbox does not support {operator}"))),
        };
        let for_all = set == "ForAllValues" || (set.is_empty() && negated);
        Ok(Self { key: key.into(), expected, test, negated, for_all, if_exists: plain.is_some() })
    }

    fn is_satisfied(&self, permission: &Permission) -> bool {
        let absent = permission.values(&self.key).next().is_none();
        if let Test::Absent = self.test {
            return self.expected.contains(&absent.to_string());
        }
        let passes = |value: &str| {
            self.negated
                != self.expected.iter().any(|expected| match self.test {
                    Test::Like => wildcard_match(expected, value),
                    _ => expected == value,
                })
        };
        let mut values = permission.values(&self.key);
        (absent && self.if_exists)
            || if self.for_all { values.all(passes) } else { values.any(passes) }
    }
}
