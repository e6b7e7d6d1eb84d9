//! A snapshot of each offline rule's message. Each case also has a near miss that must pass.

use keelyard_facts::Date;
use keelyard_spec::{Diagnostic, Position};

use crate::support::{Finding, HEAD, Project, TODAY};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Violation,
    NearMiss,
}

impl Side {
    /// Picks this side of each `«violation¦near miss»` in `text`.
    fn of(self, text: &str) -> String {
        let pieces = text.split(['«', '¦', '»']).enumerate();
        let other = if self == Self::Violation { 2 } else { 1 };
        pieces.filter(|(index, _)| index % 3 != other).map(|(_, piece)| piece).collect()
    }
}

/// The messages of `rule` for the violation. The near miss must have no errors, and no finding of
/// `rule`.
#[track_caller]
fn message(rule: &str, check: impl Fn(Side) -> Vec<Finding>) -> String {
    let [violation, near_miss] = [Side::Violation, Side::NearMiss].map(check);
    let is_harmless = |it: &Finding| it.rule().id != rule && !it.is_error();
    assert!(near_miss.iter().all(is_harmless), "{rule}: {near_miss:#?}");
    let line = |it: &Finding| {
        let severity = if it.is_error() { "error" } else { "warning" };
        let declared = it.rule().severity.to_string();
        assert!(declared.contains(severity), "{rule} is declared as: {declared}");
        let (Position { line, column }, Diagnostic { message, help, .. }) =
            (it.position, &it.diagnostic);
        format!("{severity}[{rule}] {line}:{column}: {message}\n    {help}\n")
    };
    let lines: Vec<_> = violation.iter().filter(|it| it.rule().id == rule).map(line).collect();
    assert!(!lines.is_empty(), "{rule} is not among {violation:#?}");
    lines.concat()
}

/// Each line of `cases` is `rule | settings`, where ` ; ` separates the lines of the settings.
/// Each of `defaults` is added unless the case sets its key.
fn messages_of(defaults: &[&str], cases: &str) -> String {
    let cases = cases.lines().map(|line| line.split_once(" | ").unwrap());
    let messages = cases.map(|(rule, rest)| {
        let own: Vec<_> = rest.split(" ; ").collect();
        let lacks =
            |line: &&&str| own.iter().all(|it| it.split(':').next() != line.split(':').next());
        let common = ["name: dev", "kubernetes: '1.34'"];
        let file = common
            .iter()
            .chain(defaults)
            .filter(lacks)
            .chain(&own)
            .copied()
            .collect::<Vec<_>>()
            .join("\n");
        let file = file.replace("$long", &"a".repeat(60)).replace("$16k", &"a".repeat(16384));
        let tags: Vec<_> = (0..48).map(|number| format!("t{number}: a")).collect();
        let file = file.replace("$tags", &tags.join(", "));
        message(rule, |side| {
            let project = Project::new();
            project.write(
                "fleet.yaml",
                "{apiVersion: agones.dev/v1, kind: Fleet, metadata: {name: a, namespace: games}}",
            );
            project.write(
                "policy.yaml",
                "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}}",
            );
            project.check(&side.of(&file), TODAY)
        })
    });
    messages.collect::<Vec<_>>().concat()
}

#[test]
fn any_target() {
    insta::assert_snapshot!(messages_of(&["local: {}"], include_str!("cases/any.txt")));
}

#[test]
fn eks() {
    let defaults = ["eks: {region: us-east-1}", "api: {public: true}", "pools: {a: {}}"];
    insta::assert_snapshot!(messages_of(&defaults, include_str!("cases/eks.txt")));
}

#[test]
fn gke() {
    let defaults = [
        "gke: {project: demo-project, location: us-west1}",
        "api: {public: true}",
        "pools: {a: {size: 3}}",
    ];
    insta::assert_snapshot!(messages_of(&defaults, include_str!("cases/gke.txt")));
}

#[test]
fn ignition() {
    let cases = include_str!("cases/ignition.txt")
        .replace("$rack", "endpoint: 'https://api.test', controlPlane: {machines: {a: 192.0.2.1}}");
    insta::assert_snapshot!(messages_of(&[], &cases));
}

#[test]
fn components() {
    let scheduler = "apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, \
                     clientConnection: {kubeconfig: /etc/kubernetes/kube-scheduler/kubeconfig}";
    let cases = include_str!("cases/components.txt")
        .replace("$plane", "endpoint: 'https://api.test', controlPlane: {machines: {a: 192.0.2.1}")
        .replace("$scheduler", scheduler);
    insta::assert_snapshot!(messages_of(&[], &cases));
}

#[test]
fn reading_files() {
    let with = |rest: &str| format!("{HEAD}{rest}");
    let nested = |depth| {
        with(&format!(
            "charts: {{a: {{chart: ., values: {{a: {}{}}}}}}}",
            "[".repeat(depth),
            "]".repeat(depth)
        ))
    };
    let aliases = |levels| {
        let each: Vec<_> = (1..levels)
            .map(|n| format!("a{n}: &a{n} [{}]", format!("*a{},", n - 1).repeat(9)))
            .collect();
        with(&format!("charts: {{a: {{chart: ., values: {{a0: &a0 x, {}}}}}}}", each.join(", ")))
    };
    let secret = |file: &str| {
        with(&format!("namespaces: {{a: {{secrets: {{b: {{c: {{file: {file}}}}}}}}}}}"))
    };
    let cases = [
        ("empty-file", format!("«# nothing¦{HEAD}»")),
        ("no-target", HEAD.replace("local: {}", "«¦local: {}»")),
        ("missing-key", HEAD.replace("name: dev", "«¦name: dev»")),
        ("too-large", with(&format!("#{}«{}¦»", " ".repeat(4_000_000), " ".repeat(200_000)))),
        ("too-deep", format!("«{}¦{}»", nested(70), nested(50))),
        ("alias-explosion", format!("«{}¦{}»", aliases(12), aliases(4))),
        ("extends-cycle", with("extends: «circle¦base».yaml")),
        ("nothing-to-reset", with("extends: base.yaml\npools: {«wbe¦web»: !reset , b: {}}")),
        ("not-utf8", with("manifests: «latin¦map».yaml")),
        ("not-an-object", with("manifests: «list¦map».yaml")),
        ("duplicate-object", with("manifests: [map.yaml«, copy.yaml¦»]")),
        ("unreadable-file", with("manifests: «mop¦map».yaml")),
        ("no-manifests", with("manifests: «empty¦map.yaml»")),
        ("secret-unavailable", secret("«none¦small»")),
        ("secret-too-large", secret("«large¦small»")),
    ];
    let project = Project::new();
    let map = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}";
    for (name, content) in [
        ("map.yaml", map),
        ("copy.yaml", map),
        ("circle.yaml", "extends: keelyard.yaml"),
        ("base.yaml", "pools: {web: {}}"),
        ("list.yaml", "{kind: ConfigMap}"),
        ("empty/README", ""),
        ("small", "a"),
        ("large", &"a".repeat(2 << 20)),
    ] {
        project.write(name, content);
    }
    project.write("latin.yaml", b"a: caf\xe9");
    let messages =
        cases.map(|(rule, file)| message(rule, |side: Side| project.check(&side.of(&file), TODAY)));
    insta::assert_snapshot!(messages.concat());
}

#[test]
fn support_calendars() {
    let eks = "{name: dev, kubernetes: '1.33', eks: {region: us-east-1}, pools: {a: {}}}";
    let gke = "{name: dev, kubernetes: '1.33', gke: {project: demo-project, location: us-west1-b}, pools: {a: {}}}";
    let cases = [
        ("extended-support-bill", eks, Date::new(2026, 7, 29), Date::new(2026, 7, 28)),
        ("version-not-offered", eks, Date::new(2027, 7, 29), Date::new(2027, 7, 28)),
        ("version-not-offered", gke, Date::new(2026, 12, 1), Date::new(2026, 1, 1)),
    ];
    let messages = cases.map(|(rule, file, too_late, in_time)| {
        let today = |side| if side == Side::Violation { too_late } else { in_time };
        message(rule, |side| Project::new().check(file, today(side)))
    });
    insta::assert_snapshot!(messages.concat());
}
