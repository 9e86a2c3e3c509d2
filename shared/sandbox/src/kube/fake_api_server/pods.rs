//! The fake API server's controllers and scheduler. A pod's JSON is built only on request.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{FakeApiServer, Stored};
use crate::kube::kubelet::{self, Phase, STARTUP_DELAY, Startup};
use crate::kube::store::NodeEnvironment;
use crate::kube::workload::{self, ControllerAction, PodState, TEMPLATE_GENERATION};
use crate::kube::{ObjectRef, fields, network};

pub struct Pod {
    pub serial: usize,
    pub created: Option<Timestamp>,
    pub template: Arc<Template>,
    /// When it finishes starting. None if it already has, or has no node.
    due: Option<Timestamp>,
    startup: Startup,
    pub state: PodState,
}

/// The template shared by the pods of one revision.
pub struct Template {
    pub source: Value,
    /// The same for equal templates.
    pub hash: String,
    pub labels: Value,
}

impl Template {
    pub fn of(workload: &Value) -> Arc<Self> {
        let source = workload["spec"]["template"].clone();
        let mut labels = json!({});
        fields::patch(&mut labels, &source["metadata"]["labels"]);
        let generation = &workload["metadata"]["annotations"][TEMPLATE_GENERATION];
        let mut hasher = DefaultHasher::new();
        source.hash(&mut hasher);
        let hash = format!("{:010x}", hasher.finish() >> 24);
        let own = if workload["kind"] == "DaemonSet" {
            json!({"pod-template-generation": generation, "controller-revision-hash": hash})
        } else {
            json!({"pod-template-hash": hash})
        };
        fields::patch(&mut labels, &own);
        Arc::new(Self { source, hash, labels })
    }
}

impl FakeApiServer {
    pub fn advance(&mut self, now: Timestamp) {
        loop {
            while std::mem::take(&mut self.is_dirty) {
                let workloads =
                    self.objects.iter_mut().filter(|(object_ref, _)| object_ref.kind.is_workload());
                for (_, stored) in workloads {
                    stored.reconcile(
                        &self.node_environment,
                        &self.failing_nodes,
                        self.time,
                        &mut self.serial,
                    );
                }
                let failing_nodes = self.find_failing_nodes();
                self.is_dirty = failing_nodes != self.failing_nodes;
                self.failing_nodes = failing_nodes;
                self.due = self.objects.values().flat_map(|s| &s.pods).filter_map(|p| p.due).min();
            }
            match self.due {
                Some(due) if due <= now => (self.time, self.is_dirty) = (Some(due), true),
                _ => break,
            }
        }
        self.time = Some(now);
    }

    pub fn list_pod_states(&self, object_ref: &ObjectRef) -> Option<Vec<PodState>> {
        self.objects.get(object_ref).map(Stored::list_pod_states)
    }

    /// The nodes whose `aws-node` pod has a plugin that fails new pods.
    fn find_failing_nodes(&self) -> BTreeSet<usize> {
        let cni = self.objects.iter().filter(|(object_ref, _)| object_ref.name == "aws-node");
        let revisions = cni.flat_map(|(_, stored)| stored.pods.chunk_by(Pod::shares_template));
        revisions
            .filter(|pods| {
                network::fails_new_pods(
                    &pods[0].template.source["spec"],
                    &self.node_environment.images,
                )
            })
            .flat_map(|pods| pods.iter().filter_map(|pod| pod.state.node))
            .collect()
    }
}

impl Pod {
    fn shares_template(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.template, &other.template)
    }
}

impl Stored {
    fn list_pod_states(&self) -> Vec<PodState> {
        self.pods.iter().map(|pod| pod.state).collect()
    }

    /// Runs the controller, the scheduler and the kubelets to a fixed point at `time`.
    fn reconcile(
        &mut self,
        node_environment: &NodeEnvironment,
        failing_nodes: &BTreeSet<usize>,
        time: Option<Timestamp>,
        serial: &mut usize,
    ) {
        let due = time.map(|time| time + STARTUP_DELAY);
        let mut template = None;
        loop {
            self.observe(node_environment, failing_nodes, time);
            match workload::plan_next_action(
                &self.object,
                &node_environment.nodes,
                &self.list_pod_states(),
            ) {
                None => break,
                Some(ControllerAction::Delete(positions)) => {
                    let mut all = 0..;
                    self.pods
                        .retain(|_| all.next().is_some_and(|index| !positions.contains(&index)));
                }
                Some(ControllerAction::Create(target_nodes)) => {
                    let template = template.get_or_insert_with(|| Template::of(&self.object));
                    for node in target_nodes {
                        *serial += 1;
                        let state = PodState { node, current: true, phase: Phase::Starting };
                        let (template, due) = (template.clone(), node.and(due));
                        self.pods.push(Pod {
                            serial: *serial,
                            created: time,
                            template,
                            due,
                            startup: Startup::Pending,
                            state,
                        });
                    }
                }
            }
        }
        let mut status = json!({});
        fields::patch(&mut status, &workload::build_status(&self.object, &self.list_pod_states()));
        self.object["status"] = status;
    }

    /// Schedules pending pods, and updates each pod's phase.
    fn observe(
        &mut self,
        node_environment: &NodeEnvironment,
        failing_nodes: &BTreeSet<usize>,
        time: Option<Timestamp>,
    ) {
        for revision_pods in self.pods.chunk_by_mut(Pod::shares_template) {
            let template = revision_pods[0].template.clone();
            let spec = &template.source["spec"];
            let current = template.source == self.object["spec"]["template"];
            for pod in revision_pods {
                if pod.state.node.is_none() {
                    let free = crate::kube::select::find_eligible_nodes(
                        spec,
                        false,
                        &node_environment.nodes,
                    );
                    pod.state.node = pod.serial.checked_rem(free.len()).map(|index| free[index]);
                    pod.due = pod.state.node.and(time).map(|time| time + STARTUP_DELAY);
                }
                pod.due = pod.due.filter(|due| Some(*due) > time);
                if let (Some(node), None) = (pod.state.node, pod.due) {
                    // The pods that a cluster starts with predate any fault of its CNI.
                    let cni_fails = time.is_some() && failing_nodes.contains(&node);
                    pod.startup = pod.startup.advance(spec, cni_fails);
                }
                let node = pod.state.node.map(|node| &node_environment.nodes[node]);
                pod.state.phase =
                    kubelet::compute_phase(spec, node, pod.startup, &node_environment.images);
                pod.state.current = current;
            }
        }
    }
}
