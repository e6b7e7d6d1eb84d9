//! User data for Windows, which is one block of PowerShell.

use base64::prelude::{BASE64_STANDARD, Engine};
use keelyard_spec::Pool;

use super::flags::{bootstrap_flags, kubelet_flags};
use super::join::JoinParams;

/// Windows leaves a new volume without a file system.
const FORMAT_DISKS: &str = "Get-Disk | Where-Object PartitionStyle -eq RAW | Initialize-Disk -PartitionStyle GPT -PassThru | \
    New-Partition -UseMaximumSize -AssignDriveLetter | Format-Volume -FileSystem NTFS -Confirm:$false";

/// The text before a script whose errors are caught.
pub(super) const GUARDED: &str = "try { . ([ScriptBlock]::Create(";
/// The text before the base64 of an encoded string.
pub(super) const DECODED: &str = "([Text.Encoding]::UTF8.GetString([Convert]::FromBase64String('";

pub(super) fn script(pool: &Pool, join: Option<&JoinParams>) -> String {
    let template = &pool.eks.template;
    let main = pool.eks.family().main_disk().map(|(device, _)| device);
    let has_more_disks = template.block_devices.keys().any(|device| Some(device.as_str()) != main);
    let lines = [
        template.boot.before_join.as_ref().map(|script| guarded(script)),
        has_more_disks.then(|| FORMAT_DISKS.to_owned()),
        join.map(|join| bootstrap(pool, join)),
        template.boot.after_join.as_ref().map(|script| guarded(script)),
    ];
    let body: String = lines.into_iter().flatten().map(|line| line + "\n").collect();
    if body.is_empty() { body } else { format!("<powershell>\n{body}</powershell>\n") }
}

fn bootstrap(pool: &Pool, join: &JoinParams) -> String {
    let mut flags = vec![
        ("EKSClusterName", join.cluster.clone()),
        ("APIServerEndpoint", join.url.clone()),
        ("Base64ClusterCA", join.ca.clone()),
        ("DNSClusterIP", join.dns().to_string()),
        ("ServiceCIDR", join.services.to_string()),
        ("KubeletExtraArgs", kubelet_flags(pool, Some(join)).join(" ")),
    ];
    flags.retain(|(_, value)| !value.is_empty());
    let flags: Vec<_> = bootstrap_flags(pool, flags)
        .iter()
        .map(|(name, value)| format!("-{name} {}", literal(value)))
        .collect();
    format!(
        r#"& "$env:ProgramFiles\Amazon\EKS\Start-EKSBootstrap.ps1" {} 3>&1 4>&1 5>&1 6>&1"#,
        flags.join(" ")
    )
}

/// Wraps `script` so that an error in it is logged, and the boot goes on.
fn guarded(script: &str) -> String {
    format!("{GUARDED}{})) }} catch {{ Write-Host ($_ | Out-String) }}", literal(script))
}

/// A PowerShell expression whose value is `text`. The launch agent finds XML tags even inside
/// strings, and PowerShell treats curly quotes as quotes, so text with a tag or a non-ASCII
/// character is encoded.
fn literal(text: &str) -> String {
    let has_tag = text
        .split('<')
        .skip(1)
        .any(|rest| rest.starts_with(|c: char| c == '/' || c.is_ascii_alphabetic()));
    if text.is_ascii() && !has_tag {
        return format!("'{}'", text.replace('\'', "''"));
    }
    format!("{DECODED}{}')))", BASE64_STANDARD.encode(text))
}
