//! Decides whether settings can stand for all of someone else's launch template. If they cannot, the
//! file only refers to the template, so that the pool's later generations lose nothing.

use keelyard_redact::{RedactionLevel, redact};
use keelyard_spec::eks::{Family, UserData};

use super::Importer;
use super::observed::ObservedPool;
use crate::kinds::pool::{BOTTLEROCKET_ROOT, Origin, TemplateVersion, without_setting};

/// EC2's default quota for a network interface.
const MAX_SECURITY_GROUPS: usize = 5;
/// What starts a script or a list of commands in user data. Bottlerocket's containers have user data
/// of their own.
const SCRIPT_MARKS: [&str; 8] = [
    "#!",
    "x-shellscript",
    "cloud-config",
    "boothook",
    "<powershell>",
    "<script>",
    "user-data",
    "bootstrap-commands",
];

impl Importer<'_> {
    pub(super) fn reason_to_refer(&self, pool: &ObservedPool) -> Option<String> {
        let template = pool.parts.template_version.as_ref();
        let template =
            template.filter(|it| it.origin == Origin::Foreign && pool.group.template.is_some())?;
        let members = without_setting(&template.data);
        if !members.is_empty() {
            return Some(format!("no setting covers its {}", members.join(", ")));
        }
        let user_data = &template.user_data;
        let tokens = template.data.metadata_options().and_then(|it| it.http_tokens());
        let reasons = [
            (
                self.has_sizeless_volume(pool, template),
                "one of its volumes takes its size from the AMI",
            ),
            (
                template.ami_id.is_some() && tokens.is_none(),
                "it leaves the metadata options to its AMI",
            ),
            (!self.can_write_tags_of(pool), "`eks.tags` cannot stand for its tags"),
            (
                !self.takes_another_group(template),
                "the pool's own security group could not be added to it",
            ),
            (
                user_data.len() > UserData::LARGEST || self.may_have_secret(user_data),
                "its user data may hold a secret",
            ),
        ];
        reasons.into_iter().find(|(applies, _)| *applies).map(|(_, reason)| reason.to_owned())
    }

    fn has_sizeless_volume(&self, pool: &ObservedPool, template: &TemplateVersion) -> bool {
        let own_volumes = [
            self.family(pool).main_disk().map(|it| it.0),
            Some(BOTTLEROCKET_ROOT).filter(|_| self.family(pool) == Family::Bottlerocket),
        ];
        template.data.block_device_mappings().iter().any(|device| {
            device.ebs().is_some_and(|it| it.volume_size.is_none() && it.snapshot_id.is_none())
                && !own_volumes.contains(&device.device_name())
        })
    }

    /// Load balancer controllers open a port in a node's only security group, or else in the one that
    /// has the cluster's tag.
    fn takes_another_group(&self, template: &TemplateVersion) -> bool {
        match &template.security_groups[..] {
            [only] => self.live.tagged_security_groups.contains(only),
            all => all.len() < MAX_SECURITY_GROUPS,
        }
    }

    fn may_have_secret(&self, user_data: &[u8]) -> bool {
        let Ok(text) = str::from_utf8(user_data) else { return true };
        // Only settings name their secrets. A script can pass one to any command, in any form.
        if SCRIPT_MARKS.iter().any(|it| text.contains(it)) {
            return true;
        }
        // The cluster's own details and the MIME boundary look like tokens, and are not secret.
        let cluster = &self.live.cluster;
        let boundary = text.split("boundary=").nth(1).and_then(|it| it.lines().next());
        let public = [
            cluster.ca.as_deref(),
            cluster.url.as_deref(),
            boundary.map(|it| it.trim().trim_matches('"')),
        ];
        let public = public.into_iter().flatten().filter(|it| !it.is_empty());
        let text = public.fold(text.to_owned(), |text, it| text.replace(it, ""));
        redact(&text, RedactionLevel::FreeText) != text
    }
}
