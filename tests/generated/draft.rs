//! A scenario under construction, and the seeded choices that the rest depends on.

use fastrand::Rng;
use serde_json::{Value, json};

use super::addons::{ADDONS, AddonFixture};

/// What the policy asks of the add-on under test.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Update,
    Configure,
    Adopt,
    Install,
    Remove,
}

/// What starts the first run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Trigger,
    Upgrade,
    Creation,
    PolicyEdit,
    Schedule,
    Rollout,
}

pub struct GeneratedPolicy {
    pub rng: Rng,
    pub scenario: Value,
    /// The add-on under test. Most scenarios skip the other two, which saves calls.
    pub addon: &'static AddonFixture,
    pub operation: Operation,
    pub is_managed: bool,
    /// Whether the operation is expected to break the workload.
    pub regresses: bool,
    /// The policy item, as of the last permanent edit.
    pub policy: Value,
    /// The second at which the first run is expected to start.
    pub run_start: u32,
    /// The Kubernetes minor after the upgrades so far.
    pub minor: u32,
    pub cluster: Value,
    pub cause: Cause,
}

/// One of `choices`, each with a probability proportional to its weight.
pub fn choose_weighted<T: Copy>(rng: &mut Rng, choices: &[(u32, T)]) -> T {
    let mut remainder = rng.u32(..choices.iter().map(|(weight, _)| weight).sum::<u32>());
    for (weight, choice) in choices {
        match remainder.checked_sub(*weight) {
            Some(rest) => remainder = rest,
            None => return *choice,
        }
    }
    unreachable!("the draw is below the sum of the weights")
}

impl GeneratedPolicy {
    pub fn new(seed: u64) -> Self {
        use {Cause::*, Operation::*};
        // Consecutive seeds of `Rng` give correlated first draws.
        let mut rng = Rng::with_seed(seed).fork();
        let operations = [(38, Update), (10, Configure), (20, Adopt), (8, Install), (24, Remove)];
        let operation = choose_weighted(&mut rng, &operations);
        let rollout_weight = if matches!(operation, Update | Adopt) { 8 } else { 0 };
        let causes = [
            (55, Trigger),
            (20, Upgrade),
            (if operation == Remove { 25 } else { 3 }, Creation),
            (4, PolicyEdit),
            (4, Schedule),
            (rollout_weight, Rollout),
        ];
        let cause = choose_weighted(&mut rng, &causes);
        let addon = &ADDONS[choose_weighted(&mut rng, &[(5, 0), (3, 1), (2, 2)])];
        let is_managed = match operation {
            Update | Remove => rng.u8(..5) < 3,
            Configure => rng.u8(..10) > 0,
            Adopt | Install => false,
        };
        let scenario = json!({
            "about": format!("Generated from seed {seed}."),
            "seed": seed,
            "start": format!("2027-01-04T09:00:{:02}Z", rng.u8(..60)),
            "timing": {
                "clusterCreation": "10s", "clusterUpgrade": "10s", "clusterDeletion": "10s",
                "clusterLag": "2s", "addon": ["4s", "14s"], "addonTimeout": "20s",
            },
            "delivery": {
                "cloudTrail": rng.u8(..8) == 0,
                "native": matches!(cause, Upgrade | Creation) || rng.u8(..4) == 0,
            },
        });
        Self {
            cluster: json!({"name": "a", "version": "1.33", "kubernetes": {"nodes": rng.u8(1..=2)}}),
            policy: json!({"id": "default"}),
            regresses: false,
            run_start: 0,
            minor: 33,
            rng,
            scenario,
            addon,
            operation,
            is_managed,
            cause,
        }
    }

    /// True with a probability of `percent` in 100.
    pub fn draw_chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    pub fn append(&mut self, list: &str, item: Value) {
        match self.scenario[list].as_array_mut() {
            Some(items) => items.push(item),
            None => self.scenario[list] = json!([item]),
        }
    }

    pub fn add_event(&mut self, second: u32, mut event: Value) {
        event["at"] = json!(format!("{second}s"));
        self.append("events", event);
    }

    pub fn add_upgrade(&mut self, second: u32) {
        self.minor += 1;
        self.add_event(second, json!({"upgrade": {"to": format!("1.{}", self.minor)}}));
    }
}
