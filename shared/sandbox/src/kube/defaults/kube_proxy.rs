//! kube-proxy.

use serde_json::{Value, json};

use super::{
    ClusterContext, Release, build_binding, build_field_env_var, build_host_volume, build_mounts,
    build_node_daemon_set, build_object, format_setting, get_partition,
};

pub fn build_labels() -> Value {
    json!({"k8s-app": "kube-proxy", "eks.amazonaws.com/component": "kube-proxy"})
}

pub fn render(tag: &str, values: &Value, cluster_context: &ClusterContext) -> Vec<Value> {
    let labels = build_labels();
    let mut mounted = build_mounts(&[
        ("varlog", "/var/log"),
        ("xtables-lock", "/run/xtables.lock"),
        ("lib-modules", "/lib/modules"),
        ("kubeconfig", "/var/lib/kube-proxy/"),
        ("config", "/var/lib/kube-proxy-config/"),
    ]);
    mounted[2]["readOnly"] = true.into();
    let pod = json!({
        "containers": [{
            "name": "kube-proxy", "image": format!("{}/eks/kube-proxy:{tag}", cluster_context.registry),
            "command": ["kube-proxy", "--v=2", "--config=/var/lib/kube-proxy-config/config", "--hostname-override=$(NODE_NAME)"],
            "env": [build_field_env_var("NODE_NAME", "spec.nodeName")], "volumeMounts": mounted,
            "resources": {"requests": {"cpu": "100m"}}, "securityContext": {"privileged": true},
        }],
        "volumes": [
            build_host_volume("varlog", "/var/log", ""),
            build_host_volume("xtables-lock", "/run/xtables.lock", "FileOrCreate"),
            build_host_volume("lib-modules", "/lib/modules", ""),
            {"name": "kubeconfig", "configMap": {"name": "kube-proxy"}},
            {"name": "config", "configMap": {"name": "kube-proxy-config"}},
        ],
    });
    let excluded: &[_] =
        if Release::of(tag).minor >= 29 { &["fargate", "auto"] } else { &["fargate"] };
    let daemon =
        build_node_daemon_set("kube-proxy", &json!({"k8s-app": "kube-proxy"}), excluded, pod);
    vec![
        build_object("ServiceAccount", "kube-proxy", &labels, json!({})),
        build_object(
            "ConfigMap",
            "kube-proxy",
            &labels,
            json!({"data": {"kubeconfig": render_kubeconfig(cluster_context)}}),
        ),
        build_object(
            "ConfigMap",
            "kube-proxy-config",
            &labels,
            json!({"data": {"config": render_config(values, cluster_context)}}),
        ),
        build_binding("eks:kube-proxy", "system:node-proxier", "kube-proxy", &labels),
        build_object("DaemonSet", "kube-proxy", &labels, daemon),
    ]
}

fn render_kubeconfig(cluster_context: &ClusterContext) -> String {
    let (name, region, suffix) =
        (cluster_context.name, cluster_context.region, get_partition(cluster_context.region).1);
    format!(
        "\
kind: Config
apiVersion: v1
clusters:
- name: default
  cluster:
    server: https://{name}.{region}.eks.{suffix}
"
    )
}

fn render_config(values: &Value, cluster_context: &ClusterContext) -> String {
    let address = if cluster_context.ipv6 { "\"::\"" } else { "0.0.0.0" };
    let mode = format_setting(&values["mode"], "iptables");
    let scheduler = format_setting(&values["ipvs"]["scheduler"], "");
    format!(
        "\
apiVersion: kubeproxy.config.k8s.io/v1alpha1
bindAddress: {address}
clientConnection:
  kubeconfig: /var/lib/kube-proxy/kubeconfig
ipvs:
  scheduler: \"{scheduler}\"
  syncPeriod: 30s
kind: KubeProxyConfiguration
metricsBindAddress: 0.0.0.0:10249
mode: \"{mode}\"
"
    )
}
