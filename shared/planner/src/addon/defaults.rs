//! The EKS default manifests of the three default add-ons.

use addonkeeper_core::{
    addon::Addon,
    image::Image,
    inventory::Workload,
    reason::Reason,
    step::{Kind, Object},
    version::AddonVersion,
};
use serde_json::{Value, json};

use super::context::{Planned, block};

/// The VPC CNI's node agent has its own version, which no API returns.
pub const NODE_AGENT: &str = "aws-eks-nodeagent";

/// Container and image names, the main one first.
pub fn get_container_names(addon: &Addon) -> &'static [(&'static str, &'static str)] {
    match addon {
        Addon::KubeProxy => &[("kube-proxy", "kube-proxy")],
        Addon::CoreDns => &[("coredns", "coredns")],
        Addon::VpcCni => &[
            ("aws-node", "amazon-k8s-cni"),
            ("aws-vpc-cni-init", "amazon-k8s-cni-init"),
            (NODE_AGENT, "aws-network-policy-agent"),
        ],
        Addon::Other(_) => &[],
    }
}

/// What a removal deletes, the workload first.
///
/// Excluded on purpose: CRDs, whose objects would be deleted with them; the `amazon-vpc-cni`
/// ConfigMap, which the control plane reads; and the bindings that Fargate and Windows nodes use.
pub fn list_objects(addon: &Addon) -> Vec<Object> {
    use Kind::*;
    let objects: &[_] = match addon {
        Addon::VpcCni => &[
            (ServiceAccount, "aws-node"),
            (ClusterRoleBinding, "aws-node"),
            (ClusterRole, "aws-node"),
        ],
        Addon::KubeProxy => &[
            (ConfigMap, "kube-proxy-config"),
            (ConfigMap, "kube-proxy"),
            (ServiceAccount, "kube-proxy"),
            (ClusterRoleBinding, "eks:kube-proxy"),
        ],
        Addon::CoreDns => &[
            (PodDisruptionBudget, "coredns"),
            (Service, "kube-dns"),
            (ConfigMap, "coredns"),
            (ServiceAccount, "coredns"),
            (ClusterRoleBinding, "system:coredns"),
            (ClusterRole, "system:coredns"),
        ],
        Addon::Other(_) => &[],
    };
    let others = objects.iter().map(|(kind, name)| Object { kind: *kind, name: name.to_string() });
    Object::workload(addon).into_iter().chain(others).collect()
}

/// The running version, if every container is one of EKS's, with a tag that parses.
pub fn parse_workload_version(addon: &Addon, workload: &Workload) -> Planned<AddonVersion> {
    let block_unrecognised = |problem: String| {
        let message = format!(
            "{problem}, so the workload is left untouched. Update it by hand, or set `action: skip`."
        );
        block(Reason::UnrecognisedWorkload, message)
    };
    for container in &workload.containers {
        let (name, text) = (&container.name, &container.image);
        let Some((_, expected)) =
            get_container_names(addon).iter().find(|(known, _)| known == name)
        else {
            return block_unrecognised(format!("Container {name} is not part of {addon}"));
        };
        let Some(image) = Image::parse(text) else {
            let problem = if text.contains('@') {
                "is pinned by digest"
            } else {
                "has no registry or no tag"
            };
            return block_unrecognised(format!("Image {text} {problem}"));
        };
        // Upstream's CoreDNS and kube-proxy have the same names, and none of EKS's tags.
        let is_eks_build =
            |version: AddonVersion| version.build.is_some() || *addon == Addon::VpcCni;
        if image.name() != *expected || !image.version().is_some_and(is_eks_build) {
            return block_unrecognised(format!("Image {text} is not an EKS build of {expected}"));
        }
    }
    match get_main_image(addon, workload).and_then(|image| image.version()) {
        Some(version) => Ok(version),
        None => block_unrecognised(format!("The workload has no {addon} container")),
    }
}

/// The node selector, if it requires more than Linux.
pub fn get_node_selector(workload: &Workload) -> Option<&Value> {
    let selector = workload.get_pod_spec_field("nodeSelector")?;
    let is_linux_selector =
        |(key, value): (&String, &Value)| key.ends_with("kubernetes.io/os") && value == "linux";
    (!selector.as_object()?.iter().all(is_linux_selector)).then_some(selector)
}

fn get_array<'a>(value: &'a Value, pointer: &str) -> &'a [Value] {
    value.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

pub fn has_custom_node_affinity(workload: &Workload) -> bool {
    let is_default = |rule: &Value| {
        let values = get_array(rule, "/values");
        let are_values_in =
            |allowed: &[&str]| values.iter().all(|value| allowed.iter().any(|a| value == a));
        match (
            rule["key"].as_str().map(|key| key.trim_start_matches("beta.")),
            rule["operator"].as_str(),
        ) {
            (Some("kubernetes.io/os"), Some("In")) => are_values_in(&["linux"]),
            (Some("kubernetes.io/arch"), Some("In")) => {
                values.len() == 2 && are_values_in(&["amd64", "arm64"])
            }
            (Some("eks.amazonaws.com/compute-type"), Some("NotIn")) => {
                are_values_in(&["fargate", "hybrid", "auto"])
            }
            _ => false,
        }
    };
    let terms = "/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms";
    workload.get_pod_spec_field("affinity").is_some_and(|affinity| {
        get_array(affinity, terms).iter().any(|term| {
            !get_array(term, "/matchFields").is_empty()
                || !get_array(term, "/matchExpressions").iter().all(is_default)
        })
    })
}

/// The affinity, if any part of it is the user's.
pub fn get_affinity(workload: &Workload) -> Option<&Value> {
    let affinity = workload.get_pod_spec_field("affinity")?;
    let spread = json!({"preferredDuringSchedulingIgnoredDuringExecution": [{
        "weight": 100,
        "podAffinityTerm": {
            "labelSelector": {"matchExpressions": [{"key": "k8s-app", "operator": "In", "values": ["kube-dns"]}]},
            "topologyKey": "kubernetes.io/hostname",
        },
    }]});
    let is_custom = has_custom_node_affinity(workload)
        || !get_array(affinity, "/nodeAffinity/preferredDuringSchedulingIgnoredDuringExecution")
            .is_empty()
        || affinity.get("podAffinity").is_some()
        || affinity.get("podAntiAffinity").is_some_and(|anti| *anti != spread);
    is_custom.then_some(affinity)
}

/// Whether the tolerations are what some EKS release has shipped.
pub fn has_default_tolerations(addon: &Addon, tolerations: &[Value]) -> bool {
    if *addon != Addon::CoreDns {
        return tolerations == [json!({"operator": "Exists"})];
    }
    let critical = json!({"key": "CriticalAddonsOnly", "operator": "Exists"});
    let control_plane = ["master", "control-plane"].map(
        |role| json!({"key": format!("node-role.kubernetes.io/{role}"), "effect": "NoSchedule"}),
    );
    tolerations.contains(&critical)
        && tolerations.iter().all(|t| *t == critical || control_plane.contains(t))
}

pub fn has_default_resources(addon: &Addon, resources: &Value) -> bool {
    match addon {
        Addon::CoreDns => {
            *resources
                == json!({"limits": {"memory": "170Mi"}, "requests": {"cpu": "100m", "memory": "70Mi"}})
        }
        Addon::KubeProxy => *resources == json!({"requests": {"cpu": "100m"}}),
        _ => *resources == json!({"requests": {"cpu": "25m"}}),
    }
}

pub fn build_default_topology_spread() -> Value {
    json!([{
        "labelSelector": {"matchLabels": {"k8s-app": "kube-dns"}},
        "maxSkew": 1,
        "topologyKey": "topology.kubernetes.io/zone",
        "whenUnsatisfiable": "ScheduleAnyway",
    }])
}

/// The VPC CNI's environment as released.
pub fn get_cni_default(name: &str) -> Option<&'static str> {
    Some(match name {
        "ADDITIONAL_ENI_TAGS" => "{}",
        "AWS_VPC_CNI_NODE_PORT_SUPPORT" | "ENABLE_SUBNET_DISCOVERY" => "true",
        "AWS_VPC_ENI_MTU" => "9001",
        "AWS_VPC_K8S_CNI_LOGLEVEL" | "AWS_VPC_K8S_PLUGIN_LOG_LEVEL" => "DEBUG",
        "AWS_VPC_K8S_CNI_LOG_FILE" => "/host/var/log/aws-routed-eni/ipamd.log",
        "AWS_VPC_K8S_CNI_RANDOMIZESNAT" => "prng",
        "AWS_VPC_K8S_CNI_VETHPREFIX" => "eni",
        "AWS_VPC_K8S_PLUGIN_LOG_FILE" => "/var/log/aws-routed-eni/plugin.log",
        "NETWORK_POLICY_ENFORCING_MODE" => "standard",
        "WARM_ENI_TARGET" | "WARM_PREFIX_TARGET" => "1",
        "ANNOTATE_POD_IP"
        | "AWS_VPC_K8S_CNI_CONFIGURE_RPFILTER"
        | "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG"
        | "AWS_VPC_K8S_CNI_EXTERNALSNAT"
        | "DISABLE_INTROSPECTION"
        | "DISABLE_METRICS"
        | "DISABLE_NETWORK_RESOURCE_PROVISIONING"
        | "DISABLE_TCP_EARLY_DEMUX"
        | "ENABLE_IMDS_ONLY_MODE"
        | "ENABLE_MULTI_NIC"
        | "ENABLE_POD_ENI"
        | "ENABLE_PREFIX_DELEGATION" => "false",
        _ => return None,
    })
}

/// Whether some release's ClusterRole has this rule. Any other was added by the user.
pub fn is_default_rbac_rule(
    addon: &Addon,
    (group, resource, verb): &(String, String, String),
) -> bool {
    let is_read_verb = matches!(verb.as_str(), "get" | "list" | "watch");
    match (addon, group.as_str(), resource.as_str()) {
        (Addon::CoreDns, "", "endpoints" | "services" | "pods" | "namespaces" | "nodes")
        | (Addon::CoreDns, "discovery.k8s.io", "endpointslices")
        | (Addon::VpcCni, "", "namespaces" | "pods")
        | (Addon::VpcCni, "crd.k8s.amazonaws.com" | "networking.k8s.aws" | "extensions", _) => {
            is_read_verb
        }
        (Addon::VpcCni, "", "nodes") => is_read_verb || verb == "update",
        (Addon::VpcCni, "vpcresources.k8s.aws", "cninodes") => is_read_verb || verb == "patch",
        (Addon::VpcCni, "" | "events.k8s.io", "events") => {
            is_read_verb || verb == "create" || verb == "patch"
        }
        _ => false,
    }
}

/// The image whose tag is the add-on's version.
pub fn get_main_image(addon: &Addon, workload: &Workload) -> Option<Image> {
    let (name, _) = get_container_names(addon).first()?;
    Image::parse(&workload.find_container(name)?.image)
}
