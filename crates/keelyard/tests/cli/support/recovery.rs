//! Interrupts a run at each mutating call, and checks that the next run recovers.

use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use keelyard_fakes::{Fault, Verdict};

use super::cloud::{ADOPT, APPLY, CloudProject, DESTROY, Fake};

/// The runs mostly wait, so several can share a core.
const MAX_CONCURRENT_RUNS: usize = 4;

/// Identifies one call by its action, and the number of earlier calls of that action.
pub(crate) type Point = (String, usize);

pub(crate) fn points(project: &CloudProject<impl Fake>) -> Vec<Point> {
    let all = project.mutations();
    let before = |index: usize| all[..index].iter().filter(|it| **it == all[index]).count();
    (0..all.len()).map(|index| (all[index].clone(), before(index))).collect()
}

fn for_each(points: Vec<Point>, trial: impl Fn(&Point) + Sync) {
    assert!(points.len() > 1, "{points:?}");
    let rest = Mutex::new(points);
    let next = || rest.lock().unwrap().pop();
    thread::scope(|scope| {
        for _ in 0..MAX_CONCURRENT_RUNS {
            scope.spawn(|| {
                while let Some(point) = next() {
                    let named = thread::Builder::new().name(format!("{point:?}"));
                    thread::scope(|it| drop(named.spawn_scoped(it, || trial(&point)).unwrap()));
                }
            });
        }
    });
}

fn inject_at(
    project: &CloudProject<impl Fake>,
    (action, before): &Point,
    verdict: impl Fn() -> Verdict + Send + 'static,
) {
    let (action, mut earlier) = (action.clone(), Some(*before));
    project.cloud.intercept_actions(move |called| {
        let is_chosen = called == action && earlier == Some(0);
        if called == action {
            earlier = earlier.and_then(|count| count.checked_sub(1));
        }
        if is_chosen { verdict() } else { Verdict::Proceed }
    });
}

/// Runs keelyard with `line`, and kills it after the cloud has acted on the call but before it has
/// responded.
pub(crate) fn kill_at(project: &CloudProject<impl Fake>, line: &str, point: &Point) {
    let (sender, acted) = mpsc::channel();
    inject_at(project, point, move || Verdict::ActThenHang(sender.clone()));
    let mut keelyard = project.spawn(line);
    while acted.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
        assert_eq!(keelyard.try_wait().unwrap(), None, "keelyard exited before it made that call");
    }
    keelyard.kill().unwrap();
    keelyard.wait().unwrap();
}

/// Fails the first call of `action`, and asserts that `run` retries it successfully.
#[track_caller]
pub(crate) fn assert_retries<F: Fake, T>(
    project: &CloudProject<F>,
    action: &str,
    fault: Fault,
    run: impl FnOnce(&CloudProject<F>) -> T,
) {
    inject_at(project, &(action.to_owned(), 0), move || Verdict::Refuse(fault.clone()));
    run(project);
    let calls = project.calls();
    let mut tries = calls.iter().map(F::summarize).filter(|it| it.action == action);
    assert!(tries.any(|it| it.has_failed) && tries.any(|it| !it.has_failed), "{action}");
}

/// Fails each call of `action` in turn, because every place that makes the call must retry it.
pub(crate) fn a_destroy_retries_each_call<F: Fake>(
    applied: impl Fn() -> CloudProject<F> + Sync,
    action: &str,
    fault: &Fault,
) {
    let undisturbed = applied();
    undisturbed.destroy();
    let count = undisturbed.calls().iter().filter(|it| F::summarize(it).action == action).count();
    for_each((0..count).map(|before| (action.to_owned(), before)).collect(), |point| {
        let (project, fault) = (applied(), fault.clone());
        inject_at(&project, point, move || Verdict::Refuse(fault.clone()));
        project.destroy();
    });
}

/// Disturbs the apply of a new `project` at each chosen point, and asserts that one more apply
/// gives the same result as an undisturbed one.
fn apply_converges<F: Fake>(
    project: impl Fn() -> CloudProject<F> + Sync,
    is_tried: fn(&Point) -> bool,
    disturb: impl Fn(&CloudProject<F>, &Point) + Sync,
) {
    let undisturbed = project();
    undisturbed.apply();
    let wanted = undisturbed.contents();
    for_each(points(&undisturbed).into_iter().filter(is_tried).collect(), |point| {
        let project = project();
        disturb(&project, point);
        project.apply();
        assert_eq!(project.contents(), wanted);
    });
}

pub(crate) fn a_killed_apply_is_finished<F: Fake>(project: impl Fn() -> CloudProject<F> + Sync) {
    apply_converges(project, |_| true, |project, point| kill_at(project, APPLY, point));
}

pub(crate) fn a_call_may_act_and_then_fail<F: Fake>(project: impl Fn() -> CloudProject<F> + Sync) {
    let fail =
        |project: &CloudProject<F>, point: &Point| inject_at(project, point, || Verdict::FailAfter);
    apply_converges(project, |(_, before)| *before == 0, fail);
}

/// The run that resumes may only call actions that an undisturbed adoption calls.
pub(crate) fn a_killed_adoption_is_finished<F: Fake>(project: impl Fn() -> CloudProject<F> + Sync) {
    let undisturbed = project();
    undisturbed.adopt();
    let (allowed, wanted) = (undisturbed.mutations(), undisturbed.contents());
    for_each(points(&undisturbed), |point| {
        let project = project();
        kill_at(&project, ADOPT, point);
        project.adopt();
        for action in project.mutations() {
            assert!(allowed.contains(&action), "{action}");
        }
        assert_eq!(project.contents(), wanted);
    });
}

pub(crate) fn a_killed_apply_is_undone<F: Fake>(project: impl Fn() -> CloudProject<F> + Sync) {
    let undisturbed = project();
    undisturbed.apply();
    for_each(points(&undisturbed), |point| {
        let project = project();
        let before = project.cloud.items();
        kill_at(&project, APPLY, point);
        project.keelyard(DESTROY).ok();
        assert_eq!(project.cloud.items(), before);
    });
}

/// `rest` is what a complete destroy leaves in the cloud.
pub(crate) fn a_killed_destroy_is_finished<F: Fake>(
    in_use: impl Fn() -> CloudProject<F> + Sync,
    rest: &[String],
) {
    let undisturbed = in_use();
    undisturbed.destroy();
    for_each(points(&undisturbed), |point| {
        let project = in_use();
        kill_at(&project, DESTROY, point);
        project.keelyard(DESTROY).ok();
        assert_eq!(project.contents(), rest);
    });
}
