//! A project whose commands call a fake Google Cloud.

use std::process::Command;
use std::rc::Rc;
use std::time::Duration;

use keelyard_fakes::Verdict;
use keelyard_fakes::google::{Call, Google, Item, Options};
use serde_json::{Value, json};

use super::cloud::{CallSummary, CloudProject, Fake};
use super::json::{list, text};

pub(crate) const COMPUTE: &str = "/compute/v1/projects/demo-project";
pub(crate) const GET_POLICY: &str = "/v3/projects/demo-project:getIamPolicy";

const MANUAL: &str = include_str!("../../../../../docs/gke.md");

/// Options with slow operations, propagation delays and small pages, so that code which assumes
/// otherwise fails.
pub(crate) fn slow_and_paged() -> Options {
    Options {
        operation_time: Duration::from_millis(100),
        account_lag: Duration::from_millis(200),
        page_size: Some(2),
        ..Options::default()
    }
}

impl Fake for Google {
    type Call = Call;
    type Item = Item;

    fn endpoint(&self) -> (&'static str, String) {
        ("KEELYARD_GOOGLE_ENDPOINT", self.url())
    }

    fn take_calls(&self) -> Vec<Call> {
        self.take_calls()
    }

    fn summarize(Call { action, path, body, is_mutating, error, .. }: &Call) -> CallSummary<'_> {
        CallSummary {
            action,
            place: path,
            params: body,
            is_mutating: *is_mutating,
            has_failed: error.is_some(),
        }
    }

    fn items(&self) -> Vec<Item> {
        self.inventory()
    }

    fn describe(Item { kind, id, labels }: Item) -> String {
        if id.contains("/gke-") { kind } else { format!("{kind} {id} {labels:?}") }
    }

    fn intercept_calls(&self, hook: impl FnMut(&Call) -> Verdict + Send + 'static) {
        self.intercept(hook);
    }

    /// The manual must list roles for the API that `action` belongs to.
    fn allows(action: &str) -> bool {
        MANUAL.contains(&format!("| `{}` |", action.split('.').next().unwrap()))
    }
}

pub(crate) type OnGoogle = CloudProject<Google>;

impl OnGoogle {
    pub(crate) fn new(file: &str) -> Self {
        Self::with(slow_and_paged(), file)
    }

    pub(crate) fn with(options: Options, file: &str) -> Self {
        let project = Self::at(Rc::new(Google::start(options)), file);
        // The fake creates a project at the first call to it.
        project.call("POST", GET_POLICY, Value::Null);
        project
    }

    /// A command whose only credentials are a key of the service account `email`.
    pub(crate) fn command_with_key(&self, line: &str, email: &str) -> Command {
        let private_key = rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap();
        let key = json!({
            "type": "service_account",
            "project_id": "demo-project",
            "client_email": email,
            "private_key_id": "1",
            "private_key": private_key.serialize_pem(),
        });
        self.write("key.json", key.to_string());
        let mut command = self.keelyard_command(line);
        command
            .env_remove("GOOGLE_OAUTH_ACCESS_TOKEN")
            .env("GOOGLE_APPLICATION_CREDENTIALS", "key.json");
        command
    }

    /// Calls the fake as another user would, and waits for any operation that the call starts.
    #[track_caller]
    pub(crate) fn call(&self, method: &str, path: &str, body: Value) -> Value {
        let reply = self.cloud.call(method, path, body).unwrap();
        self.cloud.settle();
        reply
    }

    /// Reads a Compute Engine resource. `path` is relative to the project.
    #[track_caller]
    pub(crate) fn get(&self, path: &str) -> Value {
        self.call("GET", &format!("{COMPUTE}/{path}"), Value::Null)
    }

    #[track_caller]
    pub(crate) fn insert(&self, collection: &str, body: Value) {
        self.call("POST", &format!("{COMPUTE}/{collection}"), body);
    }

    pub(crate) fn cluster_path(&self) -> String {
        let [location, name] =
            [&self.settings["gke"]["location"], &self.settings["name"]].map(text);
        format!("projects/demo-project/locations/{location}/clusters/{name}")
    }

    pub(crate) fn pool_path(&self, name: &str) -> String {
        format!("{}/nodePools/{name}", self.cluster_path())
    }

    #[track_caller]
    pub(crate) fn cluster(&self) -> Value {
        self.call("GET", &format!("/v1/{}", self.cluster_path()), Value::Null)
    }

    #[track_caller]
    pub(crate) fn pool(&self, name: &str) -> Value {
        self.call("GET", &format!("/v1/{}", self.pool_path(name)), Value::Null)
    }

    pub(crate) fn pools(&self) -> Vec<String> {
        let mut names: Vec<_> =
            list(&self.cluster()["nodePools"]).iter().map(|it| text(&it["name"])).collect();
        names.sort_unstable();
        names
    }

    /// How many nodes the pool has in all its zones.
    pub(crate) fn size(&self, pool: &str) -> u64 {
        let groups = list(&self.pool(pool)["instanceGroupUrls"]).into_iter();
        let size = |url: Value| {
            self.get(text(&url).split_once("demo-project/").unwrap().1)["targetSize"].as_u64()
        };
        groups.filter_map(size).sum()
    }

    /// The roles of the IAM member whose name contains `part`.
    pub(crate) fn roles(&self, part: &str) -> Vec<String> {
        let held = self
            .cloud
            .inventory()
            .into_iter()
            .filter(|it| it.kind == "binding" && it.id.contains(part));
        held.map(|it| it.id.split(' ').nth(1).unwrap().to_owned()).collect()
    }
}
