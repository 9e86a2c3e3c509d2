//! CoreDNS.

use serde_json::{Value, json};

use super::{
    ClusterContext, Release, build_binding, build_node_affinity, build_object, build_rule,
    format_setting,
};

const COREFILE: &str = "\
.:53 {
    errors
    health {
        lameduck 5s
      }
    ready
    kubernetes cluster.local in-addr.arpa ip6.arpa {
      pods insecure
      fallthrough in-addr.arpa ip6.arpa
    }
    prometheus :9153
    forward . /etc/resolv.conf
    cache 30
    loop
    reload
    loadbalance
}
";

pub fn render(tag: &str, values: &Value, cluster_context: &ClusterContext) -> Vec<Value> {
    let release = Release::of(tag);
    let labels = json!({"k8s-app": "kube-dns", "eks.amazonaws.com/component": "coredns"});
    let mut named = labels.clone();
    named["kubernetes.io/name"] = "CoreDNS".into();
    let mut rules = vec![
        build_rule("", &["endpoints", "services", "pods", "namespaces"], &["list", "watch"]),
        build_rule("", &["nodes"], &["get"]),
    ];
    if release.is_at_least(8, 3) {
        rules.push(build_rule("discovery.k8s.io", &["endpointslices"], &["list", "watch"]));
    }
    let corefile = format_setting(&values["corefile"], COREFILE);
    let mut objects = vec![
        build_object("ServiceAccount", "coredns", &labels, json!({})),
        build_object("ConfigMap", "coredns", &labels, json!({"data": {"Corefile": corefile}})),
        build_object("ClusterRole", "system:coredns", &labels, json!({"rules": rules})),
        build_binding("system:coredns", "system:coredns", "coredns", &labels),
        build_service(),
        build_object(
            "Deployment",
            "coredns",
            &named,
            build_deployment(tag, values, &labels, cluster_context),
        ),
    ];
    let budget = &values["podDisruptionBudget"];
    if release.is_at_least(9, 3) && budget["enabled"] != false {
        let limit =
            ["minAvailable", "maxUnavailable"].into_iter().find(|key| !budget[key].is_null());
        let (key, limit) =
            limit.map_or(("maxUnavailable", json!(1)), |key| (key, budget[key].clone()));
        let spec = json!({"spec": {"selector": {"matchLabels": labels}, key: limit}});
        objects.push(build_object("PodDisruptionBudget", "coredns", &labels, spec));
    }
    objects
}

fn build_ports(number: &str) -> Vec<Value> {
    let all = [("dns", 53, "UDP"), ("dns-tcp", 53, "TCP"), ("metrics", 9153, "TCP")];
    all.map(|(name, port, protocol)| json!({"name": name, number: port, "protocol": protocol}))
        .into()
}

fn build_service() -> Value {
    let labels = json!({
        "k8s-app": "kube-dns", "eks.amazonaws.com/component": "kube-dns",
        "kubernetes.io/cluster-service": "true", "kubernetes.io/name": "CoreDNS",
    });
    let rest = json!({
        "metadata": {"annotations": {"prometheus.io/port": "9153", "prometheus.io/scrape": "true"}},
        "spec": {"clusterIP": "10.100.0.10", "selector": {"k8s-app": "kube-dns"}, "ports": build_ports("port")},
    });
    build_object("Service", "kube-dns", &labels, rest)
}

fn build_deployment(
    tag: &str,
    values: &Value,
    labels: &Value,
    cluster_context: &ClusterContext,
) -> Value {
    let release = Release::of(tag);
    let scaling = &values["autoScaling"];
    let replicas =
        if scaling["enabled"] == true { &scaling["minReplicas"] } else { &values["replicaCount"] };
    let get = |path: &str, port: u16| json!({"path": path, "port": port, "scheme": "HTTP"});
    let readiness =
        if release.is_at_least(9, 3) { get("/ready", 8181) } else { get("/health", 8080) };
    let container = json!({
        "name": "coredns", "image": format!("{}/eks/coredns:{tag}", cluster_context.registry),
        "args": ["-conf", "/etc/coredns/Corefile"], "ports": build_ports("containerPort"),
        "livenessProbe": {"httpGet": get("/health", 8080), "initialDelaySeconds": 60, "timeoutSeconds": 5, "failureThreshold": 5},
        "readinessProbe": {"httpGet": readiness},
        "resources": {"limits": {"memory": "170Mi"}, "requests": {"cpu": "100m", "memory": "70Mi"}},
        "securityContext": {
            "allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true,
            "capabilities": {"add": ["NET_BIND_SERVICE"], "drop": ["ALL"]},
        },
        "volumeMounts": [{"name": "config-volume", "mountPath": "/etc/coredns", "readOnly": true}],
    });
    let apart = json!({"weight": 100, "podAffinityTerm": {
        "topologyKey": "kubernetes.io/hostname",
        "labelSelector": {"matchExpressions": [{"key": "k8s-app", "operator": "In", "values": ["kube-dns"]}]},
    }});
    let control_plane = if release.minor >= 10 { "control-plane" } else { "master" };
    let mut pod = json!({
        "containers": [container], "dnsPolicy": "Default", "serviceAccountName": "coredns",
        "priorityClassName": "system-cluster-critical",
        "affinity": {
            "nodeAffinity": build_node_affinity(&[]),
            "podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [apart]},
        },
        "tolerations": [
            {"key": format!("node-role.kubernetes.io/{control_plane}"), "effect": "NoSchedule"},
            {"key": "CriticalAddonsOnly", "operator": "Exists"},
        ],
        "volumes": [{"name": "config-volume", "configMap": {"name": "coredns", "items": [{"key": "Corefile", "path": "Corefile"}]}}],
    });
    if release.minor >= 11 {
        pod["topologySpreadConstraints"] = json!([{
            "maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "ScheduleAnyway",
            "labelSelector": {"matchLabels": {"k8s-app": "kube-dns"}},
        }]);
    }
    json!({"spec": {
        "replicas": replicas.as_u64().unwrap_or(2), "selector": {"matchLabels": labels},
        "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 1}},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }})
}
