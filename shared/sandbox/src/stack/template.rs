//! The subset of CloudFormation that resolves a template's resources.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::{
    Error,
    arn::AccountRegion,
    json::{fields, list, number, scalar, scalars, text},
};

/// A template with its parameters, conditions and references resolved.
pub(crate) struct Deployment {
    pub resources: Vec<Resource>,
    pub parameters: BTreeMap<String, String>,
    pub outputs: BTreeMap<String, String>,
}

pub(crate) struct Resource {
    pub id: String,
    pub kind: String,
    pub name: String,
    pub arn: String,
    pub properties: Value,
}

impl Deployment {
    pub fn new(
        template: &Value,
        stack: &str,
        location: &AccountRegion,
        given: &BTreeMap<String, String>,
    ) -> Result<Self, Error> {
        if let Some(name) = given.keys().find(|name| template["Parameters"][name].is_null()) {
            return Err(invalid(format!("there is no parameter {name}")));
        }
        let mut parameters = BTreeMap::new();
        for (name, declared) in fields(&template["Parameters"]) {
            let value = given.get(name).cloned().or_else(|| declared.get("Default").map(scalar));
            let value = value.ok_or_else(|| invalid(format!("{name} needs a value")))?;
            let allowed = scalars(&declared["AllowedValues"]);
            if !allowed.is_empty() && !allowed.contains(&value) {
                return Err(invalid(format!("{name} must be one of {}", allowed.join(", "))));
            }
            let [min, max] = ["MinValue", "MaxValue"].map(|bound| number(&declared[bound]));
            let range = min.unwrap_or(i64::MIN)..=max.unwrap_or(i64::MAX);
            if value.parse().is_ok_and(|value: i64| !range.contains(&value)) {
                return Err(invalid(format!("{name} cannot be {value}")));
            }
            parameters.insert(name.clone(), value);
        }

        let scope = Scope { template, stack, location, parameters: &parameters };
        let mut resources = Vec::new();
        for (id, resource) in fields(&template["Resources"]) {
            if scope.is_included(resource)? {
                resources.push(Resource {
                    id: id.clone(),
                    kind: text(&resource["Type"]).to_owned(),
                    name: scope.resolve_name(id)?,
                    arn: scope.arn(id)?,
                    properties: scope.evaluate(&resource["Properties"])?,
                });
            }
        }
        let mut outputs = BTreeMap::new();
        for (name, output) in fields(&template["Outputs"]) {
            if scope.is_included(output)? {
                outputs.insert(name.clone(), scalar(&scope.evaluate(&output["Value"])?));
            }
        }
        Ok(Self { resources, parameters, outputs })
    }

    pub fn of_kind<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Resource> {
        self.resources.iter().filter(move |resource| resource.kind == kind)
    }

    pub fn find(&self, kind: &str, name_or_arn: &str) -> Option<&Resource> {
        let named =
            |resource: &Resource| resource.name == name_or_arn || resource.arn == name_or_arn;
        self.resources.iter().find(|resource| resource.kind == kind && named(resource))
    }
}

fn invalid(cause: String) -> Error {
    Error::Template(cause)
}

struct Scope<'a> {
    template: &'a Value,
    stack: &'a str,
    location: &'a AccountRegion,
    parameters: &'a BTreeMap<String, String>,
}

impl Scope<'_> {
    fn is_included(&self, entry: &Value) -> Result<bool, Error> {
        entry["Condition"].as_str().map_or(Ok(true), |name| self.evaluate_condition(name))
    }

    fn evaluate_condition(&self, name: &str) -> Result<bool, Error> {
        let value = self.evaluate(&self.template["Conditions"][name])?;
        value.as_bool().ok_or_else(|| invalid(format!("there is no condition {name}")))
    }

    /// `AWS::NoValue` becomes null, and is dropped from the list or map that holds it.
    fn evaluate(&self, value: &Value) -> Result<Value, Error> {
        match value {
            Value::Array(entries) => {
                let entries = entries.iter().map(|entry| self.evaluate(entry));
                entries.filter(|entry| !matches!(entry, Ok(Value::Null))).collect()
            }
            Value::Object(object) => match object.iter().next().filter(|_| object.len() == 1) {
                Some((key, name)) if key == "Ref" => self.resolve_reference(text(name)),
                Some((key, Value::String(name))) if key == "Condition" => {
                    self.evaluate_condition(name).map(Value::from)
                }
                Some((key, arguments)) if key.starts_with("Fn::") => {
                    self.evaluate_function(key, arguments)
                }
                _ => {
                    let mut evaluated = Map::new();
                    for (key, field) in object {
                        evaluated.insert(key.clone(), self.evaluate(field)?);
                    }
                    Ok(crate::json::remove_nulls(evaluated.into()))
                }
            },
            plain => Ok(plain.clone()),
        }
    }

    fn evaluate_function(&self, name: &str, arguments: &Value) -> Result<Value, Error> {
        if name == "Fn::If" {
            let branch = if self.evaluate_condition(text(&arguments[0]))? { 1 } else { 2 };
            return self.evaluate(&arguments[branch]);
        }
        let arguments = self.evaluate(arguments)?;
        let (first, second) = (&arguments[0], &arguments[1]);
        Ok(match name {
            "Fn::Equals" => (scalar(first) == scalar(second)).into(),
            "Fn::Not" => (first == false).into(),
            "Fn::And" => list(&arguments).iter().all(|part| part == true).into(),
            "Fn::Or" => list(&arguments).iter().any(|part| part == true).into(),
            "Fn::Split" => text(second).split(text(first)).collect(),
            "Fn::GetAtt" => self.resolve_variable(&scalars(&arguments).join("."))?,
            "Fn::Sub" if arguments.is_string() => self.substitute(text(&arguments))?.into(),
            _ => return Err(invalid(format!("the sandbox does not support {name}"))),
        })
    }

    fn substitute(&self, pattern: &str) -> Result<String, Error> {
        let mut pieces = pattern.split("${");
        let mut result = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (name, rest) = piece
                .split_once('}')
                .ok_or_else(|| invalid(format!("{pattern} has no closing }}")))?;
            result += &scalar(&self.resolve_variable(name)?);
            result += rest;
        }
        Ok(result)
    }

    fn resolve_variable(&self, name: &str) -> Result<Value, Error> {
        let Some((id, attribute)) = name.split_once('.') else {
            return self.resolve_reference(name);
        };
        Ok(match attribute {
            "Arn" => self.arn(id)?.into(),
            "StreamArn" => format!("{}/stream/2027-01-01T00:00:00.000", self.arn(id)?).into(),
            "QueueName" => self.resolve_name(id)?.into(),
            _ => return Err(invalid(format!("the sandbox does not support the attribute {name}"))),
        })
    }

    fn resolve_reference(&self, name: &str) -> Result<Value, Error> {
        let AccountRegion { account, region } = self.location;
        if let Some(value) = self.parameters.get(name) {
            return Ok(json!(value));
        }
        Ok(match name {
            "AWS::NoValue" => Value::Null,
            "AWS::AccountId" => json!(account),
            "AWS::Region" => json!(region),
            "AWS::Partition" => json!(self.location.partition()),
            "AWS::StackName" => json!(self.stack),
            id => match text(&self.get_resource(id)?["Type"]) {
                "AWS::SQS::Queue" => {
                    let suffix = self.location.url_suffix();
                    json!(format!(
                        "https://sqs.{region}.{suffix}/{account}/{}",
                        self.resolve_name(id)?
                    ))
                }
                "AWS::SNS::Topic" => json!(self.arn(id)?),
                _ => json!(self.resolve_name(id)?),
            },
        })
    }

    fn get_resource(&self, id: &str) -> Result<&Value, Error> {
        match self.template["Resources"].get(id) {
            Some(resource) if self.is_included(resource)? => Ok(resource),
            _ => Err(invalid(format!("{id} is referred to but not deployed"))),
        }
    }

    fn resolve_name(&self, id: &str) -> Result<String, Error> {
        let resource = self.get_resource(id)?;
        let kind = crate::arn::get_last_segment(text(&resource["Type"]));
        let property = if kind == "EventBus" { "Name".into() } else { format!("{kind}Name") };
        Ok(match self.evaluate(&resource["Properties"][property])? {
            Value::String(name) => name,
            _ => format!("{}-{id}", self.stack),
        })
    }

    fn arn(&self, id: &str) -> Result<String, Error> {
        let (resource, name) = (self.get_resource(id)?, self.resolve_name(id)?);
        let kind = text(&resource["Type"]).to_lowercase();
        let service = kind.split("::").nth(1).unwrap_or_default();
        let resource = match crate::arn::get_last_segment(&kind) {
            "queue" | "topic" => name,
            "function" => format!("function:{name}"),
            "loggroup" => format!("log-group:{name}:*"),
            "eventbus" => format!("event-bus/{name}"),
            other => format!("{other}/{name}"),
        };
        Ok(self.location.arn(service, resource))
    }
}
