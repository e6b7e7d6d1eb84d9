//! Service accounts and the project's policy.

use keelyard_fakes::google::Options;
use serde_json::{Value, json};

use crate::fixture::{FOREVER, Fixture};

const ACCOUNTS: &str = "/v1/projects/demo/serviceAccounts";
const EMAIL: &str = "dev-nodes@demo.iam.gserviceaccount.com";
const GET_POLICY: &str = "/v3/projects/demo:getIamPolicy";
const SET_POLICY: &str = "/v3/projects/demo:setIamPolicy";

#[test]
fn a_service_account_is_eventually_consistent_and_its_bindings_outlive_it() {
    let fixture = Fixture::new(Options { account_lag: FOREVER, ..Options::default() });
    let (account, create) = (format!("{ACCOUNTS}/{EMAIL}"), json!({"accountId": "dev-nodes"}));
    let binding = json!({"role": "roles/viewer", "members": [format!("serviceAccount:{EMAIL}")]});
    let grant = json!({"policy": {"bindings": [binding]}});
    assert_eq!(fixture.http("POST", ACCOUNTS, &create).0, 200);
    assert_eq!(fixture.http("POST", ACCOUNTS, &create).0, 409);
    assert_eq!(fixture.http("GET", &account, &Value::Null).0, 404);
    assert_eq!(fixture.http("POST", SET_POLICY, &grant).0, 400);
    fixture.google.settle();
    assert_eq!(fixture.http("POST", SET_POLICY, &grant).0, 200);
    fixture.call_and_settle("DELETE", &account, Value::Null);
    let left = format!("demo roles/viewer deleted:serviceAccount:{EMAIL}?uid=");
    assert!(fixture.google.inventory().iter().any(|item| item.id.starts_with(&left)));
}

#[test]
fn a_policy_is_guarded_by_its_etag_and_its_version() {
    let fixture = Fixture::new(Options::default());
    let mut policy = fixture.call_and_settle("POST", GET_POLICY, Value::Null);
    policy["version"] = 3.into();
    policy["bindings"][0]["condition"] = json!({"title": "never", "expression": "false"});
    assert!(
        fixture
            .error_text("POST", SET_POLICY, json!({"policy": policy}))
            .contains("primitive roles")
    );
    policy["bindings"][0]["role"] = "roles/browser".into();
    fixture.call_and_settle("POST", SET_POLICY, json!({"policy": policy}));
    assert!(
        fixture.error_text("POST", SET_POLICY, json!({"policy": policy})).starts_with("ABORTED")
    );
    let mangled = fixture.call_and_settle("POST", GET_POLICY, Value::Null);
    assert!(mangled["bindings"][0]["role"].as_str().unwrap().contains("_withcond_"));
    assert!(
        fixture.error_text("POST", SET_POLICY, json!({"policy": mangled})).contains("at least 3")
    );
}
