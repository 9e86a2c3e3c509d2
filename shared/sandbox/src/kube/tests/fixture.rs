//! One cluster, a host with a manually advanced clock, and a real client.

use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering};
use std::time::Duration;

use aws_sigv4::http_request::{
    SignableBody, SignableRequest, SignatureLocation, SigningSettings, sign,
};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use futures::future::BoxFuture;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio_rustls::rustls::pki_types::{CertificateDer, pem::PemObject};

use crate::kube::*;

pub const SECRET: &str = "not-a-secret";
pub const AWS_NODE: &str = "/apis/apps/v1/namespaces/kube-system/daemonsets/aws-node";
pub const COREDNS: &str = "/apis/apps/v1/namespaces/kube-system/deployments/coredns";

/// Signed by the SDK's own presigner, so that the check is not compared with itself.
pub fn presign(key: &str, at: Timestamp) -> String {
    let url = "https://sts.eu-west-1.amazonaws.com/?Action=GetCallerIdentity&Version=2011-06-15";
    let session = Some("a/session+token=".to_owned());
    let identity =
        aws_credential_types::Credentials::new(key, SECRET, session, None, "test").into();
    let mut settings = SigningSettings::default();
    settings.signature_location = SignatureLocation::QueryParams;
    settings.expires_in = Some(Duration::from_secs(60));
    let params = aws_sigv4::sign::v4::SigningParams::builder()
        .identity(&identity)
        .region("eu-west-1")
        .name("sts")
        .time(at.into())
        .settings(settings);
    let headers = [("x-k8s-aws-id", "prod")].into_iter();
    let signable = SignableRequest::new("GET", url, headers, SignableBody::Bytes(b"")).unwrap();
    let (instructions, _) = sign(signable, &params.build().unwrap().into()).unwrap().into_parts();
    let mut request = http::Request::get(url).body(()).unwrap();
    instructions.apply_to_request_http1x(&mut request);
    request.uri().to_string()
}

pub fn build_token(key: &str, at: Timestamp) -> String {
    format!("k8s-aws-v1.{}", BASE64_URL_SAFE_NO_PAD.encode(presign(key, at)))
}

/// The key ADMIN is an administrator's, VIEW and EDIT have those policies, RBAC is in the shipped
/// group, and any other has no access entry.
pub struct TestHost {
    seconds: AtomicI64,
    /// Before and after.
    pub hook_actions: Mutex<[HookAction; 2]>,
    pub calls: AtomicUsize,
}

impl Host for TestHost {
    fn now(&self) -> Timestamp {
        Timestamp::from_second(1_800_000_000 + self.seconds.load(Ordering::Relaxed)).unwrap()
    }

    fn caller(&self, key: &str) -> Option<Caller> {
        let (secret_access_key, principal) = (SECRET.into(), key.into());
        Some(Caller { secret_access_key, principal, administrator: key == "ADMIN" })
    }

    fn access_entry(&self, _: &str, principal: &str) -> Option<AccessEntry> {
        let policy = |name: &str, namespaces| AccessPolicy {
            arn: format!("arn:aws:eks::aws:cluster-access-policy/AmazonEKS{name}Policy"),
            namespaces,
        };
        let (view, edit) = (policy("View", vec![]), policy("Edit", vec!["kube-system".into()]));
        match principal {
            "VIEW" => Some(AccessEntry { groups: vec![], policies: vec![view] }),
            "EDIT" => Some(AccessEntry { groups: vec![], policies: vec![view, edit] }),
            "RBAC" => Some(AccessEntry { groups: vec!["addonkeeper".into()], policies: vec![] }),
            _ => None,
        }
    }

    fn before<'a>(&'a self, _: &'a Call) -> BoxFuture<'a, HookAction> {
        self.calls.fetch_add(1, Ordering::Relaxed);
        Box::pin(async { self.hook_actions.lock()[0] })
    }

    fn after<'a>(&'a self, _: &'a Call, _: u16) -> BoxFuture<'a, HookAction> {
        Box::pin(async { self.hook_actions.lock()[1] })
    }
}

pub struct Fixture {
    pub host: Arc<TestHost>,
    pub kubernetes: Kubernetes,
    pub cluster: Arc<Cluster>,
    client: ::kube::Client,
}

impl Fixture {
    pub async fn new(backend: Backend, spec: &str) -> Self {
        let hook_actions = Mutex::new([HookAction::Proceed; 2]);
        let host = Arc::new(TestHost { seconds: 0.into(), hook_actions, calls: 0.into() });
        let kubernetes = Kubernetes::start(host.clone(), backend).await.unwrap();
        let defaults = [
            ("vpc-cni", "v1.20.4-eksbuild.2"),
            ("coredns", "v1.12.1-eksbuild.2"),
            ("kube-proxy", "v1.33.10-eksbuild.18"),
        ];
        let bootstrap = Bootstrap {
            name: "prod".into(),
            region: "eu-west-1".into(),
            defaults: defaults.map(|(name, version)| (name.into(), version.into())).into(),
            ..Bootstrap::default()
        };
        let spec = serde_saphyr::from_str(spec).unwrap();
        let cluster = kubernetes.create(bootstrap, &spec).await.unwrap();
        let mut config = ::kube::Config::new(cluster.endpoint().parse().unwrap());
        let authority = BASE64_STANDARD.decode(kubernetes.certificate_authority()).unwrap();
        config.root_cert = Some(vec![CertificateDer::from_pem_slice(&authority).unwrap().to_vec()]);
        config.default_retry = false;
        Self { host, kubernetes, cluster, client: config.try_into().unwrap() }
    }

    pub fn advance_seconds(&self, seconds: i64) {
        self.host.seconds.fetch_add(seconds, Ordering::Relaxed);
    }

    pub async fn send(
        &self,
        key: &str,
        method: &str,
        path: &str,
        body: Value,
    ) -> Result<(u16, Value), ::kube::Error> {
        let media = if method == "PATCH" { "json-patch+json" } else { "json" };
        let request = http::Request::builder()
            .method(method)
            .uri(path)
            .header("authorization", format!("Bearer {}", build_token(key, self.host.now())))
            .header("content-type", format!("application/{media}"));
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let (head, body) = self.client.send(request.body(body.into()).unwrap()).await?.into_parts();
        Ok((head.status.as_u16(), serde_json::from_slice(&body.collect_bytes().await?).unwrap()))
    }

    pub async fn read(&self, path: &str) -> Value {
        let (status, body) = self.send("ADMIN", "GET", path, Value::Null).await.unwrap();
        assert_eq!(status, 200, "{body}");
        body
    }

    pub async fn set_image(&self, workload: &str, image: &str) {
        let path = "/spec/template/spec/containers/0/image";
        let patch = json!([{"op": "replace", "path": path, "value": image}]);
        assert_eq!(self.send("RBAC", "PATCH", workload, patch).await.unwrap().0, 200);
    }

    pub async fn change(&self, change: &str) {
        self.cluster.change(&serde_saphyr::from_str(change).unwrap()).await.unwrap();
    }

    pub async fn health(&self, addon: &str) -> Health {
        self.cluster.health(addon).await.unwrap()
    }

    pub async fn apply(
        &self,
        addon: &str,
        version: &str,
        values: Value,
        how: Resolve,
    ) -> Vec<String> {
        let addon = Addon {
            name: addon.into(),
            version: version.into(),
            configuration: values,
            role: None,
        };
        self.cluster.apply_addon(&addon, how).await.unwrap()
    }
}
