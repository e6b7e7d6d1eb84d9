//! Operators, templates and functions.

use super::{Project, assert_contains, call_with_labels};

/// Each expression with its value, as a string.
const EXAMPLES: [(&str, &str); 30] = [
    ("1 + 2 * 3 - 8 / 4 % 3", "5"),
    ("!(1 > 2) && 2 <= 2 ? \"yes\" : \"no\"", "yes"),
    (r#""%{for it in [1, 2]}<${it}>%{endfor}%{if false}a%{else}b%{endif} $${c}""#, "<1><2>b ${c}"),
    (r#"join("+", [for key, it in { b = 1, a = 2, c = 0 } : "${key}${it}" if it > 0])"#, "a2+b1"),
    ("join(\",\", [{ a = 1 }, { a = 2 }][*].a)", "1,2"),
    (
        r#"jsonencode({ for it in ["ab", "ac", "b"] : substr(it, 0, 1) => it... })"#,
        r#"{"a":["ab","ac"],"b":["b"]}"#,
    ),
    (r#"lookup(merge({ a = 1 }, { a = 2 }), "a", 3)"#, "2"),
    (r#"try({ a = 1 }.b, [][0], "last")"#, "last"),
    ("can([1][1])", "false"),
    ("{ a = [1], b = 2 } == { b = 2, a = [1] } && [1] != [2]", "true"),
    (r#"contains([{ a = 1 }], { a = 1 }) && !contains(["1"], 1)"#, "true"),
    (r#"length("é") + length([1, 2]) + length({ a = 1 })"#, "4"),
    (r#"jsonencode({ b = "<\"", a = [null, 1.5] })"#, r#"{"a":[null,1.5],"b":"\u003c\""}"#),
    (r#"jsonencode(jsondecode("{\"a\": 1, \"a\": [true]}"))"#, r#"{"a":[true]}"#),
    (r#"join("", [for key, it in toset([10, 9]) : "${key}${it}"])"#, "991010"),
    (r#"trim(join("-", split("", "xaby")), "yx-")"#, "a-b"),
    (r#""a ${~ "b" ~} c""#, "abc"),
    (r#"coalesce(null, "", "c")"#, "c"),
    (r#"join("", sort(distinct(flatten([["b"], concat(["a"], compact(["", "b"]))]))))"#, "ab"),
    (r#"format("%s-%03d-%v%%", upper("a"), 7, true)"#, "A-007-true%"),
    (r#"join(" ", formatlist("%s:%s", ["a", "b"], "c"))"#, "a:c b:c"),
    (r#"replace(trimspace(" a.b "), ".", "-")"#, "a-b"),
    (r#"element(split(",", "a,b,c"), 4)"#, "b"),
    (r#"zipmap(["a", "b"], range(2))["b"]"#, "1"),
    ("max([1, 5, 3]...)", "5"),
    (r#"base64decode(base64encode("é"))"#, "é"),
    (r#"cidrsubnet("10.0.0.0/16", 4, 3)"#, "10.0.48.0/20"),
    (r#"cidrhost("10.96.0.0/12", 10)"#, "10.96.0.10"),
    (r#"file("${path.module}/greeting")"#, "hello ${who}"),
    (r#"templatefile("${path.module}/greeting", { who = "you" })"#, "hello you"),
];

fn project() -> Project {
    let project = Project::new();
    project.write("greeting", "hello ${who}");
    project
}

#[test]
fn operators_templates_and_functions_evaluate_as_in_terraform() {
    let project = project();
    for (expression, value) in EXAMPLES {
        project.write("main.tf", call_with_labels(&format!("result = tostring({expression})")));
        let imported = project.import().unwrap();
        assert_eq!(imported.json()["pools"]["a"]["labels"]["result"], value, "{expression}");
        assert_eq!(imported.notes, [""; 0]);
    }
}

#[test]
fn an_unknown_value_is_never_guessed() {
    let project = Project::new();
    let others = "locals {\n  a = local.b\n  b = local.a\n}\nvariable \"unset\" {}\ndata \"aws_ami\" \"a\" {}";
    project.write("others.tf", others);
    for (expression, reason) in [
        ("local.a", "depends on itself"),
        ("var.unset", "--var"),
        ("terraform.workspace", "only to Terraform"),
        (r#"try(data.aws_ami.a.id, "other")"#, "only from the state"),
        (r#"var.unset ? "a" : "b""#, "--var"),
        (r#"try(file("absent"), "other")"#, "does not exist"),
        ("timestamp()", "`timestamp`"),
        (r#"try(uuid(), "other")"#, "`uuid`"),
        (r#"provider::aws::arn_parse("a")"#, "provider-defined"),
    ] {
        project.write("main.tf", call_with_labels(&format!("known = \"a\"\nother = {expression}")));
        let imported = project.import().unwrap();
        assert_contains(imported.reason_for("pools.a.labels.other"), reason);
        assert_contains(&imported.text, "known: a\n");
        let line = imported.text.lines().find(|it| it.contains("other: !missing")).unwrap();
        assert_contains(line, ".tf:");
    }
}

#[test]
fn a_wrong_argument_never_fails_the_import() {
    const WRONG: [&str; 12] = [
        "null",
        "-1",
        "0",
        "1e308",
        "99999999999",
        "[]",
        "{}",
        "\"\"",
        "\"é\"",
        "true",
        "[null]",
        "0.5",
    ];
    let is_argument = |piece: &str| {
        piece.ends_with([',', ')'])
            && !piece.contains(['[', ']', '{', '}'])
            && piece.matches('"').count().is_multiple_of(2)
            && piece.len() > 1
    };
    let (project, mut mutations) = (project(), 0);
    for (expression, _) in EXAMPLES {
        let pieces: Vec<_> = expression.split_inclusive([',', ')', '(']).collect();
        for (index, piece) in pieces.iter().enumerate().filter(|(_, it)| is_argument(it)) {
            let (before, after) = (pieces[..index].concat(), pieces[index + 1..].concat());
            for wrong in WRONG {
                let mutant = format!("{before}{wrong}{}{after}", &piece[piece.len() - 1..]);
                if hcl_edit::parser::parse_expr(&mutant).is_ok() {
                    project.write("main.tf", call_with_labels(&format!("result = {mutant}")));
                    assert!(project.import().is_ok(), "{mutant}");
                    mutations += 1;
                }
            }
        }
    }
    assert!(mutations > 200, "{mutations}");
}
