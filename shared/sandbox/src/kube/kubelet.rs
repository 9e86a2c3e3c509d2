//! The pod lifecycle. No container runs, so both backends take a pod's state from here.

use jiff::SignedDuration;
use serde_json::{Value, json};

use super::defaults::Release;
use super::network;
use super::spec::{Images, Node};
use crate::json::{list as items, text};

/// How long after scheduling a pod becomes ready or fails.
pub const STARTUP_DELAY: SignedDuration = SignedDuration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Unschedulable,
    /// Its node's kubelet does not run, so nothing reports on it.
    Unreported,
    Starting,
    /// The CNI fails to set up its network.
    NoNetwork,
    /// It runs, and its readiness probe fails.
    Unready,
    Ready,
    Failing,
}

impl Phase {
    pub fn has_address(self) -> bool {
        matches!(self, Self::Unready | Self::Ready | Self::Failing)
    }
}

/// The reason for which a container with this image keeps waiting.
fn get_waiting_reason(container: &Value, images: &Images) -> Option<&'static str> {
    let image = text(&container["image"]);
    let listed = |parts: &[String]| parts.iter().any(|part| image.contains(part));
    // kube-proxy has no -minimal builds from 1.34 on.
    let unpublished = image
        .split_once("/kube-proxy:")
        .is_some_and(|(_, tag)| tag.contains("-minimal") && Release::of(tag).minor >= 34);
    if unpublished || listed(&images.unpullable) {
        let may_pull = container["imagePullPolicy"] != "Never";
        Some(if may_pull { "ImagePullBackOff" } else { "ErrImageNeverPull" })
    } else {
        listed(&images.crashing).then_some("CrashLoopBackOff")
    }
}

/// A pod's startup progress.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Startup {
    /// It has not had [`STARTUP_DELAY`] on its node.
    Pending,
    NoNetwork,
    /// It keeps its network, whatever happens to the CNI afterwards.
    ActionResult,
}

impl Startup {
    /// The state of a pod that has had [`STARTUP_DELAY`] on a node whose CNI may be failing.
    pub fn advance(self, spec: &Value, cni_fails: bool) -> Self {
        let needs_cni = self != Self::ActionResult && spec["hostNetwork"] != true;
        if needs_cni && cni_fails { Self::NoNetwork } else { Self::ActionResult }
    }
}

/// The phase of a pod with this spec.
pub fn compute_phase(
    spec: &Value,
    node: Option<&Node>,
    startup: Startup,
    images: &Images,
) -> Phase {
    let mut containers = items(&spec["initContainers"]).iter().chain(items(&spec["containers"]));
    match node {
        None => Phase::Unschedulable,
        Some(node) if !node.group.ready => Phase::Unreported,
        Some(_) if startup == Startup::Pending => Phase::Starting,
        Some(_) if startup == Startup::NoNetwork => Phase::NoNetwork,
        Some(_) if containers.any(|container| get_waiting_reason(container, images).is_some()) => {
            Phase::Failing
        }
        Some(_) if items(&spec["containers"]).iter().any(network::fails_probe) => Phase::Unready,
        Some(_) => Phase::Ready,
    }
}

/// A distinct address for each serial number.
pub fn format_address(serial: usize) -> String {
    format!("10.0.{}.{}", serial / 250 % 250, serial % 250 + 1)
}

/// The `status.phase` of a pod in that phase. It is pending until all its containers have started.
pub fn get_status_phase(spec: &Value, phase: Phase, images: &Images) -> &'static str {
    let faults = |list: &str| {
        items(&spec[list]).iter().filter_map(|container| get_waiting_reason(container, images))
    };
    let is_waiting = || {
        faults("initContainers").next().is_some()
            || faults("containers").any(|reason| reason != "CrashLoopBackOff")
    };
    if !phase.has_address() || (phase == Phase::Failing && is_waiting()) {
        "Pending"
    } else {
        "Running"
    }
}

/// The status of a pod in that phase.
pub fn build_status(spec: &Value, phase: Phase, serial: usize, images: &Images) -> Value {
    if phase == Phase::Unschedulable {
        return json!({"phase": "Pending", "conditions": [{
            "type": "PodScheduled", "status": "False", "reason": "Unschedulable",
            "message": "no nodes available to schedule pods",
        }]});
    }
    if phase == Phase::Unreported {
        return json!({
            "phase": "Pending", "conditions": [{"type": "PodScheduled", "status": "True"}],
            "initContainerStatuses": null, "containerStatuses": null, "podIP": null, "podIPs": null,
        });
    }
    // Containers wait behind an init container that has not finished.
    let has_network = phase.has_address();
    let mut held = (!has_network).then_some("ContainerCreating");
    let mut describe = |container: &Value, init: bool| {
        let waiting = held.or_else(|| get_waiting_reason(container, images));
        let crashing = waiting == Some("CrashLoopBackOff");
        if init && waiting.is_some() {
            held = Some("PodInitializing");
        }
        let state = match waiting {
            Some(reason) => json!({"waiting": {"reason": reason}}),
            None if init => json!({"terminated": {"exitCode": 0, "reason": "Completed"}}),
            None => json!({"running": {}}),
        };
        json!({
            "name": container["name"], "image": container["image"], "imageID": "", "state": state,
            "ready": waiting.is_none() && !network::fails_probe(container),
            "restartCount": if crashing { 3 } else { 0 },
        })
    };
    let init: Vec<_> = items(&spec["initContainers"]).iter().map(|c| describe(c, true)).collect();
    let main: Vec<_> = items(&spec["containers"]).iter().map(|c| describe(c, false)).collect();
    let ready = if phase == Phase::Ready { "True" } else { "False" };
    json!({
        "phase": get_status_phase(spec, phase, images),
        "podIP": has_network.then(|| format_address(serial)),
        "podIPs": has_network.then(|| json!([{"ip": format_address(serial)}])),
        "conditions": [{"type": "PodScheduled", "status": "True"}, {"type": "Ready", "status": ready}],
        "initContainerStatuses": init, "containerStatuses": main,
    })
}
