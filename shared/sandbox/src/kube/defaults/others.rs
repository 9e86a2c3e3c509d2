//! What a cluster holds besides the three add-ons.

use serde_json::{Value, json};

use super::{build_env_var, build_object, kube_proxy};
use crate::kube::object::{RBAC, SYSTEM};
use crate::kube::{Calico, Cilium, Spec};

/// Bindings that belong to the control plane. They look like kube-proxy's, so a removal by label
/// would take them.
pub fn build_control_plane_objects() -> Vec<Value> {
    let build_binding = |name| {
        let rest = json!({
            "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "system:node-proxier"},
            "subjects": [{"apiGroup": RBAC, "kind": "Group", "name": name}],
        });
        build_object("ClusterRoleBinding", name, &kube_proxy::build_labels(), rest)
    };
    ["eks:kube-proxy-fargate", "eks:kube-proxy-windows"].map(build_binding).into()
}

/// Cilium and Calico, where the spec asks for them.
pub fn build_other_cnis(spec: &Spec) -> Vec<Value> {
    spec.cilium.iter().flat_map(build_cilium).chain(spec.calico.map(build_calico)).collect()
}

/// A one-container DaemonSet for every Linux node that can run one.
pub fn build_agent(
    name: &str,
    namespace: &str,
    image: &str,
    environment: &[(&str, &str)],
) -> Value {
    let labels = json!({"k8s-app": name});
    let env: Vec<_> = environment.iter().map(|(name, value)| build_env_var(name, value)).collect();
    let container = if name == "cilium" { "cilium-agent" } else { name };
    let pod = json!({"containers": [{"name": container, "image": image, "env": env}]});
    let mut daemon = super::build_node_daemon_set(name, &labels, &["fargate", "auto"], pod);
    daemon["metadata"] = json!({"namespace": namespace});
    build_object("DaemonSet", name, &labels, daemon)
}

fn build_cilium(cilium: &Cilium) -> [Value; 2] {
    let namespace = cilium.namespace.as_deref().unwrap_or(SYSTEM);
    let mut data = json!({"kube-proxy-replacement": cilium.kube_proxy_replacement.to_string()});
    if cilium.chained {
        data["cni-chaining-mode"] = "aws-cni".into();
    }
    let direct =
        [("KUBERNETES_SERVICE_HOST", "api.example.com"), ("KUBERNETES_SERVICE_PORT", "443")];
    let mut environment = vec![("CILIUM_K8S_NAMESPACE", namespace)];
    environment.extend(direct.into_iter().filter(|_| cilium.direct_api_server));
    [
        json!({"kind": "ConfigMap", "metadata": {"name": "cilium-config", "namespace": namespace}, "data": data}),
        build_agent("cilium", namespace, "quay.io/cilium/cilium:v1.18.2", &environment),
    ]
}

/// As its operator installs it, which passes on the API server address that it has itself.
fn build_calico(mode: Calico) -> Value {
    let is_ebpf = matches!(mode, Calico::Ebpf);
    let host = if is_ebpf { "api.example.com" } else { "10.100.0.1" };
    let mut environment = vec![("KUBERNETES_SERVICE_HOST", host)];
    environment.extend_from_slice(match mode {
        Calico::Full | Calico::Ebpf => &[("CALICO_NETWORKING_BACKEND", "vxlan")],
        Calico::PolicyOnly => {
            &[("CALICO_NETWORKING_BACKEND", "none"), ("FELIX_INTERFACEPREFIX", "eni")]
        }
    });
    let mut command = vec!["calico-node", "-init"];
    command.extend((!is_ebpf).then_some("-best-effort"));
    let image = "quay.io/calico/node:v3.31.0";
    let mut daemon = build_agent("calico-node", "calico-system", image, &environment);
    daemon["spec"]["template"]["spec"]["initContainers"] =
        json!([{"name": "ebpf-bootstrap", "image": image, "command": command}]);
    daemon
}
