use std::{collections::BTreeMap, process::Command, time::Duration};

use aws_smithy_http_client::{
    Builder,
    tls::{Provider, TlsContext, TrustStore, rustls_provider::CryptoMode},
};

use super::start;
use crate::{Clock, Options, certificate_authority};

#[tokio::test]
async fn trust_file_enables_https_and_arrival_time_excludes_latency() {
    let (latency, ca_bundle_path) = (Duration::from_millis(20), Some("bundle.pem".into()));
    let options =
        Options { ca_bundle_path, latency, clock: Clock::running(), ..Options::default() };
    let (sandbox, _) = start(options, "{name: prod, version: '1.33'}").await;
    let (session, mut command) = (sandbox.administrator(sandbox.hub()), Command::new("program"));
    session.configure(&mut command);
    let variables: BTreeMap<_, _> =
        command.get_envs().filter_map(|(name, value)| name.to_str().zip(value?.to_str())).collect();
    assert_eq!(variables["SSL_CERT_FILE"], "bundle.pem");
    assert!(variables["AWS_ENDPOINT_URL"].starts_with("https://127.0.0.1:"));

    let store = TrustStore::empty().with_pem_certificate(certificate_authority().unwrap());
    let http = Builder::new()
        .tls_provider(Provider::Rustls(CryptoMode::AwsLc))
        .tls_context(TlsContext::builder().with_trust_store(store).build().unwrap())
        .build_https();
    let config = session.sdk_config().into_builder().http_client(http);
    let config = config.endpoint_url(variables["AWS_ENDPOINT_URL"]).build();
    let listed = aws_sdk_eks::Client::new(&config).list_clusters().send().await.unwrap();
    assert_eq!(listed.clusters(), ["prod"]);

    let arrived = sandbox.take_first_request().unwrap();
    assert!(arrived + latency <= sandbox.calls()[0].time);
    assert_eq!(sandbox.take_first_request(), None);
}
