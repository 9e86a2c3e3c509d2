//! Simulates the kubelet in sandbox time, and waits for the real controllers between its steps.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use http::Method;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Real, SANDBOX};
use crate::json::{list as items, text};
use crate::kube::kubelet::{self, Phase, STARTUP_DELAY, Startup};
use crate::kube::object::normalize_object;
use crate::kube::select::{find_eligible_nodes, service_selects};
use crate::kube::workload::{self, PodState};
use crate::kube::{Error, ObjectRef, fields, network};

/// A pod that has a node.
pub struct ScheduledPod {
    serial: usize,
    /// When it finishes starting. None if it already has.
    due: Option<Timestamp>,
    startup: Startup,
    /// The status that the API server was last given.
    reported: Value,
}

/// Polls in real time, with a timeout that only a failure reaches.
pub struct RetryTimer(Instant);

impl Default for RetryTimer {
    fn default() -> Self {
        Self(Instant::now() + Duration::from_secs(60))
    }
}

impl RetryTimer {
    pub async fn wait(&mut self, reason: &str) -> Result<(), Error> {
        if Instant::now() > self.0 {
            return Err(Error::real(format!("after a minute, {reason}")));
        }
        tokio::time::sleep(Duration::from_millis(15)).await;
        Ok(())
    }
}

fn get_uid(object: &Value) -> &str {
    text(&object["metadata"]["uid"])
}

fn get_owner_uid(object: &Value) -> &str {
    text(&object["metadata"]["ownerReferences"][0]["uid"])
}

fn format_pod_path(pod: &Value) -> String {
    let metadata = &pod["metadata"];
    format!("/api/v1/namespaces/{}/pods/{}", text(&metadata["namespace"]), text(&metadata["name"]))
}

/// What the controllers have yet to do, if anything.
type PendingChange = Option<String>;

impl Real {
    pub async fn advance(&mut self, now: Timestamp) -> Result<(), Error> {
        loop {
            if self.is_dirty {
                self.begin_mutation().await?;
                self.wait_until_settled().await?;
                self.is_dirty = false;
            }
            match self.scheduled.values().filter_map(|pod| pod.due).min() {
                Some(due) if due <= now => (self.time, self.is_dirty) = (Some(due), true),
                _ => break,
            }
        }
        self.time = Some(now);
        Ok(())
    }

    /// Expects the controllers to be busy, and registers new nodes. These go in before a workload
    /// does, because a pod that finds no node costs a real second of the scheduler's back-off.
    pub(super) async fn begin_mutation(&mut self) -> Result<(), Error> {
        self.is_dirty = true;
        while let Some(node) = self.node_environment.nodes.get(self.registered) {
            let pods = (0..node.group.pods).map(|number| node.build_application_pod(number));
            for object in std::iter::once(node.object()).chain(pods) {
                let (object_ref, object) = normalize_object(object)?;
                self.create(&object_ref, &object, SANDBOX).await?;
            }
            self.registered += 1;
        }
        Ok(())
    }

    /// Returns once nothing more happens at the present sandbox time.
    pub(super) async fn wait_until_settled(&mut self) -> Result<(), Error> {
        let mut timer = RetryTimer::default();
        loop {
            let pods = self.server.list("/api/v1/pods").await?;
            let mut pending_change = self.simulate_kubelet(&pods).await?;
            if pending_change.is_none() {
                pending_change = self.check_workloads(&pods).await?;
            }
            if pending_change.is_none() {
                pending_change = self.check_endpoints(&pods).await?;
            }
            match pending_change {
                Some(reason) => timer.wait(&reason).await?,
                None => return Ok(()),
            }
        }
    }

    fn find_node_index(&self, pod: &Value) -> Option<usize> {
        self.node_environment.nodes.iter().position(|node| pod["spec"]["nodeName"] == node.name)
    }

    fn phase(&self, pod: &Value) -> Phase {
        let node = self.find_node_index(pod).map(|node| &self.node_environment.nodes[node]);
        let startup = self
            .scheduled
            .get(get_uid(pod))
            .map_or(Startup::Pending, |scheduled| scheduled.startup);
        kubelet::compute_phase(&pod["spec"], node, startup, &self.node_environment.images)
    }

    async fn simulate_kubelet(&mut self, pods: &[Value]) -> Result<PendingChange, Error> {
        self.scheduled.retain(|known, _| pods.iter().any(|pod| get_uid(pod) == known));
        let mut pending_change = None;
        let failing_cnis = pods
            .iter()
            .filter(|pod| network::fails_new_pods(&pod["spec"], &self.node_environment.images));
        // The pods that a cluster starts with predate any fault of its CNI.
        let failing_nodes: Vec<_> = failing_cnis
            .filter(|_| self.time.is_some())
            .map(|pod| self.find_node_index(pod))
            .collect();
        for pod in pods {
            let busy = if !pod["metadata"]["deletionTimestamp"].is_null() {
                self.server.delete(&format_pod_path(pod)).await?;
                true
            } else if self.find_node_index(pod).is_some() {
                self.report(pod, failing_nodes.contains(&self.find_node_index(pod))).await?
            } else {
                // A DaemonSet's pod is tied to its node by a field, which `suitable` does not read.
                let daemon = pod["metadata"]["ownerReferences"][0]["kind"] == "DaemonSet";
                daemon
                    || pod["status"]["conditions"][0]["reason"] != "Unschedulable"
                    || !find_eligible_nodes(&pod["spec"], false, &self.node_environment.nodes)
                        .is_empty()
            };
            if busy {
                pending_change = Some(format!("{} is still changing", format_pod_path(pod)));
            }
        }
        Ok(pending_change)
    }

    /// Writes a pod's status if it has changed, and returns whether it wrote.
    async fn report(&mut self, pod: &Value, cni_fails: bool) -> Result<bool, Error> {
        // No webhook runs here, so the pod is rewritten before it starts.
        let mut rewritten = pod.clone();
        self.node_environment.images.rewrite(&mut rewritten["spec"]);
        if rewritten != *pod {
            let response = self
                .server
                .send(Method::PUT, &format_pod_path(pod), "application/json", &rewritten)
                .await?;
            return if matches!(response.status, 404 | 409) {
                Ok(true)
            } else {
                response.into_result().map(|_| true)
            };
        }
        let serial =
            self.scheduled.values().map(|scheduled| scheduled.serial + 1).max().unwrap_or(0);
        let new = ScheduledPod {
            serial,
            due: self.time.map(|time| time + STARTUP_DELAY),
            startup: Startup::Pending,
            reported: Value::Null,
        };
        let scheduled = self.scheduled.entry(get_uid(pod).to_owned()).or_insert(new);
        scheduled.due = scheduled.due.filter(|due| Some(*due) > self.time);
        let earlier = scheduled.startup;
        if scheduled.due.is_none() {
            scheduled.startup = scheduled.startup.advance(&pod["spec"], cni_fails);
        }
        let (serial, startup) = (scheduled.serial, scheduled.startup);
        if startup == Startup::NoNetwork && earlier != startup {
            let (object_ref, event) = normalize_object(network::build_failure_event(pod))?;
            self.server
                .apply(&object_ref, &event, &format!("fieldManager={SANDBOX}"))
                .await?
                .into_result()?;
        }
        let status = kubelet::build_status(
            &pod["spec"],
            self.phase(pod),
            serial,
            &self.node_environment.images,
        );
        let Some(scheduled) =
            self.scheduled.get_mut(get_uid(pod)).filter(|scheduled| scheduled.reported != status)
        else {
            return Ok(false);
        };
        let (path, patch) = (format_pod_path(pod) + "/status", json!({"status": status}));
        let response =
            self.server.send(Method::PATCH, &path, "application/merge-patch+json", &patch).await?;
        if response.status != 404 {
            response.into_result()?;
        }
        scheduled.reported = status;
        Ok(true)
    }

    /// Compares each workload with what its controller should have made of it.
    async fn check_workloads(&mut self, pods: &[Value]) -> Result<PendingChange, Error> {
        let mut pod_states = BTreeMap::new();
        let kinds = [
            ("DaemonSet", "daemonsets", "controllerrevisions", "controller-revision-hash"),
            ("Deployment", "deployments", "replicasets", "pod-template-hash"),
        ];
        for (kind, plural, history, hash) in kinds {
            let workloads = self.server.list(&format!("/apis/apps/v1/{plural}")).await?;
            let history = self.server.list(&format!("/apis/apps/v1/{history}")).await?;
            for mut workload in workloads {
                workload["kind"] = kind.into();
                let object_ref = ObjectRef::of(&workload)?;
                let own: Vec<_> =
                    history.iter().filter(|h| get_owner_uid(h) == get_uid(&workload)).collect();
                let newest = own.iter().max_by_key(|entry| get_revision(entry));
                let newest = newest.map(|entry| &entry["metadata"]["labels"][hash]);
                let owns = |pod: &&Value| {
                    get_owner_uid(pod) == get_uid(&workload)
                        || own.iter().any(|set| get_uid(set) == get_owner_uid(pod))
                };
                let state = |pod: &Value| PodState {
                    node: self.find_node_index(pod),
                    current: newest == Some(&pod["metadata"]["labels"][hash]),
                    phase: self.phase(pod),
                };
                let found: Vec<_> = pods.iter().filter(owns).map(state).collect();
                if let Some(next) =
                    workload::plan_next_action(&workload, &self.node_environment.nodes, &found)
                {
                    return Ok(Some(format!(
                        "the controller of {object_ref} has yet to {next:?} in {found:?}"
                    )));
                }
                let (expected, status) =
                    (workload::build_status(&workload, &found), &workload["status"]);
                if !workload["metadata"]["deletionTimestamp"].is_null()
                    || !fields::matches(&expected, status)
                {
                    return Ok(Some(format!(
                        "the status of {object_ref} is {status}, not {expected}"
                    )));
                }
                pod_states.insert(object_ref, found);
            }
        }
        let owned = pods.iter().filter(|pod| !get_owner_uid(pod).is_empty()).count();
        let orphans = owned > pod_states.values().map(Vec::len).sum();
        self.pod_states = pod_states;
        Ok(orphans.then(|| "pods outlive their workload".to_owned()))
    }

    async fn check_endpoints(&self, pods: &[Value]) -> Result<PendingChange, Error> {
        let services = self.server.list("/api/v1/services").await?;
        let slices = self.server.list("/apis/discovery.k8s.io/v1/endpointslices").await?;
        let mut expected = Vec::new();
        for service in &services {
            let selected_pods = pods.iter().filter(|pod| {
                pod["metadata"]["namespace"] == service["metadata"]["namespace"]
                    && service_selects(service, &pod["metadata"]["labels"])
                    && self.phase(pod).has_address()
            });
            expected.extend(
                selected_pods
                    .map(|pod| (get_uid(service), get_uid(pod), self.phase(pod) == Phase::Ready)),
            );
        }
        let mut found = Vec::new();
        for slice in slices.iter().filter(|slice| !get_owner_uid(slice).is_empty()) {
            found.extend(items(&slice["endpoints"]).iter().map(|endpoint| {
                (
                    get_owner_uid(slice),
                    text(&endpoint["targetRef"]["uid"]),
                    endpoint["conditions"]["ready"] == true,
                )
            }));
        }
        expected.sort_unstable();
        found.sort_unstable();
        Ok((expected != found).then(|| format!("the endpoints are {found:?}, not {expected:?}")))
    }
}

/// The revision of a ControllerRevision or a ReplicaSet in its workload's history.
fn get_revision(entry: &Value) -> Option<u64> {
    let annotation = &entry["metadata"]["annotations"][workload::REVISION];
    entry["revision"].as_u64().or_else(|| text(annotation).parse().ok())
}
