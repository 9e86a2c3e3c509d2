//! The events of a scenario.

use std::{collections::BTreeMap, fmt};

use addonkeeper_sandbox::{AddonFault, CatalogChange, Creation, Fault, Function, Upgrade, kube};
use jiff::SignedDuration;
use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeSeed, IntoDeserializer, MapAccess, value::MapAccessDeserializer},
};
use serde_json::{Map, Value};

#[derive(Debug, Clone)]
pub struct Event {
    /// From the start of the scenario.
    pub at: SignedDuration,
    /// Names, with wildcards, of the clusters that it happens to. All of them when not set.
    pub cluster: Option<String>,
    pub action: Action,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum Action {
    Create(Creation),
    Upgrade(Upgrade),
    Delete {},
    Kubernetes(kube::Change),
    NodeGroups(BTreeMap<String, String>),
    /// An external caller's request, with the fields of EKS's request.
    CreateAddon(Map<String, Value>),
    UpdateAddon(Map<String, Value>),
    DeleteAddon(Map<String, Value>),
    /// What `addonkeeper trigger` does.
    Trigger {},
    /// What `addonkeeper revert` does, for the last run that wrote to the cluster.
    Revert {},
    /// The heartbeat of the member stack in each cluster's account and region.
    Heartbeat {},

    /// What `addonkeeper pause` and `resume` do, given `all`, `account:<id>` or a cluster's ARN.
    Pause(String),
    Resume(String),
    /// What `addonkeeper resume --release` does.
    CloseBreaker(String),
    /// What `addonkeeper rollout start` does, with the previews that the stack has.
    Rollout {
        #[serde(deserialize_with = "addonkeeper_sandbox::deserialize_duration")]
        soak: SignedDuration,
    },
    StopRollout {},
    PutPolicy(Value),
    DeletePolicy(String),
    Sweep {},
    #[serde(rename = "catalogue")]
    Catalog(CatalogChange),
    #[serde(rename = "mishap")]
    AddonFault(AddonFault),
    Fault(Fault),
    ClearFaults {},
    /// A whole event, put on the hub's default bus.
    Event(Value),
    /// A payload sent directly to a function.
    Invoke {
        function: Function,
        payload: Value,
    },
    /// The body of a message for the work queue.
    Message(String),
    Redrive {},
}

impl Event {
    pub fn new(at: SignedDuration, action: Action) -> Self {
        Self { at, cluster: None, action }
    }
}

impl Action {
    pub(crate) fn is_per_cluster(&self) -> bool {
        matches!(
            self,
            Self::Create(_)
                | Self::Upgrade(_)
                | Self::Delete {}
                | Self::Kubernetes(_)
                | Self::NodeGroups(_)
                | Self::CreateAddon(_)
                | Self::UpdateAddon(_)
                | Self::DeleteAddon(_)
                | Self::Trigger {}
                | Self::Revert {}
                | Self::Heartbeat {}
        )
    }
}

/// Implemented manually because serde's `flatten` accepts unknown keys and reads `1.30` as a
/// number.
impl<'de> Deserialize<'de> for Event {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(EventVisitor)
    }
}

#[derive(Deserialize)]
#[serde(transparent)]
struct BoundedDuration(
    #[serde(deserialize_with = "addonkeeper_sandbox::deserialize_duration")] SignedDuration,
);

struct EventVisitor;

impl<'de> de::Visitor<'de> for EventVisitor {
    type Value = Event;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an event: one action, with `at` and `cluster` if needed")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Event, M::Error> {
        let (mut at, mut cluster, mut action) = (SignedDuration::ZERO, None, None);
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "at" => at = map.next_value::<BoundedDuration>()?.0,
                "cluster" => cluster = map.next_value()?,
                _ if action.is_some() => {
                    return Err(de::Error::custom(format!(
                        "`{key}` is a second action in one event"
                    )));
                }
                _ => {
                    action = Some(Action::deserialize(MapAccessDeserializer::new(Entry(
                        Some(key),
                        &mut map,
                    )))?)
                }
            }
        }
        let action = action.ok_or_else(|| de::Error::custom("an event needs an action"))?;
        if cluster.is_some() && !action.is_per_cluster() {
            return Err(de::Error::custom(
                "this action is not about a cluster, so it takes no `cluster`",
            ));
        }
        Ok(Event { at, cluster, action })
    }
}

/// One entry of a map whose key has already been read.
struct Entry<'a, M>(Option<String>, &'a mut M);

impl<'de, M: MapAccess<'de>> MapAccess<'de> for Entry<'_, M> {
    type Error = M::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, M::Error> {
        self.0.take().map(|key| seed.deserialize(key.into_deserializer())).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, M::Error> {
        self.1.next_value_seed(seed)
    }
}
