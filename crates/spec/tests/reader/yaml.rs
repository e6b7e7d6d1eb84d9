//! The YAML of the cluster file itself.

use keelyard_spec::{Diagnostics, MAX_FILE_SIZE, Source};

use crate::{HEAD, cluster, describe};

#[test]
fn the_same_settings_are_read_however_the_file_is_saved() {
    let clean = "name: dev
kubernetes: \"1.30\"
local: {}
pools:
  a: {size: 2, labels: {spot: \"true\", tier: \"1\", ratio: \"1.10\"}}
  b: {size: 1, labels: {spot: \"true\", tier: \"1\", ratio: \"1.10\"}}
";
    let anchors = "name: dev\nkubernetes: 1.30\nlocal:\npools:
  a: &pool {size: 2, labels: {spot: true, tier: 1, ratio: 1.10}}
  b: {<<: *pool, size: 1}";
    let json = r#"{"name": "dev", "kubernetes": 1.30, "local": {}, "pools": {
	"b": {"size": 1, "labels": {"spot": true, "tier": 1, "ratio": 1.10}},
	"a": {"size": {"min": 2, "max": 2}, "labels": {"spot": true, "tier": 1, "ratio": 1.10}}}}"#;
    let expected = cluster(clean);
    assert_eq!(expected.kubernetes.minor, 30);
    for variant in [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        format!("---\n{clean}...\n"),
        format!("\u{feff}# ours\r\n---\r\n{clean}---\n"),
        clean.replace('"', ""),
        anchors.to_owned(),
        json.to_owned(),
    ] {
        assert_eq!(cluster(&variant), expected, "{variant}");
    }
}

#[test]
fn a_file_that_cannot_be_read_gets_one_error_that_says_why() {
    let utf16: Vec<u8> =
        format!("\u{feff}{HEAD}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let with = |rest: &str| format!("{HEAD}{rest}").into_bytes();
    let bomb = (1..30).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)));
    let bomb = format!("a0: &a0 x\n{}", bomb.collect::<Vec<_>>().concat());
    for (text, finding, cause) in [
        (Vec::new(), "empty-file", "has no settings"),
        (b"# only a comment\n".into(), "empty-file", "has no settings"),
        (utf16, "not-utf8", "is not UTF-8"),
        (b"name: caf\xe9".into(), "not-utf8", "is not UTF-8"),
        (b"- a list".into(), "wrong-type 1:", "found a list"),
        (with("name: other"), "duplicate-key 4:1", "duplicate key `name`"),
        (with("eks: {region: us-east-1}"), "two-targets 4:1", "two targets: `local` and `eks`"),
        (HEAD.replace("local: {}", "").into(), "no-target", "add `local: {}`"),
        (with("pools:\n\ta: {}"), "syntax 5:", "indent with spaces"),
        (HEAD.replacen(": ", ":\u{a0}", 1).into(), "syntax 1:6", "non-breaking space"),
        (format!("```yaml\n{HEAD}```").into(), "syntax 1:1", "Markdown fence"),
        (with("pools: {a: [}"), "syntax 4:", "not valid YAML"),
        (with("---\nname: other"), "syntax 5:1", "a second YAML document"),
        (with(&"#".repeat(4 << 20)), "too-large", "larger than 4 MiB"),
        (with(&format!("tags: {}", "[".repeat(100_000))), "too-deep", "more than 64 levels"),
        (with(&bomb), "alias-explosion", "alias"),
    ] {
        let (file, mut report) = (tempfile::NamedTempFile::new().unwrap(), Diagnostics::default());
        std::fs::write(&file, text).unwrap();
        let source = Source::read(file.path(), MAX_FILE_SIZE, &mut report);
        if !report.has_errors() {
            keelyard_spec::Sources::new(source.clone()).parse(&mut report);
        }
        let found: Vec<_> = report.iter().map(|it| describe(&source, it)).collect();
        assert!(
            matches!(&found[..], [only] if only.starts_with(finding) && only.contains(cause)),
            "{found:?}, not {finding}"
        );
    }
}
