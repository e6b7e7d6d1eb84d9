//! Looks up each IAM role and user in `eks.admins` and `access`.

use anyhow::anyhow;
use futures::future::join_all;
use keelyard_cloud::account::not_checked;
use keelyard_engine::Result;
use keelyard_spec::{Diagnostic, rules};

use super::Creation;
use crate::errors::{IfFound, WithAction};

pub(super) async fn findings(creation: Creation<'_>) -> Vec<Diagnostic> {
    let principals = creation.file.eks_principals();
    let each = principals.iter().map(async |admin| {
        let unknown = Diagnostic::error(
            rules::UNKNOWN_PRINCIPAL,
            admin.span,
            format!("{admin} does not exist"),
        );
        match with_same_name(creation, admin.as_str()).await {
            Ok(Some(arn)) if arn == admin.as_str() => None,
            Ok(Some(arn)) => Some(unknown.help(format!("did you mean {arn}?"))),
            Ok(None) => Some(unknown.help("correct the ARN, or create the role or user first")),
            Err(failure) => {
                Some(not_checked("whether this principal exists", failure.into_error(), admin.span))
            }
        }
    });
    join_all(each).await.into_iter().flatten().collect()
}

/// The ARN of the role or user that has the name in `arn`, whatever its path.
async fn with_same_name(creation: Creation<'_>, arn: &str) -> Result<Option<String>> {
    let Some(resource) = arn.strip_prefix(&creation.arn("iam", "")) else {
        return Err(anyhow!("it is not in the account {}", creation.account_id).into());
    };
    let (iam, name) = (&creation.account.iam, resource.rsplit('/').next().unwrap_or_default());
    Ok(match resource.split_once('/') {
        Some(("role", _)) => {
            let reply = iam.get_role().role_name(name).send().await.action("iam:GetRole");
            reply.if_found()?.and_then(|it| it.role).map(|it| it.arn)
        }
        Some(("user", _)) => {
            let reply = iam.get_user().user_name(name).send().await.action("iam:GetUser");
            reply.if_found()?.and_then(|it| it.user).map(|it| it.arn)
        }
        _ => Some(arn.to_owned()),
    })
}
