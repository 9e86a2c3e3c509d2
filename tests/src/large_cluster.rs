//! Kubernetes reads on a cluster with 2,000 nodes and 50,000 pods.

use addonkeeper_scenario::{Options, Scenario};

use crate::scenarios::assert_scenario_passes;

const NODES: &str = "nodes: [{ count: 2000, pods: 25 }]";

/// Runs a scenario, checks every pod or node list request, and returns their query strings.
async fn assert_lists_are_bounded(scenario: &str) -> Vec<String> {
    let report =
        assert_scenario_passes(&Scenario::parse(scenario).unwrap(), Options::default()).await;
    let lists = report.calls.iter().filter(|call| call.operation == "list");
    let mut queries = Vec::new();
    for request in lists.map(|call| call.request()) {
        let query = request["query"].as_str().unwrap();
        let value = |name: &str| query.split('&').find_map(|part| part.strip_prefix(name));
        let limit: usize = value("limit=").map_or(usize::MAX, |limit| limit.parse().unwrap());
        assert!(limit <= 250, "an unpaged list: {request}");
        if request["kind"] == "Pod" || request["kind"] == "Node" {
            let is_one_workload = request["namespace"].is_string()
                && value("labelSelector=").is_some_and(|labels| !labels.is_empty());
            assert!(
                is_one_workload || value("continue=").is_none(),
                "a cluster-wide list: {request}"
            );
            queries.push(format!("{} {query}", request["kind"].as_str().unwrap()));
        }
    }
    queries
}

fn any_contains(queries: &[String], part: &str) -> bool {
    queries.iter().any(|query| query.contains(part))
}

#[tokio::test]
async fn an_update_in_place_reads_only_the_pods_of_its_addons() {
    let queries = assert_lists_are_bounded(&format!(
        "about: Self-managed add-ons follow an upgrade on a large cluster.
clusters: [{{ name: large, version: '1.33', kubernetes: {{ {NODES} }} }}]
policies: [id: default]
timing: {{ clusterUpgrade: 1m }}
events: [upgrade: {{ to: '1.34' }}]
expect:
  clusters:
    large: {{ last: {{ addons: {{ kube-proxy: {{ result: updated }}, coredns: {{ result: updated }} }} }} }}"
    ))
    .await;
    assert!(any_contains(&queries, "kube-proxy"), "{queries:?}");
}

#[tokio::test]
async fn removal_guards_sample_the_nodes_and_never_list_all_pods() {
    for (access, sample) in [("rbac", "Node"), ("entries", "fieldSelector")] {
        let queries = assert_lists_are_bounded(&format!(
            "about: Cilium has replaced kube-proxy on a large cluster, whose DNS is still needed.
clusters:
  - name: large
    version: '1.34'
    kubernetes:
      {NODES}
      access: {access}
      selfManaged: {{ vpc-cni: absent }}
      cilium: {{ kubeProxyReplacement: true, directApiServer: true }}
policies: [{{ id: default, customCni: cilium, addons: {{ kube-proxy: remove, coredns: remove }} }}]
events: [trigger: {{}}]
expect:
  clusters:
    large: {{ last: {{ addons: {{ kube-proxy: {{ result: removed }}, coredns: {{ result: blocked }} }} }} }}"
        ))
        .await;
        assert!(any_contains(&queries, sample) && any_contains(&queries, "cilium"), "{queries:?}");
    }
}
