//! Converts the maintenance window to and from GKE's format.

use google_cloud_container_v1::model::maintenance_window::Policy;
use google_cloud_container_v1::model::{Cluster, RecurringTimeWindow, TimeWindow};
use google_cloud_wkt::Timestamp;
use keelyard_cloud::sorted;
use keelyard_spec::gke::{Day, Maintenance, TimeOfDay};

const DAY: i64 = 24 * 60 * 60;
/// See <https://cloud.google.com/kubernetes-engine/docs/how-to/maintenance-windows-and-exclusions>.
const DAILY_WINDOW_LENGTH: i64 = 4 * 60 * 60;
/// 1 January 2024. The date of a window sets only its first occurrence. See `RecurringTimeWindow`.
/// <https://github.com/googleapis/googleapis/blob/master/google/container/v1/cluster_service.proto>
const FIRST_DAY: i64 = 1_704_067_200;

pub(super) fn window(settings: &Maintenance) -> Policy {
    let at = |minutes: u32| Timestamp::clamp(FIRST_DAY + i64::from(minutes) * 60, 0);
    let start = settings.start.minutes;
    let days: Vec<_> = settings.days().into_iter().map(Day::code).collect();
    let window = RecurringTimeWindow::new()
        .set_window(
            TimeWindow::new()
                .set_start_time(at(start))
                .set_end_time(at(start + settings.minutes())),
        )
        .set_recurrence(format!("FREQ=WEEKLY;BYDAY={}", days.join(",")));
    Policy::RecurringWindow(Box::new(window))
}

pub(crate) fn policy(cluster: &Cluster) -> Option<&Policy> {
    cluster.maintenance_policy.as_ref()?.window.as_ref()?.policy.as_ref()
}

/// Describes the window, with the same text for equivalent windows. For example, a daily window equals a
/// weekly window on all seven days.
pub(super) fn summary(cluster: &Cluster) -> Option<String> {
    let text = settings(policy(cluster)?).map(|window| {
        let days: Vec<_> = window.days().iter().map(Day::to_string).collect();
        format!("{} to {} on {}", window.start, window.end, days.join(", "))
    });
    Some(text.unwrap_or_else(|| "(another kind of window)".to_owned()))
}

/// The window as a file would give it, or `None` if no file can.
pub(crate) fn settings(policy: &Policy) -> Option<Maintenance> {
    let (start, end, days) = match policy {
        Policy::DailyMaintenanceWindow(daily) => {
            let (hours, minutes) = daily.start_time.split_once(':')?;
            let [hours, minutes] = [hours, minutes].map(|it| it.parse::<u8>().ok().map(i64::from));
            let start = (hours? * 60 + minutes?) * 60;
            (start, start + DAILY_WINDOW_LENGTH, Day::all().collect())
        }
        Policy::RecurringWindow(recurring) => {
            let (window, days) = (recurring.window.as_ref()?, days(&recurring.recurrence)?);
            (window.start_time?.seconds(), window.end_time?.seconds(), days)
        }
        _ => return None,
    };
    let time = |seconds: i64| {
        u32::try_from(seconds.rem_euclid(DAY) / 60).ok().map(|minutes| TimeOfDay { minutes })
    };
    let days = Some(days).filter(|it| !it.iter().copied().eq(Day::all()));
    (end - start <= DAY).then_some(Maintenance { start: time(start)?, end: time(end)?, days })
}

/// The days of an RFC 5545 recurrence rule, in order from Monday, if it is the same in every week.
fn days(recurrence: &str) -> Option<Vec<Day>> {
    if recurrence == "FREQ=DAILY" {
        return Some(Day::all().collect());
    }
    let codes = sorted(recurrence.strip_prefix("FREQ=WEEKLY;BYDAY=")?.split(','));
    let days: Vec<_> = Day::all().filter(|day| codes.contains(&day.code())).collect();
    (days.len() == codes.len()).then_some(days)
}
