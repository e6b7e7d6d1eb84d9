//! The monthly cost of resources.

use std::ops::{Add, Neg};

use serde::Serialize;

use crate::Key;

/// A monthly cost, with everything that can scale at its minimum and at its maximum size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Monthly {
    pub min: f64,
    pub max: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Charge {
    pub what: String,
    /// The cost, or `None` if no price is known.
    pub monthly: Option<Monthly>,
}

#[derive(Debug, Default)]
pub struct Cost {
    /// The charges for every desired resource.
    pub charges: Vec<(Key, Charge)>,
    /// How the plan changes the total, or `None` if it changes something that has no known price.
    pub change: Option<Monthly>,
}

impl Charge {
    /// The charge for between `min` and `max` units, where `price` is the monthly price of one
    /// unit.
    pub fn each(what: impl Into<String>, price: Option<f64>, [min, max]: [u32; 2]) -> Self {
        let monthly =
            price.map(|price| Monthly { min: price * f64::from(min), max: price * f64::from(max) });
        Self { what: what.into(), monthly }
    }
}

impl Cost {
    /// The sum of the charges that have a price.
    pub fn total(&self) -> Monthly {
        Monthly::total(self.charges.iter().map(|(_, charge)| charge))
    }

    /// The difference in cost between the changed resources' charges `before` and `after` the plan.
    pub(crate) fn change(before: &[Charge], after: &[Charge]) -> Option<Monthly> {
        let unpriced = |all: &'_ [Charge]| {
            let mut names: Vec<_> =
                all.iter().filter(|it| it.monthly.is_none()).map(|it| it.what.clone()).collect();
            names.sort_unstable();
            names
        };
        // A new cluster's change equals its total, which already lists the unpriced charges.
        (before.is_empty() || unpriced(before) == unpriced(after))
            .then(|| Monthly::total(after) + -Monthly::total(before))
    }
}

impl Monthly {
    /// The sum of those of `charges` that have a price.
    pub fn total<'a>(charges: impl IntoIterator<Item = &'a Charge>) -> Self {
        charges.into_iter().filter_map(|charge| charge.monthly).fold(Self::default(), Add::add)
    }
}

impl Add for Monthly {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { min: self.min + other.min, max: self.max + other.max }
    }
}

impl Neg for Monthly {
    type Output = Self;

    fn neg(self) -> Self {
        Self { min: -self.min, max: -self.max }
    }
}
