//! Facts about the VPC CNI's releases that no API returns, from upstream's manifest and source at
//! each tag.

use crate::version::AddonVersion;

const fn build_version(minor: u32, patch: u32) -> AddonVersion {
    AddonVersion::new_release(1, minor, patch)
}

/// Each release that has a node agent, with that agent's release.
pub const AGENTS: &[(AddonVersion, AddonVersion)] = &[
    (build_version(14, 0), build_version(0, 1)),
    (build_version(14, 1), build_version(0, 2)),
    (build_version(15, 0), build_version(0, 2)),
    (build_version(15, 1), build_version(0, 4)),
    (build_version(15, 3), build_version(0, 5)),
    (build_version(15, 4), build_version(0, 6)),
    (build_version(15, 5), build_version(0, 7)),
    (build_version(16, 0), build_version(0, 7)),
    (build_version(16, 2), build_version(0, 7)),
    (build_version(16, 3), build_version(0, 8)),
    (build_version(16, 4), build_version(0, 8)),
    (build_version(17, 1), build_version(1, 0)),
    (build_version(18, 0), build_version(1, 0)),
    (build_version(18, 1), build_version(1, 1)),
    (build_version(18, 2), build_version(1, 2)),
    (build_version(18, 3), build_version(1, 2)),
    (build_version(18, 4), build_version(1, 3)),
    (build_version(18, 5), build_version(1, 3)),
    (build_version(18, 6), build_version(1, 4)),
    (build_version(19, 0), build_version(1, 5)),
    (build_version(19, 2), build_version(1, 6)),
    (build_version(19, 3), build_version(2, 0)),
    (build_version(19, 4), build_version(2, 1)),
    (build_version(19, 5), build_version(2, 1)),
    (build_version(19, 6), build_version(2, 2)),
    (build_version(20, 0), build_version(2, 3)),
    (build_version(20, 1), build_version(2, 4)),
    (build_version(20, 2), build_version(2, 6)),
    (build_version(20, 3), build_version(2, 6)),
    (build_version(20, 4), build_version(2, 7)),
    (build_version(20, 5), build_version(2, 7)),
    (build_version(21, 0), build_version(3, 0)),
    (build_version(21, 1), build_version(3, 1)),
    (build_version(21, 2), build_version(3, 5)),
    (build_version(22, 1), build_version(3, 5)),
    (build_version(22, 2), build_version(3, 5)),
    (build_version(22, 3), build_version(3, 7)),
    (build_version(22, 4), build_version(4, 0)),
    (build_version(23, 0), build_version(4, 1)),
];

/// The oldest agent that works beside each CNI from a release on, and what happens with an older one.
const MINIMUM_AGENTS: [(AddonVersion, AddonVersion, &str); 3] = [
    (
        build_version(19, 3),
        build_version(2, 0),
        "with network policy on, new pods stay in default deny",
    ),
    (
        build_version(20, 2),
        build_version(2, 6),
        "the CNI cannot reach the agent, and every new pod fails",
    ),
    (build_version(23, 0), build_version(4, 1), "the agent cannot reach ipamd"),
];

/// From this release, the CNI fails every new pod if `NETWORK_POLICY_ENFORCING_MODE` is set and no
/// agent runs.
pub const FIRST_TO_REQUIRE_AGENT: AddonVersion = build_version(19, 4);

/// From this release, ipamd serves probes on a Unix socket, and no longer on a TCP port.
pub const FIRST_WITH_PROBE_SOCKET: AddonVersion = build_version(23, 0);

/// What patch releases added to ClusterRole `aws-node`: API group, resource and verbs.
pub const ADDED_RULES: [(AddonVersion, &str, &str, &[&str]); 5] = [
    (build_version(11, 3), "", "events", &["create", "patch", "list"]),
    (build_version(11, 3), "events.k8s.io", "events", &["create", "patch", "list"]),
    (build_version(15, 5), "vpcresources.k8s.aws", "cninodes", &["watch"]),
    (
        build_version(21, 1),
        "networking.k8s.aws",
        "clusterpolicyendpoints",
        &["get", "list", "watch"],
    ),
    (build_version(21, 1), "networking.k8s.aws", "clusterpolicyendpoints/status", &["get"]),
];

/// The agent that ships with `cni`. `None` before v1.14, and for a release that is not in the table.
pub fn get_shipped_agent(cni: AddonVersion) -> Option<AddonVersion> {
    AGENTS.iter().find(|(known, _)| *known == cni.release()).map(|(_, agent)| *agent)
}

/// If `agent` is too old for `cni`: the oldest that works, and the effect.
pub fn find_agent_conflict(
    cni: AddonVersion,
    agent: AddonVersion,
) -> Option<(AddonVersion, &'static str)> {
    let (_, minimum, effect) = MINIMUM_AGENTS.iter().rfind(|(since, ..)| cni >= *since)?;
    (agent < *minimum).then_some((*minimum, effect))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_release_conflicts_with_its_own_agent() {
        for (cni, agent) in AGENTS {
            assert_eq!(find_agent_conflict(*cni, *agent), None, "{cni}");
        }
    }

    #[test]
    fn an_agent_conflicts_from_the_release_that_needs_a_newer_one() {
        for (cni, agent, minimum) in [
            (build_version(19, 2), build_version(1, 5), None),
            (build_version(19, 3), build_version(1, 6), Some(build_version(2, 0))),
            (build_version(20, 1), build_version(2, 3), None),
            (build_version(20, 2), build_version(2, 5), Some(build_version(2, 6))),
            (build_version(99, 0), build_version(4, 0), Some(build_version(4, 1))),
        ] {
            assert_eq!(
                find_agent_conflict(cni, agent).map(|(minimum, _)| minimum),
                minimum,
                "{cni}"
            );
        }
    }
}
