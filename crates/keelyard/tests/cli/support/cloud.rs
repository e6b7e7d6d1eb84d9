//! A project whose commands call a fake cloud.

use std::cell::RefCell;
use std::fmt::Debug;
use std::ops::Deref;
use std::process::{Child, Command, Stdio};
use std::rc::Rc;

use keelyard_fakes::Verdict;
use serde_json::Value;

use super::{CommandOutput, KEELYARD, Project, Run};

pub(crate) const APPLY: &str = "apply --yes --cloud-only --no-drain";
pub(crate) const ADOPT: &str = "apply --yes --cloud-only --adopt";
pub(crate) const DESTROY: &str = "destroy --yes --cloud-only";
/// Without a Kubernetes API, keelyard cannot tell that no match is running.
pub(crate) const DESTROY_WITH_AGONES: &str = "destroy --yes --cloud-only --end-matches";

/// The details of an API call that both fake clouds record.
pub(crate) struct CallSummary<'a> {
    pub(crate) action: &'a str,
    /// The region on AWS, and the URL's path on Google Cloud.
    pub(crate) place: &'a str,
    pub(crate) params: &'a Value,
    pub(crate) is_mutating: bool,
    pub(crate) has_failed: bool,
}

pub(crate) trait Fake {
    type Call: Clone;
    type Item: Debug + PartialEq;

    /// The environment variable that points keelyard at the fake, and its value.
    fn endpoint(&self) -> (&'static str, String);
    fn take_calls(&self) -> Vec<Self::Call>;
    fn summarize(call: &Self::Call) -> CallSummary<'_>;
    fn items(&self) -> Vec<Self::Item>;
    /// Describes the item, without the ids that the cloud generates anew each time.
    fn describe(item: Self::Item) -> String;
    /// Lets `hook` decide the outcome of each call.
    fn intercept_calls(&self, hook: impl FnMut(&Self::Call) -> Verdict + Send + 'static);
    fn intercept_actions(&self, mut hook: impl FnMut(&str) -> Verdict + Send + 'static) {
        self.intercept_calls(move |call| hook(Self::summarize(call).action));
    }
    /// Whether the documented permissions cover `action`.
    fn allows(action: &str) -> bool;
}

pub(crate) struct CloudProject<F: Fake> {
    project: Project,
    pub(crate) cloud: Rc<F>,
    /// The calls that the last command made.
    calls: RefCell<Vec<F::Call>>,
    /// The settings of the file before any edit.
    pub(super) settings: Value,
}

impl<F: Fake> Deref for CloudProject<F> {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl<F: Fake> CloudProject<F> {
    pub(crate) fn at(cloud: Rc<F>, file: &str) -> Self {
        let settings = serde_saphyr::from_str(file).unwrap();
        let project = Project::with_file(file);
        // Loading all the system's CA certificates would take much of each command's time.
        let any = rcgen::generate_simple_self_signed(["unused.invalid".to_owned()]).unwrap();
        project.write("roots.pem", any.cert.pem());
        Self { project, cloud, calls: RefCell::default(), settings }
    }

    /// A project with another file, in the same cloud.
    pub(crate) fn beside(&self, file: &str) -> Self {
        Self::at(Rc::clone(&self.cloud), file)
    }

    pub(crate) fn keelyard_command(&self, line: &str) -> Command {
        let mut command = self.command(KEELYARD);
        command
            .line(line)
            .envs([self.cloud.endpoint()])
            .env("SSL_CERT_FILE", self.path("roots.pem"));
        command
    }

    pub(crate) fn change(&self, from: &str, to: &str) {
        self.edit("keelyard.yaml", from, to);
    }

    pub(crate) fn spawn(&self, line: &str) -> Child {
        self.keelyard_command(line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    }

    #[track_caller]
    pub(crate) fn keelyard(&self, line: &str) -> CommandOutput {
        self.run(&mut self.keelyard_command(line))
    }

    #[track_caller]
    pub(crate) fn run(&self, command: &mut Command) -> CommandOutput {
        self.cloud.take_calls();
        let ran = command.run();
        let calls = self.cloud.take_calls();
        let only_reads = command.get_args().all(|word| word != "apply" && word != "destroy");
        for CallSummary { action, is_mutating, .. } in calls.iter().map(F::summarize) {
            assert!(F::allows(action), "the documented permissions lack {action}");
            assert!(!(only_reads && is_mutating), "{command:?} called {action}");
        }
        self.calls.replace(calls);
        ran
    }

    #[track_caller]
    pub(crate) fn try_apply(&self) -> CommandOutput {
        self.keelyard(APPLY)
    }

    /// Applies, and asserts that the next plan is empty. Returns the output of the apply.
    #[track_caller]
    pub(crate) fn apply(&self) -> String {
        self.converge(APPLY)
    }

    /// Like [`Self::apply`], but first asserts that the apply is refused without `flag`.
    #[track_caller]
    pub(crate) fn apply_only_with(&self, flag: &str) -> String {
        self.try_apply().exits(1, &format!("add `{flag}`"));
        assert_eq!(self.mutations(), [""; 0]);
        self.converge(&format!("{APPLY} {flag}"))
    }

    /// Like [`Self::apply`], with `--adopt`.
    #[track_caller]
    pub(crate) fn adopt(&self) -> String {
        self.converge(ADOPT)
    }

    #[track_caller]
    fn converge(&self, line: &str) -> String {
        let text = self.keelyard(line).exits(0, "is ready");
        let calls = self.calls();
        assert_eq!(self.plan(), [""; 0], "after:\n{text}");
        self.calls.replace(calls);
        text
    }

    #[track_caller]
    pub(crate) fn plan(&self) -> Vec<String> {
        self.keelyard("plan --cloud-only --output json").changes()
    }

    /// Asserts that `plan` and `apply` both fail with the `expected` text, and change nothing.
    #[track_caller]
    pub(crate) fn refuses(&self, expected: &str) {
        self.keelyard("plan --cloud-only").exits(1, expected);
        self.try_apply().exits(1, expected);
        assert_eq!(self.mutations(), [""; 0]);
    }

    #[track_caller]
    pub(crate) fn destroy(&self) -> String {
        self.keelyard(DESTROY).exits(0, " deleted")
    }

    /// Destroys, and asserts that exactly `rest` remains in the cloud.
    #[track_caller]
    pub(crate) fn destroy_leaving(&self, rest: &[F::Item]) {
        let text = self.destroy();
        assert_eq!(self.cloud.items(), rest, "after:\n{text}");
    }

    pub(crate) fn calls(&self) -> Vec<F::Call> {
        self.calls.borrow().clone()
    }

    /// The successful mutating calls of the last command, in order, except for those on the lock.
    pub(crate) fn mutations(&self) -> Vec<String> {
        let calls = self.calls.borrow();
        let succeeded =
            calls.iter().map(F::summarize).filter(|it| it.is_mutating && !it.has_failed);
        let succeeded = succeeded.filter(|it| !it.action.starts_with("ssm:"));
        succeeded.map(|it| it.action.to_owned()).collect()
    }

    /// The parameters of each successful call of `action` in the last command.
    pub(crate) fn sent(&self, action: &str) -> Vec<Value> {
        let calls = self.calls.borrow();
        let succeeded =
            calls.iter().map(F::summarize).filter(|it| it.action == action && !it.has_failed);
        succeeded.map(|it| it.params.clone()).collect()
    }

    /// Describes everything in the cloud, in terms that are the same for every run of one file.
    pub(crate) fn contents(&self) -> Vec<String> {
        let mut items: Vec<_> = self.cloud.items().into_iter().map(F::describe).collect();
        items.sort_unstable();
        items
    }

    /// Asserts that `apply` fails when `action` is denied, and does not retry it.
    #[track_caller]
    pub(crate) fn stops_when_denied(&self, action: &'static str, expected: &str) {
        self.cloud.intercept_actions(
            move |it| if it == action { Verdict::Deny } else { Verdict::Proceed },
        );
        self.try_apply().exits(1, expected);
        assert_eq!(self.calls().iter().filter(|it| F::summarize(it).action == action).count(), 1);
        self.cloud.intercept_actions(|_| Verdict::Proceed);
    }
}
