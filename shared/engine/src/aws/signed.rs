//! Requests signed by hand: the EKS token, and single calls to services whose SDK crates are
//! too large to take for one call.

use std::time::Duration;

use aws_credential_types::provider::ProvideCredentials;
use aws_sdk_sts::config::endpoint::{DefaultResolver, Params, ResolveEndpoint};
use aws_sigv4::{
    http_request::{SignableBody, SignableRequest, SignatureLocation, SigningSettings, sign},
    sign::v4,
};
use aws_smithy_runtime_api::client::{http::HttpConnector, orchestrator::HttpRequest};
use aws_smithy_types::{body::SdkBody, byte_stream::ByteStream};
use aws_types::service_config::ServiceConfigKey;
use base64::{Engine as _, engine::general_purpose::URL_SAFE_NO_PAD};
use serde::de::DeserializeOwned;

use super::client::{ATTEMPT_TIMEOUT, Session, get_system_time};
use crate::{
    environment::Timer,
    error::{AwsErrorKind, Error, Result, classify_error_code, format_root_cause},
};

fn map_transport_error<E: std::error::Error + 'static>(
    operation: &'static str,
) -> impl Fn(E) -> Error {
    move |error| Error::Aws {
        operation,
        kind: AwsErrorKind::Uncertain,
        message: format_root_cause(&error),
    }
}

/// One call in AWS's query protocol.
pub struct Query<'a> {
    pub service: &'static str,
    pub action: &'static str,
    pub version: &'static str,
    pub parameters: &'a [(&'a str, &'a str)],
}

fn get_session_region(session: &Session) -> &str {
    session.config.region().map_or("", AsRef::as_ref)
}

/// `https://sts.<region>.<suffix>`, which also gives the partition's domain.
async fn resolve_sts_url(session: &Session) -> Result<String> {
    let params = Params::builder()
        .region(get_session_region(session))
        .build()
        .map_err(map_transport_error("Sign"))?;
    let resolver = DefaultResolver::new();
    Ok(resolver
        .resolve_endpoint(&params)
        .await
        .map_err(|error| map_transport_error("Sign")(std::io::Error::other(error)))?
        .url()
        .into())
}

async fn sign_request(
    session: &Session,
    request: &mut http::Request<String>,
    service: &str,
    region: &str,
    settings: SigningSettings,
) -> Result<()> {
    let provider = session
        .config
        .credentials_provider()
        .ok_or_else(|| Error::Input("no AWS credentials were found".into()))?;
    let identity =
        provider.provide_credentials().await.map_err(map_transport_error("Sign"))?.into();
    let params = v4::SigningParams::builder().identity(&identity).region(region).name(service);
    let params = params
        .time(get_system_time(&session.config))
        .settings(settings)
        .build()
        .map_err(map_transport_error("Sign"))?
        .into();
    let headers = request
        .headers()
        .iter()
        .filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
    let body = SignableBody::Bytes(request.body().as_bytes());
    let signable =
        SignableRequest::new(request.method().as_str(), request.uri().to_string(), headers, body)
            .map_err(map_transport_error("Sign"))?;
    let (instructions, _) =
        sign(signable, &params).map_err(map_transport_error("Sign"))?.into_parts();
    instructions.apply_to_request_http1x(request);
    Ok(())
}

/// A bearer token for a cluster: a presigned GetCallerIdentity that the API server replays.
pub(crate) async fn create_kubernetes_token(session: &Session, cluster_id: &str) -> Result<String> {
    let url =
        format!("{}/?Action=GetCallerIdentity&Version=2011-06-15", resolve_sts_url(session).await?);
    let mut request = http::Request::get(url)
        .header("x-k8s-aws-id", cluster_id)
        .body(String::new())
        .map_err(map_transport_error("Sign"))?;
    let mut settings = SigningSettings::default();
    settings.signature_location = SignatureLocation::QueryParams;
    settings.expires_in = Some(Duration::from_secs(60));
    sign_request(session, &mut request, "sts", get_session_region(session), settings).await?;
    Ok(format!("k8s-aws-v1.{}", URL_SAFE_NO_PAD.encode(request.uri().to_string())))
}

/// A service's endpoint URL and signing region, respecting `AWS_ENDPOINT_URL*`.
async fn resolve_service_endpoint<'a>(
    session: &'a Session,
    service: &str,
) -> Result<(String, &'a str)> {
    let (url, region) = match (service, get_session_region(session)) {
        ("iam", region) if region.starts_with("cn-") => {
            ("https://iam.cn-north-1.amazonaws.com.cn".into(), "cn-north-1")
        }
        ("iam", region) if region.starts_with("us-gov-") => {
            ("https://iam.us-gov.amazonaws.com".into(), "us-gov-west-1")
        }
        ("iam", region) if !region.starts_with("eusc-") => {
            ("https://iam.amazonaws.com".into(), "us-east-1")
        }
        (_, region) => (
            resolve_sts_url(session).await?.replacen("//sts.", &format!("//{service}."), 1),
            region,
        ),
    };
    let key = ServiceConfigKey::builder()
        .service_id(service)
        .env("AWS_ENDPOINT_URL")
        .profile("endpoint_url")
        .build()
        .map_err(map_transport_error("Sign"))?;
    let specific = session.config.service_config().and_then(|config| config.load_config(key));
    Ok((specific.or(session.config.endpoint_url().map(Into::into)).unwrap_or(url), region))
}

pub(crate) async fn send_query<T: DeserializeOwned>(
    session: &Session,
    query: Query<'_>,
) -> Result<T> {
    let operation = query.action;
    let fixed = [("Action", query.action), ("Version", query.version)];
    let body = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(fixed)
        .extend_pairs(query.parameters)
        .finish();
    let (url, region) = resolve_service_endpoint(session, query.service).await?;
    let request = http::Request::post(url)
        .header("content-type", "application/x-www-form-urlencoded; charset=utf-8");
    let mut request = request.body(body).map_err(map_transport_error(operation))?;
    sign_request(session, &mut request, query.service, region, SigningSettings::default()).await?;
    let request = HttpRequest::try_from(request.map(SdkBody::from))
        .map_err(map_transport_error(operation))?;
    let exchange = async {
        let response =
            session.connector.call(request).await.map_err(map_transport_error(operation))?;
        let status = response.status();
        Ok::<_, Error>((
            status,
            ByteStream::new(response.into_body())
                .collect()
                .await
                .map_err(map_transport_error(operation))?
                .to_vec(),
        ))
    };
    let timer = Timer::new(session.config.sleep_impl());
    let (status, body) = timer
        .timeout(ATTEMPT_TIMEOUT, exchange)
        .await
        .map_err(map_transport_error(operation))??;
    let body = String::from_utf8_lossy(&body);
    if status.is_success() {
        return quick_xml::de::from_str(&body)
            .map_err(|error| Error::Unreadable(format!("{operation}: {error}")));
    }
    let error_response: ErrorResponse = quick_xml::de::from_str(&body).unwrap_or_default();
    let detail = error_response
        .errors
        .and_then(|errors| errors.error)
        .or(error_response.error)
        .unwrap_or_default();
    let kind = classify_error_code(Some(&detail.code), Some(status.as_u16()));
    Err(Error::Aws { operation, kind, message: format!("{} ({})", detail.message, detail.code) })
}

/// IAM's error reply, or EC2's, which wraps the same in `Errors`.
#[derive(Default, serde::Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct ErrorResponse {
    errors: Option<Box<ErrorResponse>>,
    error: Option<ErrorDetail>,
}

#[derive(Default, serde::Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct ErrorDetail {
    code: String,
    message: String,
}
