use std::fmt;

use super::{Keys, Section};
use crate::budget::Budget;
use crate::layers::EXTENDS;
use crate::shape::{Key, Support};
use crate::yaml::{Node, Value};
use crate::{Cluster, Span, TargetKind};

/// The YAML that a [`Cluster`](crate::Cluster) was read from.
#[derive(Clone)]
pub(crate) struct Document {
    pub(crate) root: Node,
    /// What reading the cluster file has left for the files that it refers to.
    pub(crate) budget: Budget,
    /// The cloud cluster that this one is a rehearsal of.
    pub(crate) rehearsed: Option<Box<Cluster>>,
}

impl Cluster {
    /// The position of the key or list item at `path`, which starts at the top of the file. If
    /// there is none, this is the position of the nearest key above it.
    pub fn position_of(&self, path: impl IntoIterator<Item = impl AsRef<str>>) -> Span {
        let (mut node, mut span) = (&self.document.root, Span::default());
        for step in path {
            let step = step.as_ref();
            let next = match &node.value {
                Value::Map(entries) => {
                    entries.iter().find(|it| &**it.key == step).map(|it| (&it.node, it.key.span))
                }
                Value::List(items) => step
                    .parse()
                    .ok()
                    .and_then(|index: usize| items.get(index))
                    .map(|it| (it, it.span)),
                Value::Null | Value::Scalar { .. } => None,
            };
            let Some(next) = next else { break };
            (node, span) = next;
        }
        span
    }
}

impl Section for Document {
    fn from_keys(keys: &mut Keys<'_>) -> Option<Self> {
        Some(Self { root: keys.node().clone(), budget: Budget::default(), rehearsed: None })
    }

    fn keys() -> Vec<Key> {
        let about = "Files whose settings this file starts from. A later file overrides an earlier \
                     one. See [Shared settings](cluster-file.md#shared-settings).";
        vec![Key::of::<Vec<String>>(EXTENDS, about, None, Support::only(TargetKind::ALL))]
    }
}

/// The YAML may hold secrets, so it is not shown.
impl fmt::Debug for Document {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Document").finish_non_exhaustive()
    }
}

/// Two clusters with the same settings are equal, however their files are written.
impl PartialEq for Document {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
