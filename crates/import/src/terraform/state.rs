//! The resources in a state file, or in the output of `terraform show -json`.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, bail};

use super::outputs::{CLOUD_POSSE_CLUSTER, COMMUNITY_CLUSTER};
use super::{files, sensitive};
use crate::budget::{Budget, Exhausted, STEP};
use crate::call::Resource;
use crate::value::{Value, json};

const MAX_STATE_MEBIBYTES: u64 = 256;

pub(super) struct State {
    /// The instances of each resource and data source, by an address without the instance key, as in
    /// `module.vpc.aws_subnet.private`.
    resources: BTreeMap<String, Vec<Instance>>,
    count: usize,
    budget: Budget,
}

struct Instance {
    /// The instance's position in the state file.
    position: usize,
    key: Value,
    /// The resource type. It is `None` for a data source.
    managed_type: Option<String>,
    attributes: Rc<Value>,
}

/// What the instances of a resource have in common.
struct Header {
    address: String,
    r#type: String,
    is_managed: bool,
}

impl Header {
    fn new(module: &Value, resource: &Value) -> Self {
        let (is_managed, r#type) = (resource["mode"].is("managed"), resource["type"].as_str());
        let parts =
            [module.as_str(), (!is_managed).then_some("data"), r#type, resource["name"].as_str()];
        let address = parts.into_iter().flatten().collect::<Vec<_>>().join(".");
        Self { address, r#type: r#type.unwrap_or_default().to_owned(), is_managed }
    }
}

impl State {
    pub(super) fn read(path: &Path, budget: &Budget) -> Result<Self> {
        let result = parse(path, budget).and_then(|document| Self::new(path, document, budget));
        budget.blame(|| path.display().to_string());
        result
    }

    fn new(path: &Path, mut document: Value, budget: &Budget) -> Result<Self> {
        let mut state = Self { resources: BTreeMap::new(), count: 0, budget: budget.clone() };
        if document["version"].is("4") && matches!(document["resources"], Value::List(_)) {
            for resource in document.take("resources").items() {
                state.add_stored(resource)?;
            }
        } else if document["format_version"].as_str().is_some()
            && document["planned_values"] == Value::Null
        {
            state.add_shown(document.take("values").take("root_module"))?;
        } else {
            bail!(
                "{} is neither a version 4 state file nor a state from `terraform show -json`",
                path.display()
            );
        }
        Ok(state)
    }

    /// Adds a resource of a state file.
    fn add_stored(&mut self, mut resource: Value) -> Result<(), Exhausted> {
        let header = Header::new(&resource["module"], &resource);
        for mut instance in resource.take("instances").items() {
            if instance["deposed"] == Value::Null {
                self.add(
                    &header,
                    instance.take("index_key"),
                    instance.take("attributes"),
                    &instance,
                )?;
            }
        }
        Ok(())
    }

    /// Adds a module from `terraform show -json`, with its child modules.
    fn add_shown(&mut self, mut module: Value) -> Result<(), Exhausted> {
        let address = module.take("address");
        for mut instance in module.take("resources").items() {
            if instance["deposed_key"] == Value::Null {
                let header = Header::new(&address, &instance);
                self.add(&header, instance.take("index"), instance.take("values"), &instance)?;
            }
        }
        module.take("child_modules").items().into_iter().try_for_each(|it| self.add_shown(it))
    }

    /// `marks` is the rest of the instance's entry, which says which attributes are sensitive.
    fn add(
        &mut self,
        header: &Header,
        key: Value,
        attributes: Value,
        marks: &Value,
    ) -> Result<(), Exhausted> {
        let Header { address, r#type, is_managed } = header;
        self.budget.charge(4 * STEP + address.len() + r#type.len())?;
        let mut attributes = unwrap_dynamic_types(attributes);
        sensitive::conceal_attributes(&mut attributes, r#type, address, marks, &self.budget)?;
        self.resources.entry(address.clone()).or_default().push(Instance {
            position: self.count,
            key,
            managed_type: is_managed.then(|| r#type.clone()),
            attributes: Rc::new(attributes),
        });
        self.count += 1;
        Ok(())
    }

    /// The value of a reference to `address`: a list under `count`, and a map under `for_each`.
    pub(super) fn value(&self, address: &str) -> Option<Value> {
        let instances = self.resources.get(address)?;
        let copy = |it: &Instance| {
            Some((self.budget.copy(&it.key).ok()?, self.budget.copy(&it.attributes).ok()?))
        };
        let mut pairs = instances.iter().map(copy).collect::<Option<Vec<_>>>()?;
        match pairs.first()?.0 {
            Value::Number(_) => {
                pairs.sort_by_cached_key(|(key, _)| key.string()?.parse::<usize>().ok());
                // If an index is absent, the later instances would be mistaken for others.
                let items = pairs
                    .into_iter()
                    .zip(0..)
                    .map(|((key, it), index)| (key == index.into()).then_some(it));
                items.collect::<Option<_>>().map(Value::List)
            }
            Value::String(_) => {
                let members = pairs.into_iter().filter_map(|(key, it)| Some((key.string()?, it)));
                Some(Value::Map(members.collect()))
            }
            _ => Some(pairs.swap_remove(0).1),
        }
    }

    /// The managed resources whose addresses start with `prefix`, in the order of the state file.
    pub(super) fn resources(&self, prefix: &str) -> Result<Vec<Resource>, Exhausted> {
        let mut found = BTreeMap::new();
        for (address, instances) in self.resources.range(prefix.to_owned()..) {
            let Some(address) = address.strip_prefix(prefix) else { break };
            self.budget.charge_each(instances.len(), STEP + 2 * address.len())?;
            found.extend(instances.iter().filter_map(|it| {
                let (r#type, attributes) = (it.managed_type.clone()?, Rc::clone(&it.attributes));
                Some((it.position, Resource { address: address.to_owned(), r#type, attributes }))
            }));
        }
        Ok(found.into_values().collect())
    }

    /// The attributes of each resource and data source of this type, in any module.
    pub(super) fn of_type(&self, r#type: &str) -> impl Iterator<Item = &Value> {
        let all = self.resources.iter();
        let chosen = all.filter(move |(address, _)| address.rsplit('.').nth(1) == Some(r#type));
        chosen.flat_map(|(_, instances)| instances).map(|it| &*it.attributes)
    }

    pub(super) fn contains(&self, address: &str) -> bool {
        self.resources.contains_key(address)
    }

    /// Derives an output of a well-known module from its resources, since a state does not record the
    /// outputs of child modules.
    pub(super) fn output(&self, address: &str, origin: &str, name: &str) -> Option<Value> {
        let all = |resource: &str, attribute: &str| -> Option<Vec<_>> {
            let instances = self.value(&format!("{address}.{resource}"))?.items();
            instances
                .iter()
                .map(|it| Some(it.get(attribute)).filter(|it| *it != Value::Null))
                .collect()
        };
        let one = |resource: &str, attribute: &str| {
            <[Value; 1]>::try_from(all(resource, attribute)?).ok().map(|[only]| only)
        };
        let subnets = |tier| all(&format!("aws_subnet.{tier}"), "id").map(Value::List);
        let ca_data = |cluster| Some(one(cluster, "certificate_authority")?.first().get("data"));
        match origin {
            CLOUD_POSSE_CLUSTER => {
                let cluster = "aws_eks_cluster.default";
                match name.strip_prefix("eks_cluster_")? {
                    it @ ("id" | "arn" | "version" | "endpoint") => one(cluster, it),
                    "certificate_authority_data" => ca_data(cluster),
                    "managed_security_group_id" => {
                        Some(one(cluster, "vpc_config")?.first().get("cluster_security_group_id"))
                    }
                    "identity_oidc_issuer_arn" => {
                        one("aws_iam_openid_connect_provider.default", "arn")
                    }
                    _ => None,
                }
            }
            COMMUNITY_CLUSTER => {
                let cluster = "aws_eks_cluster.this";
                match name {
                    "cluster_name" | "cluster_arn" | "cluster_version" | "cluster_endpoint" => {
                        one(cluster, name.strip_prefix("cluster_")?)
                    }
                    "cluster_certificate_authority_data" => ca_data(cluster),
                    "oidc_provider_arn" => {
                        one("aws_iam_openid_connect_provider.oidc_provider", "arn")
                    }
                    _ => None,
                }
            }
            "terraform-aws-modules/terraform-aws-vpc" if name == "vpc_id" => {
                one("aws_vpc.this", "id")
            }
            "terraform-aws-modules/terraform-aws-vpc" => subnets(name.strip_suffix("_subnets")?),
            "cloudposse/terraform-aws-vpc" if name == "vpc_id" => one("aws_vpc.default", "id"),
            "cloudposse/terraform-aws-dynamic-subnets" => {
                subnets(name.strip_suffix("_subnet_ids")?)
            }
            "cloudposse/terraform-aws-security-group" if name == "id" => {
                one("aws_security_group.default", "id")
                    .or_else(|| one("aws_security_group.cbd", "id"))
            }
            "cloudposse/terraform-aws-eks-node-group" => {
                one("aws_iam_role.default", name.strip_prefix("eks_node_group_role_")?)
            }
            _ => None,
        }
    }
}

/// The text is dropped as soon as it is parsed, so only the parsed values are charged.
fn parse(path: &Path, budget: &Budget) -> Result<Value> {
    let text = files::read_up_to(path, MAX_STATE_MEBIBYTES)?;
    budget.charge(json::parsed_size(&text))?;
    serde_json::from_str(files::without_bom(&text))
        .with_context(|| format!("{} is not JSON", path.display()))
}

/// A state file stores an attribute of dynamic type, such as a remote state's `outputs`, as an object of
/// `value` and `type`.
fn unwrap_dynamic_types(mut attributes: Value) -> Value {
    let Value::Map(members) = &mut attributes else { return attributes };
    for (_, attribute) in members {
        let has_type = matches!(attribute["type"].as_str(), Some("string" | "number" | "bool"))
            || matches!(attribute["type"], Value::List(_));
        if has_type
            && matches!(attribute.as_members(), [(a, _), (b, _)] if a == "value" || b == "value")
        {
            *attribute = attribute.take("value");
        }
    }
    attributes
}
