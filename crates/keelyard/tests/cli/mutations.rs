//! `check` on the example files, after they have been reformatted or corrupted.

use crate::support::random::Random;
use crate::support::{self, KEELYARD, Project, Run, repository};

const EXAMPLES: [&str; 5] =
    ["eks.yaml", "gke.yaml", "ignition.yaml", "local.yaml", "games/keelyard.yaml"];

/// A project with the example `name` and the files that it refers to, and the example's text.
fn example(name: &str) -> (Project, String) {
    let (project, folder) = (Project::new(), repository().join("examples"));
    for other in ["hello.yaml", "games/fleet.yaml"] {
        project.write(other, fs_err::read(folder.join(other)).unwrap());
    }
    let text = support::example(name);
    project.write(name, &text);
    (project, text)
}

#[test]
fn the_examples_have_no_warnings_however_they_are_saved() {
    for name in EXAMPLES {
        let (project, text) = example(name);
        for saved in [
            text.clone(),
            format!("\u{feff}# Café ☕\r\n{}", text.replace('\n', "  \r\n")),
            format!("---\n{}", text.trim_end().replace('"', "'")),
            text.replace("  ", "    ").replace(", ", " ,  "),
        ] {
            project.write(name, &saved);
            let output = project.keelyard(&format!("check {name}")).exits(0, "has no errors");
            let warnings = output
                .lines()
                .filter(|it| it.starts_with("warning") && !it.contains("[secret-unavailable]"));
            assert_eq!(warnings.collect::<Vec<_>>(), [""; 0], "{saved}");
        }
    }
}

#[test]
fn the_examples_for_teams_lack_only_their_secrets() {
    let project = Project::new();
    project.copy_example("team");
    project.write("gke.yaml", support::example("gke-identity.yaml"));
    let line =
        "check --strict gke.yaml clusters/dev.yaml clusters/prod-east.yaml clusters/prod-west.yaml";
    project.command(KEELYARD).line(line).env("PAYMENTS_TOKEN", "a").run().ok();
}

#[test]
fn a_cloud_example_as_shipped_asks_only_for_the_users_own_range() {
    for (name, status) in [("eks.yaml", 1), ("games/keelyard.yaml", 1), ("gke.yaml", 0)] {
        let (project, _) = example(name);
        project.write(name, fs_err::read(repository().join("examples").join(name)).unwrap());
        let check = project.keelyard(&format!("check {name}"));
        let said = check.exits(status, "put your own public IP address here");
        assert_eq!(said.matches("[reserved-api-range]").count(), 1, "{said}");
    }
}

#[test]
fn no_mutation_of_an_example_panics() {
    const ODD: [&str; 24] = [
        "0",
        "1",
        "-1",
        "4294967295",
        "18446744073709551615",
        "1.0",
        "1.999",
        "''",
        "null",
        "[]",
        "{}",
        "true",
        "é",
        "\u{202e}",
        "0.0.0.0/0",
        "10.0.0.1/32",
        "255.255.255.255/31",
        "99999999999y",
        "0s",
        "100%",
        "65535-65535",
        "24:00",
        "*a",
        "a.",
    ];
    let mut random = Random(8);
    for name in EXAMPLES {
        let (project, text) = example(name);
        let lines: Vec<_> = text.lines().filter_map(|line| line.split('#').next()).collect();
        let text = lines.join("\n");
        let words: Vec<_> = text.split_inclusive([' ', '\n', ',', '{', '}', '[', ']']).collect();
        let is_value = |word: &str| word.len() > 1 && !word.trim_end().ends_with(':');
        let values: Vec<_> = (0..words.len()).filter(|at| is_value(words[*at])).collect();
        for _ in 0..200 {
            let mut mutant: Vec<_> = words.iter().map(|it| (*it).to_owned()).collect();
            for _ in 0..=random.below(3) {
                let (at, other) =
                    (values[random.below(values.len())], words[values[random.below(values.len())]]);
                let end = &words[at][words[at].len() - 1..];
                mutant[at] = match random.below(8) {
                    0 => String::new(),
                    1 => other.to_owned(),
                    2 => format!("{}{end}", &other[..other.len() - 1]),
                    _ => format!("{}{end}", ODD[random.below(ODD.len())]),
                };
            }
            project.write(name, mutant.concat());
            let ran = project.keelyard(&format!("check {name}"));
            assert!(matches!(ran.code, Some(0 | 1)), "{}\n{}", mutant.concat(), ran.text());
        }
    }
}
