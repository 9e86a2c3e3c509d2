//! Seeded scenarios that cross every feature, checked against properties from the docs, and shrunk
//! when they fail. `docs/testing.md` says how to run more seeds.

#![cfg(test)]

mod addons;
mod campaign;
mod disturbances;
mod draft;
mod execution;
mod generator;
mod history;
mod liveness;
mod model;
mod safety;
mod shrinker;
mod tests;

use self::campaign::Campaign;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const QUICK_SEEDS: std::ops::Range<u64> = 0..60;

/// What the quick share must reach. If a change loses one, adjust the generator's weights.
const EXPECTED_FEATURES: [(&str, &str); 7] = [
    (
        "write",
        "Update Patch Adopt Install Revert RestoreTemplate HandOver Detach DeleteAddon DeleteObjects",
    ),
    ("trigger", "manual upgrade create policy-change schedule rollout revert"),
    ("status", "succeeded failed blocked waiting previewed superseded"),
    ("result", "updated installed removed reverted failed blocked waiting skipped unchanged"),
    (
        "reason",
        "synced adopted reverted-on-request crash-loop paused outside-window invalid-policy still-in-use version-not-offered custom-cni-declared",
    ),
    (
        "event",
        "putPolicy deletePolicy pause resume updateAddon deleteAddon kubernetes fault mishap",
    ),
    ("failure", "killed"),
];

#[test]
fn quick_share_reaches_every_feature_with_no_violation() {
    let mut campaign = Campaign::new(1, None);
    campaign.run_seeds(QUICK_SEEDS);
    let expected = EXPECTED_FEATURES.iter().flat_map(|(group, names)| {
        names.split_whitespace().map(move |name| format!("{group}:{name}"))
    });
    let counts = &campaign.feature_counts;
    let missing: Vec<_> = expected.filter(|feature| !counts.contains_key(feature)).collect();
    assert!(missing.is_empty(), "no seed reached {missing:?}; seeds by feature: {counts:?}");
    campaign.assert_no_violation();
}

#[test]
#[ignore = "slow: see docs/testing.md"]
fn generated_seed_range_has_no_violation() {
    let range = std::env::var("GENERATED_SEEDS").unwrap_or("0..1000".into());
    let (first, end) = range.split_once("..").expect("GENERATED_SEEDS must be FIRST..END");
    let shrink_limit =
        std::env::var("GENERATED_SHRINK_LIMIT").map_or(3, |limit| limit.parse().unwrap());
    let output_directory = std::env::var_os("GENERATED_OUTPUT_DIRECTORY").map(Into::into);
    let mut campaign = Campaign::new(shrink_limit, output_directory);
    campaign.run_seeds(first.parse().unwrap()..end.parse().unwrap());
    println!("seeds by feature: {:?}", campaign.feature_counts);
    campaign.assert_no_violation();
}
