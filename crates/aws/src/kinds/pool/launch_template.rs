//! The launch template of one generation of a pool.

use std::rc::Rc;

use aws_sdk_ec2::types::{
    self, LaunchTemplateVersion, RequestLaunchTemplateData, ResourceType,
    ResponseLaunchTemplateData,
};
use base64::prelude::{BASE64_STANDARD, Engine};
use keelyard_cloud::pools::{cloud_name, recorded};
use keelyard_cloud::sorted;
use keelyard_engine::waiting::poll;
use keelyard_engine::{Job, Result};

use super::config_hashes::{ConfigHashes, GROUP_TAG, hashes_tag};
use super::foreign_template;
use super::spec::PoolSpec;
use super::template_data::{Fields, fields};
use crate::account::Account;
use crate::clients::ec2::{owned_by, tag_map, tag_specification};
use crate::clients::eks::node_group::{NodeGroup, TemplateRef};
use crate::errors::{IfFound, WithAction, required};
use crate::names::Names;
use crate::tags::{OWNER, TagMap};

#[derive(Clone)]
pub(super) struct LaunchTemplate {
    pub(super) id: String,
    pub(super) tags: TagMap,
}

/// Who created a launch template version.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Managed,
    /// Someone else created it, and its template has not been adopted yet.
    Foreign,
    Adopted,
}

/// The parts of a launch template version that determine a node.
#[derive(Clone)]
pub(crate) struct TemplateVersion {
    pub(super) number: String,
    pub(crate) origin: Origin,
    pub(crate) data: Rc<ResponseLaunchTemplateData>,
    pub(crate) fields: Fields,
    pub(crate) hashes: ConfigHashes,
    pub(crate) ami_id: Option<String>,
    pub(crate) security_groups: Vec<String>,
    pub(crate) user_data: Vec<u8>,
}

impl TemplateVersion {
    fn new(
        number: String,
        data: ResponseLaunchTemplateData,
        (origin, hashes): (Origin, ConfigHashes),
    ) -> Result<Self> {
        Ok(Self {
            number,
            origin,
            fields: fields!(&data),
            hashes,
            security_groups: sorted(data.security_group_ids()),
            user_data: BASE64_STANDARD.decode(data.user_data().unwrap_or_default())?,
            ami_id: data.image_id.clone(),
            data: Rc::new(data),
        })
    }

    /// `tags` are those of the version's launch template.
    fn of_template(version: LaunchTemplateVersion, tags: &TagMap) -> Result<Self> {
        let data = required(version.launch_template_data, "template data")?;
        let number = required(version.version_number, "version")?.to_string();
        let (origin, hashes) = match tags.get(&hashes_tag(&number)) {
            _ if !tags.contains_key(OWNER) => (Origin::Foreign, None),
            Some(hashes) => (Origin::Adopted, Some(hashes.as_str())),
            None => (Origin::Managed, version.version_description.as_deref()),
        };
        Self::new(number, data, (origin, ConfigHashes::parse(hashes.unwrap_or_default())))
    }

    /// What the nodes of `group` are launched from, if keelyard does not own that template, or if
    /// EKS has built it.
    pub(super) async fn borrowed_by(account: &Account, group: &NodeGroup) -> Result<Option<Self>> {
        let data = match &group.template {
            None => Some(foreign_template::implied_by(group)),
            Some(TemplateRef { id, version, .. }) => {
                read_version(account, id, version).await?.and_then(|it| it.launch_template_data)
            }
        };
        let source = match group.tags.get(GROUP_TAG) {
            Some(hashes) => (Origin::Adopted, ConfigHashes::of_group_tag(hashes)),
            None => (Origin::Foreign, ConfigHashes::default()),
        };
        let number = group.template.as_ref().map(|it| it.version.clone()).unwrap_or_default();
        data.map(|data| Self::new(number, data, source)).transpose()
    }

    fn matches(&self, data: &RequestLaunchTemplateData, hashes: &ConfigHashes) -> bool {
        (&self.hashes, &self.ami_id, &self.fields) == (hashes, &data.image_id, &fields!(data))
            && self.security_groups == data.security_group_ids()
    }
}

async fn read_version(
    account: &Account,
    id: &str,
    version: &str,
) -> Result<Option<LaunchTemplateVersion>> {
    let request = account.ec2.describe_launch_template_versions().launch_template_id(id);
    let reply = request.versions(version).send().await;
    let reply = reply.action("ec2:DescribeLaunchTemplateVersions").if_found()?;
    Ok(reply.and_then(|reply| reply.launch_template_versions?.pop()))
}

impl LaunchTemplate {
    fn new(template: types::LaunchTemplate) -> Result<Self> {
        Ok(Self {
            tags: tag_map(template.tags()),
            id: required(template.launch_template_id, "id")?,
        })
    }

    pub(super) async fn all(account: &Account) -> Result<Vec<Self>> {
        let pages = account
            .ec2
            .describe_launch_templates()
            .filters(owned_by(&account.names))
            .into_paginator();
        let all = pages.items().send().try_collect().await.action("ec2:DescribeLaunchTemplates")?;
        all.into_iter().map(Self::new).collect()
    }

    /// Reads a launch template, whoever created it.
    pub(super) async fn read(account: &Account, id: &str) -> Result<Option<Self>> {
        let request = account.ec2.describe_launch_templates().launch_template_ids(id);
        let reply = request.send().await.action("ec2:DescribeLaunchTemplates").if_found()?;
        reply.and_then(|reply| reply.launch_templates?.pop()).map(Self::new).transpose()
    }

    fn name(names: &Names, pool: &str, generation: u32) -> String {
        names.unique(&cloud_name(pool, generation))
    }

    pub(super) async fn of(account: &Account, pool: &str, generation: u32) -> Result<Option<Self>> {
        let identity = Some((pool.to_owned(), generation));
        let mut all = Self::all(account).await?.into_iter();
        Ok(all.find(|template| recorded(&account.names.owner, &template.tags) == identity))
    }

    pub(super) async fn version(
        &self,
        account: &Account,
        version: &str,
    ) -> Result<Option<TemplateVersion>> {
        let version = read_version(account, &self.id, version).await?;
        version.map(|it| TemplateVersion::of_template(it, &self.tags)).transpose()
    }

    /// Returns a version that has `data`: one that an earlier attempt created, or else a new one.
    pub(super) async fn ensure_version(
        account: &Account,
        spec: &PoolSpec,
        (data, hashes): (RequestLaunchTemplateData, ConfigHashes),
        job: &Job<'_>,
    ) -> Result<TemplateRef> {
        let find = async || Self::of(account, &spec.name, job.generation()).await;
        let (template, number) = if let Some(template) = find().await? {
            let number = template.add_version(account, data, &hashes).await?;
            (template, number)
        } else {
            let request = (account.ec2.create_launch_template())
                .launch_template_name(Self::name(&account.names, &spec.name, job.generation()))
                .version_description(hashes.to_string())
                .launch_template_data(data)
                .tag_specifications(tag_specification(
                    ResourceType::LaunchTemplate,
                    &spec.node_tags(job.generation()),
                ));
            request.send().await.action("ec2:CreateLaunchTemplate")?;
            (poll(job, find).await?, "1".to_owned())
        };
        let version = poll(job, async || template.version(account, &number).await).await?.number;
        Ok(TemplateRef { id: template.id, name: None, version })
    }

    async fn add_version(
        &self,
        account: &Account,
        data: RequestLaunchTemplateData,
        hashes: &ConfigHashes,
    ) -> Result<String> {
        if let Some(latest) =
            self.version(account, "$Latest").await?.filter(|latest| latest.matches(&data, hashes))
        {
            return Ok(latest.number);
        }
        let request = account.ec2.create_launch_template_version().launch_template_id(&self.id);
        let request = request.version_description(hashes.to_string()).launch_template_data(data);
        let version =
            request.send().await.action("ec2:CreateLaunchTemplateVersion")?.launch_template_version;
        Ok(required(version.and_then(|it| it.version_number), "version")?.to_string())
    }

    pub(super) async fn delete(&self, account: &Account) -> Result<()> {
        let request = account.ec2.delete_launch_template().launch_template_id(&self.id);
        request.send().await.action("ec2:DeleteLaunchTemplate").if_found()?;
        Ok(())
    }
}
