//! The EKS bearer token: a presigned GetCallerIdentity request, checked as EKS and STS check it.

use std::collections::BTreeMap;

use aws_sigv4::sign::v4::{calculate_signature, generate_signing_key};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::{SignedDuration, Timestamp, civil::DateTime, tz::Offset};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use sha2::{Digest, Sha256};

const ALLOWED: [&str; 9] = [
    "Action",
    "Version",
    "X-Amz-Algorithm",
    "X-Amz-Credential",
    "X-Amz-Date",
    "X-Amz-Expires",
    "X-Amz-Security-Token",
    "X-Amz-Signature",
    "X-Amz-SignedHeaders",
];
const SIGNED_HEADERS: &str = "host;x-k8s-aws-id";
/// A token is valid this long, regardless of its X-Amz-Expires.
const LIFETIME: SignedDuration = SignedDuration::from_mins(15);
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// A well-formed token.
pub struct Token {
    host: String,
    query: BTreeMap<String, String>,
}

fn require(holds: bool, otherwise: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(otherwise) }
}

impl Token {
    pub fn parse(token: &str) -> Result<Self, &'static str> {
        require(token.len() <= 4096, "it is too long")?;
        let encoded = token.strip_prefix("k8s-aws-v1.").ok_or("its prefix is wrong")?;
        let url = BASE64_URL_SAFE_NO_PAD.decode(encoded).or(Err("it is not unpadded base64url"))?;
        let url = http::Uri::try_from(url).or(Err("it holds no URL"))?;
        require(
            url.scheme_str() == Some("https") && url.path() == "/",
            "its URL is not https://…/",
        )?;
        let mut query = BTreeMap::new();
        for pair in url.query().unwrap_or_default().split('&') {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            require(ALLOWED.contains(&key), "its query has a key that is not allowed")?;
            let value = percent_decode_str(value).decode_utf8_lossy().into_owned();
            require(query.insert(key.to_owned(), value).is_none(), "its query repeats a key")?;
        }
        Ok(Self { host: url.authority().map(ToString::to_string).unwrap_or_default(), query })
    }

    fn get(&self, key: &str) -> &str {
        self.query.get(key).map_or("", String::as_str)
    }

    pub fn access_key_id(&self) -> &str {
        self.get("X-Amz-Credential").split('/').next().unwrap_or_default()
    }

    /// Checks that the holder of `secret` signed it for this cluster, and that it has not expired.
    pub fn verify(
        &self,
        secret: &str,
        cluster: &str,
        cluster_region: &str,
        now: Timestamp,
    ) -> Result<(), &'static str> {
        let fixed = [
            ("Action", "GetCallerIdentity"),
            ("Version", "2011-06-15"),
            ("X-Amz-Algorithm", "AWS4-HMAC-SHA256"),
            ("X-Amz-SignedHeaders", SIGNED_HEADERS),
        ];
        let has_fixed_parameters = fixed.iter().all(|(key, value)| self.get(key) == *value);
        require(
            has_fixed_parameters,
            "it is not a GetCallerIdentity request that signs x-k8s-aws-id",
        )?;
        let expires = self.get("X-Amz-Expires").parse::<u32>();
        require(expires.is_ok_and(|seconds| seconds <= 900), "X-Amz-Expires is not 0 to 900")?;

        let date = self.get("X-Amz-Date");
        let signed = DateTime::strptime("%Y%m%dT%H%M%SZ", date)
            .and_then(|time| Offset::UTC.to_timestamp(time))
            .or(Err("X-Amz-Date is not a time"))?;
        require(now.duration_since(signed).abs() <= LIFETIME, "it has expired")?;

        let region = self.get("X-Amz-Credential").split('/').nth(2).unwrap_or_default();
        let (partition, suffix) = super::defaults::get_partition(region);
        let known = self.host == format!("sts.{region}.{suffix}")
            || (self.host == "sts.amazonaws.com" && region == "us-east-1");
        let is_same_partition = partition == super::defaults::get_partition(cluster_region).0;
        require(known && is_same_partition, "its host is not STS in the cluster's partition")?;

        let scope = format!("{}/{region}/sts/aws4_request", signed.strftime("%Y%m%d"));
        let digest = hex::encode(Sha256::digest(self.build_canonical_request(cluster)));
        let key = generate_signing_key(secret, signed.into(), region, "sts");
        let message = format!("AWS4-HMAC-SHA256\n{date}\n{scope}\n{digest}");
        let signature = calculate_signature(key, message.as_bytes());
        require(signature == self.get("X-Amz-Signature"), "its signature is wrong")
    }

    fn build_canonical_request(&self, cluster: &str) -> String {
        let signed = self.query.iter().filter(|(key, _)| *key != "X-Amz-Signature");
        let pairs: Vec<_> = signed
            .map(|(key, value)| format!("{key}={}", utf8_percent_encode(value, ESCAPED)))
            .collect();
        let (query, host, body) = (pairs.join("&"), &self.host, hex::encode(Sha256::digest("")));
        format!("GET\n/\n{query}\nhost:{host}\nx-k8s-aws-id:{cluster}\n\n{SIGNED_HEADERS}\n{body}")
    }
}
