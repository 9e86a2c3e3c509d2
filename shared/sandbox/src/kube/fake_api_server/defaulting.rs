//! The values that the API server fills into a workload.

use serde_json::{Value, json};

use crate::json::{fields as entries, text};

pub fn apply_defaults(object: &mut Value) {
    let strategy = match text(&object["kind"]) {
        "DaemonSet" => json!({"updateStrategy": {
            "type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 1, "maxSurge": 0},
        }}),
        "Deployment" => json!({"replicas": 1, "progressDeadlineSeconds": 600, "strategy": {
            "type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": "25%", "maxSurge": "25%"},
        }}),
        _ => return,
    };
    merge_defaults(&mut object["spec"], &strategy);
    merge_defaults(&mut object["spec"], &json!({"revisionHistoryLimit": 10}));
    let Some(pod) = object.pointer_mut("/spec/template/spec") else { return };
    let mut defaults = json!({
        "dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler",
        "securityContext": {}, "terminationGracePeriodSeconds": 30,
    });
    if let Some(account) = pod.get("serviceAccountName") {
        defaults["serviceAccount"] = account.clone();
    }
    merge_defaults(pod, &defaults);
    iter_list_mut(pod, "initContainers").for_each(apply_container_defaults);
    iter_list_mut(pod, "containers").for_each(apply_container_defaults);
    for volume in iter_list_mut(pod, "volumes") {
        merge_field_defaults(volume, "hostPath", &json!({"type": ""}));
        merge_field_defaults(volume, "configMap", &json!({"defaultMode": 420}));
    }
}

fn apply_container_defaults(container: &mut Value) {
    let image = text(&container["image"]).rsplit('/').next().unwrap_or_default();
    let floating = !image.contains(':') || image.ends_with(":latest");
    let defaults = json!({
        "imagePullPolicy": if floating { "Always" } else { "IfNotPresent" }, "resources": {},
        "terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File",
    });
    merge_defaults(container, &defaults);
    iter_list_mut(container, "ports")
        .for_each(|port| merge_defaults(port, &json!({"protocol": "TCP"})));
    let probe = json!({"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3});
    merge_field_defaults(container, "livenessProbe", &probe);
    merge_field_defaults(container, "readinessProbe", &probe);
}

fn iter_list_mut<'a>(
    parent: &'a mut Value,
    list: &str,
) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    parent.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten()
}

fn merge_field_defaults(parent: &mut Value, field: &str, defaults: &Value) {
    if let Some(child) = parent.get_mut(field) {
        merge_defaults(child, defaults);
    }
}

/// Gives `target` each default that it lacks.
fn merge_defaults(target: &mut Value, defaults: &Value) {
    let Some(map) = target.as_object_mut() else { return };
    for (key, default) in entries(defaults) {
        merge_defaults(map.entry(key).or_insert_with(|| default.clone()), default);
    }
}
