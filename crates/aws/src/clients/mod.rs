//! Calls to AWS and to the Kubernetes API that several kinds or lookups share. Nothing here knows
//! a kind or the resource graph.

pub(crate) mod amis;
pub(crate) mod auto_scaling;
pub(crate) mod ec2;
pub(crate) mod eks;
pub(crate) mod iam;
pub(crate) mod kubernetes;
pub(crate) mod scaling_additions;
pub(crate) mod scaling_attributes;
