//! One scenario for each rule of planning and applying.

use std::time::Duration;

use keelyard_engine::{Adoption, Outcome, Ownership, Report};
use serde_json::json;
use tokio::time::Instant;

use crate::cloud::{Cloud, Fault};
use crate::kinds::Behaviour::{self, Flexible, Rigid, Rolling};
use crate::kinds::{Desired, FORBIDDEN_VALUE, GUARDED, ON_DEMAND, converge, graph, plan_of, run};

fn desired(name: &str, behaviour: Behaviour, parents: &[&str]) -> Desired {
    let parents = parents.iter().map(|&parent| parent.to_owned()).collect();
    Desired { name: name.to_owned(), behaviour, mutable: 0, immutable: 0, parents }
}

fn needing_replacement(desired: &Desired) -> Desired {
    Desired { immutable: 1, ..desired.clone() }
}

async fn cloud_with(file: &[Desired]) -> Cloud {
    let cloud = Cloud::default();
    converge(&cloud, file).await;
    cloud.fork()
}

async fn run_with(cloud: &Cloud, broken: &str, fault: Fault, file: &[Desired]) -> Vec<String> {
    cloud.world.borrow_mut().broken = vec![(broken.to_owned(), fault)];
    outcomes(&run(cloud, &graph(cloud, file)).await.expect("no crash is planned"))
}

fn outcomes(report: &Report) -> Vec<String> {
    let describe = |outcome: &Outcome| match outcome {
        Outcome::Failed(error) => error.to_string(),
        other => format!("{other:?}"),
    };
    let steps = report.steps.iter();
    steps
        .map(|(it, outcome)| format!("{:?} {}: {}", it.verb, it.key.name, describe(outcome)))
        .collect()
}

async fn refusals(cloud: &Cloud, file: &[Desired], adoption: Adoption) -> Vec<String> {
    let refusals = plan_of(&graph(cloud, file), adoption).await.err().expect("a refusal");
    refusals.iter().map(ToString::to_string).collect()
}

#[tokio::test(start_paused = true)]
async fn a_replacement_makes_its_outputs_unknown() {
    let [pool, user] = [desired("pool", Rolling, &[]), desired("user", Flexible, &["pool"])];
    let cloud = cloud_with(&[pool.clone(), user.clone()]).await;
    let plan = plan_of(&graph(&cloud, &[needing_replacement(&pool), user]), Adoption::Refuse)
        .await
        .unwrap();
    let changes = plan
        .changes
        .iter()
        .map(|it| json!([it.action, it.key.name, it.fields, it.consequences.terminate_nodes()]));
    assert_eq!(
        changes.collect::<Vec<_>>(),
        [
            json!(["replace", "pool", [{"path": "immutable", "from": 0, "to": 1, "forcesReplacement": true}], true]),
            json!(["update", "user",
                [{"path": "parents", "from": ["pool#1"], "to": "(known after apply)", "forcesReplacement": false}],
                false]),
        ]
    );
    assert_eq!(cloud.log(), [""; 0], "planning calls nothing");
}

#[tokio::test(start_paused = true)]
async fn a_resource_on_demand_is_created_only_with_a_new_instance_of_its_user() {
    let pool = desired("pool", Rolling, &[]);
    let cloud = cloud_with(std::slice::from_ref(&pool)).await;
    for (user, expected) in [
        (pool.clone(), json!([])),
        (Desired { mutable: 1, ..pool.clone() }, json!([["update", "pool"]])),
        (needing_replacement(&pool), json!([["create", ON_DEMAND], ["replace", "pool"]])),
    ] {
        let file = [desired(ON_DEMAND, Rigid, &[]), user];
        let plan = plan_of(&graph(&cloud, &file), Adoption::Refuse).await.unwrap();
        let changes = plan.changes.iter().map(|it| json!([it.action, it.key.name]));
        assert_eq!(json!(changes.collect::<Vec<_>>()), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_failure_skips_its_dependents_and_the_deletion_of_what_it_may_replace() {
    let file = [
        desired("broken", Rigid, &[]),
        desired("child", Rigid, &["broken"]),
        desired("grandchild", Rigid, &["child"]),
        desired("unrelated", Rigid, &[]),
    ];
    let cloud = cloud_with(&[desired("leftover", Flexible, &[])]).await;
    assert_eq!(
        run_with(&cloud, "create broken", Fault::Fatal, &file).await,
        [
            "Create broken: denied",
            "Create child: Skipped",
            "Create grandchild: Skipped",
            "Create unrelated: Done",
            "Delete leftover: Skipped"
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn retries_end_at_the_deadline_with_the_last_error() {
    let file = [desired("slow", Rigid, &[])];
    assert_eq!(
        run_with(&Cloud::default(), "create slow", Fault::Transient, &file).await,
        ["Create slow: gave up after 60s: throttled"]
    );
}

#[tokio::test(start_paused = true)]
async fn an_interrupt_lets_the_call_finish_and_starts_nothing() {
    let cloud = Cloud::default();
    let file = [desired("first", Rigid, &[]), desired("second", Rigid, &["first"])];
    assert_eq!(
        run_with(&cloud, "create first", Fault::Interrupt, &file).await,
        ["Create first: Interrupted", "Create second: Interrupted"]
    );
    assert_eq!(cloud.log(), ["create first"]);
}

#[tokio::test(start_paused = true)]
async fn concurrency_is_bounded_and_a_lane_is_serial() {
    for (behaviour, expected) in [(Rigid, 16), (Rolling, 1)] {
        let cloud = Cloud::default();
        let file: Vec<_> =
            (0..50).map(|index| desired(&format!("r{index}"), behaviour, &[])).collect();
        converge(&cloud, &file).await;
        assert_eq!(cloud.world.borrow().most_in_flight, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn the_old_generation_outlives_a_failed_replacement_and_is_kept_on_revert() {
    let pool = desired("pool", Rolling, &[]);
    let cloud = cloud_with(std::slice::from_ref(&pool)).await;
    assert_eq!(
        run_with(&cloud, "await pool", Fault::Fatal, &[needing_replacement(&pool)]).await,
        ["Create pool: denied", "Delete pool: Skipped"]
    );
    let cloud = cloud.fork();
    converge(&cloud, &[pool]).await;
    assert_eq!(cloud.world.borrow().objects.keys().collect::<Vec<_>>(), ["pool#1"]);
}

#[tokio::test(start_paused = true)]
async fn a_renamed_resource_stays_until_its_replacement_is_ready() {
    let cloud = cloud_with(&[desired("old", Rolling, &[])]).await;
    assert_eq!(
        run_with(&cloud, "await new", Fault::Fatal, &[desired("new", Rolling, &[])]).await,
        ["Create new: denied", "Delete old: Skipped"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_delete_first_replacement_waits_for_the_dependencies_of_the_new_instance() {
    let cloud = cloud_with(&[desired("subnet", Rigid, &[])]).await;
    let file = [desired("vpc", Rigid, &[]), desired("subnet", Rigid, &["vpc"])];
    assert_eq!(
        run_with(&cloud, "create vpc", Fault::Fatal, &file).await,
        ["Create vpc: denied", "Create subnet: Skipped", "Delete subnet: Skipped"]
    );
}

#[tokio::test(start_paused = true)]
async fn kinds_can_be_deleted_in_a_stated_order() {
    let cloud = cloud_with(&[desired("a", Rigid, &[]), desired("b", Flexible, &[])]).await;
    for (first, then, expected) in [
        (Rigid, Flexible, ["delete a", "await-gone a", "delete b", "await-gone b"]),
        (Flexible, Rigid, ["delete b", "await-gone b", "delete a", "await-gone a"]),
    ] {
        let cloud = cloud.fork();
        let mut nothing = graph(&cloud, &[]);
        nothing.delete_in_order(first.kind(), then.kind());
        run(&cloud, &nothing).await;
        assert_eq!(cloud.log(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn impossible_changes_are_all_refused_at_plan_time() {
    let file = [desired("a", Rigid, &[]), desired("b", Rigid, &[])];
    let cloud = cloud_with(&file).await;
    let edited = file.map(|desired| Desired { immutable: FORBIDDEN_VALUE, ..desired });
    assert_eq!(
        refusals(&cloud, &edited, Adoption::Refuse).await,
        ["a", "b"].map(|it| format!(
            "rigid {it}: `immutable` cannot change from 0 to 255; destroy it first"
        ))
    );
}

#[tokio::test(start_paused = true)]
async fn a_delete_first_replacement_of_a_resource_in_use_is_refused() {
    let [subnet, pool] = [desired("subnet", Rigid, &[]), desired("pool", Rolling, &["subnet"])];
    let cloud = cloud_with(&[subnet.clone(), pool.clone()]).await;
    assert_eq!(
        refusals(&cloud, &[needing_replacement(&subnet), pool], Adoption::Refuse).await,
        ["rigid subnet must be deleted before it is created again, but another resource uses it \
          until then"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_foreign_resource_is_adopted_only_on_request_and_never_replaced() {
    let file = [desired("theirs", Rigid, &[])];
    let cloud = cloud_with(&file).await;
    cloud.world.borrow_mut().objects.values_mut().for_each(|it| it.ownership = Ownership::Foreign);
    assert_eq!(
        refusals(&cloud, &file, Adoption::Refuse).await,
        ["rigid theirs exists, but keelyard did not create it; pass `--adopt` to take it over"]
    );
    assert_eq!(
        refusals(&cloud, &[needing_replacement(&file[0])], Adoption::Adopt).await,
        ["rigid theirs cannot be adopted without disrupting the cluster: `immutable` is 0 and \
          would be 1; make the file match the live resource, adopt it, and then change it"]
    );
    converge(&cloud, &file).await;
    assert_eq!(cloud.log(), ["update theirs", "await theirs"]);
}

#[tokio::test(start_paused = true)]
async fn two_resources_with_one_name_are_refused() {
    let file = [desired("twin", Rigid, &[])];
    let cloud = cloud_with(&file).await;
    let twin = cloud.world.borrow().objects["twin#1"].clone();
    cloud.world.borrow_mut().insert(twin);
    assert_eq!(
        refusals(&cloud, &file, Adoption::Refuse).await,
        ["rigid twin exists twice, as twin#1 and twin#2; delete one"]
    );
}

#[tokio::test(start_paused = true)]
async fn an_unreachable_kind_is_deferred_with_its_dependents() {
    let cloud = Cloud::default();
    cloud.world.borrow_mut().unreachable = Some(Flexible.kind());
    let file =
        [desired("a", Rigid, &[]), desired("b", Flexible, &[]), desired("c", Rolling, &["b"])];
    let plan = plan_of(&graph(&cloud, &file), Adoption::Refuse).await.unwrap();
    assert_eq!(plan.changes.iter().map(|it| &it.key.name).collect::<Vec<_>>(), ["a"]);
    assert_eq!(
        serde_json::to_value(&plan.deferred).unwrap(),
        json!([{"kind": "flexible", "reason": "it is switched off"}])
    );
}

#[tokio::test(start_paused = true)]
async fn the_guard_is_asked_before_a_deletion_and_can_stop_it() {
    let cloud = cloud_with(&[desired(GUARDED, Rigid, &[])]).await;
    let report = run(&cloud, &graph(&cloud, &[])).await.unwrap();
    assert!(matches!(report.steps[..], [(_, Outcome::Paused(_))]), "{report:?}");
    assert_eq!(cloud.log(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn steps_wait_for_an_unreachable_service_only_while_another_step_works() {
    let seconds_until_failure = async |broken: &[(&str, Fault)]| {
        let (cloud, start) = (Cloud::default(), Instant::now());
        cloud.world.borrow_mut().broken =
            broken.iter().map(|&(call, fault)| (call.to_owned(), fault)).collect();
        let file = [desired("object", Rigid, &[]), desired("pool", Rigid, &[])];
        let report = run(&cloud, &graph(&cloud, &file)).await.expect("no crash is planned");
        assert_eq!(outcomes(&report)[0], "Create object: no answer");
        start.elapsed().as_secs()
    };
    let unreachable = ("create object", Fault::Unreachable);
    assert_eq!(seconds_until_failure(&[unreachable]).await, 10);
    assert_eq!(
        seconds_until_failure(&[unreachable, ("create pool", Fault::Unreachable)]).await,
        10
    );

    let (cloud, file) =
        (Cloud::default(), [desired("object", Rigid, &[]), desired("pool", Rigid, &[])]);
    cloud.world.borrow_mut().broken =
        vec![("create object".into(), Fault::Unreachable), ("await pool".into(), Fault::Transient)];
    let recover = async {
        tokio::time::sleep(Duration::from_secs(40)).await;
        cloud.world.borrow_mut().broken.clear();
    };
    let graph = graph(&cloud, &file);
    let (report, ()) = tokio::join!(run(&cloud, &graph), recover);
    assert!(report.expect("no crash is planned").succeeded());
}
