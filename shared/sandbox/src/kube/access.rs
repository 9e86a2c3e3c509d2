//! Mapping of callers to Kubernetes users, and RBAC authorization.
//!
//! An access policy becomes a group, bound to a role with the policy's rules. Those roles and the
//! shipped RBAC are the only grants: the fake API server evaluates them, and the real server is
//! given them.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::host::{AccessEntry, Caller};
use super::object::{RBAC, SYSTEM};
use super::request::Request;
use super::spec::Access;
use crate::json::{list as items, text};

const ADMINISTRATORS: &str = "system:masters";

/// An authenticated caller.
pub struct User {
    pub name: String,
    pub groups: Vec<String>,
}

/// Maps an IAM principal to a Kubernetes user, or to `None` if it has no mapping.
pub fn map_user(caller: Caller, entry: Option<AccessEntry>, access: Access) -> Option<User> {
    let groups = match access {
        Access::None => return None,
        Access::Forbidden => Vec::new(),
        _ if caller.administrator => vec![ADMINISTRATORS.to_owned()],
        Access::Entries => list_groups(entry?),
        Access::Rbac => {
            [list_groups(entry.unwrap_or_default()), vec!["addonkeeper".into()]].concat()
        }
    };
    Some(User { name: caller.principal, groups })
}

fn list_groups(entry: AccessEntry) -> Vec<String> {
    let mut groups = entry.groups;
    for policy in entry.policies {
        let name = policy.arn.rsplit('/').next().unwrap_or_default();
        match (name, policy.namespaces.is_empty()) {
            ("AmazonEKSClusterAdminPolicy", true) => groups.push(ADMINISTRATORS.to_owned()),
            (_, true) => groups.push(name.to_owned()),
            (_, false) => groups.extend(policy.namespaces.iter().map(|n| format!("{name}:{n}"))),
        }
    }
    groups
}

/// AWS's View and Edit policies, as far as they concern the kinds that the sandbox knows. Neither
/// covers nodes, RBAC or custom resources. Each is bound cluster-wide and in `kube-system`.
fn build_access_policies() -> Vec<Value> {
    let read = ["get", "list", "watch"];
    let write = ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"];
    let mut objects = Vec::new();
    for (name, verbs) in [("AmazonEKSViewPolicy", &read[..]), ("AmazonEKSEditPolicy", &write[..])] {
        let core = ["configmaps", "events", "pods", "serviceaccounts", "services"];
        objects.push(json!({"kind": "ClusterRole", "metadata": {"name": name}, "rules": [
            {"apiGroups": [""], "resources": core, "verbs": verbs},
            {"apiGroups": ["apps"], "resources": ["daemonsets", "deployments", "replicasets"], "verbs": verbs},
            {"apiGroups": ["policy"], "resources": ["poddisruptionbudgets"], "verbs": verbs},
            {"apiGroups": ["discovery.k8s.io"], "resources": ["endpointslices"], "verbs": read},
            {"apiGroups": [""], "resources": ["namespaces"], "verbs": read},
        ]}));
        let binding = |kind: &str, metadata: Value, group: &str| {
            json!({
                "kind": kind, "metadata": metadata,
                "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": name},
                "subjects": [{"apiGroup": RBAC, "kind": "Group", "name": group}],
            })
        };
        objects.push(binding("ClusterRoleBinding", json!({"name": name}), name));
        let scoped = json!({"name": name, "namespace": SYSTEM});
        objects.push(binding("RoleBinding", scoped, &format!("{name}:{SYSTEM}")));
    }
    objects
}

/// Every role and binding.
pub static GRANTS: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let shipped = serde_saphyr::from_multiple(include_str!("../../../../infra/rbac.yaml"));
    [shipped.expect("the compiled-in RBAC is YAML"), build_access_policies()].concat()
});

/// Whether RBAC allows a request.
pub fn allows(user: &User, request: &Request) -> bool {
    let member = |group: &str| user.groups.iter().any(|held| held == group);
    let binds = |binding: &&Value| {
        let scope = binding["metadata"]["namespace"].as_str();
        items(&binding["subjects"]).iter().any(|subject| member(text(&subject["name"])))
            && (scope.is_none() || scope == request.namespace.as_deref())
    };
    let role = |binding: &Value| {
        let (kind, name) = (&binding["roleRef"]["kind"], &binding["roleRef"]["name"]);
        GRANTS.iter().find(|role| role["kind"] == *kind && role["metadata"]["name"] == *name)
    };
    let covers = |rule: &Value| {
        let has = |list: &str, word: &str| items(&rule[list]).iter().any(|item| item == word);
        has("verbs", request.verb)
            && has("apiGroups", request.kind.group())
            && has("resources", request.kind.plural)
            && (rule["resourceNames"].is_null()
                || request.name.as_deref().is_some_and(|name| has("resourceNames", name)))
    };
    member(ADMINISTRATORS)
        || GRANTS.iter().filter(binds).filter_map(role).flat_map(|r| items(&r["rules"])).any(covers)
}
