//! The integration tests, in one binary because each further one costs a link.

#![cfg(test)]

mod chaos;
mod cli;
mod closed_pipes;
mod commands;
mod crash;
mod determinism;
mod docs;
mod fleet;
mod grants;
mod hash_key;
mod imports;
mod large_cluster;
mod large_configuration;
mod lease;
mod login;
mod manifests;
mod operations;
mod policy_examples;
mod policy_files;
mod policy_plans;
mod real_kubernetes;
mod recorded;
mod scenarios;
mod self_test;
mod stack;
mod stored;
mod vpc_cni_releases;

/// Simulations allocate heavily, and take about a tenth less CPU time than with glibc's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A path in the checkout.
fn repository(path: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path)
}
