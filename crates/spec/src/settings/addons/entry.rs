//! One view of an add-on's settings, whatever their type is.

use super::{
    Addon, Agones, AwsAddon, EbsCsi, Exposure, IngressNginx, Logging, Managed, OpenMatch, Plugin,
    VpcCni,
};
use crate::{Span, Spanned};

/// An add-on that the cluster file lists.
pub struct Entry<'a> {
    pub key: Spanned<&'a str>,
    pub settings: Parts<'a>,
}

impl<'a> Entry<'a> {
    pub(super) fn new(key: &'a str, span: Span, settings: impl Into<Parts<'a>>) -> Self {
        Self { key: Spanned { value: key, span }, settings: settings.into() }
    }
}

/// The groups of settings that several add-ons have.
pub struct Parts<'a> {
    pub common: &'a Addon,
    /// The settings with the IAM role, if the add-on calls AWS.
    pub aws: Option<&'a AwsAddon>,
    /// The retention of the add-on's log group, if it has one.
    pub log_retention: Option<Spanned<u32>>,
    /// The load balancer of each Service, with its key in the add-on's settings. There is no key if
    /// the load balancer's settings are directly under the add-on.
    pub exposures: Vec<(Option<&'static str>, Exposure<'a>)>,
}

impl<'a> From<&'a Addon> for Parts<'a> {
    fn from(common: &'a Addon) -> Self {
        Self { common, aws: None, log_retention: None, exposures: Vec::new() }
    }
}

impl<'a> From<&'a AwsAddon> for Parts<'a> {
    fn from(settings: &'a AwsAddon) -> Self {
        Self { aws: Some(settings), ..Self::from(&settings.addon) }
    }
}

impl<'a> From<&'a Plugin> for Parts<'a> {
    fn from(settings: &'a Plugin) -> Self {
        Self { aws: settings.with_role(), ..Self::from(&settings.aws.addon) }
    }
}

impl<'a> From<&'a VpcCni> for Parts<'a> {
    fn from(settings: &'a VpcCni) -> Self {
        Self::from(&settings.plugin)
    }
}

impl<'a> From<&'a EbsCsi> for Parts<'a> {
    fn from(settings: &'a EbsCsi) -> Self {
        Self::from(&settings.plugin)
    }
}

impl<'a> From<&'a Managed> for Parts<'a> {
    fn from(settings: &'a Managed) -> Self {
        Self::from(&settings.aws)
    }
}

impl<'a> From<&'a Logging> for Parts<'a> {
    fn from(settings: &'a Logging) -> Self {
        Self { log_retention: Some(settings.log_retention), ..Self::from(&settings.aws) }
    }
}

impl<'a> From<&'a IngressNginx> for Parts<'a> {
    fn from(settings: &'a IngressNginx) -> Self {
        Self {
            exposures: vec![(None, Exposure::public_by_default(&settings.exposure))],
            ..Self::from(&settings.addon)
        }
    }
}

impl<'a> From<&'a Agones> for Parts<'a> {
    fn from(Agones { addon, allocator, ping, .. }: &'a Agones) -> Self {
        let exposures = vec![
            (Some("allocator"), Exposure::public_by_default(&allocator.exposure)),
            (Some("ping"), Exposure::public_by_default(ping)),
        ];
        Self { exposures, ..Self::from(addon) }
    }
}

impl<'a> From<&'a OpenMatch> for Parts<'a> {
    fn from(settings: &'a OpenMatch) -> Self {
        Self {
            exposures: vec![(Some("frontend"), settings.exposure())],
            ..Self::from(&settings.addon)
        }
    }
}
