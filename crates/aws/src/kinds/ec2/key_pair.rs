//! The key pair that holds a pool's `ssh.publicKey`.
//!
//! EC2 cannot change a key pair, so its name contains a hash of the key. Another key is then
//! another key pair, and the old nodes keep theirs until they are replaced.

use aws_sdk_ec2::primitives::Blob;
use aws_sdk_ec2::types::{Filter, ResourceType, TagSpecification};
use keelyard_engine::{Diff, Inputs, Job, Result};
use keelyard_spec::eks::PublicKey;
use keelyard_spec::names::{SHORT, fingerprint};

use super::kind::{Live, Resource};
use crate::account::Account;
use crate::clients::ec2::without_retries;
use crate::errors::{IfFound, WithAction, required};
use crate::tags::{POOL, Tags};

pub(crate) struct KeyPair {
    pub(crate) pool: String,
    pub(crate) key: PublicKey,
}

impl KeyPair {
    /// The name in plans. The name in EC2 is [`crate::names::Names::unique`] of it.
    pub(crate) fn name(&self) -> String {
        format!("{}-{}", self.pool, fingerprint(self.key.to_string(), SHORT))
    }
}

impl Resource for KeyPair {
    type State = ();

    const KIND: &'static str = "key-pair";
    const TYPE: ResourceType = ResourceType::KeyPair;

    async fn find(account: &Account, filter: Filter) -> Result<Vec<Live<()>>> {
        let request = account.ec2.describe_key_pairs().filters(filter);
        let reply = request.send().await.action("ec2:DescribeKeyPairs")?;
        reply
            .key_pairs()
            .iter()
            .map(|pair| Live::new(pair.key_pair_id(), pair.tags(), ()))
            .collect()
    }

    fn uses((): &()) -> Vec<String> {
        Vec::new()
    }

    fn tags(&self, common: Tags) -> Tags {
        common.with(POOL, &self.pool)
    }

    fn diff(&self, _: Option<&()>, _: Inputs<'_>) -> Diff {
        Diff::default()
    }

    async fn create(
        &self,
        account: &Account,
        tags: TagSpecification,
        job: &Job<'_>,
    ) -> Result<String> {
        let request = (account.ec2.import_key_pair())
            .key_name(account.names.unique(&self.name()))
            .public_key_material(Blob::new(self.key.to_string()))
            .tag_specifications(tags);
        let reply = without_retries(job, async |once| {
            request.customize().config_override(once).send().await.action("ec2:ImportKeyPair")
        });
        required(reply.await?.key_pair_id, "key pair")
    }

    async fn delete(account: &Account, current: &Live<()>, _: &Job<'_>) -> Result<()> {
        let request = account.ec2.delete_key_pair().key_pair_id(&current.id);
        request.send().await.action("ec2:DeleteKeyPair").if_found()?;
        Ok(())
    }
}
