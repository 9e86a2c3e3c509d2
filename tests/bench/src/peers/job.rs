//! The job that every candidate runs: the clusters, and their EKS update durations.

use std::{cmp::Reverse, collections::BTreeMap, fs, path::Path, time::Duration};

use addonkeeper_sandbox::{Catalog, certificate_authority};
use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use super::{
    Options,
    candidate::{Candidate, Order, Tool},
};
use crate::Binaries;

pub const FROM: &str = "1.33";
pub const TO: &str = "1.34";
pub const ADDONS: [&str; 3] = ["kube-proxy", "vpc-cni", "coredns"];
const SYSTEM_CERTIFICATES: &str = "/etc/ssl/certs/ca-certificates.crt";

pub fn repository() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

pub struct Job {
    pub binaries: Binaries,
    pub options: Options,
    /// The version that each add-on must reach.
    pub targets: BTreeMap<&'static str, String>,
    /// The system's certificates, and the sandbox's.
    pub ca_bundle: NamedTempFile,
    clusters: Vec<Cluster>,
}

#[derive(Clone)]
pub struct Cluster {
    pub name: String,
    /// Relative to the candidate's start.
    pub starts_after: Duration,
    /// EKS's time for each of [`ADDONS`].
    pub update_durations: [Duration; 3],
}

impl Cluster {
    /// The lower bound on any tool's duration.
    pub fn work(&self, order: Order) -> Duration {
        match order {
            Order::Serial => self.update_durations.iter().sum(),
            Order::Parallel => self.update_durations.into_iter().max().unwrap_or_default(),
        }
    }
}

impl Job {
    pub fn new(binaries: &Binaries, options: &Options) -> Result<Self> {
        let mut rng = fastrand::Rng::with_seed(options.seed);
        let range = options.shortest * 1000..=options.longest * 1000;
        let mut draw = |_| Duration::from_millis(rng.u32(range.clone()).into());
        let mut times: Vec<_> = (0..options.clusters).map(|_| ADDONS.map(&mut draw)).collect();
        // With the slowest first, the whole run ends sooner.
        times.sort_by_key(|update_durations| Reverse(update_durations.iter().sum::<Duration>()));
        let clusters = times.into_iter().zip(0..).map(|(update_durations, index)| Cluster {
            name: format!("cluster-{index}"),
            starts_after: Duration::from_secs(options.gap.into()) * index,
            update_durations,
        });

        let (catalog, mut targets) = (Catalog::built_in()?, BTreeMap::new());
        for addon in ADDONS {
            let target = catalog.default_version(addon, TO).context("no default version")?;
            targets.insert(addon, target.to_owned());
        }
        let system = fs::read_to_string(SYSTEM_CERTIFICATES).context(SYSTEM_CERTIFICATES)?;
        let ca_bundle = NamedTempFile::new()?;
        fs::write(&ca_bundle, system + certificate_authority()?)?;
        let (binaries, options) = (binaries.clone(), options.clone());
        Ok(Self { binaries, options, targets, ca_bundle, clusters: clusters.collect() })
    }

    /// A resource-intensive tool gets an evenly spaced sample of the clusters, which preserves the
    /// duration distribution. Its two orders use different offsets, so that their starts do not
    /// compete.
    pub fn clusters(&self, Candidate { tool, order }: Candidate) -> Vec<Cluster> {
        let all = self.clusters.len();
        let count = match tool {
            Tool::Tofu | Tool::Eksupgrade => all.min(self.options.heavy_clusters as usize),
            _ => all,
        };
        let shift = if order == Order::Parallel { all / count / 2 } else { 0 };
        (0..count).map(|index| self.clusters[index * all / count + shift].clone()).collect()
    }
}
