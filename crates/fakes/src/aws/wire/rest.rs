//! Decodes EKS's REST requests, whose members are spread over path, query and body.

use hyper::http::request::Parts;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::aws::members::push;

/// Each line has a method, a path and an operation. A path segment that starts with a colon names a
/// member.
const ROUTES: &str = "
    GET    /addons/configuration-schemas DescribeAddonConfiguration
    GET    /addons/supported-versions DescribeAddonVersions
    GET    /cluster-versions DescribeClusterVersions
    GET    /clusters ListClusters
    POST   /clusters CreateCluster
    GET    /clusters/:name DescribeCluster
    DELETE /clusters/:name DeleteCluster
    POST   /clusters/:name/update-config UpdateClusterConfig
    GET    /clusters/:name/updates ListUpdates
    POST   /clusters/:name/updates UpdateClusterVersion
    GET    /clusters/:name/updates/:updateId DescribeUpdate
    POST   /clusters/:clusterName/encryption-config/associate AssociateEncryptionConfig
    GET    /clusters/:clusterName/identity-provider-configs ListIdentityProviderConfigs
    POST   /clusters/:clusterName/identity-provider-configs/associate AssociateIdentityProviderConfig
    POST   /clusters/:clusterName/insights ListInsights
    GET    /clusters/:clusterName/node-groups ListNodegroups
    POST   /clusters/:clusterName/node-groups CreateNodegroup
    GET    /clusters/:clusterName/node-groups/:nodegroupName DescribeNodegroup
    DELETE /clusters/:clusterName/node-groups/:nodegroupName DeleteNodegroup
    POST   /clusters/:clusterName/node-groups/:nodegroupName/update-config UpdateNodegroupConfig
    POST   /clusters/:clusterName/node-groups/:nodegroupName/update-version UpdateNodegroupVersion
    GET    /clusters/:clusterName/access-entries ListAccessEntries
    POST   /clusters/:clusterName/access-entries CreateAccessEntry
    GET    /clusters/:clusterName/access-entries/:principalArn DescribeAccessEntry
    POST   /clusters/:clusterName/access-entries/:principalArn UpdateAccessEntry
    DELETE /clusters/:clusterName/access-entries/:principalArn DeleteAccessEntry
    GET    /clusters/:clusterName/access-entries/:principalArn/access-policies ListAssociatedAccessPolicies
    POST   /clusters/:clusterName/access-entries/:principalArn/access-policies AssociateAccessPolicy
    DELETE /clusters/:clusterName/access-entries/:principalArn/access-policies/:policyArn DisassociateAccessPolicy
    GET    /clusters/:clusterName/fargate-profiles ListFargateProfiles
    POST   /clusters/:clusterName/fargate-profiles CreateFargateProfile
    GET    /clusters/:clusterName/fargate-profiles/:fargateProfileName DescribeFargateProfile
    DELETE /clusters/:clusterName/fargate-profiles/:fargateProfileName DeleteFargateProfile
    GET    /clusters/:clusterName/addons ListAddons
    POST   /clusters/:clusterName/addons CreateAddon
    GET    /clusters/:clusterName/addons/:addonName DescribeAddon
    DELETE /clusters/:clusterName/addons/:addonName DeleteAddon
    POST   /clusters/:clusterName/addons/:addonName/update UpdateAddon
    GET    /clusters/:clusterName/pod-identity-associations ListPodIdentityAssociations
    POST   /clusters/:clusterName/pod-identity-associations CreatePodIdentityAssociation
    GET    /clusters/:clusterName/pod-identity-associations/:associationId DescribePodIdentityAssociation
    POST   /clusters/:clusterName/pod-identity-associations/:associationId UpdatePodIdentityAssociation
    DELETE /clusters/:clusterName/pod-identity-associations/:associationId DeletePodIdentityAssociation
    GET    /tags/:resourceArn ListTagsForResource
    POST   /tags/:resourceArn TagResource
    DELETE /tags/:resourceArn UntagResource";

const LISTS_IN_QUERIES: [&str; 6] =
    ["clusterVersions", "include", "owners", "publishers", "tagKeys", "types"];

/// Returns the operation and its parameters. For an unknown route, the operation is the method and
/// path, so that the error message quotes them.
pub(super) fn decode(head: &Parts, mut params: Value) -> (String, Value) {
    let (method, path) = (head.method.as_str(), head.uri.path());
    let Some((pattern, operation)) = route(method, path) else {
        return (format!("{method} {path}"), params);
    };
    for (expected, segment) in pattern.split('/').zip(path.split('/')) {
        if let Some(member) = expected.strip_prefix(':') {
            params[member] = percent_decode_str(segment).decode_utf8_lossy().into();
        }
    }
    for (name, value) in form_urlencoded::parse(super::query_string(head)) {
        if LISTS_IN_QUERIES.contains(&&*name) {
            push(&mut params[&*name], value.into());
        } else {
            params[&*name] = value.into();
        }
    }
    (operation.to_owned(), params)
}

fn route(method: &str, path: &str) -> Option<(&'static str, &'static str)> {
    ROUTES.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        let (verb, pattern, operation) = (words.next()?, words.next()?, words.next()?);
        (verb == method && fits(pattern, path)).then_some((pattern, operation))
    })
}

fn fits(pattern: &str, path: &str) -> bool {
    pattern.split('/').count() == path.split('/').count()
        && (pattern.split('/').zip(path.split('/')))
            .all(|(expected, segment)| expected.starts_with(':') || expected == segment)
}
