//! Validates an add-on's values against the JSON Schema that EKS serves for its version.

use anyhow::anyhow;
use boon::{Compiler, ErrorKind, SchemaIndex, Schemas, SchemeUrlLoader, ValidationError};
use keelyard_addons::Managed;
use keelyard_engine::Result;
use keelyard_spec::{Diagnostic, closest, quoted, rules};
use serde_json::Value;

use crate::account::Account;
use crate::errors::{WithAction, required};

const LOCATION: &str = "urn:keelyard:addon";
const MAX_REPORTED: usize = 10;

pub(super) struct Schema {
    document: Value,
    schemas: Schemas,
    root: SchemaIndex,
}

/// A value that the schema refuses.
pub(super) struct Violation {
    /// The keys that lead to the value.
    pub(super) path: Vec<String>,
    /// What is wrong, as a phrase that follows the path. It never has the value, which may be
    /// secret.
    problem: String,
}

impl Schema {
    pub(super) async fn read(account: &Account, name: &str, version: &str) -> Result<Self> {
        let request = account.eks.describe_addon_configuration().addon_name(name);
        let reply = request.addon_version(version).send().await;
        let text = reply.action("eks:DescribeAddonConfiguration")?.configuration_schema;
        Ok(Self::new(serde_json::from_str(&required(text, "schema")?)?)?)
    }

    fn new(document: Value) -> anyhow::Result<Self> {
        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        // By default, a schema could refer to a file on this machine.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        let invalid = |error| anyhow!("its schema is not valid: {error}");
        compiler.add_resource(LOCATION, document.clone()).map_err(invalid)?;
        let root = compiler.compile(LOCATION, &mut schemas).map_err(invalid)?;
        Ok(Self { document, schemas, root })
    }

    pub(super) fn violations(&self, values: &Value) -> Vec<Violation> {
        let mut found = Vec::new();
        if let Err(error) = self.schemas.validate(values, self.root) {
            self.collect(&error, &mut found);
        }
        found
    }

    /// An error at the first value that the schema refuses, which lists the others too.
    pub(super) fn finding(
        &self,
        addon: &Managed,
        values: &Value,
        version: &str,
    ) -> Option<Diagnostic> {
        let violations = self.violations(values);
        let key = violations.first()?.path.first();
        let place = addon.value_places.iter().find(|(it, _)| Some(it) == key);
        let each = violations.iter().take(MAX_REPORTED).map(|Violation { path, problem }| {
            let path = ["values".to_owned()].into_iter().chain(path.clone());
            format!("{} {problem}", quoted(&path.collect::<Vec<_>>().join(".")))
        });
        let message = format!("EKS would refuse the values of {} {version}", addon.name);
        let span = place.map_or(addon.place, |(_, span)| *span);
        let found = Diagnostic::error(rules::INVALID_ADDON_VALUES, span, message);
        Some(found.help(each.collect::<Vec<_>>().join("; ")))
    }

    fn collect(&self, error: &ValidationError<'_, '_>, found: &mut Vec<Violation>) {
        let path = error.instance_location.tokens.iter().map(|token| match token {
            boon::InstanceToken::Prop(key) => key.to_string(),
            boon::InstanceToken::Item(index) => index.to_string(),
        });
        let path: Vec<_> = path.collect();
        let problem = match &error.kind {
            ErrorKind::Group
            | ErrorKind::Schema { .. }
            | ErrorKind::Reference { .. }
            | ErrorKind::AllOf => {
                return error.causes.iter().for_each(|cause| self.collect(cause, found));
            }
            ErrorKind::AdditionalProperties { got } => {
                return found.extend(got.iter().map(|key| Violation {
                    path: [&path[..], &[key.to_string()]].concat(),
                    problem: self.unknown_key(error.schema_url, key),
                }));
            }
            ErrorKind::Type { got, want } => {
                let want: Vec<_> = want.iter().map(|it| it.to_string()).collect();
                format!("must be of type {}, and not {got}", want.join(" or "))
            }
            ErrorKind::Required { want } => format!("lacks {}", want.join(", ")),
            ErrorKind::Enum { .. } => match self.keyword(error.schema_url, "enum") {
                Some(choices) => format!("must be one of {choices}"),
                None => "is not among the allowed values".to_owned(),
            },
            kind => match kind.keyword_path() {
                Some(boon::KeywordPath { keyword, .. }) => {
                    let bound = self.keyword(error.schema_url, keyword).filter(|it| !it.is_array());
                    let bound = bound.map(|it| format!(": {it}")).unwrap_or_default();
                    format!("does not satisfy the schema's `{keyword}{bound}`")
                }
                None => "is not allowed".to_owned(),
            },
        };
        found.push(Violation { path, problem });
    }

    fn unknown_key(&self, schema_url: &str, key: &str) -> String {
        let known = self.keyword(schema_url, "properties").and_then(Value::as_object);
        match closest(key, known.into_iter().flatten().map(|(key, _)| key.as_str())) {
            Some(other) => format!("is not a known key (did you mean `{other}`?)"),
            None => "is not a known key".to_owned(),
        }
    }

    fn keyword(&self, schema_url: &str, keyword: &str) -> Option<&Value> {
        self.document.pointer(schema_url.split_once('#')?.1)?.get(keyword)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn problems(values: &Value) -> Vec<String> {
        let schema = json!({
            "$schema": "http://json-schema.org/draft-06/schema#",
            "$ref": "#/definitions/Root",
            "definitions": {"Root": {"type": "object", "additionalProperties": false, "properties": {
                "mode": {"enum": ["iptables", "ipvs"]},
                "replicaCount": {"type": "integer", "minimum": 1},
                "token": {"type": "string", "pattern": "^a", "format": "boolean"},
                "ports": {"type": "array", "items": {"type": "object", "required": ["name"]}},
            }}},
        });
        let found = Schema::new(schema).unwrap().violations(values).into_iter();
        found.map(|it| format!("{} {}", it.path.join("."), it.problem)).collect()
    }

    #[test]
    fn each_violation_names_its_key_and_never_its_value() {
        assert_eq!(problems(&json!({"mode": "ipvs", "token": "abc"})), [""; 0]);
        for (values, expected) in [
            (
                json!({"replicacount": 2}),
                "replicacount is not a known key (did you mean `replicaCount`?)",
            ),
            (json!({"replicaCount": "2"}), "replicaCount must be of type integer, and not string"),
            (json!({"replicaCount": 0}), "replicaCount does not satisfy the schema's `minimum: 1`"),
            (json!({"mode": "secret"}), r#"mode must be one of ["iptables","ipvs"]"#),
            (json!({"token": "secret"}), r#"token does not satisfy the schema's `pattern: "^a"`"#),
            (json!({"ports": [{}]}), "ports.0 lacks name"),
        ] {
            assert_eq!(problems(&values), [expected]);
        }
    }

    #[test]
    fn a_schema_cannot_read_a_file() {
        let file = concat!("file://", env!("CARGO_MANIFEST_DIR"), "/../../docs/eks-policy.json");
        let error = Schema::new(json!({"$ref": file})).err().unwrap();
        assert!(error.to_string().contains("error loading file://"), "{error}");
    }
}
