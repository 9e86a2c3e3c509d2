//! The live settings that an adoption migrates to configuration values.

use addonkeeper_core::{addon::Addon, step::list};
use serde_json::{Value, json};

use super::case::{Case, assert_table};
use crate::addon::{
    defaults::{self, NODE_AGENT},
    live_settings,
};

fn extract_paths(case: &mut Case) -> String {
    let (workload, details) = (case.get_workload().clone(), case.get_details().clone());
    let extracted = case.with_context(|cx| {
        live_settings::extract_configuration(cx, &workload, &details, &|_| false)
    });
    list(extracted.configuration.0.keys())
}

fn set_pod_field(case: &mut Case, field: &str, value: Value) {
    case.get_workload().template.0["spec"][field] = value;
}

fn set_cpu_request(case: &mut Case, cpu: &str) {
    case.get_workload().containers[0].resources = json!({"requests": {"cpu": cpu}});
}

#[test]
fn kube_proxy_keeps_what_differs_from_the_eks_default() {
    assert_table(
        || Case::new(Addon::KubeProxy),
        extract_paths,
        &[
            (|_| {}, ""),
            (|it| set_cpu_request(it, "100m"), ""),
            (|it| set_cpu_request(it, "200m"), "resources"),
            (|it| it.get_workload().containers[0].resources = json!({}), ""),
            (|it| set_pod_field(it, "nodeSelector", json!({"kubernetes.io/os": "linux"})), ""),
            (
                |it| set_pod_field(it, "nodeSelector", json!({"kubernetes.io/os": "windows"})),
                "nodeSelector",
            ),
            (|it| set_pod_field(it, "affinity", json!({"nodeAffinity": {}})), ""),
            (|it| set_pod_field(it, "affinity", json!({"podAffinity": {}})), "affinity"),
            (
                |it| it.get_details().config = [("config".into(), "mode: iptables".into())].into(),
                "",
            ),
            (
                |it| {
                    it.get_details().config =
                        [("config".into(), "{ mode: ipvs, ipvs: { scheduler: rr } }".into())].into()
                },
                "ipvs, mode",
            ),
        ],
    );
}

#[test]
fn the_vpc_cni_keeps_what_differs_from_the_eks_default() {
    let build = || {
        let mut case = Case::new(Addon::VpcCni);
        case.add_container(NODE_AGENT, "agent");
        case
    };
    assert_table(
        build,
        extract_paths,
        &[
            (|it| set_cpu_request(it, "25m"), ""),
            (|it| set_cpu_request(it, "50m"), "resources"),
            (|it| it.get_workload().containers.truncate(1), "nodeAgent"),
            (
                |it| {
                    it.get_details().config =
                        [("enable-windows-ipam".into(), "false".into())].into()
                },
                "",
            ),
            (
                |it| {
                    it.get_details().config = [("enable-windows-ipam".into(), "true".into())].into()
                },
                "enableWindowsIpam",
            ),
        ],
    );
}

#[test]
fn corednss_tolerations_are_default_only_with_the_critical_one_and_no_other() {
    let (critical, other) =
        (json!({"key": "CriticalAddonsOnly", "operator": "Exists"}), json!({"key": "gpu"}));
    for (tolerations, expected) in
        [(vec![critical.clone()], true), (vec![critical, other], false), (vec![], false)]
    {
        assert_eq!(
            defaults::has_default_tolerations(&Addon::CoreDns, &tolerations),
            expected,
            "{tolerations:?}"
        );
    }
}

#[test]
fn a_cluster_name_variable_is_kept_only_if_it_names_another_cluster() {
    for (name, expected) in [("prod", "nodeAgent"), ("other", "env, nodeAgent")] {
        let mut case = Case::new(Addon::VpcCni);
        case.get_workload().containers[0].env.insert("CLUSTER_NAME".into(), Some(name.into()));
        assert_eq!(extract_paths(&mut case), expected);
    }
}
