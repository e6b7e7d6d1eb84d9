//! What happens to one object of a release, and how a plan shows it.

use std::rc::Rc;

use keelyard_engine::{Action, Adoption, Consequence, Diff, Effect};
use keelyard_redact::printable;

use super::rendering::{HOOK, RenderedObject, Rendering};
use crate::errors::DRY_RUN_DENIED;
use crate::objects::{Address, Update, namespace_id};
use crate::ownership::{DesiredOwners, ObjectOwner};

pub(super) struct ObjectPlan {
    pub(super) address: Address,
    pub(super) live_owner: LiveOwner,
    pub(super) action: ObjectAction,
}

/// Who owns the live object now.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum LiveOwner {
    /// The release owns the object, or the object does not exist.
    ThisRelease,
    /// Another part of the cluster file owns the object, or it is the release's own and has lost
    /// its ownership annotations.
    Transferable(Option<ObjectOwner>),
    /// The object was not created for this cluster file, so taking it needs `--adopt`.
    Foreign(Option<ObjectOwner>),
}

pub(super) enum ObjectAction {
    Created {
        has_generated_name: bool,
    },
    Changed(Change),
    /// The chart no longer contains the object. If it is a CRD, `provides` is its id.
    Dropped {
        is_kept: bool,
        provides: Option<String>,
    },
    /// If `replaces` is set, Helm first deletes the object that the hook's last run left behind.
    /// That is Helm's default: see <https://helm.sh/docs/topics/charts_hooks/>.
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
    /// The chart's fields that a controller has overwritten, each with the name of that controller.
    pub(super) left_to_controllers: Vec<(String, String)>,
    /// Why the API server would reject the change.
    pub(super) rejection: Option<String>,
    pub(super) is_dry_run_denied: bool,
}

impl ObjectAction {
    /// `None` unless `hook` runs before or after `event`, which is `install` or `upgrade`.
    pub(super) fn of_hook(
        hook: &RenderedObject,
        repeat: Option<&Rendering>,
        event: &str,
        exists: bool,
    ) -> Option<Self> {
        let events =
            hook.annotation(HOOK)?.split(',').map(str::trim).filter(|it| it.ends_with(event));
        let policy = hook.annotation("helm.sh/hook-delete-policy");
        Some(Self::Hook {
            events: Some(events.collect::<Vec<_>>().join(", ")).filter(|it| !it.is_empty())?,
            replaces: exists && policy.is_none_or(|it| it.contains("before-hook-creation")),
            has_generated_name: repeat
                .is_some_and(|repeat| repeat.hooks.iter().all(|it| it.address != hook.address)),
        })
    }
}

impl ObjectPlan {
    /// Whether the object is deleted when `owner` drops it.
    pub(super) fn is_deleted(&self, owner: &ObjectOwner, owners: &DesiredOwners) -> bool {
        matches!(self.action, ObjectAction::Dropped { is_kept: false, .. })
            && owners.next_owner(&self.address, owner).is_none()
    }

    /// Why `owner` cannot take the object.
    pub(super) fn conflict(
        &self,
        owner: &ObjectOwner,
        owners: &DesiredOwners,
        adoption: Adoption,
    ) -> Option<String> {
        let title = printable(&self.address.full_title());
        match (&self.live_owner, owners.conflicting_owner(&self.address, owner)) {
            _ if matches!(
                self.action,
                ObjectAction::Dropped { .. } | ObjectAction::Hook { .. }
            ) =>
            {
                None
            }
            (_, Some(conflicting_owner)) => Some(format!(
                "{title} is also in {conflicting_owner}; remove it from one of the two"
            )),
            (LiveOwner::Foreign(Some(other)), _) if adoption == Adoption::Refuse => Some(format!(
                "{title} belongs to {other}, which this cluster file has not installed; pass `--adopt` to take it over"
            )),
            (LiveOwner::Foreign(None), _) if adoption == Adoption::Refuse => Some(format!(
                "{title} exists, but keelyard did not create it; pass `--adopt` to take it over"
            )),
            _ => None,
        }
    }

    /// Adds this object to the diff of the release `owner`.
    pub(super) fn describe(&self, owner: &ObjectOwner, owners: &DesiredOwners, diff: &mut Diff) {
        let (address, mut object_diff) = (&self.address, Diff::default());
        let (title, name) = (address.full_title(), owner.release().map_or("", |it| &it.name));
        let titled = |is_generated| {
            let generated = Address { name: "(generated name)".to_owned(), ..address.clone() };
            if is_generated { generated.full_title() } else { title.clone() }
        };
        if let LiveOwner::Transferable(from) | LiveOwner::Foreign(from) = &self.live_owner {
            object_diff.field(
                "owner",
                from.as_ref().map(ObjectOwner::to_string),
                Some(owner.to_string()),
                Effect::InPlace,
            );
        }
        match &self.action {
            ObjectAction::Created { has_generated_name } => {
                diff.object(Action::Create, titled(*has_generated_name), object_diff);
            }
            ObjectAction::Changed(Change {
                update,
                generated,
                left_to_controllers,
                rejection,
                is_dry_run_denied,
            }) => {
                if *is_dry_run_denied {
                    diff.declare(Consequence::NotValidated(DRY_RUN_DENIED.to_owned()));
                }
                object_diff.extend(update.as_ref().map(|it| it.diff(address)).unwrap_or_default());
                object_diff.leave_out(generated);
                for (path, controller) in left_to_controllers {
                    object_diff.note(format!("release {name}: `{path}` of {title} differs from the chart, and is left to its field manager {controller}"));
                }
                if let Some(why) = rejection {
                    object_diff.note(format!(
                        "release {name}: the API server would currently reject the change to {title}: {why}"
                    ));
                }
                diff.object(Action::Update, title, object_diff);
            }
            ObjectAction::Dropped { .. } if self.is_deleted(owner, owners) => {
                object_diff.declare(Consequence::DeletesObject(address.to_ref()));
                diff.object(Action::Delete, title, object_diff);
            }
            ObjectAction::Dropped { .. } => {
                diff.note(format!(
                    "release {name}: {title} is removed from the release, but stays in the cluster"
                ));
            }
            ObjectAction::Hook { events, replaces, has_generated_name } => {
                object_diff.field("hook", None::<&str>, Some(&**events), Effect::InPlace);
                if *replaces {
                    object_diff.declare(Consequence::DeletesObject(address.to_ref()));
                }
                diff.object(Action::Create, titled(*has_generated_name), object_diff);
            }
            ObjectAction::Unreadable(why) => {
                diff.note(format!("release {name}: cannot read {title}: {why}"));
            }
        }
        if let Some(namespace) = address
            .namespace
            .as_ref()
            .filter(|_| !matches!(self.action, ObjectAction::Dropped { .. }))
        {
            diff.require(namespace_id(namespace));
        }
    }

    /// Whether the object is the release's own and matches the chart.
    pub(super) fn is_unchanged(&self) -> bool {
        let is_same = |it: &Change| it.update.is_none() && it.left_to_controllers.is_empty();
        self.live_owner == LiveOwner::ThisRelease
            && matches!(&self.action, ObjectAction::Changed(change) if is_same(change))
    }

    pub(super) fn has_generated_fields(&self) -> bool {
        matches!(&self.action, ObjectAction::Changed(change) if !change.generated.is_empty())
    }
}
