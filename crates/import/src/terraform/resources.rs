//! The attributes of a resource or a data source that follow from its block, without the state.

use std::rc::Rc;

use keelyard_spec::eks::Region;

use super::convert::{EvalError, EvalResult, string};
use super::files::Block;
use super::providers::ProviderBlock;
use super::repetition::Element;
use super::scope::Scope;
use super::sensitive;
use crate::call::Provider;
use crate::value::Value;

const COMPUTE_API: &str = "https://www.googleapis.com/compute/v1/";
const META_ARGUMENTS: [&str; 5] = ["count", "for_each", "provider", "depends_on", "lifecycle"];

/// One instance of a `resource` or `data` block.
pub(super) struct Configured<'a> {
    pub(super) scope: &'a Rc<Scope>,
    pub(super) block: &'a Block,
    pub(super) element: Element,
}

impl Configured<'_> {
    /// Fails if only the state has the attribute.
    pub(super) fn attribute(&self, name: &str) -> EvalResult {
        self.argument(name).or_else(|_| self.derived(name))
    }

    fn resource_type(&self) -> &str {
        self.block.name.split('.').next().unwrap_or_default()
    }

    fn needs_state(&self) -> EvalError {
        self.scope.not_in_state(&self.scope.address(&self.block.resource_address()))
    }

    /// The provider chooses the value of an argument that is not set.
    fn argument(&self, name: &str) -> EvalResult {
        let mut value = Value::Null;
        if !META_ARGUMENTS.contains(&name) {
            value = self.scope.argument(self.block, name, &self.element.bindings);
        }
        if value == Value::Null {
            return Err(self.needs_state());
        }
        Ok(sensitive::conceal_argument(self.block, name, value, &self.scope.run.budget)?)
    }

    /// The block's own argument, or else its provider's.
    fn inherited(&self, name: &str) -> EvalResult<String> {
        let provider = || ProviderBlock::of_resource(self.scope, self.block);
        match self.argument(name).ok().or_else(|| Some(provider()?.setting(name))) {
            None | Some(Value::Null) => Err(self.needs_state()),
            Some(value) => string(&value),
        }
    }

    /// An attribute that the provider computes from the arguments alone.
    fn derived(&self, name: &str) -> EvalResult {
        let text = |name| string(&self.argument(name)?);
        let is_data = self.block.kind == "data";
        Ok(match (self.resource_type(), name) {
            ("aws_eks_cluster" | "aws_iam_role" | "aws_placement_group", "id") => text("name")?,
            ("aws_key_pair", "id") if !is_data => text("key_name")?,
            ("terraform_data", "output") => return self.argument("input"),
            ("aws_region", "name" | "id" | "region") => {
                self.argument("name").map_or_else(|_| self.inherited("region"), |it| string(&it))?
            }
            ("aws_partition", "partition" | "id") => self.region()?.partition().to_owned(),
            ("aws_partition", "dns_suffix") => self.region()?.domain().to_owned(),
            ("aws_caller_identity", "account_id" | "id") => self.account()?,
            (r#type @ ("aws_iam_role" | "aws_iam_policy"), "arn") if !is_data => {
                let (region, account) = (self.region()?, self.account()?);
                let path = string(&self.argument("path").unwrap_or_else(|_| "/".into()))?;
                let resource =
                    [r#type.trim_start_matches("aws_iam_"), &path, &text("name")?].concat();
                format!("arn:{}:iam::{account}:{resource}", region.partition())
            }
            ("google_client_config", "project" | "region" | "zone")
            | ("google_compute_network" | "google_compute_subnetwork", "project")
            | ("google_compute_subnetwork", "region") => self.inherited(name)?,
            ("google_compute_network", "id") => {
                format!("projects/{}/global/networks/{}", self.inherited("project")?, text("name")?)
            }
            ("google_compute_subnetwork", "id") => {
                let (project, region) = (self.inherited("project")?, self.inherited("region")?);
                format!("projects/{project}/regions/{region}/subnetworks/{}", text("name")?)
            }
            ("google_compute_network" | "google_compute_subnetwork", "self_link") => {
                [COMPUTE_API, &string(&self.derived("id")?)?].concat()
            }
            _ => return Err(self.needs_state()),
        }
        .into())
    }

    fn region(&self) -> EvalResult<Region> {
        self.inherited("region")?.parse().map_err(|_| self.needs_state())
    }

    fn account(&self) -> EvalResult<String> {
        let block = ProviderBlock::of_resource(self.scope, self.block);
        let account = block.and_then(|it| Provider::aws_account(|name| it.setting(name)));
        account.ok_or_else(|| self.needs_state())
    }
}
