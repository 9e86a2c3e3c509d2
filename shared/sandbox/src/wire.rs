//! AWS's wire protocols, reduced to one shape of request and one of reply.

use std::{fmt::Display, sync::Arc};

use http::request::Parts;
use serde_json::{Map, Value, json};

use crate::{
    Error, FaultKind, Grant,
    arn::AccountRegion,
    identity::Identity,
    json::{serialize, text},
    stack::Permission,
};

pub(crate) struct Request {
    pub caller: Arc<Identity>,
    /// The caller's account, and the region that the call was signed for.
    pub location: AccountRegion,
    pub service: String,
    pub operation: String,
    /// Path labels, query values and body together.
    pub input: Value,
    /// `input` as JSON text, for the call log and the embedded store.
    pub serialized_input: String,
    pub fault: Option<FaultKind>,
    /// The statements that have allowed it so far.
    pub grants: Vec<Arc<Grant>>,
}

impl Request {
    pub fn new(
        caller: Arc<Identity>,
        region: &str,
        service: &str,
        operation: &str,
        input: Value,
    ) -> Self {
        let (location, service, operation) =
            (AccountRegion::new(&caller.account, region), service.into(), operation.into());
        let serialized_input = serialize(&input);
        Self {
            caller,
            location,
            service,
            operation,
            input,
            serialized_input,
            fault: None,
            grants: Vec::new(),
        }
    }

    /// Refuses the call unless the caller's role allows `permission`.
    pub fn require(&mut self, permission: Permission) -> Result<(), ApiError> {
        let Some(policy) = &self.caller.policy else { return Ok(()) };
        let permission = self
            .caller
            .add_caller_context(permission)
            .with("aws:RequestedRegion", [&self.location.region]);
        let grant = policy.allows(&permission).ok_or_else(|| self.denied(&permission))?;
        self.grants.push(grant);
        Ok(())
    }

    pub fn denied(&self, permission: &Permission) -> ApiError {
        ApiError::denied(&self.service, &self.caller.arn, &permission.action, &permission.resource)
    }

    pub fn text(&self, name: &str) -> &str {
        text(&self.input[name])
    }

    pub fn optional(&self, name: &str) -> Option<&str> {
        self.input[name].as_str()
    }

    /// The query protocol's list `prefix.1`, `prefix.2` and so on.
    pub fn get_numbered_list(&self, prefix: &str) -> Vec<&str> {
        (1..).map_while(|index| self.optional(&format!("{prefix}.{index}"))).collect()
    }

    pub fn action(&self) -> String {
        format!("{}:{}", self.service, self.operation)
    }

    pub fn unknown(&self) -> ApiError {
        ApiError::new(
            400,
            "UnknownOperationException",
            format!("The sandbox has no {}", self.action()),
        )
    }
}

pub(crate) struct Reply {
    pub body: String,
    /// Whether the call changed anything.
    pub wrote: bool,
}

impl Reply {
    pub fn read(body: impl Display) -> Self {
        Self { body: body.to_string(), wrote: false }
    }

    /// Equivalent to [`Self::read`], and faster for a large `body`.
    pub fn read_json(body: Value) -> Self {
        Self { body: serialize(&body), wrote: false }
    }

    pub fn wrote(body: impl Display) -> Self {
        Self { body: body.to_string(), wrote: true }
    }

    /// The envelope of STS, IAM and CloudFormation.
    pub fn query(request: &Request, result: impl Display) -> Self {
        let name = &request.operation;
        Self::read(format!(
            "<{name}Response><{name}Result>{result}</{name}Result></{name}Response>"
        ))
    }
}

/// An error reply.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{code}: {message}")]
pub struct ApiError {
    pub status: u16,
    pub code: String,
    pub message: String,
    /// A whole body, for errors that have more than a message.
    pub(crate) body: Option<String>,
}

impl ApiError {
    pub(crate) fn new(status: u16, code: &str, message: impl Into<String>) -> Self {
        Self { status, code: code.into(), message: message.into(), body: None }
    }

    pub(crate) fn denied(service: &str, caller: &str, action: &str, resource: &str) -> Self {
        let (status, code) = match service {
            "eks" => (403, "AccessDeniedException"),
            "ec2" => (403, "UnauthorizedOperation"),
            "dynamodb" | "events" | "ecr" => (400, "AccessDeniedException"),
            _ => (403, "AccessDenied"),
        };
        let message = format!(
            "User: {caller} is not authorized to perform: {action} on resource: {resource}"
        );
        Self::new(status, code, message)
    }

    pub(crate) fn throttled(service: &str) -> Self {
        let (status, code) = match service {
            "eks" => (429, "TooManyRequestsException"),
            "ec2" => (503, "RequestLimitExceeded"),
            "sqs" => (400, "RequestThrottled"),
            "sts" | "iam" | "cloudformation" => (400, "Throttling"),
            _ => (400, "ThrottlingException"),
        };
        Self::new(status, code, "Rate exceeded")
    }

    pub(crate) fn internal_error(service: &str) -> Self {
        let code = match service {
            "eks" | "ecr" => "ServerException",
            "dynamodb" => "InternalServerError",
            "events" => "InternalException",
            _ => "InternalFailure",
        };
        Self::new(500, code, "The service had an internal error")
    }

    pub(crate) fn body(&self, service: &str) -> String {
        let xml = || format_element("Code", &self.code) + &format_element("Message", &self.message);
        match (&self.body, service) {
            (Some(body), _) => body.clone(),
            (None, "ec2") => {
                format!("<Response><Errors><Error>{}</Error></Errors></Response>", xml())
            }
            _ if uses_xml(service) => {
                format!("<ErrorResponse><Error>{}</Error></ErrorResponse>", xml())
            }
            _ => json!({ "__type": self.code, "message": self.message }).to_string(),
        }
    }
}

/// A failure of the sandbox itself reaches the caller as a server error that names it.
impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        Self::new(500, "SandboxFailure", error.to_string())
    }
}

fn uses_xml(service: &str) -> bool {
    matches!(service, "sts" | "iam" | "cloudformation" | "ec2" | "autoscaling")
}

pub(crate) fn get_content_type(service: &str) -> &'static str {
    match service {
        "dynamodb" | "sqs" => "application/x-amz-json-1.0",
        "events" | "ecr" => "application/x-amz-json-1.1",
        _ if uses_xml(service) => "text/xml",
        _ => "application/json",
    }
}

pub(crate) fn format_element(name: &str, text: impl Display) -> String {
    format!("<{name}>{}</{name}>", quick_xml::escape::escape(text.to_string()))
}

/// The credential scope of a SigV4 `Authorization` header.
pub(crate) struct CredentialScope<'a> {
    pub key: &'a str,
    pub region: &'a str,
    pub service: &'a str,
}

pub(crate) fn parse_credential_scope(head: &Parts) -> Option<CredentialScope<'_>> {
    let header = head.headers.get(http::header::AUTHORIZATION)?.to_str().ok()?;
    let mut scope = header.split_once("Credential=")?.1.split('/');
    Some(CredentialScope { key: scope.next()?, region: scope.nth(1)?, service: scope.next()? })
}

/// The operation's name and its input.
pub(crate) fn decode(
    service: &str,
    head: &Parts,
    body: &[u8],
) -> Result<(String, Value), ApiError> {
    let pairs = |encoded: &[u8]| -> Map<String, Value> {
        form_urlencoded::parse(encoded).map(|(key, value)| (key.into(), value.into())).collect()
    };
    let mut input = pairs(head.uri.query().unwrap_or_default().as_bytes());
    if uses_xml(service) {
        input.extend(pairs(body));
        return Ok((input.get("Action").map(text).unwrap_or_default().into(), input.into()));
    }
    if !body.is_empty() {
        let mut fields: Map<String, Value> = serde_json::from_slice(body)
            .map_err(|error| ApiError::new(400, "SerializationException", error.to_string()))?;
        input.append(&mut fields);
    }
    let operation = match head.headers.get("x-amz-target").and_then(|target| target.to_str().ok()) {
        Some(target) => target.rsplit('.').next().unwrap_or(target).to_owned(),
        None => crate::eks::route(head.method.as_str(), head.uri.path(), &mut input),
    };
    Ok((operation, input.into()))
}
