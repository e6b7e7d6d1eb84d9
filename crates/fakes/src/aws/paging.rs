//! Paginates the list in a response.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde_json::Value;

use super::cloud::Cloud;
use super::fault::{Fault, Reply, ensure};
use super::members::Members;

/// The items still to be returned, by pagination token. A token that held an offset would skip
/// items when earlier ones are deleted.
pub(super) type RemainingItems = BTreeMap<String, Vec<Value>>;

struct Pagination {
    token_in: &'static str,
    token_out: &'static str,
    limit: &'static str,
    allowed: RangeInclusive<usize>,
    default: usize,
}

fn pagination(action: &str, params: &Value) -> Option<Pagination> {
    let (service, operation) = action.split_once(':')?;
    let pagination = |token_in, token_out, limit, allowed, default| {
        Some(Pagination { token_in, token_out, limit, allowed, default })
    };
    let ec2 =
        |allowed, default| pagination("NextToken", "NextToken", "MaxResults", allowed, default);
    let (describes, lists) = (operation.starts_with("Describe"), operation.starts_with("List"));
    match (service, operation) {
        (
            "ec2",
            "DescribeAddresses"
            | "DescribeAvailabilityZones"
            | "DescribeKeyPairs"
            | "DescribeVpcAttribute",
        )
        | ("autoscaling", "DescribeLifecycleHooks")
        | ("eks", "ListTagsForResource")
        | ("iam", "ListOpenIDConnectProviders") => None,
        ("ec2", "DescribeLaunchTemplates" | "DescribeLaunchTemplateVersions") => ec2(1..=200, 200),
        ("ec2", "DescribeInstanceTypes") => ec2(5..=100, 100),
        ("ec2", "DescribeRouteTables") => ec2(5..=100, usize::MAX),
        ("ec2", _) if describes && !names_ids(params) => ec2(5..=1000, usize::MAX),
        ("eks", _)
            if lists
                || matches!(operation, "DescribeAddonVersions" | "DescribeClusterVersions") =>
        {
            pagination("nextToken", "nextToken", "maxResults", 1..=100, 100)
        }
        ("iam", _) if lists => pagination("Marker", "Marker", "MaxItems", 1..=1000, 100),
        ("autoscaling", _) if describes => {
            pagination("NextToken", "NextToken", "MaxRecords", 1..=100, 50)
        }
        ("ssm", "GetParametersByPath") => {
            pagination("NextToken", "NextToken", "MaxResults", 1..=10, 10)
        }
        ("logs", "DescribeLogGroups") => pagination("nextToken", "nextToken", "limit", 1..=50, 50),
        (_, "DescribeLoadBalancers" | "DescribeTargetGroups") => {
            pagination("Marker", "NextMarker", "PageSize", 1..=400, 400)
        }
        _ => None,
    }
}

/// EC2 does not paginate a request for specific ids.
fn names_ids(params: &Value) -> bool {
    params.as_object().is_some_and(|members| members.keys().any(|name| name.ends_with("Ids")))
}

pub(super) fn paginate(
    cloud: &mut Cloud,
    action: &str,
    params: &Value,
    mut result: Value,
) -> Reply {
    if !cloud.is_client() {
        return Ok(result);
    }
    ensure!(
        !(action.starts_with("ec2:") && names_ids(params) && params.has("MaxResults")),
        Fault::client(
            "InvalidParameterCombination",
            "A list of ids cannot be used with the parameter maxResults"
        )
    );
    let Some(pagination) = pagination(action, params) else { return Ok(result) };
    let size =
        page_size(&pagination, params)?.min(cloud.options.page_size.unwrap_or(usize::MAX)).max(1);
    let list = result
        .as_object_mut()
        .and_then(|members| members.values_mut().find_map(Value::as_array_mut));
    let Some(items) = list else { return Ok(result) };

    if let Some(token) = params.optional(pagination.token_in) {
        let remainder = cloud.remaining_items.get(token);
        items.clone_from(
            remainder.ok_or_else(|| Fault::invalid(format!("The token '{token}' is invalid")))?,
        );
    }
    let remainder = items.split_off(size.min(items.len()));
    if action.starts_with("iam:") {
        result["IsTruncated"] = (!remainder.is_empty()).into();
    }
    if !remainder.is_empty() {
        let token = cloud.new_id("page");
        result[pagination.token_out] = token.as_str().into();
        cloud.remaining_items.insert(token, remainder);
    }
    Ok(result)
}

fn page_size(pagination: &Pagination, params: &Value) -> Result<usize, Fault> {
    let Some(limit) = params.number(pagination.limit) else { return Ok(pagination.default) };
    usize::try_from(limit).ok().filter(|limit| pagination.allowed.contains(limit)).ok_or_else(
        || {
            let (min, max) = (pagination.allowed.start(), pagination.allowed.end());
            Fault::invalid(format!(
                "Value ( {limit} ) for parameter {} must be from {min} to {max}",
                pagination.limit
            ))
        },
    )
}
