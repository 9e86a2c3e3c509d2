//! The AWS side, through the real SDK clients.

mod eks;
mod https;
mod stack;

use aws_sdk_eks::error::{ProvideErrorMetadata, SdkError};

use crate::{ClusterSpec, Options, Sandbox, clock::seconds};

/// A sandbox with one cluster, and that cluster's ARN.
async fn start(options: Options, cluster: &str) -> (Sandbox, String) {
    let sandbox = Sandbox::start(options).await.unwrap();
    let spec: ClusterSpec = serde_saphyr::from_str(cluster).unwrap();
    let arn = sandbox.add_clusters(&spec).await.unwrap().remove(0);
    (sandbox, arn)
}

fn with_parameters(parameters: &[(&str, &str)]) -> Options {
    let mut options = Options::default();
    options
        .stack
        .parameters
        .extend(parameters.iter().map(|(name, value)| ((*name).into(), (*value).into())));
    options
}

async fn advance_seconds(sandbox: &Sandbox, count: i64) {
    sandbox.advance(seconds(count)).await.unwrap();
}

fn get_error_code<T: std::fmt::Debug, E: ProvideErrorMetadata>(
    result: Result<T, SdkError<E>>,
) -> String {
    result.unwrap_err().code().unwrap_or("no code").to_owned()
}
