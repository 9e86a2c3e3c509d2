//! Taking a change to the whole fleet, wave by wave, without a cluster upgrade.
//!
//! A user plans and starts it (`start`). The sweep function then drives it (`tick`), so it goes on
//! when the CLI exits. It runs for as long as the fleet's item names it.

mod items;
mod start;
pub(crate) mod tick;

pub use items::{load_rollout, load_rollout_members};
pub use start::{plan_rollout, refresh_previews, start_rollout, stop_rollout};
