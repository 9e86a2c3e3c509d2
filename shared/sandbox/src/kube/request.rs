//! A client's HTTP request as the API server reads it, and the replies to it.

use http::{HeaderMap, HeaderName, Method, StatusCode};
use hyper::body::Bytes;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::object::{Kind, ObjectRef};

pub struct Request {
    pub verb: &'static str,
    pub kind: &'static Kind,
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub method: Method,
    pub path: String,
    pub query: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Request {
    /// Reads a request for `path`, unless that names no known resource.
    pub fn parse(head: &http::request::Parts, path: &str, body: Bytes) -> Option<Self> {
        let decoded = percent_decode_str(path).decode_utf8_lossy();
        let segments: Vec<_> = decoded.trim_matches('/').split('/').collect();
        let (api_version, rest) = match &segments[..] {
            ["api", version, rest @ ..] => ((*version).to_owned(), rest),
            ["apis", group, version, rest @ ..] => (format!("{group}/{version}"), rest),
            _ => return None,
        };
        let (namespace, plural, name) = match *rest {
            ["namespaces", namespace, plural, name] => (Some(namespace), plural, Some(name)),
            ["namespaces", namespace, plural] => (Some(namespace), plural, None),
            [plural, name] => (None, plural, Some(name)),
            [plural] => (None, plural, None),
            _ => return None,
        };
        let verb = match (head.method.as_str(), name) {
            ("GET", Some(_)) => "get",
            ("GET", None) => "list",
            ("POST", None) => "create",
            ("PUT", Some(_)) => "update",
            ("PATCH", Some(_)) => "patch",
            ("DELETE", Some(_)) => "delete",
            ("DELETE", None) => "deletecollection",
            _ => return None,
        };
        Some(Self {
            verb,
            kind: Kind::find(|kind| kind.plural == plural && kind.api_version == api_version)?,
            namespace: namespace.map(str::to_owned),
            name: name.map(str::to_owned),
            method: head.method.clone(),
            path: path.to_owned(),
            query: head.uri.query().unwrap_or_default().to_owned(),
            headers: head.headers.clone(),
            body,
        })
    }

    /// The one object that it names.
    pub fn object(&self) -> Option<ObjectRef> {
        Some(ObjectRef {
            kind: self.kind,
            namespace: self.namespace.clone(),
            name: self.name.clone()?,
        })
    }

    /// A query parameter, or the empty string.
    pub fn parameter(&self, name: &str) -> String {
        let mut pairs = form_urlencoded::parse(self.query.as_bytes());
        pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned()).unwrap_or_default()
    }

    /// A header, or the empty string.
    pub fn header(&self, name: HeaderName) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    pub fn token(&self) -> &str {
        self.header(http::header::AUTHORIZATION).strip_prefix("Bearer ").unwrap_or_default()
    }
}

/// A reply with a JSON body.
pub struct Reply {
    pub status: StatusCode,
    pub body: Bytes,
}

impl Reply {
    pub fn ok(body: &Value) -> Self {
        Self { status: StatusCode::OK, body: crate::json::serialize(body).into() }
    }

    /// A `Status` object with the reason that Kubernetes gives for that code.
    pub fn failure(code: u16, message: &str) -> Self {
        let status = StatusCode::from_u16(code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let reason = match status.as_u16() {
            422 => "Invalid".to_owned(),
            500 => "InternalError".to_owned(),
            504 => "Timeout".to_owned(),
            _ => status.canonical_reason().unwrap_or_default().replace(' ', ""),
        };
        let body = json!({
            "kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure",
            "message": message, "reason": reason, "code": status.as_u16(),
        });
        Self { status, ..Self::ok(&body) }
    }
}
