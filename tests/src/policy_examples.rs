//! Runs each file of `examples/policies` on the kind of cluster that it is written for.

use addonkeeper_core::policy::{Batch, schema};
use addonkeeper_scenario::{Options, Scenario};
use serde_json::json;

use crate::scenarios::assert_scenario_passes;

const DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/policies");

async fn assert_example_passes(file: &str, scenario: &str) {
    let text =
        std::fs::read_to_string(format!("{DIRECTORY}/{}.yaml", file.replace('_', "-"))).unwrap();
    let mut batch = Batch::default();
    batch.read(file, &text, None);
    assert_eq!(batch.check(&[]), []);
    let policies: Vec<serde_json::Value> = serde_saphyr::from_multiple(&text).unwrap();
    assert!(
        jsonschema::is_valid(&schema(), &json!(policies)),
        "an editor would mark {file} as wrong"
    );
    assert_scenario_passes(
        &Scenario { policies, ..Scenario::parse(scenario).unwrap() },
        Options::default(),
    )
    .await;
}

macro_rules! examples {
    ($($file:ident: $scenario:literal)+) => {
        $(#[tokio::test]
        async fn $file() {
            assert_example_passes(stringify!($file), $scenario).await;
        })+

        #[test]
        fn every_example_has_a_test() {
            assert_eq!(std::fs::read_dir(DIRECTORY).unwrap().count(), [$(stringify!($file)),+].len());
        }
    };
}

examples! {
    stock: r#"
        clusters: [{ name: any, version: "1.33", defaults: managed }]
        events: [upgrade: { to: "1.34" }]
        expect:
          clusters:
            any:
              last: { status: succeeded }
              writes:
                - UpdateAddon kube-proxy v1.34.6-eksbuild.18
                - UpdateAddon vpc-cni v1.21.1-eksbuild.7
                - UpdateAddon coredns v1.12.4-eksbuild.18
    "#
    cilium: r#"
        clusters: [{ name: cilium, version: "1.33", kubernetes: { cilium: {}, selfManaged: { vpc-cni: absent } } }]
        events: [upgrade: { to: "1.34" }]
        expect:
          clusters:
            cilium:
              objects: { DaemonSet/aws-node: null }
              last:
                status: succeeded
                addons: { kube-proxy: { result: updated }, coredns: { result: updated }, vpc-cni: { reason: custom-cni-declared } }
    "#
    cilium_no_kube_proxy: r#"
        clusters: [{ name: cilium-no-kube-proxy, version: "1.34", exists: false, kubernetes: { nodes: 0 } }]
        events: [create: {}]
        expect:
          clusters:
            cilium-no-kube-proxy:
              objects: { DaemonSet/aws-node: null, DaemonSet/kube-proxy: null, Deployment/coredns: {} }
              last: { status: succeeded, addons: { vpc-cni: { result: removed }, kube-proxy: { result: removed } } }
    "#
    cilium_chained: r#"
        clusters: [{ name: cilium-chained, version: "1.33", defaults: managed, kubernetes: { cilium: { chained: true } } }]
        events: [upgrade: { to: "1.34" }]
        expect:
          clusters:
            cilium-chained:
              last: { status: succeeded, findings: [node-groups-behind, not-checked], addons: { vpc-cni: { to: v1.21.1-eksbuild.7 } } }
    "#
    calico_policy_only: r#"
        clusters:
          - name: calico-policy-only
            version: "1.33"
            defaults: managed
            managed: { vpc-cni: { configurationValues: '{"env": {"ANNOTATE_POD_IP": "true"}}' } }
            kubernetes: { calico: policy-only }
        events: [upgrade: { to: "1.34" }]
        expect:
          clusters:
            calico-policy-only:
              addons: { vpc-cni: { configuration: { env: { ANNOTATE_POD_IP: "true" } } } }
              last: { status: succeeded, findings: [node-groups-behind, not-checked], addons: { vpc-cni: { to: v1.21.1-eksbuild.7 } } }
    "#
    bare: r#"
        clusters: [{ name: bare, version: "1.34", exists: false, kubernetes: { bootstrap: false, nodes: 0 } }]
        events: [create: {}, { at: 30m, kubernetes: { nodes: 2 } }]
        expect:
          clusters:
            bare:
              sometime: [addons: { vpc-cni: { result: installed }, coredns: { reason: waiting-for-nodes } }]
              last:
                status: succeeded
                addons: { kube-proxy: { result: installed }, vpc-cni: { result: installed }, coredns: { result: installed } }
    "#
    auto_mode: r#"
        clusters:
          - { name: auto-mode, version: "1.33", autoMode: true, defaults: managed, kubernetes: { access: rbac, nodes: [{ count: 2, kind: auto }] } }
        events: [upgrade: { to: "1.34" }]
        expect:
          clusters:
            auto-mode:
              addons: { kube-proxy: null, vpc-cni: null, coredns: null }
              last: { status: succeeded, addons: { coredns: { result: removed } } }
    "#
    terraform_owned: r#"
        clusters: [{ name: terraform-owned, version: "1.33", defaults: managed }]
        events: [upgrade: { to: "1.34" }]
        expect:
          clusters:
            terraform-owned:
              writes: []
              last: { addons: { kube-proxy: { reason: drift }, vpc-cni: { reason: drift }, coredns: { reason: drift } } }
    "#
    fleet: r#"
        runFor: 72h
        clusters: [{ name: shop, version: "1.33" }, { name: test, version: "1.33", defaults: managed }]
        events: [upgrade: { to: "1.34" }]
        expect:
          clusters:
            test: { noWriteAfter: 1h, last: { status: succeeded, addons: { coredns: { result: updated } } } }
            shop:
              noWriteBefore: 60h
              addons:
                kube-proxy: null
                vpc-cni: { configuration: { env: { AWS_VPC_K8S_CNI_EXTERNALSNAT: "true" } } }
                coredns: { configuration: { tolerations: [{ key: dedicated, operator: Exists }] } }
              last: { status: succeeded, addons: { vpc-cni: { to: v1.21.1-eksbuild.7 } } }
    "#
}
