//! The VPC, its parts, and key pairs. Each is found by its tags, and `kind` creates, tags and
//! awaits them all in the same way.

pub(crate) mod elastic_ip;
pub(crate) mod guard_duty;
pub(crate) mod internet_gateway;
pub(crate) mod key_pair;
pub(crate) mod kind;
pub(crate) mod nat_gateway;
pub(crate) mod network_interfaces;
pub(crate) mod route_table;
pub(crate) mod rule;
pub(crate) mod security_group;
pub(crate) mod subnet;
pub(crate) mod vpc;
