//! The parts of a target's infrastructure that the objects inside its cluster depend on.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use anyhow::{Result, bail};
use keelyard_addons::{ResourceOutput, ValuesFrom};
use keelyard_engine::{Charge, Diff, DisplayValue, Effect, Inputs, PublicText, ResourceId};
use keelyard_redact::{Confidence, KeyContext, MASK, remember};
use keelyard_spec::ValuePath;
use serde_json::Value;

#[derive(Default)]
pub struct Infrastructure {
    /// The resources that must be ready before the Kubernetes API is used.
    pub api: Vec<ResourceId>,
    pub outputs: ResourceOutputs,
    /// The charge for one load balancer, if the target has load balancers.
    pub balancer: Option<Charge>,
}

/// Outputs by their names in `status`.
pub type Outputs = BTreeMap<String, String>;

type Source = Rc<dyn Fn(Inputs<'_>) -> Option<String>>;

/// The values that charts and add-ons need from other resources, such as the id of the VPC.
#[derive(Clone, Default)]
pub struct ResourceOutputs(HashMap<ResourceOutput, Source>);

impl ResourceOutputs {
    pub fn add(
        &mut self,
        output: ResourceOutput,
        source: impl Fn(Inputs<'_>) -> Option<String> + 'static,
    ) {
        self.0.insert(output, Rc::new(source));
    }

    /// Adds the outputs of `status` that have these `names`. `read` returns them all.
    pub fn add_status(
        &mut self,
        names: impl IntoIterator<Item = impl Into<String>>,
        read: impl Fn(Inputs<'_>) -> Option<Outputs> + 'static,
    ) {
        let read = Rc::new(read);
        for name in names.into_iter().map(Into::into) {
            let (output, read) = (ResourceOutput::Status(name.clone()), Rc::clone(&read));
            self.add(output, move |inputs| read(inputs)?.remove(&name));
        }
    }

    /// Returns `None` if the value is unknown until apply. `inputs` must belong to a resource that
    /// depends on the resources that the output comes from.
    pub fn get(&self, output: &ResourceOutput, inputs: Inputs<'_>) -> Option<String> {
        self.0.get(output)?(inputs)
    }

    /// The value as a plan shows it.
    pub fn text(&self, output: &ResourceOutput, inputs: Inputs<'_>) -> String {
        self.get(output, inputs).unwrap_or_else(|| DisplayValue::Unknown.to_string())
    }

    /// Fails if an output of `values_from` is missing, once nothing is left that could create it.
    pub fn require(&self, values_from: &ValuesFrom, inputs: Inputs<'_>) -> Result<()> {
        if let Some(missing) = values_from.outputs().find(|it| self.get(it, inputs).is_none()) {
            bail!(
                "`valuesFrom` needs the output `{}`, which neither the cluster nor an earlier chart \
                 has; `keelyard status` shows the outputs",
                missing.name()
            );
        }
        Ok(())
    }
}

/// Compares the old and the new values of a chart or an add-on. Those at `secret_paths` are masked,
/// whatever their keys are.
pub fn diff_of_values<'a>(
    sides: [&Value; 2],
    secret_paths: impl IntoIterator<Item = &'a ValuePath>,
    public: &PublicText<'_>,
) -> Diff {
    let (mut diff, mut masked) = (Diff::default(), sides.map(Value::clone));
    for path in BTreeSet::from_iter(secret_paths) {
        if let [Some(from), Some(to)] = sides.map(|values| path.get(values))
            && from != to
        {
            let path = format!("values.{path}");
            diff.changed(path, DisplayValue::Secret, DisplayValue::Secret, Effect::InPlace);
        }
        for values in masked.iter_mut().filter(|it| path.get(it).is_some()) {
            path.set(values, MASK.into());
        }
    }
    let mut rest = Diff::default();
    rest.compare("values", masked.each_ref(), KeyContext::default(), public, &Effect::InPlace);
    rest.extend(diff);
    rest
}

/// Masks the `live` values at `secret_paths` in all output, since this run may not have read them.
pub fn remember_secret_values<'a>(
    live: &Value,
    secret_paths: impl IntoIterator<Item = &'a ValuePath>,
) {
    let secrets = secret_paths.into_iter().filter_map(|path| path.get(live)?.as_str());
    secrets.for_each(|secret| remember(secret, Confidence::Certain));
}

/// The outputs of a pool as `valuesFrom` gives them. A list has commas between its items.
pub fn outputs_of_pool(pool: &str, outputs: &BTreeMap<&'static str, Value>) -> Outputs {
    let texts = outputs.iter().filter_map(|(name, value)| {
        Some((keelyard_spec::outputs::of_pool(pool, name), crate::CloudPool::text_of(value)?))
    });
    texts.collect()
}
