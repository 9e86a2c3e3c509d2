//! A policy that describes a cluster as it is. Nothing is written.

use addonkeeper_core::{
    addon::Addon,
    arn::ClusterArn,
    inventory::{Inventory, Read},
    outcome::{AddonOutcome, AddonResult, Found},
    policy::{
        self, Action, CniMode, Fields, Item, PolicyId, PolicyResolution, Stored, VersionChoice,
        VersionRule,
    },
    run::Trigger,
    step::list,
    version::KubernetesVersion,
};
use addonkeeper_planner::cluster::{
    decision::PolicyInput,
    run_step::{RunInput, preview_run},
};

use crate::{
    engine::Engine,
    error::{Error, Result},
    observe::{
        client::ClusterClient,
        cluster::{Phase, find_cluster},
    },
    store::hash_key::get_display_hash_key,
};

pub struct GeneratedPolicy {
    pub item: Item,
    /// Points for the user to review.
    pub notes: Vec<String>,
}

/// An item under which the cluster's plan is empty, given the wider levels in `stored`.
///
/// The policy is restricted, one add-on at a time, until the planner plans no change.
pub async fn generate_policy(
    engine: &Engine,
    cluster: &ClusterArn,
    stored: &[Stored],
) -> Result<GeneratedPolicy> {
    let (session, description) = find_cluster(engine, cluster).await?;
    let Phase::Active(version) = description.phase else {
        return Err(Error::Input(format!(
            "cluster {} is being created or updated: try again once it is active",
            cluster.name()
        )));
    };
    let client = ClusterClient::new(engine, cluster, session, &description);
    let mut inventory = client.create_inventory(description.to_cluster(cluster, version, false));
    client.fetch(&mut inventory, [Read::Daemons].into()).await?;
    let (mut fields, mut notes) = (Fields::default(), Vec::new());
    notes.extend(describe_cni(&inventory, &mut fields));

    let id = PolicyId::Cluster(cluster.clone());
    let item = |fields: &Fields| {
        Item::new(id.clone(), fields.clone()).map_err(|problems| Error::Input(list(problems)))
    };
    let ids = policy::get_level_ids(cluster)
        .into_iter()
        .chain(policy::find_referenced_profile(cluster, stored));
    let ids: Vec<_> = ids.map(|id| id.to_string()).collect();
    let inherited: Vec<_> = stored.iter().filter(|item| ids.contains(&item.id)).cloned().collect();
    loop {
        let levels = [&[item(&fields)?.into()], &inherited[..]].concat();
        let resolution = policy::resolve(cluster, &levels);
        if let PolicyResolution::Invalid(problems) = resolution {
            return Err(Error::Input(list(problems)));
        }
        let input = RunInput {
            policy: PolicyInput { resolution: &resolution, is_overridden: true },
            fleet: &Default::default(),
            hash_key: get_display_hash_key(&engine.store).await?,
            limits: engine.get_limits(),
        };
        let decide = |inventory: &Inventory| {
            preview_run(&Default::default(), Trigger::Manual, input, inventory, engine.now())
        };
        let addons = client.decide(&mut inventory, decide).await?.addons;
        let before = fields.clone();
        notes.extend(addons.iter().filter_map(|addon| restrict_addon(&mut fields, addon, version)));
        if fields == before {
            let observed: Vec<_> = addons.iter().filter_map(format_addon).collect();
            fields.description =
                Some(format!("Drafted at Kubernetes {version}: {}", observed.join(", ")));
            return Ok(GeneratedPolicy { item: item(&fields)?, notes });
        }
    }
}

fn describe_cni(inventory: &Inventory, fields: &mut Fields) -> Option<String> {
    let daemons = match inventory.daemons.as_ref()? {
        Ok(daemons) => daemons,
        Err(denied) => {
            return Some(format!("Set customCni yourself if another CNI runs. {}", denied.message));
        }
    };
    let cni = daemons.cnis.first()?;
    fields.custom_cni = Some(Some(cni.name.clone()));
    let Some(chained) = cni.chained else {
        return Some(format!(
            "{}'s settings cannot be read. Set `cniMode: chained` if it relies on the VPC CNI.",
            cni.name
        ));
    };
    fields.cni_mode = Some(if chained { CniMode::Chained } else { CniMode::Replace });
    fields.addons.entry(Addon::VpcCni).or_default().action =
        Some(if chained { Action::Sync } else { Action::Skip });
    None
}

/// Applies the next of two restrictions: keep the version until the next upgrade, then only
/// observe. Neither is ever removed, so the caller's loop terminates.
fn restrict_addon(
    fields: &mut Fields,
    planned: &AddonOutcome,
    kubernetes: KubernetesVersion,
) -> Option<String> {
    let foreign = matches!(planned.found, Some(Found::OwnedElsewhere | Found::Disabled));
    if matches!(planned.result, AddonResult::Unchanged | AddonResult::Skipped) && !foreign {
        return None;
    }
    let addon = fields.addons.entry(planned.name.clone()).or_default();
    let present = matches!(planned.found, Some(Found::Managed | Found::SelfManaged));
    if addon.action.is_some_and(|action| action != Action::Sync) {
        None
    } else if present && addon.version.is_none() {
        let choices =
            [(Some(kubernetes), VersionChoice::Compatible), (None, VersionChoice::Default)];
        addon.version = Some(VersionRule::ByKubernetes(choices.into()));
        None
    } else {
        (addon.action, addon.version) = (Some(Action::Observe), None);
        Some(format!(
            "{} is only observed. Its plan would be {}: {}",
            planned.name, planned.result, planned.message
        ))
    }
}

fn format_addon(addon: &AddonOutcome) -> Option<String> {
    let version = addon.from.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
    Some(format!("{}{version} ({})", addon.name, addon.found?))
}
