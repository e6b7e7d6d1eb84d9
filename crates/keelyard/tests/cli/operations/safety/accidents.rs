//! Random accidental edits to the files of a cluster that has data, nodes and a match to lose.

use std::collections::BTreeMap;

use serde_json::json;

use super::{APPLY, PVC_SPEC, config_map, crd, stateful_set};
use crate::support::api::Api;
use crate::support::json::text;
use crate::support::random::Random;
use crate::support::sandbox::Sandbox;
use crate::support::{HEAD, eventually};

const ROUNDS: u64 = 200;
const DIRECTORIES: [&str; 2] = ["deploy/", "chart/templates/"];
const NAMES: [&str; 10] =
    ["dev", "games", "shop", "shared", "spare", "blog", "saves", "db", "arena", "uploads"];

const FILE: &str = "namespaces:
  spare:
    labels:
      tier: none
  shop:
    secrets:
      login:
        user: admin
  shared:
    labels:
      tier: web
manifests:
  - deploy
charts:
  blog:
    chart: chart
    namespace: blog
pools:
  games:
    labels:
      role: game
    size: 1
";

type Files = BTreeMap<&'static str, String>;

fn files() -> Files {
    let pvc = |name, namespace| {
        format!(
            "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata:\n  name: {name}\n  namespace: {namespace}\nspec: {PVC_SPEC}\n"
        )
    };
    let fleet = "apiVersion: agones.dev/v1\nkind: Fleet\nmetadata:\n  name: arena\n";
    let set = stateful_set("db", "shop", "whenDeleted: Delete, whenScaled: Delete");
    Files::from([
        ("keelyard.yaml", format!("{HEAD}{FILE}")),
        ("deploy/data.yaml", [config_map("note", "shop"), pvc("saves", "shop"), set].join("---\n")),
        (
            "deploy/types.yaml",
            format!(
                "{}---\n{}\n---\n{}\n---\n{fleet}",
                config_map("other", "default"),
                crd("example.com", "Widget"),
                crd("agones.dev", "Fleet"),
            ),
        ),
        (
            "chart/templates/all.yaml",
            [config_map("theme", "blog"), pvc("uploads", "blog")].join("---\n"),
        ),
    ])
}

/// Damages one of `files` at random, and describes the damage.
fn damage(files: &mut Files, random: &mut Random) -> String {
    // Half of the accidents happen to the cluster file.
    let path =
        files.keys().copied().nth(random.below(2 * (files.len() - 1))).unwrap_or("keelyard.yaml");
    let mut lines: Vec<_> = files[path].lines().map(|it| format!("{it}\n")).collect();
    let first = random.below(lines.len());
    let depth = |line: &String| line.len() - line.trim_start().len();
    let block = first
        ..first
            + 1
            + lines[first + 1..].iter().take_while(|it| depth(it) > depth(&lines[first])).count();
    let description = match random.below(9) {
        0 | 1 => {
            lines.truncate(first);
            "cut off"
        }
        2 | 3 => {
            lines[block].iter_mut().for_each(|line| line.insert_str(0, "  "));
            "indented"
        }
        4 | 5 => {
            lines.drain(block);
            "dropped"
        }
        6 => {
            let directory = DIRECTORIES[random.below(DIRECTORIES.len())];
            files.retain(|path, _| !path.starts_with(directory));
            return format!("{directory} emptied");
        }
        _ => {
            let name_ends: Vec<_> = NAMES
                .iter()
                .flat_map(|name| files[path].match_indices(name))
                .map(|(at, name)| at + name.len())
                .collect();
            let end = name_ends[random.below(name_ends.len())];
            files.get_mut(path).unwrap().insert(end, 'x');
            return format!("a name in {path} changed at byte {end}");
        }
    };
    files.insert(path, lines.concat());
    format!("{path} {description} at line {}", first + 1)
}

fn write_all(sandbox: &Sandbox, now: &Files) {
    for path in files().keys() {
        match now.get(path) {
            Some(text) => sandbox.write(path, text),
            None => sandbox.remove(path),
        }
    }
}

/// The UID of each object that must not be lost, except those that are terminating.
fn protected_objects(api: &Api) -> Vec<String> {
    let lists = [
        "/api/v1/persistentvolumeclaims",
        "/api/v1/nodes",
        "/api/v1/namespaces/default/pods",
        "/api/v1/configmaps",
        "/apis/example.com/v1/widgets",
        "/apis/agones.dev/v1/fleets",
        "/apis/agones.dev/v1/gameservers",
    ];
    let all = lists
        .into_iter()
        .flat_map(|path| api.list(path).into_iter().map(move |it| (path, it["metadata"].clone())));
    let all = all.filter(|(path, it)| {
        it["deletionTimestamp"].is_null()
            && (!path.ends_with("configmaps") || it["name"] == "theirs")
    });
    all.map(|(path, it)| format!("{path} {} {}", text(&it["name"]), text(&it["uid"]))).collect()
}

#[test]
fn no_accident_loses_anything_under_yes_alone() {
    let sandbox = Sandbox::new(HEAD);
    sandbox.apply();
    sandbox.create(&crd("agones.dev", "GameServer"));
    sandbox.write("chart/Chart.yaml", "{apiVersion: v2, name: blog, version: 1.0.0}");
    write_all(&sandbox, &files());
    sandbox.apply();
    let node = sandbox.get("nodes", "{.items[0].metadata.name}");
    for namespace in ["shared", "blog"] {
        sandbox.create(&config_map("theirs", namespace));
    }
    sandbox.create("{apiVersion: example.com/v1, kind: Widget, metadata: {name: theirs}}");
    sandbox.create(&json!({
        "apiVersion": "agones.dev/v1",
        "kind": "GameServer",
        "metadata": {"name": "match", "labels": {"agones.dev/fleet": "arena"}},
        "status": {"state": "Allocated", "nodeName": node},
    }));
    sandbox.kubectl("run bare --image a --image-pull-policy Never").ok();
    let api = Api::of(&sandbox);
    eventually("all objects exist and the bare pod is scheduled", || {
        protected_objects(&api).len() == 11 && sandbox.get("pod bare", "{.spec.nodeName}") == node
    });
    let before = protected_objects(&api);

    let (mut refused, mut applied, mut random) = (0, 0, Random(1));
    for round in 1..=ROUNDS {
        let mut damaged = files();
        let accident = damage(&mut damaged, &mut random);
        write_all(&sandbox, &damaged);
        let ran = sandbox.keelyard(APPLY);
        assert_eq!(protected_objects(&api), before, "round {round}, {accident}:\n{}", ran.text());
        assert!(matches!(ran.code, Some(0 | 1)), "round {round}, {accident}:\n{}", ran.text());
        refused += u64::from(ran.stderr.contains("error: the changes would"));
        if ran.stdout.starts_with("This creates a new cluster")
            && ran.stderr.contains("created cluster")
        {
            // The new cluster may provision a volume after the plan, which then needs another run.
            let destroy = || sandbox.keelyard("destroy --yes --allow-data-loss");
            let first = destroy();
            if first.stderr.contains("provisioned after the plan") { destroy() } else { first }
                .ok();
        }
        write_all(&sandbox, &files());
        if ["creating ", "updating ", "deleting "].iter().any(|it| ran.stderr.contains(it)) {
            applied += 1;
            sandbox.keelyard(APPLY).exits(0, "is ready");
        }
    }
    assert_eq!(protected_objects(&api), before);
    assert!(
        refused > ROUNDS / 8 && applied > ROUNDS / 20,
        "only {refused} were refused, and {applied} applied"
    );
}
