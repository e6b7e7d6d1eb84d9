//! A temporary directory with a cluster file, and helpers that run commands in it.

#[cfg(target_os = "linux")]
pub(crate) mod api;
pub(crate) mod aws;
#[cfg(target_os = "linux")]
pub(crate) mod charts;
pub(crate) mod cloud;
#[cfg(target_os = "linux")]
pub(crate) mod control_plane;
pub(crate) mod google;
pub(crate) mod json;
#[cfg(target_os = "linux")]
pub(crate) mod killer;
pub(crate) mod random;
pub(crate) mod recovery;
#[cfg(target_os = "linux")]
pub(crate) mod running;
#[cfg(target_os = "linux")]
pub(crate) mod sandbox;
pub(crate) mod terminal;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use fs_err as fs;
use serde_json::Value;
use tempfile::TempDir;

pub(crate) const KEELYARD: &str = env!("CARGO_BIN_EXE_keelyard");

/// The first lines of a file, for tests in which they do not matter.
pub(crate) const HEAD: &str = "name: dev\nkubernetes: \"1.34\"\nlocal: {}\n";

pub(crate) fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_mins(3);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        sleep(Duration::from_millis(200));
    }
}

pub(crate) struct Project(TempDir);

impl Project {
    pub(crate) fn new() -> Self {
        // The path has a space and a quote, so that every test shows that paths are quoted
        // correctly.
        Self(TempDir::with_prefix("keelyard's test ").unwrap())
    }

    pub(crate) fn with_file(text: impl AsRef<[u8]>) -> Self {
        let project = Self::new();
        project.write("keelyard.yaml", text);
        project
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// Copies the contents of the directory `name` in `examples`.
    pub(crate) fn copy_example(&self, name: &str) {
        let contents = repository().join("examples").join(name).join(".");
        self.command("cp").arg("-r").arg(contents).arg(".").run().ok();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn edit(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert!(text.contains(from), "{name} lacks {from:?}");
        self.write(name, text.replacen(from, to, 1));
    }

    /// A command with a clean environment, in which every endpoint is a closed port on loopback.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).stdin(Stdio::null()).env_clear().envs([
            ("PATH", "/usr/sbin:/usr/bin:/sbin:/bin"),
            // On this day, every version that the tests use was still supported.
            ("KEELYARD_TODAY", "2025-11-01"),
            ("KEELYARD_DOWNLOAD_MIRROR", "http://127.0.0.1:9"),
            ("AWS_ENDPOINT_URL", "http://127.0.0.1:9"),
            ("AWS_ACCESS_KEY_ID", "dummy"),
            ("AWS_SECRET_ACCESS_KEY", "dummy"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("KEELYARD_GOOGLE_ENDPOINT", "http://127.0.0.1:9"),
            ("GOOGLE_OAUTH_ACCESS_TOKEN", "dummy"),
            ("GCE_METADATA_HOST", "127.0.0.1:9"),
            // Helm, kubectl and the API server then collect garbage less often, which saves CPU time.
            ("GOGC", "400"),
        ]);
        command.env("HOME", self.path("home")).env("KEELYARD_STATE_DIR", self.path("state"));
        command
    }

    /// Runs keelyard. `line` is split into arguments as a shell would split it.
    pub(crate) fn keelyard(&self, line: &str) -> CommandOutput {
        self.command(KEELYARD).line(line).run()
    }

    /// The rule, line and column of each finding.
    pub(crate) fn findings(&self) -> Vec<String> {
        let reply = self.keelyard("check --output json").json();
        let brief = |it: &Value| {
            format!("{} {}:{}", it["rule"].as_str().unwrap(), it["line"], it["column"])
        };
        reply["diagnostics"].as_array().unwrap().iter().map(brief).collect()
    }
}

/// Substitutes each value for the `$` in `file`. Each `bad` value must break only `rule`, and each
/// `good` value must break no rule.
#[track_caller]
pub(crate) fn assert_rule_in(file: &str, rule: &str, bad: &[&str], good: &[&str]) {
    let rules = |value: &&str| {
        let findings = Project::with_file(file.replace('$', value)).findings();
        findings.iter().map(|it| it.split(' ').next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    for value in bad {
        assert_eq!(rules(value), [rule], "{value}");
    }
    for value in good {
        assert_eq!(rules(value), [""; 0], "{value}");
    }
}

/// Makes the edit that the examples and the starter files ask for. Nothing connects to this range.
pub(crate) fn with_own_range(text: &str) -> String {
    text.replace("203.0.113.0/24", "1.2.3.0/24")
}

/// The text of the file `name` in `examples`, with the edit that it asks for.
pub(crate) fn example(name: &str) -> String {
    with_own_range(&fs_err::read_to_string(repository().join("examples").join(name)).unwrap())
}

/// Asserts that the starter file passes `check`, both as written and with its settings uncommented.
pub(crate) fn assert_starter_passes(target: &str) {
    let project = Project::new();
    project.keelyard(&format!("init {target}")).ok();
    assert_eq!(project.findings(), [""; 0]);
    let starter = with_own_range(&project.read("keelyard.yaml"));
    let settings = starter
        .lines()
        .skip(1)
        .filter(|line| !line.trim_start_matches([' ', '#']).starts_with(char::is_uppercase));
    let lines = settings.map(|line| {
        if line.trim_start().starts_with('#') {
            line.replacen("# ", "", 1)
        } else {
            line.to_owned()
        }
    });
    project.write("keelyard.yaml", lines.collect::<Vec<_>>().join("\n"));
    assert_eq!(project.findings(), [""; 0]);
}

pub(crate) trait Run {
    fn line(&mut self, line: &str) -> &mut Self;
    fn run(&mut self) -> CommandOutput;
}

impl Run for Command {
    fn line(&mut self, line: &str) -> &mut Self {
        self.args(shlex::split(line).unwrap())
    }

    fn run(&mut self) -> CommandOutput {
        self.output().unwrap_or_else(|error| panic!("cannot run {self:?}: {error}")).into()
    }
}

#[must_use]
pub(crate) struct CommandOutput {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl From<Output> for CommandOutput {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        let [stdout, stderr] = [stdout, stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
        Self { code: status.code(), stdout, stderr }
    }
}

impl CommandOutput {
    /// Asserts success, and returns standard output.
    #[track_caller]
    pub(crate) fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{}", self.text());
        self.stdout
    }

    /// Asserts the exit status and that the output contains `expected`. Returns both output
    /// streams.
    #[track_caller]
    pub(crate) fn exits(self, code: i32, expected: &str) -> String {
        let text = self.text();
        assert_eq!(self.code, Some(code), "{text}");
        assert!(text.contains(expected), "{expected:?} is not in:\n{text}");
        text
    }

    #[track_caller]
    pub(crate) fn json(self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON:\n{}", self.text()))
    }

    /// Formats each change of a plan as `action kind name`, followed by its fields as
    /// `path: from -> to`. Each object of a release follows the release, as `action name` and its
    /// fields.
    #[track_caller]
    pub(crate) fn changes(self) -> Vec<String> {
        let text = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
        let list = |value: &Value| value.as_array().unwrap().clone().into_iter();
        let line = |change: &Value| {
            let title = ["action", "kind", "name"].iter().filter_map(|key| change[key].as_str());
            let fields = list(&change["fields"]).map(|field| {
                let [path, from, to] = ["path", "from", "to"].map(|key| text(&field[key]));
                format!("; {path}: {from} -> {to}")
            });
            title.collect::<Vec<_>>().join(" ") + &fields.collect::<Vec<_>>().concat()
        };
        let changes = list(&self.json()["changes"]).flat_map(|change| {
            [line(&change)]
                .into_iter()
                .chain(list(&change["objects"]).map(|it| line(&it)))
                .collect::<Vec<_>>()
        });
        changes.collect()
    }

    pub(crate) fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }
}
