//! What becomes of one object of a release, and how a plan says that.

use std::rc::Rc;

use keelyard_engine::{Action, Adoption, Consequence, Diff, Effect};
use keelyard_redact::printable;

use super::parts::{HOOK, Part, Parts};
use crate::holders::{Holder, Holders};
use crate::objects::{Address, Update, namespace_id};

pub(super) struct Entry {
    pub(super) address: Address,
    pub(super) standing: Standing,
    pub(super) fate: Fate,
}

/// Who holds the live object.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Standing {
    Own,
    /// Another part of the file, or no one because its marks have been removed.
    Taken(Option<Holder>),
    Foreign(Option<Holder>),
}

pub(super) enum Fate {
    Created {
        has_generated_name: bool,
    },
    Changed(Change),
    /// The chart no longer has it. `provides` is the id of the type that it defines.
    Dropped {
        is_kept: bool,
        provides: Option<String>,
    },
    /// With `replaces`, Helm first deletes what an earlier run of it has left.
    Hook {
        events: String,
        replaces: bool,
        has_generated_name: bool,
    },
    Unreadable(String),
}

#[derive(Default)]
pub(super) struct Change {
    pub(super) update: Option<Rc<Update>>,
    /// The fields that differ from one rendering to the next.
    pub(super) generated: Box<Diff>,
    /// The chart's fields that a controller has set otherwise, each with its name.
    pub(super) left: Vec<(String, String)>,
    /// Why the API server would refuse it.
    pub(super) rejection: Option<String>,
}

impl Fate {
    /// `None` unless `hook` runs before or after `event`, which is `install` or `upgrade`.
    pub(super) fn of_hook(
        hook: &Part,
        twin: Option<&Parts>,
        event: &str,
        exists: bool,
    ) -> Option<Self> {
        let events =
            hook.annotation(HOOK)?.split(',').map(str::trim).filter(|it| it.ends_with(event));
        let policy = hook.annotation("helm.sh/hook-delete-policy");
        Some(Self::Hook {
            events: Some(events.collect::<Vec<_>>().join(", ")).filter(|it| !it.is_empty())?,
            replaces: exists && policy.is_none_or(|it| it.contains("before-hook-creation")),
            has_generated_name: twin
                .is_some_and(|twin| twin.hooks.iter().all(|it| it.address != hook.address)),
        })
    }
}

impl Entry {
    /// Whether Helm deletes it when `holder` lets it go.
    pub(super) fn is_deleted(&self, holder: &Holder, holders: &Holders) -> bool {
        matches!(self.fate, Fate::Dropped { is_kept: false, .. })
            && holders.heir(&self.address, holder).is_none()
    }

    /// Why `holder` may not have it.
    pub(super) fn obstacle(
        &self,
        holder: &Holder,
        holders: &Holders,
        adoption: Adoption,
    ) -> Option<String> {
        let title = printable(&self.address.full_title());
        match (&self.standing, holders.rival(&self.address, holder)) {
            _ if matches!(self.fate, Fate::Dropped { .. } | Fate::Hook { .. }) => None,
            (_, Some(rival)) => {
                Some(format!("{title} is in {rival} too; keep it in one of the two"))
            }
            (Standing::Foreign(Some(other)), _) if adoption == Adoption::Refuse => Some(format!(
                "{title} belongs to {other}, which this file has not installed; `--adopt` takes it over"
            )),
            (Standing::Foreign(None), _) if adoption == Adoption::Refuse => Some(format!(
                "{title} exists, but keelyard did not make it; `--adopt` takes it over"
            )),
            _ => None,
        }
    }

    /// Adds it to the diff of the release that `holder` is.
    pub(super) fn describe(&self, holder: &Holder, holders: &Holders, diff: &mut Diff) {
        let (address, mut own) = (&self.address, Diff::default());
        let (title, name) = (address.full_title(), holder.release().map_or("", |it| &it.name));
        let titled = |is_generated| {
            let generated = Address { name: "(generated name)".to_owned(), ..address.clone() };
            if is_generated { generated.full_title() } else { title.clone() }
        };
        if let Standing::Taken(from) | Standing::Foreign(from) = &self.standing {
            own.field(
                "owner",
                from.as_ref().map(Holder::to_string),
                Some(holder.to_string()),
                Effect::InPlace,
            );
        }
        match &self.fate {
            Fate::Created { has_generated_name } => {
                diff.object(Action::Create, titled(*has_generated_name), own);
            }
            Fate::Changed(Change { update, generated, left, rejection }) => {
                own.extend(update.as_ref().map(|it| it.diff(address)).unwrap_or_default());
                own.leave_out(generated);
                for (path, controller) in left {
                    own.note(format!("release {name}: `{path}` of {title} is not as in the chart, and is left to {controller}"));
                }
                if let Some(why) = rejection {
                    own.note(format!(
                        "release {name}: the cluster would refuse {title} as it is now: {why}"
                    ));
                }
                diff.object(Action::Update, title, own);
            }
            Fate::Dropped { .. } if self.is_deleted(holder, holders) => {
                own.declare(Consequence::DeletesObject(address.to_ref()));
                diff.object(Action::Delete, title, own);
            }
            Fate::Dropped { .. } => {
                diff.note(format!("release {name}: {title} leaves it, and is not deleted"));
            }
            Fate::Hook { events, replaces, has_generated_name } => {
                own.field("hook", None::<&str>, Some(&**events), Effect::InPlace);
                if *replaces {
                    own.declare(Consequence::DeletesObject(address.to_ref()));
                }
                diff.object(Action::Create, titled(*has_generated_name), own);
            }
            Fate::Unreadable(why) => {
                diff.note(format!("release {name}: cannot see {title}: {why}"));
            }
        }
        if let Some(namespace) =
            address.namespace.as_ref().filter(|_| !matches!(self.fate, Fate::Dropped { .. }))
        {
            diff.require(namespace_id(namespace));
        }
    }

    /// Whether there is nothing to say of it.
    pub(super) fn is_settled(&self) -> bool {
        let is_same = |it: &Change| it.update.is_none() && it.left.is_empty();
        self.standing == Standing::Own
            && matches!(&self.fate, Fate::Changed(change) if is_same(change))
    }

    pub(super) fn has_generated_fields(&self) -> bool {
        matches!(&self.fate, Fate::Changed(change) if !change.generated.is_empty())
    }
}
