//! Configuration schemas for the built-in catalog, with the real ones' key names and types.

use serde_json::{Map, Value, json};

/// The settings of `aws-node` that have a key. Others, such as `ENABLE_IPv6`, have none.
const CNI_ENVIRONMENT: &str = "ADDITIONAL_ENI_TAGS ANNOTATE_POD_IP AWS_EC2_ENDPOINT
    AWS_EXTERNAL_SERVICE_CIDRS AWS_MANAGE_ENIS_NON_SCHEDULABLE AWS_VPC_CNI_NODE_PORT_SUPPORT
    AWS_VPC_ENI_MTU AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG AWS_VPC_K8S_CNI_EXCLUDE_SNAT_CIDRS
    AWS_VPC_K8S_CNI_EXTERNALSNAT AWS_VPC_K8S_CNI_LOGLEVEL AWS_VPC_K8S_CNI_LOG_FILE
    AWS_VPC_K8S_CNI_RANDOMIZESNAT AWS_VPC_K8S_CNI_VETHPREFIX AWS_VPC_K8S_PLUGIN_LOG_FILE
    AWS_VPC_K8S_PLUGIN_LOG_LEVEL CLUSTER_ENDPOINT DISABLE_INTROSPECTION DISABLE_METRICS
    DISABLE_NETWORK_RESOURCE_PROVISIONING ENABLE_POD_ENI ENABLE_PREFIX_DELEGATION
    ENABLE_SUBNET_DISCOVERY ENABLE_V4_EGRESS ENABLE_V6_EGRESS ENI_CONFIG_ANNOTATION_DEF
    ENI_CONFIG_LABEL_DEF IP_COOLDOWN_PERIOD MAX_ENI MINIMUM_IP_TARGET
    NETWORK_POLICY_ENFORCING_MODE POD_MTU POD_SECURITY_GROUP_ENFORCING_MODE WARM_ENI_TARGET
    WARM_IP_TARGET WARM_PREFIX_TARGET";

/// An object that allows only these keys. Each group is space-separated names and their schema.
fn build_closed_object(groups: &[(&str, &Value)]) -> Value {
    let properties: Map<String, Value> = groups
        .iter()
        .flat_map(|(names, schema)| {
            names.split_whitespace().map(|name| (name.into(), (*schema).clone()))
        })
        .collect();
    json!({ "type": "object", "additionalProperties": false, "properties": properties })
}

/// The schema of an add-on's values, without the keys whose dotted paths are in `without`.
pub(super) fn build_schema(addon: &str, without: &[String]) -> Value {
    let [text, integer, boolean, object, array] =
        &["string", "integer", "boolean", "object", "array"].map(|kind| json!({ "type": kind }));
    let resources =
        &build_closed_object(&[("limits requests", &build_closed_object(&[("cpu memory", text)]))]);
    let nullable = &json!({ "type": ["object", "null"] });
    let mut values = match addon {
        "vpc-cni" => build_closed_object(&[
            ("env", &build_closed_object(&[(CNI_ENVIRONMENT, text)])),
            (
                "init",
                &build_closed_object(&[
                    (
                        "env",
                        &build_closed_object(&[("DISABLE_TCP_EARLY_DEMUX ENABLE_V6_EGRESS", text)]),
                    ),
                    ("resources", resources),
                ]),
            ),
            (
                "nodeAgent",
                &build_closed_object(&[
                    ("enabled", boolean),
                    (
                        "enableCloudWatchLogs enablePolicyEventLogs healthProbeBindAddr metricsBindAddr",
                        text,
                    ),
                    ("resources", resources),
                ]),
            ),
            ("enableNetworkPolicy enableWindowsIpam enableWindowsPrefixDelegation", text),
            ("branchENICooldown livenessProbeTimeoutSeconds readinessProbeTimeoutSeconds", integer),
            ("minimumWindowsIPTarget warmWindowsIPTarget warmWindowsPrefixTarget", integer),
            ("affinity podAnnotations podLabels", nullable),
            ("eniConfig", object),
            ("tolerations", array),
            ("resources", resources),
        ]),
        "coredns" => build_closed_object(&[
            (
                "autoScaling",
                &build_closed_object(&[("enabled", boolean), ("minReplicas maxReplicas", integer)]),
            ),
            ("annotationTopologyMode computeType corefile", text),
            ("nodeSelector podAnnotations podDisruptionBudget podLabels", object),
            ("tolerations topologySpreadConstraints", array),
            ("affinity", nullable),
            ("replicaCount", integer),
            ("resources", resources),
        ]),
        "kube-proxy" => build_closed_object(&[
            ("mode", &json!({ "type": "string", "enum": ["iptables", "ipvs", "nftables"] })),
            ("ipvs", &build_closed_object(&[("scheduler", text)])),
            ("podAnnotations podLabels", object),
            ("resources", resources),
        ]),
        "aws-ebs-csi-driver" => {
            build_closed_object(&[("controller node sidecars defaultStorageClass", object)])
        }
        _ => build_closed_object(&[
            ("agent nodeSelector podAnnotations podLabels", object),
            ("tolerations", array),
            ("resources", resources),
        ]),
    };
    for path in without {
        let pointer = format!("/properties/{}", path.replace('.', "/properties/"));
        if let Some((parent, key)) = pointer.rsplit_once('/')
            && let Some(Value::Object(properties)) = values.pointer_mut(parent)
        {
            properties.remove(key);
        }
    }
    json!({
        "$schema": "http://json-schema.org/draft-06/schema#",
        "$ref": "#/definitions/Values",
        "definitions": { "Values": values },
    })
}
