//! EKS's REST interface: routes, the IAM permissions of each call, request tokens and reads.

use jiff::SignedDuration;
use serde_json::{Map, Value, json};

use super::{
    Eks, UnsetConditionKeys, Upgrade, access,
    addon_calls::{AddonCall, addon_not_found},
    cluster::Cluster,
    cluster_not_found, invalid, not_found, notifications,
};
use crate::{
    ApiError, FaultKind,
    json::{list, number, remove_nulls, scalar, scalars, text},
    stack::Permission,
    wire::{Reply, Request},
};

const TOKEN_LIFETIME: SignedDuration = SignedDuration::from_hours(24);

#[rustfmt::skip]
const ROUTES: &[(&str, &str, &str)] = &[
    ("GET", "/clusters/:name", "DescribeCluster"),
    ("GET", "/clusters/:name/updates/:updateId", "DescribeUpdate"),
    ("GET", "/clusters/:name/updates", "ListUpdates"),
    ("POST", "/clusters/:name/updates", "UpdateClusterVersion"),
    ("GET", "/clusters/:name/addons/:addonName", "DescribeAddon"),
    ("GET", "/clusters/:name/addons", "ListAddons"),
    ("POST", "/clusters/:name/addons", "CreateAddon"),
    ("POST", "/clusters/:name/addons/:addonName/update", "UpdateAddon"),
    ("DELETE", "/clusters/:name/addons/:addonName", "DeleteAddon"),
    ("GET", "/addons/supported-versions", "DescribeAddonVersions"),
    ("GET", "/addons/configuration-schemas", "DescribeAddonConfiguration"),
    ("GET", "/clusters", "ListClusters"),
    ("GET", "/clusters/:name/node-groups", "ListNodegroups"),
    ("GET", "/clusters/:name/node-groups/:nodegroupName", "DescribeNodegroup"),
    ("POST", "/clusters/:name/node-groups/:nodegroupName/update-version", "UpdateNodegroupVersion"),
    ("GET", "/clusters/:name/fargate-profiles", "ListFargateProfiles"),
    ("GET", "/clusters/:name/access-entries", "ListAccessEntries"),
    ("POST", "/clusters/:name/access-entries", "CreateAccessEntry"),
    ("GET", "/clusters/:name/access-entries/:principalArn", "DescribeAccessEntry"),
    ("DELETE", "/clusters/:name/access-entries/:principalArn", "DeleteAccessEntry"),
    ("GET", "/clusters/:name/access-entries/:principalArn/access-policies", "ListAssociatedAccessPolicies"),
    ("POST", "/clusters/:name/access-entries/:principalArn/access-policies", "AssociateAccessPolicy"),
    ("DELETE", "/clusters/:name/access-entries/:principalArn/access-policies/:policyArn", "DisassociateAccessPolicy"),
];

/// Names the operation, and adds the path's labels to `input`. As in CloudTrail, the cluster is
/// always `name`.
pub(crate) fn route(method: &str, path: &str, input: &mut Map<String, Value>) -> String {
    let parts: Vec<_> = path.split('/').collect();
    let matches_path = |pattern: &str| {
        pattern.split('/').count() == parts.len()
            && pattern
                .split('/')
                .zip(&parts)
                .all(|(expected, part)| expected.starts_with(':') || expected == *part)
    };
    let Some((_, pattern, operation)) =
        ROUTES.iter().find(|route| route.0 == method && matches_path(route.1))
    else {
        return format!("{method} {path}");
    };
    for (expected, part) in pattern.split('/').zip(parts) {
        if let Some(label) = expected.strip_prefix(':') {
            input.insert(
                label.into(),
                percent_encoding::percent_decode_str(part).decode_utf8_lossy().into(),
            );
        }
    }
    (*operation).into()
}

impl Eks {
    pub async fn serve(&mut self, request: &mut Request) -> Result<Reply, ApiError> {
        self.run_due_tasks().await?;
        let Some(name) = request.optional("name") else {
            request.require(Permission::new(request.action(), "*"))?;
            return self.read_region(request).map(Reply::read_json);
        };
        let arn = request.location.cluster_arn(name);
        let now = self.plane.now();
        let cluster = self.clusters.get_mut(&arn).filter(|cluster| cluster.visible_from <= now);
        for permission in
            list_permissions(request, cluster.as_deref(), self.plane.cloud.unset_condition_keys)
        {
            request.require(permission)?;
        }
        let cluster = cluster.ok_or_else(|| cluster_not_found(&arn))?;

        let token = request.optional("clientRequestToken");
        if token.is_some_and(|token| !(33..=126).contains(&token.len())) {
            return Err(invalid(
                "The client request token parameter must be between 33 and 126 characters.",
            ));
        }
        let earlier = token.and_then(|token| cluster.tokens.get(token));
        match earlier.filter(|(used, ..)| *used + TOKEN_LIFETIME > now) {
            Some((_, input, reply)) if *input == request.input => return Ok(Reply::read(reply)),
            Some(_) => {
                return Err(invalid("The client request token was used with other parameters."));
            }
            None => {}
        }

        let (plane, catalog, addon_faults) =
            (&mut self.plane, &self.catalog, &mut self.addon_faults);
        let (reply, wrote) = match request.operation.as_str() {
            "UpdateClusterVersion" => {
                return self.upgrade(&arn, &Upgrade::to(request.text("version"))).map(Reply::wrote);
            }
            "UpdateNodegroupVersion" => (plane.update_node_group(cluster, request)?, true),
            "CreateAddon" => {
                (AddonCall { plane, cluster, catalog, addon_faults, request }.create()?, true)
            }
            "UpdateAddon" => {
                (AddonCall { plane, cluster, catalog, addon_faults, request }.update()?, true)
            }
            "DeleteAddon" => {
                (AddonCall { plane, cluster, catalog, addon_faults, request }.delete()?, true)
            }
            operation if operation.contains("Access") => {
                plane.cloud.access.lock().serve(cluster, request, now + plane.timing.access_lag)?
            }
            operation => {
                if operation == "DescribeAddon" {
                    plane.check_health(cluster, request.text("addonName")).await?;
                }
                return plane.read_cluster(cluster, request).map(Reply::read_json);
            }
        };
        if wrote {
            let identity = notifications::build_role_identity(
                &request.caller.account,
                &request.caller.arn,
                &request.caller.principal,
            );
            plane.emit_cloud_trail_event_as(
                &request.location,
                identity,
                &request.operation,
                request.input.clone(),
                Ok(&reply),
            );
        }
        if let Some(token) = token {
            cluster.tokens.insert(token.into(), (now, request.input.clone(), reply.to_string()));
        }
        Ok(Reply { body: reply.to_string(), wrote })
    }

    fn read_region(&self, request: &Request) -> Result<Value, ApiError> {
        let addon = request.optional("addonName");
        match request.operation.as_str() {
            "ListClusters" => {
                let size = parse_page_size(request)?;
                let mut names =
                    self.list_cluster_names(&request.location, request.text("nextToken"));
                let page: Vec<_> = names.by_ref().take(size).collect();
                let token = names.next().and(page.last());
                Ok(remove_nulls(json!({ "clusters": page, "nextToken": token })))
            }
            "DescribeAddonVersions" => paginate(
                request,
                "addons",
                self.catalog.describe(addon, request.optional("kubernetesVersion")),
            ),
            "DescribeAddonConfiguration" => {
                let (addon, version) = (addon.unwrap_or_default(), request.text("addonVersion"));
                let schema = self.catalog.get_schema(addon, version);
                let schema =
                    schema.ok_or_else(|| not_found("Addon version specified is not supported"))?;
                Ok(
                    json!({ "addonName": addon, "addonVersion": version, "configurationSchema": schema.to_string() }),
                )
            }
            _ => Err(request.unknown()),
        }
    }
}

impl super::ControlPlane {
    fn read_cluster(&self, cluster: &Cluster, request: &Request) -> Result<Value, ApiError> {
        let (now, addon) = (self.now(), request.optional("addonName"));
        let is_stale = request.fault == Some(FaultKind::StaleRead);
        let record = if is_stale { cluster.get_stale_record(now) } else { &cluster.record };
        let find_addon =
            |name| record.addons.get(name).ok_or_else(|| addon_not_found(cluster, name));
        let group = request.optional("nodegroupName");
        let mut updates = record.updates.iter().filter(|update| {
            update.addon.as_deref() == addon && update.node_group.as_deref() == group
        });
        match request.operation.as_str() {
            "DescribeCluster" => Ok(
                json!({ "cluster": cluster.describe(record, self.kubernetes.certificate_authority()) }),
            ),
            "DescribeAddon" => {
                let name = addon.unwrap_or_default();
                Ok(json!({ "addon": find_addon(name)?.describe(&cluster.name, name) }))
            }
            "DescribeUpdate" => {
                let id = request.text("updateId");
                let update = updates.find(|update| update.id == id);
                let update =
                    update.ok_or_else(|| not_found(format!("No update found for ID: {id}")))?;
                Ok(json!({ "update": update.describe() }))
            }
            "ListUpdates" => {
                addon.map(find_addon).transpose()?;
                let listed = updates.filter(|update| update.listed_from <= now);
                let mut ids: Vec<_> = listed.map(|update| update.id.as_str()).collect();
                // The ids are random, so this order is unrelated to creation time.
                ids.sort_unstable();
                paginate(request, "updateIds", ids)
            }
            "ListAddons" => paginate(request, "addons", record.addons.keys().cloned()),
            "ListNodegroups" => {
                paginate(request, "nodegroups", cluster.node_groups.keys().cloned())
            }
            "ListFargateProfiles" => {
                paginate(request, "fargateProfileNames", cluster.spec.fargate_profiles.clone())
            }
            "DescribeNodegroup" => {
                let name = request.text("nodegroupName");
                let group = cluster.describe_node_group(name);
                let group = group
                    .ok_or_else(|| not_found(format!("No node group found for name: {name}.")))?;
                Ok(json!({ "nodegroup": group }))
            }
            _ => Err(request.unknown()),
        }
    }
}

/// The resource ARN ends in `/*` if the resource does not exist.
fn list_permissions(
    request: &Request,
    cluster: Option<&Cluster>,
    unset_keys: UnsetConditionKeys,
) -> Vec<Permission> {
    let (name, input, operation) =
        (request.text("name"), &request.input, request.operation.as_str());
    let part = |kind: &str, part: &str| {
        request.location.arn("eks", format_args!("{kind}/{name}/{part}/*"))
    };
    let resource = if operation.starts_with("Create") {
        request.location.cluster_arn(name)
    } else if let Some(addon) = request.optional("addonName") {
        let found = cluster.and_then(|cluster| cluster.record.addons.get(addon));
        found.map_or_else(|| part("addon", addon), |addon| addon.arn.clone())
    } else if let Some(group) = request.optional("nodegroupName") {
        part("nodegroup", group)
    } else if let Some(principal) = request.optional("principalArn") {
        cluster.map_or_else(
            || part("access-entry", "role"),
            |cluster| access::format_entry_arn(cluster, principal),
        )
    } else {
        request.location.cluster_arn(name)
    };
    let mut permission = Permission::new(request.action(), resource);
    if let Some(principal) = request.optional("principalArn") {
        permission = permission
            .with("eks:principalArn", [principal])
            .with("eks:clusterName", [name])
            .with("eks:accessEntryType", [request.optional("type").unwrap_or("STANDARD")])
            .with("eks:kubernetesGroups", unset_keys.get_values(&input["kubernetesGroups"]))
            .with("eks:username", unset_keys.get_values(&input["username"]))
            .with("eks:policyArn", request.optional("policyArn"))
            .with("eks:accessScope", input["accessScope"]["type"].as_str())
            .with("eks:namespaces", scalars(&input["accessScope"]["namespaces"]));
    }
    let mut permissions = vec![permission];
    permissions.extend(list_role_permissions(request));
    permissions.extend(list_association_permissions(request, cluster));
    permissions
}

/// CloudFormation's `AWS::EKS::Addon` handlers list both actions for create and update.
fn list_role_permissions(request: &Request) -> impl Iterator<Item = Permission> {
    // Which service a service account's role is passed to is not documented, so the key is absent.
    let role = request.optional("serviceAccountRoleArn").filter(|role| !role.is_empty());
    let associations = list(&request.input["podIdentityAssociations"]).iter();
    let association_roles = associations
        .map(|association| (text(&association["roleArn"]), Some("pods.eks.amazonaws.com")));
    let roles = role.map(|role| (role, None)).into_iter().chain(association_roles);
    roles.flat_map(|(role, service)| {
        let pass_role = Permission::new("iam:PassRole", role).with("iam:PassedToService", service);
        [pass_role, Permission::new("iam:GetRole", role)]
    })
}

/// DeleteAddon without `preserve`, and UpdateAddon with an empty `podIdentityAssociations`, delete
/// the add-on's associations.
fn list_association_permissions(request: &Request, cluster: Option<&Cluster>) -> Vec<Permission> {
    let deletes_associations = match request.operation.as_str() {
        "DeleteAddon" => scalar(&request.input["preserve"]) != "true",
        "UpdateAddon" => request.input["podIdentityAssociations"] == json!([]),
        _ => false,
    };
    let addon = cluster.and_then(|cluster| cluster.record.addons.get(request.text("addonName")));
    let addon = addon.filter(|_| deletes_associations);
    let arns = addon.into_iter().flat_map(|addon| &addon.settings.pod_identity);
    arns.map(|arn| Permission::new("eks:DeletePodIdentityAssociation", arn)).collect()
}

fn parse_page_size(request: &Request) -> Result<usize, ApiError> {
    match number(&request.input["maxResults"]).unwrap_or(100) {
        size @ 1..=100 => Ok(size as usize),
        _ => Err(invalid("maxResults must be between 1 and 100")),
    }
}

fn paginate(
    request: &Request,
    field: &str,
    entries: impl IntoIterator<Item = impl Into<Value>>,
) -> Result<Value, ApiError> {
    let (size, start) = (parse_page_size(request)?, request.optional("nextToken").unwrap_or("0"));
    let start: usize = start.parse().map_err(|_| invalid("The nextToken is not valid"))?;
    let mut entries = entries.into_iter().skip(start);
    let mut reply = Map::from_iter([(field.to_owned(), entries.by_ref().take(size).collect())]);
    if entries.next().is_some() {
        reply.insert("nextToken".into(), (start + size).to_string().into());
    }
    Ok(reply.into())
}
