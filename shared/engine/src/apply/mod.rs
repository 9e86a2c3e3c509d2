//! Applying a step. This module makes no decision: it sends the intent's write and classifies the
//! response.

pub(crate) mod access;
mod eks;
mod kubernetes;

use addonkeeper_core::{
    addon::Addon,
    intent::{Intent, WriteResponse},
    inventory::Inventory,
    step::Write,
};

use self::{
    eks::{create_addon, delete_addon, update_addon},
    kubernetes::{delete_objects, patch_workload},
};
use crate::observe::client::ClusterClient;

pub(crate) async fn apply_intent(
    client: &ClusterClient<'_>,
    addon: &Addon,
    intent: &Intent,
    inventory: &Inventory,
) -> WriteResponse {
    let sent = match &intent.step.write {
        Write::Create { version, settings, overwrite } => {
            create_addon(client, addon, *version, settings, *overwrite, &intent.token).await
        }
        Write::Update { version, settings, overwrite, .. } => {
            update_addon(client, addon, *version, settings, *overwrite, &intent.token).await
        }
        Write::Delete { preserve } => delete_addon(client, addon, *preserve).await,
        Write::Patch { images, template, .. } => {
            let workload = inventory.workloads.get(addon).and_then(|seen| seen.as_ref().ok());
            let generation = workload.and_then(|workload| workload.as_ref()?.generation);
            return patch_workload(client, addon, generation, images, template.as_ref()).await;
        }
        Write::DeleteObjects { uid, objects } => {
            return delete_objects(client, uid.as_deref(), objects).await;
        }
    };
    sent.map_or_else(eks::classify_error, |update| WriteResponse::Accepted { update })
}
