//! Faults of the VPC CNI that its pods' own status does not show, or shows only as unreadiness.

use serde_json::{Value, json};

use super::defaults::Release;
use super::spec::Images;
use crate::json::{list as items, text};

fn find_container<'a>(spec: &'a Value, name: &str) -> Option<&'a Value> {
    items(&spec["containers"]).iter().find(|container| container["name"] == name)
}

fn get_release(container: &Value) -> Release {
    Release::of(text(&container["image"]).rsplit(':').next().unwrap_or_default())
}

fn is_vpc_cni(container: &Value) -> bool {
    text(&container["image"]).contains("/amazon-k8s-cni:v")
}

/// Whether the CNI plugin of the `aws-node` pod with this spec fails every new pod on its node.
///
/// With `NETWORK_POLICY_ENFORCING_MODE` set, the plugin needs the node agent from v1.19.4, and
/// calls it on a Unix socket from v1.20.2. The agent listens on that socket from v1.2.6.
pub fn fails_new_pods(spec: &Value, images: &Images) -> bool {
    let Some(cni) = find_container(spec, "aws-node").filter(|cni| is_vpc_cni(cni)) else {
        return false;
    };
    let calls_agent = get_release(cni).is_at_least(19, 4)
        && items(&cni["env"]).iter().any(|env| env["name"] == "NETWORK_POLICY_ENFORCING_MODE");
    let reaches_agent = find_container(spec, "aws-eks-nodeagent").is_some_and(|agent| {
        !get_release(cni).is_at_least(20, 2) || get_release(agent).is_at_least(2, 6)
    });
    (calls_agent && !reaches_agent)
        || images.failing_new_pods.iter().any(|part| text(&cni["image"]).contains(part))
}

/// Whether this container is `aws-node`, probed on an address where its ipamd does not listen.
/// From v1.23.0 that is a Unix socket, and before it a TCP port.
pub fn fails_probe(container: &Value) -> bool {
    let command = items(&container["readinessProbe"]["exec"]["command"]);
    let address = command.iter().find_map(|word| text(word).strip_prefix("-addr="));
    is_vpc_cni(container)
        && address.is_some_and(|address| {
            address.starts_with("unix:") != get_release(container).is_at_least(23, 0)
        })
}

/// The event that the kubelet records for a pod whose network it could not set up.
pub fn build_failure_event(pod: &Value) -> Value {
    let (metadata, node) = (&pod["metadata"], &pod["spec"]["nodeName"]);
    json!({
        "apiVersion": "v1", "kind": "Event",
        "metadata": {"name": format!("{}.sandbox", text(&metadata["name"])), "namespace": metadata["namespace"]},
        "involvedObject": {"kind": "Pod", "namespace": metadata["namespace"], "name": metadata["name"], "uid": metadata["uid"]},
        "type": "Warning", "reason": "FailedCreatePodSandBox", "source": {"component": "kubelet", "host": node},
        "message": format!(
            "Failed to create pod sandbox: rpc error: code = Unknown desc = failed to setup network for sandbox {}: \
             plugin type=\"aws-cni\" name=\"aws-cni\" failed (add): add cmd: failed to setup network policy",
            metadata["uid"]
        ),
    })
}
