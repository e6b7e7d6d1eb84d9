//! An IAM policy document that the user writes.

use std::collections::HashMap;

use keelyard_spec_derive::Setting;
use serde_json::Value as Json;

use crate::read::{Setting, closest};
use crate::shape::Shape;
use crate::yaml::{Node, Value};
use crate::{Diagnostic, Diagnostics, Span, Spanned, quoted, rules};

const VERSION: &str = "2012-10-17";
const KEYS: [&str; 7] =
    ["Sid", "Effect", "Action", "NotAction", "Resource", "NotResource", "Condition"];

#[derive(Clone, Debug, PartialEq)]
pub enum InlinePolicy {
    Statements(Vec<Json>),
    File(Spanned<String>),
}

/// An IAM policy: either the document itself, or `{file: PATH}`.
#[derive(Setting)]
#[setting(target = eks, shared = "IAM policy", single_value)]
struct Document {
    /// A JSON or YAML file that holds the document.
    #[setting(path)]
    file: Option<Spanned<String>>,
    /// The version of the policy language. It can only be `2012-10-17`.
    #[setting(key = "Version")]
    version: Option<Spanned<String>>,
    /// The policy's statements, as IAM defines them.
    #[setting(key = "Statement")]
    statements: Option<Spanned<Statements>>,
}

struct Statements(Vec<Json>);

fn invalid(span: Span, message: impl Into<String>, help: impl Into<String>) -> Diagnostic {
    Diagnostic::error(rules::INVALID_POLICY, span, message).help(help)
}

impl Setting for InlinePolicy {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        let Document { file, version, statements } = Document::read(node, report)?;
        if let Some(version) = version.filter(|it| **it != VERSION) {
            let message = format!("keelyard writes every policy as version {VERSION}");
            report.push(invalid(version.span, message, format!("write `Version: {VERSION}`")));
        }
        match (file, statements) {
            (Some(file), None) => return Some(Self::File(file)),
            (None, Some(statements)) => return Some(Self::Statements(statements.value.0)),
            (None, None) if node.get("Statement").is_some_and(|it| !it.is_null()) => {}
            _ => report.push(invalid(
                node.span,
                "a policy needs either `Statement` or `file`",
                "write the whole IAM document here, or write only `{file: PATH}`",
            )),
        }
        None
    }

    fn shape() -> Shape {
        Document::shape()
    }
}

impl Setting for Statements {
    fn read(node: &Node, report: &mut Diagnostics) -> Option<Self> {
        let statements = items(node);
        if statements.is_empty() {
            report.push(invalid(
                node.span,
                "the policy has no statements",
                "add one, or remove it",
            ));
        }
        report.extend(statements.iter().flat_map(mistakes));
        let mut ids = HashMap::new();
        for id in statements.iter().filter_map(|it| it.get("Sid")) {
            if let Some(first) = id.text().and_then(|text| ids.insert(text, id.span)) {
                let error = invalid(id.span, "two statements have this `Sid`", "rename one");
                report.push(error.related(first, "first used here"));
            }
        }
        // IAM takes numbers and booleans as text, and an account ID may start with a zero.
        Some(Self(statements.iter().map(Node::to_json_as_text).collect()))
    }

    fn shape() -> Shape {
        Shape::Any
    }
}

/// IAM takes a single value in place of a list of one.
fn items(node: &Node) -> &[Node] {
    if let Value::List(items) = &node.value { items } else { std::slice::from_ref(node) }
}

/// What IAM would refuse in a role's policy:
/// <https://docs.aws.amazon.com/IAM/latest/UserGuide/reference_policies_grammar.html>
fn mistakes(statement: &Node) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for entry in statement.entries() {
        let (key, node) = (&**entry.key, &entry.node);
        let require = |is_valid: fn(&str) -> bool, help: &str| {
            let is_wrong = |it: &&Node| !it.text().is_some_and(is_valid);
            let wrong =
                items(node).iter().find(is_wrong).or(items(node).is_empty().then_some(node));
            wrong.map(|it| invalid(it.span, format!("this is not a valid `{key}`"), help))
        };
        found.extend(match key {
            "Sid" => require(is_alphanumeric, "use only letters and digits"),
            "Effect" => require(|it| matches!(it, "Allow" | "Deny"), "write `Allow` or `Deny`"),
            "Action" | "NotAction" => require(is_action, "write `SERVICE:ACTION`, or `\"*\"`"),
            "Resource" | "NotResource" => require(is_resource, "write an ARN, or `\"*\"`"),
            "Condition" => (!is_condition(node)).then(|| {
                let help = "write `{OPERATOR: {KEY: VALUE}}`";
                invalid(node.span, "this is not a valid `Condition`", help)
            }),
            "Principal" | "NotPrincipal" => Some(invalid(
                entry.key.span,
                "a role's own policy cannot name a principal",
                "remove this key; keelyard writes the role's trust policy",
            )),
            _ => {
                let help = closest(key, KEYS.into_iter())
                    .map_or(format!("the keys are {}", KEYS.join(", ")), |it| {
                        format!("did you mean `{it}`?")
                    });
                Some(invalid(entry.key.span, format!("unknown key {}", quoted(key)), help))
            }
        });
    }
    for choices in [&["Effect"][..], &["Action", "NotAction"], &["Resource", "NotResource"]] {
        let count = choices.iter().filter(|it| statement.get(it).is_some()).count();
        if count != 1 && found.is_empty() {
            let message = format!("a statement needs exactly one `{}`", choices.join("` or `"));
            found.push(invalid(statement.span, message, "see AWS's IAM JSON policy reference"));
        }
    }
    found
}

fn is_alphanumeric(text: &str) -> bool {
    text.chars().all(|it| it.is_ascii_alphanumeric())
}

fn is_action(text: &str) -> bool {
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || "-_*?".contains(it))
    };
    text == "*" || text.split_once(':').is_some_and(|(it, action)| is_name(it) && is_name(action))
}

fn is_resource(text: &str) -> bool {
    text == "*" || text.starts_with("arn:")
}

fn is_condition(node: &Node) -> bool {
    let has_values =
        |test: &crate::yaml::Entry| items(&test.node).iter().all(|it| it.text().is_some());
    matches!(node.value, Value::Map(_))
        && node.entries().iter().all(|operator| {
            !operator.node.entries().is_empty() && operator.node.entries().iter().all(has_values)
        })
}
