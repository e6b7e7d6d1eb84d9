//! Terraform's functions, against what OpenTofu returns.

use super::{Project, assert_contains};
use crate::value::Value;

const TABLE: &str = include_str!("functions.txt");

/// The expressions in the table that keelyard does not evaluate.
const UNKNOWN: [&str; 9] = [
    "9007199254740993 + 0",
    "max(9007199254740993, 1)",
    r#"join("-")"#,
    r#"format("%.20f", 0.1)"#,
    r#"regex("(", "a")"#,
    r#"regex("(?=a)", "a")"#,
    r#"regex("\\101", "A")"#,
    r#"yamldecode("[!!str 1, !!int '2', !!binary aGk=]")"#,
    r#"templatefile("files/greeting.txt", {})"#,
];

/// Each expression, and its value as JSON or the word `error`.
fn examples() -> impl Iterator<Item = (&'static str, &'static str)> {
    let rows = TABLE.lines().filter(|it| !it.is_empty() && !it.starts_with('#'));
    rows.map(|row| row.split_once("  =>  ").unwrap())
}

fn project() -> Project {
    let project = Project::new();
    project.write("files/greeting.txt", "hello ${who}");
    project.write("files/inner/a.yaml", "");
    project
}

#[test]
fn each_function_gives_what_opentofu_gives() {
    let project = project();
    let wrong = examples().filter_map(|(expression, expected)| {
        let found = project.evaluate(&format!(r#"try(jsonencode({expression}), "error")"#));
        let is_right = if UNKNOWN.contains(&expression) {
            matches!(found, Value::Unknown(_))
        } else {
            found.is(expected)
        };
        (!is_right).then(|| format!("{expression} is {found:?}, not {expected}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

/// OpenTofu 1.11 refuses this, but later releases of its YAML library accept it.
#[test]
fn yaml_merges_a_list_of_maps() {
    let merged = r#"jsonencode(yamldecode("<<: [{x: 1}, {x: 2, z: 2}]"))"#;
    assert_eq!(Project::new().evaluate(merged), r#"{"x":1,"z":2}"#.into());
}

/// The first example of each function that succeeds, as the function's name and its arguments.
fn calls() -> Vec<(String, Vec<String>)> {
    let parsed = examples().filter(|(_, value)| *value != "error").filter_map(|(text, _)| {
        let expression = hcl_edit::parser::parse_expr(text).unwrap();
        let call = expression.as_func_call()?;
        let arguments = call.args.iter().map(ToString::to_string).collect();
        Some((call.name.name.to_string(), arguments))
    });
    let mut calls: Vec<(String, _)> = parsed.collect();
    calls.sort_by(|left, right| left.0.cmp(&right.0));
    calls.dedup_by(|next, first| next.0 == first.0);
    assert!(calls.len() > 100, "{}", calls.len());
    calls
}

/// Each call of `name` in which one of `arguments` is replaced by `other`.
fn mutations(name: &str, arguments: &[String], other: &str) -> Vec<String> {
    let mutate = |position: usize| {
        let mut arguments = arguments.to_vec();
        other.clone_into(&mut arguments[position]);
        format!("{name}({})", arguments.join(", "))
    };
    (0..arguments.len()).map(mutate).collect()
}

#[test]
fn no_argument_makes_a_function_panic() {
    const WRONG: [&str; 20] = [
        "null",
        "-1",
        "0",
        "0.5",
        "128",
        "1e308",
        "-9223372036854775807",
        "[]",
        "[null, [1]]",
        "{ a = null }",
        r#""""#,
        r#""é\\""#,
        r#""[é{\\Q""#,
        r#""%65535.65535e%.65535[1]f%.65535[1]g%.65535[1]d""#,
        r#""%[0]d""#,
        r#""::/0""#,
        r#""9999-12-30T00:00:00Z""#,
        r#""0000-01-01T00:00:00-23:59""#,
        r#""99999999999999h""#,
        r#""éééééTéé :""#,
    ];
    let project = project();
    for (name, arguments) in calls() {
        let mut all = WRONG.map(|it| mutations(&name, &arguments, it)).concat();
        all.push(format!("{name}()"));
        // An error in one item would hide the others.
        let items: Vec<_> = all.iter().map(|it| format!("can({it})")).collect();
        assert_eq!(project.evaluate(&format!("[{}]", items.join(","))).items().len(), all.len());
    }
}

#[test]
fn the_longest_precision_is_formatted() {
    let length = Project::new().evaluate(r#"length(format("%.1000e%.1000[1]f", 1))"#);
    assert_eq!(length, 2008.into());
    for verb in ["%.65535e", "%.65535f", "%.65535g", "%65535.65535d"] {
        let value = Project::new().evaluate(&format!(r#"try(format("{verb}", 1), "error")"#));
        assert!(!value.is("error"), "{verb}");
    }
}

#[test]
fn try_does_not_mistake_an_unknown_argument_for_an_error() {
    let project = project();
    project.write("variables.tf", "variable \"unset\" {}");
    for (name, arguments) in calls() {
        for call in mutations(&name, &arguments, "var.unset") {
            assert!(!project.evaluate(&format!(r#"try({call}, "error")"#)).is("error"), "{call}");
        }
    }
}

#[test]
fn a_template_that_renders_itself_is_missing() {
    let project = Project::new();
    project.write("self", "${templatestring(text, { text = text })}");
    let value = project.evaluate(r#"templatestring(file("self"), { text = file("self") })"#);
    assert_contains(&value.first_unknown().unwrap().reason, "nested too deeply");
}

#[test]
fn the_home_directory_comes_from_the_environment() {
    let project = Project::new().env(&[("HOME", "/home/ada")]);
    assert_eq!(project.evaluate(r#"pathexpand("~/.ssh")"#), Value::from("/home/ada/.ssh"));
}
