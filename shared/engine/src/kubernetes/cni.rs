//! The other CNIs in the cluster, from its DaemonSets.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use addonkeeper_core::{
    addon::Addon,
    inventory::{Cni, Daemons, KNOWN_CNIS, KubernetesResult, NodeSet},
};
use k8s_openapi::{
    api::{
        apps::v1::DaemonSet,
        core::v1::{ConfigMap, EnvVar, Pod},
    },
    apimachinery::pkg::apis::meta::v1::{ManagedFieldsEntry, Time},
};
use kube::{Api, Client, ResourceExt, api::ListParams};

use super::{
    client::{Kubernetes, MAX_NAMES, NAMESPACE},
    pods, workload,
};
use crate::aws::client::Session;

/// These add themselves to the configuration of a CNI, and give no pod an address.
const CNI_PLUGINS: [&str; 5] =
    ["istio-cni", "linkerd-cni", "kuma-cni", "consul-cni", "whereabouts"];

/// Whether a container can write to the directory from which the node's runtime loads its CNI.
fn writes_cni_configuration(set: &DaemonSet) -> bool {
    let Some(pod) = set.spec.as_ref().and_then(|spec| spec.template.spec.as_ref()) else {
        return false;
    };
    let containers = pod.containers.iter().chain(pod.init_containers.iter().flatten());
    let mounts = containers.flat_map(|container| container.volume_mounts.iter().flatten());
    let host_paths = mounts.filter(|mount| mount.read_only != Some(true)).filter_map(|mount| {
        let volume = pod.volumes.iter().flatten().find(|volume| volume.name == mount.name)?;
        Some(Path::new(&volume.host_path.as_ref()?.path))
    });
    let host_paths: Vec<_> = host_paths.collect();
    let is_mounted = |directory: &str| host_paths.iter().any(|path| path.starts_with(directory));
    // Many agents mount all of /etc. One that also writes plugin binaries installs a CNI.
    is_mounted("/etc/cni") || (host_paths.contains(&Path::new("/etc")) && is_mounted("/opt"))
}

/// The name of the CNI that a DaemonSet runs, unless that is the VPC CNI or none.
fn identify_cni(set: &DaemonSet) -> Option<String> {
    let name = set.name_any();
    let is_called =
        |app: &&str| name == *app || set.labels().get("k8s-app").is_some_and(|label| label == app);
    match KNOWN_CNIS.iter().find(|(_, apps)| apps.iter().any(is_called)) {
        Some((known, _)) => Some((*known).into()),
        None if is_called(&"aws-node")
            || CNI_PLUGINS.iter().any(|plugin| name.contains(plugin)) =>
        {
            None
        }
        None => writes_cni_configuration(set).then_some(name),
    }
}

/// A variable of the DaemonSet's own containers.
fn find_variable<'a>(set: &'a DaemonSet, name: &str) -> Option<&'a EnvVar> {
    let containers = &set.spec.as_ref()?.template.spec.as_ref()?.containers;
    containers
        .iter()
        .flat_map(|container| container.env.iter().flatten())
        .find(|variable| variable.name == name)
}

fn get_variable_value<'a>(set: &'a DaemonSet, name: &str) -> Option<&'a str> {
    find_variable(set, name)?.value.as_deref()
}

pub(crate) async fn read_daemons(
    kubernetes: &Kubernetes,
    session: &Session,
) -> KubernetesResult<Daemons> {
    let client = kubernetes.client(session).await?;
    let (mut daemons, agents) = scan_daemon_sets(kubernetes, &client).await?;
    for (name, set) in agents {
        daemons.cnis.push(read_cni(kubernetes, client.clone(), name, &set).await?.0);
    }
    let find_index = |name: &str| KNOWN_CNIS.iter().position(|(known, _)| *known == name);
    daemons.cnis.sort_by_key(|cni| find_index(&cni.name).unwrap_or(usize::MAX));
    Ok(daemons)
}

/// Equal counts could be on different nodes, and Cilium reads its settings only as it starts.
pub(crate) async fn list_unproxied_nodes(
    kubernetes: &Kubernetes,
    session: &Session,
) -> KubernetesResult<Vec<String>> {
    let client = kubernetes.client(session).await?;
    let params = ListParams::default().labels("k8s-app=kube-proxy").limit(100);
    let mut nodes = BTreeSet::new();
    let visit = |pod: Pod| {
        nodes.extend(pod.spec.and_then(|spec| spec.node_name));
        true
    };
    kubernetes.visit_items(&Api::namespaced(client, NAMESPACE), params, visit).await?;
    let replaced = list_replaced_nodes(kubernetes, session, &Addon::KubeProxy).await?;
    Ok(nodes.into_iter().filter(|node| !replaced.contains(node)).take(MAX_NAMES).collect())
}

/// The nodes with a ready pod of a CNI that replaces `addon`, started under its current settings.
pub(crate) async fn list_replaced_nodes(
    kubernetes: &Kubernetes,
    session: &Session,
    addon: &Addon,
) -> KubernetesResult<NodeSet> {
    let client = kubernetes.client(session).await?;
    let mut nodes = Vec::new();
    for (name, set) in scan_daemon_sets(kubernetes, &client).await?.1 {
        let (cni, configured) = read_cni(kubernetes, client.clone(), name, &set).await?;
        if !cni.replaces(addon) {
            continue;
        }
        let api = Api::namespaced(client.clone(), &set.namespace().unwrap_or_default());
        let generation = set.annotations().get(workload::TEMPLATE_GENERATION).cloned();
        let selector = workload::format_selector(set.spec.unwrap_or_default().selector);
        let newest = pods::select_new_pods(&selector, generation.as_ref());
        let configured = configured.filter(|_| *addon == Addon::KubeProxy);
        let visit = |pod: Pod| {
            if pods::is_ready(&pod) && pod.metadata.creation_timestamp >= configured {
                nodes.extend(pod.spec.and_then(|spec| spec.node_name));
            }
            true
        };
        kubernetes
            .visit_items(&api, ListParams::default().labels(&newest).limit(100), visit)
            .await?;
    }
    Ok(nodes.iter().map(String::as_str).collect())
}

/// What every DaemonSet shows, and those of the CNIs.
async fn scan_daemon_sets(
    kubernetes: &Kubernetes,
    client: &Client,
) -> KubernetesResult<(Daemons, Vec<(String, DaemonSet)>)> {
    let (mut daemons, mut agents) = (Daemons::default(), Vec::new());
    let visit = |set: DaemonSet| {
        daemons.any_scheduled |=
            set.status.as_ref().is_some_and(|status| status.desired_number_scheduled > 0);
        daemons.pod_identity_agent |= set.name_any().ends_with("eks-pod-identity-agent");
        agents.extend(identify_cni(&set).map(|name| (name, set)));
        true
    };
    kubernetes
        .visit_items(&Api::all(client.clone()), ListParams::default().limit(50), visit)
        .await?;
    Ok((daemons, agents))
}

/// The CNI, and when its settings were last written.
async fn read_cni(
    kubernetes: &Kubernetes,
    client: Client,
    name: String,
    set: &DaemonSet,
) -> KubernetesResult<(Cni, Option<Time>)> {
    let status = set.status.clone().unwrap_or_default();
    let mut cni = Cni {
        name,
        chained: None,
        desired: status.desired_number_scheduled.try_into().unwrap_or(0),
        ready: status.number_ready.try_into().unwrap_or(0),
        replaces_kube_proxy: false,
        direct_to_api_server: find_variable(set, "KUBERNETES_SERVICE_HOST").is_some_and(|host| {
            match host.value.as_deref() {
                Some(host) => is_direct_host(kubernetes, host),
                None => host.value_from.is_some(),
            }
        }),
    };
    if cni.name == "calico" {
        // The VPC CNI names its interfaces `eni…`, and Calico must be configured for that.
        cni.chained = Some(get_variable_value(set, "FELIX_INTERFACEPREFIX") == Some("eni"));
        // Calico's operator keeps this switch in a custom resource that AWS's access policies
        // cannot read. Its init container shows only what was asked for, which can differ.
        cni.replaces_kube_proxy = get_variable_value(set, "FELIX_BPFENABLED")
            .is_some_and(|on| on.eq_ignore_ascii_case("true"));
        return Ok((cni, None));
    }
    if cni.name != "cilium" {
        // Multus always delegates to another CNI.
        cni.chained = (cni.name == "multus").then_some(true);
        return Ok((cni, None));
    }
    let configs = Api::<ConfigMap>::namespaced(client, &set.namespace().unwrap_or_default());
    let mut configured = None;
    if let Some(config) =
        kubernetes.read_if_allowed(configs.get_opt("cilium-config")).await?.flatten()
    {
        let writes = config.metadata.managed_fields.into_iter().flatten();
        let sets_it = |entry: &ManagedFieldsEntry| {
            entry.fields_v1.as_ref().is_some_and(|fields| {
                fields.0.pointer("/f:data/f:kube-proxy-replacement").is_some()
            })
        };
        configured = writes.filter(sets_it).filter_map(|entry| entry.time).max();
        let data: BTreeMap<_, _> = config.data.unwrap_or_default();
        let setting = |key: &str| data.get(key).map_or("", |value| value.trim());
        // `portmap` and `flannel` chain Cilium with something other than the VPC CNI.
        cni.chained =
            Some(!matches!(setting("cni-chaining-mode"), "" | "none" | "portmap" | "flannel"));
        cni.replaces_kube_proxy = matches!(setting("kube-proxy-replacement"), "true" | "strict");
        cni.direct_to_api_server |= !setting("k8s-api-server-urls").is_empty();
    }
    Ok((cni, configured))
}

fn is_direct_host(kubernetes: &Kubernetes, host: &str) -> bool {
    let in_cluster = host == "kubernetes" || host.starts_with("kubernetes.default");
    !host.is_empty()
        && !in_cluster
        && host.parse().ok().is_none_or(|address| Some(address) != kubernetes.service_address)
}
