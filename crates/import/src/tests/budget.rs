//! Input that multiplies memory or time is refused, and large input that does not is imported.

use std::fmt::Display;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value as Json, json};

use super::{Project, assert_contains, assert_fails, call_with_labels};
use crate::Module;

const REFUSED: &str = "exceed the budget of 16 MiB";
const NODE_GROUP: &str = r#"source = "cloudposse/eks-node-group/aws""#;

fn lines<T: Display>(count: usize, line: impl Fn(usize) -> T) -> String {
    (0..count).map(|index| line(index).to_string() + "\n").collect()
}

/// Locals from `NAME0` to `NAME{times}`, each of which is the one before it twice.
fn doubled(name: &str, seed: &str, times: usize) -> String {
    let steps = lines(times, |it| {
        format!("{name}{} = \"${{local.{name}{it}}}${{local.{name}{it}}}\"", it + 1)
    });
    format!("locals {{\n{name}0 = \"{seed}\"\n{steps}}}\n")
}

fn with_small_budget(main: &str) -> Project {
    Project { mebibytes: 16, ..Project::with_main(main) }
}

/// `local.s19` is a string of 512 KiB, and `local.many` is a list of 1024 numbers.
fn evaluating(expression: &str) -> Project {
    let project = with_small_budget(&call_with_labels(&format!("result = length({expression})")));
    let locals = doubled("s", "a", 40) + &doubled("n", "1,", 18) + &doubled("l", "a\\n", 17);
    project.write("locals.tf", locals + "locals { many = range(1024) }");
    project
}

#[test]
fn an_expression_that_multiplies_its_operands_is_refused_at_its_line() {
    // The operands themselves fit.
    for operand in ["local.s19", "local.n18", "local.l17", "local.many"] {
        assert!(evaluating(operand).import().is_ok(), "{operand}");
    }
    let each = |body: &str| format!("[for a in local.many : [for b in local.many : {body}]]");
    for expression in [
        r#"split("", local.s19)"#,
        r#"split("a", local.s19)"#,
        "join(local.s19, local.many)",
        r#"replace(local.s19, "a", local.s19)"#,
        r#"replace(local.s19, "", local.s19)"#,
        r#"format(replace(local.s17, "a", "%255[1]s"), "")"#,
        r#"formatlist("%s%s", local.many, local.s19)"#,
        r#"formatlist("${local.s19}%s", local.many)"#,
        r#"jsondecode("[${local.n18}${local.n18}1]")"#,
        "sensitive(local.l17)",
        "setproduct(local.many, local.many)",
        "indent(1024, local.l17)",
        r#"regexall("", local.s19)"#,
        r#"regex(local.s19, "a")"#,
        r#"replace(local.s16, "/a/", local.s16)"#,
        r#"replace(local.s16, "/.*/", replace(local.s12, "a", "$0"))"#,
        r#"[for it in local.many : regex("(a{9}){99}|b", "b")]"#,
        r#"[for it in local.many : format("%65535s", "")]"#,
        "transpose({ (local.s19) = local.many })",
        r#"csvdecode("${local.s19}\n${local.l17}")"#,
        r#"yamldecode("[&a ${local.s19}${replace(local.s10, "a", ", *a")}]")"#,
        r#"yamldecode("[${local.n18}1]")"#,
        "[for it in local.many : base64gzip(it)]",
        "[for it in local.many : sha512(local.s19)]",
        r#"[for it in local.many : filemd5("big")]"#,
        r#"[for it in local.many : [for it in range(4) : fileset(".", "**")]]"#,
        "formatdate(local.s19, \"2024-01-01T00:00:00Z\")",
        "[for it in local.many : local.s19]",
        "[for it in local.many : range(1024)]",
        "[for it in local.many : local.many[*]]",
        "[for it in local.many : contains(local.many, local.s19)]",
        "[for it in local.many : local.s19 == local.s19]",
        r#"[for it in local.many : length(file("locals.tf")) + length(templatefile("big", {}))]"#,
        r#""%{for a in local.many}%{for b in local.many}%{endfor}%{endfor}""#,
        &format!("flatten({})", each("b")),
        &each("[for c in local.many : c if false]"),
        r#"try(split("", local.s19), "a fallback must not hide it")"#,
        r#"[can(split("", local.s19))]"#,
    ] {
        let project = evaluating(expression);
        project.write("big", "a".repeat(1 << 16));
        let error = project.import().err().unwrap_or_else(|| panic!("{expression} is imported"));
        assert_contains(&format!("{error:#}"), "main.tf:4: the input is too large");
    }
}

#[test]
fn an_archive_that_expands_past_the_budget_is_refused() {
    let mut archive = GzEncoder::new(Vec::new(), Compression::fast());
    archive.write_all("a".repeat(1 << 20).as_bytes()).unwrap();
    let project = evaluating(r#"base64gunzip(filebase64("archive"))"#);
    project.write("archive", archive.finish().unwrap().repeat(20));
    assert_fails(project.import(), REFUSED);
}

#[test]
fn repeated_growth_is_refused() {
    assert_fails(evaluating("local.s40").import(), REFUSED);
    for step in [
        "concat(X, X)",
        "flatten([X, X])",
        "[X, X]",
        "{ a = X, b = X }",
        "[jsonencode(X)]",
        "[base64encode(base64encode(base64encode(X[0])))]",
    ] {
        let project = evaluating("local.v40");
        let steps =
            lines(40, |it| format!("v{} = {}", it + 1, step.replace('X', &format!("local.v{it}"))));
        // Evaluating the steps in order keeps the recursion shallow.
        let in_order = lines(40, |it| format!("n{it} = length(local.v{it})"));
        project.write("steps.tf", format!("locals {{\nv0 = [\"a\"]\n{steps}}}"));
        project.write("main.tf", call_with_labels(&in_order));
        assert_fails(project.import(), REFUSED);
    }
}

#[test]
fn files_that_fit_one_by_one_share_the_budget() {
    let numbers = "1,".repeat(12_000);
    for (suffix, text) in [
        ("tf", format!("locals {{ a = [{numbers}1] }}")),
        ("tf.json", format!(r#"{{"locals": {{"a": [{numbers}1]}}}}"#)),
        ("auto.tfvars", format!("a = [{numbers}1]")),
        ("auto.tfvars", "a = [for a in range(100) : range(1024)]".to_owned()),
    ] {
        let project = with_small_budget(&call_with_labels(""));
        project.write(&format!("0.{suffix}"), &text);
        assert!(project.import().is_ok(), "{suffix}");
        for number in 1..10 {
            project.write(&format!("{number}.{suffix}"), &text);
        }
        assert_fails(project.import(), REFUSED);
    }
}

#[test]
fn the_inputs_of_a_tfvars_file_share_the_budget() {
    let import = |count| {
        let text =
            lines(count, |it| format!("a{it} = length([for a in range(100) : range(1024)])"));
        with_small_budget("").import_tfvars(Module::EksNodeGroup, "in.tfvars", &text)
    };
    assert!(import(1).is_ok());
    assert_fails(import(10), REFUSED);
}

#[test]
fn a_state_of_numbers_is_refused_by_name() {
    let state = format!(r#"{{"version": 4, "resources": [], "a": [{}1]}}"#, "1,".repeat(1 << 20));
    let project = with_small_budget(&call_with_labels("")).state(&state);
    assert_fails(project.import(), "state.json: the input is too large");
}

#[test]
fn nested_module_instances_are_refused() {
    let call = |source| format!("module \"a\" {{\n{source}\ncount = 1000\n}}");
    let project = with_small_budget(&call(r#"source = "./outer""#));
    project.write("outer/main.tf", call(r#"source = "../inner""#));
    project.write("inner/main.tf", format!("module \"a\" {{\n{NODE_GROUP}\ncount = 0\n}}"));
    assert_fails(project.import(), REFUSED);
}

#[test]
fn defaults_and_labels_that_repeat_a_large_value_are_refused() {
    let (large, many) = ("a".repeat(1 << 18), "[for it in range(1024) : \"a${it}\"]");
    let project = evaluating("var.a");
    let r#type = format!("list(object({{ a = optional(string, \"{large}\") }}))");
    let default = "[for it in range(1024) : {}]";
    project.write("a.tf", format!("variable \"a\" {{\ntype = {type}\ndefault = {default}\n}}"));
    assert_fails(project.import(), REFUSED);

    let project = evaluating("module.label.id");
    let arguments =
        format!("source = \"cloudposse/label/null\"\ndelimiter = local.s19\nattributes = {many}");
    project.write("a.tf", format!("module \"label\" {{\n{arguments}\n}}"));
    assert_fails(project.import(), REFUSED);
}

#[test]
fn a_translation_that_repeats_a_large_input_is_refused() {
    let large = "a".repeat(1 << 18);
    let many = |item: &str| format!("[for it in range(1024) : {item}]");
    let secrets = "{ a = { for it in range(1024) : it => 1 } }";
    for (module, inputs) in [
        (
            Module::GkeCluster,
            format!("node_pool_timeout = LARGE\nnode_pools = {}", many("{ node_pool_name = it }")),
        ),
        (
            Module::GkeCluster,
            format!("namespace_timeout = LARGE\nnamespaces = {}", many("{ name = it }")),
        ),
        (Module::GkeCluster, format!("namespaces = [{{ name = LARGE, secrets = {secrets} }}]")),
        (Module::GkeCluster, format!("name_suffix = LARGE\nnginx_ip_names = {}", many("it"))),
        (Module::EksNodeGroup, format!("delimiter = LARGE\nattributes = {}", many("it"))),
    ] {
        let import = |value: &str| {
            let text = inputs.replace("LARGE", &format!("\"{value}\""));
            with_small_budget("").import_tfvars(module, "in.tfvars", &text)
        };
        assert!(import("a").is_ok(), "{inputs}");
        assert_fails(import(&large), REFUSED);
    }
}

#[test]
fn small_items_that_each_become_a_pool_are_refused() {
    let text = "node_pools = flatten([for it in range(16) : range(1024)])";
    let result = with_small_budget("").import_tfvars(Module::GkeCluster, "in.tfvars", text);
    assert_fails(result, REFUSED);
}

#[test]
fn a_result_that_no_command_could_read_is_refused() {
    let project = Project { mebibytes: 512, ..evaluating("[]") };
    project.write("main.tf", call_with_labels("a = local.s22"));
    assert_fails(project.import(), "cluster file would exceed its limit of 4 MiB");
}

#[test]
fn a_chain_of_references_that_is_too_deep_is_missing() {
    let project = Project::with_main(&call_with_labels("a = local.v1000"));
    let steps = lines(1000, |it| format!("v{} = lower(local.v{it})", it + 1));
    project.write("locals.tf", format!("locals {{\nv0 = 1\n{steps}}}"));
    assert_contains(project.import().unwrap().reason_for("pools.a.labels.a"), "nested too deeply");
}

/// The budget here is an eighth of the real one.
#[test]
fn a_large_folder_with_a_large_state_is_imported() {
    const POOLS: usize = 300;
    let main = format!(
        r#"
        variable "config" {{
          type = object({{ pools = map(object({{ notes = string, max = optional(number, 3) }})) }})
        }}
        resource "aws_subnet" "all" {{ for_each = var.config.pools }}
        module "label" {{
          source   = "cloudposse/label/null"
          for_each = var.config.pools
          name     = each.key
        }}
        module "pool" {{
          {NODE_GROUP}
          for_each          = var.config.pools
          subnet_ids        = [aws_subnet.all[each.key].id]
          max_size          = lookup(var.config.pools, each.key).max
          kubernetes_labels = {{ id = module.label[each.key].id, of = length(var.config.pools) }}
        }}"#
    );
    let filler = "a".repeat(2000);
    let keys = || (0..POOLS).map(|it| format!("p{it}"));
    let instance = |key| json!({"index_key": key, "attributes": {"id": key, "notes": filler}});
    let instances: Json = keys().map(instance).collect();
    let subnets =
        json!({"mode": "managed", "type": "aws_subnet", "name": "all", "instances": instances});
    let project = Project::with_main(&main).state(&json!({"version": 4, "resources": [subnets]}));
    let pools: Json = keys().map(|key| (key, json!({"notes": filler}))).collect();
    project.write("terraform.tfvars.json", json!({"config": {"pools": pools}}).to_string());
    for file in 0..40 {
        let block =
            |it| format!("resource \"a\" \"r{file}_{it}\" {{\nid = a.b.id\nname = \"a\"\n}}");
        project.write(&format!("{file}.tf"), lines(100, block));
    }

    let file = project.import().unwrap().json();
    let pool = &file["pools"]["p299"];
    assert_eq!(file["pools"].as_object().unwrap().len(), POOLS);
    assert_eq!(pool["labels"], json!({"id": "p299", "of": POOLS}));
    assert_eq!([&pool["eks"]["subnets"], &pool["size"]["max"]], [&json!(["p299"]), &json!(3)]);
}
