//! Renders the monthly cost of a cluster.

use keelyard_engine::{Charge, Cost, Monthly};
use keelyard_run::Proposal;
use serde_json::{Value, json};

/// One sentence with the total, and a second for any unpriced items. There are none if the target
/// is free.
pub(super) fn sentences(Proposal { plan, priced_on, .. }: &Proposal) -> Vec<String> {
    let Some(date) = priced_on else { return Vec::new() };
    let (total, Cost { charges, change }) = (plan.cost.total(), &plan.cost);
    let change = match change.map(in_cents) {
        None => ", and a change whose price is not known".to_owned(),
        Some(change) if change == Monthly::default() || change == in_cents(total) => String::new(),
        Some(change) => format!(", a change of {}", range(change, true)),
    };
    let unpriced = charges.iter().filter(|(_, it)| it.monthly.is_none());
    let mut unpriced: Vec<_> =
        unpriced.map(|(key, it)| format!("the {} of {key}", it.what)).collect();
    unpriced.dedup();
    let total = format!("{} a month at the list prices of {date}{change}.", range(total, false));
    [total]
        .into_iter()
        .chain((!unpriced.is_empty()).then(|| format!("Unpriced: {}.", unpriced.join(", "))))
        .collect()
}

pub(super) fn json(Proposal { plan, priced_on, .. }: &Proposal) -> Value {
    let Some(date) = priced_on else { return Value::Null };
    let items = plan.cost.charges.iter().map(|(key, Charge { what, monthly })| {
        json!({"kind": key.kind, "name": key.name, "what": what, "monthly": monthly.map(in_cents)})
    });
    json!({
        "currency": "USD",
        "pricesOf": date.to_string(),
        "monthly": in_cents(plan.cost.total()),
        "change": plan.cost.change.map(in_cents),
        "items": items.collect::<Value>(),
    })
}

pub(super) fn in_cents(Monthly { min, max }: Monthly) -> Monthly {
    // Adding zero turns a negative zero into a positive one.
    let [min, max] = [min, max].map(|dollars| (dollars * 100.0).round() / 100.0 + 0.0);
    Monthly { min, max }
}

pub(super) fn range(Monthly { min, max }: Monthly, is_signed: bool) -> String {
    let [min, max] = [min, max].map(|dollars| {
        let sign = if dollars < 0.0 {
            "-"
        } else if is_signed && dollars > 0.0 {
            "+"
        } else {
            ""
        };
        format!("{sign}${:.0}", dollars.abs())
    });
    if min == max { min } else { format!("{min} to {max}") }
}
