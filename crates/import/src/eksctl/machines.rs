//! The instance types, the purchase option and the size of a node group.

use keelyard_facts::Architecture;
use keelyard_facts::ec2::{self, InstanceType};

use super::reader::Key;
use crate::value::Value;

const DEFAULT_TYPE: &str = "m5.large";
const DEFAULT_COUNT: u64 = 2;
/// A node group takes at most this many instance types.
const MAX_TYPES: usize = 20;
/// The families that a selector chooses from if it can. The table does not say which regions offer
/// a type, and most regions offer these.
const COMMON_FAMILIES: &str = "c5 c6g c6i g4dn m5 m6g m6i r5 r6g r6i t3 t4g";

/// The instance types. There are none if the group's own launch template names one.
pub(super) fn instance_types(group: Key<'_>) -> Vec<Value> {
    let listed = group.get("instanceTypes").or(group.get("instancesDistribution.instanceTypes"));
    let (single, selector) = (group.get("instanceType"), group.get("instanceSelector"));
    if listed.is_set() {
        listed.values()
    } else if single.is_set() && single.raw() != Some("mixed") {
        vec![single.value()]
    } else if selector.is_set() {
        selected(selector)
    } else if group.get("launchTemplate").is_set() {
        Vec::new()
    } else {
        vec![DEFAULT_TYPE.into()]
    }
}

pub(super) fn facts(types: &[Value]) -> impl Iterator<Item = InstanceType> {
    types.iter().filter_map(|it| ec2::instance_type(it.as_str()?))
}

fn selected(selector: Key<'_>) -> Vec<Value> {
    let [vcpus, gpus] = ["vCPUs", "gpus"].map(|key| selector.get(key).number());
    let memory = selector.get("memory").value().with_string(mebibytes);
    let architecture = selector.get("cpuArchitecture").value();
    let is_arm = architecture.is("arm64");
    let gpus = gpus.or(0);
    let matches = |wanted: &Value, actual: u64| wanted.is_empty() || wanted.is(&actual.to_string());
    let suits = |it: InstanceType| {
        matches(&vcpus, it.vcpus.into())
            && matches(&memory, it.memory_mib)
            && matches(&gpus, it.gpus.map_or(0, |gpus| gpus.count.into()))
            && is_arm == (it.architecture == Architecture::Arm64)
    };
    let is_common = |name: &&str| {
        COMMON_FAMILIES.split(' ').any(|family| name.split('.').next() == Some(family))
    };
    let all = ec2::names().filter(|name| ec2::instance_type(name).is_some_and(suits));
    let (common, others): (Vec<_>, Vec<_>) = all.partition(is_common);
    let chosen = if common.is_empty() { others } else { common };
    let has_filter = ["allow", "deny", "neuron_devices"].iter().any(|it| selector.get(it).is_set());
    if chosen.is_empty() || has_filter || architecture.first_unknown().is_some() {
        return vec![selector.missing("keelyard finds no instance types for this selector")];
    }
    selector.note("becomes a fixed list of instance types; `plan` says if a zone lacks one");
    chosen.into_iter().take(MAX_TYPES).map(Value::from).collect()
}

/// A number without a unit counts gibibytes. What is not a size stays as it is, and matches nothing.
fn mebibytes(size: &str) -> String {
    let lower = size.to_lowercase();
    let number = lower.trim_end_matches(char::is_alphabetic);
    let factor = match lower[number.len()..].chars().next() {
        Some('m') => 1.0,
        Some('t') => 1024.0 * 1024.0,
        _ => 1024.0,
    };
    number.trim().parse::<f64>().map_or(size.to_owned(), |it| (it * factor).to_string())
}

/// Some of a group's nodes, which have one purchase option.
pub(super) struct Share {
    pub(super) capacity: Value,
    pub(super) size: Value,
}

/// A managed node group has one purchase option, so a mixed group has two shares: On-Demand first.
pub(super) fn shares(group: Key<'_>) -> Vec<Share> {
    let mix = group.get("instancesDistribution");
    let spot = group.get("spot").boolean();
    let default_percent = if spot.is("true") { 0 } else { 100 };
    let numbers = [
        group.get("minSize").number(),
        group.get("desiredCapacity").number(),
        group.get("maxSize").number(),
        mix.get("onDemandBaseCapacity").number(),
        mix.get("onDemandPercentageAboveBaseCapacity").number().or(default_percent),
    ];
    let unknown = |values: &[Value]| values.iter().find(|it| it.first_unknown().is_some()).cloned();
    let (unknown_size, unknown_mix) = (unknown(&numbers[..3]), unknown(&numbers[3..]));
    let unknown_mix = unknown_mix.or(unknown(&[spot]));
    let [min, desired, max, base, percent] = numbers.map(|it| it.string()?.parse::<u64>().ok());
    let min = min.or(desired).unwrap_or(DEFAULT_COUNT.min(max.unwrap_or(DEFAULT_COUNT)));
    let total = [min, desired.unwrap_or(min), max.or(desired).unwrap_or(min).max(1)];

    // Auto Scaling rounds in favour of On-Demand.
    let (base, percent) = (base.unwrap_or(0), percent.unwrap_or(100).min(100));
    let on_demand =
        total.map(|all| all.min(base) + (all.saturating_sub(base) * percent).div_ceil(100));
    let on_spot = [0, 1, 2].map(|at| total[at] - on_demand[at]);
    let share = |capacity: Value, counts| Share {
        capacity,
        size: unknown_size.clone().unwrap_or_else(|| size(counts)),
    };
    match (unknown_mix, on_demand, on_spot) {
        (Some(unknown), ..) => vec![share(unknown, total)],
        (None, [.., 0], _) => vec![share("spot".into(), total)],
        (None, _, [.., 0]) => vec![share(Value::Null, total)],
        _ => vec![share(Value::Null, on_demand), share("spot".into(), on_spot)],
    }
}

fn size([min, initial, max]: [u64; 3]) -> Value {
    let number = |it: u64| Value::Number(it.into());
    if min == max && min == initial {
        return number(min);
    }
    let initial = (initial != min).then(|| number(initial));
    Value::map([("min", number(min)), ("max", number(max)), ("initial", initial.into())])
}
