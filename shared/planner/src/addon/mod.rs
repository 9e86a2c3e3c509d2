//! What is true of one add-on: how it is installed, its target, its health and its preconditions.

pub mod assessment;
pub mod baseline;
pub mod cni_checks;
pub mod context;
pub mod defaults;
pub mod findings;
pub mod health;
pub mod input;
pub mod installation;
pub mod live_settings;
pub mod node_health;
pub mod preconditions;
pub mod release_health;
pub mod removal_guards;
pub mod target;
