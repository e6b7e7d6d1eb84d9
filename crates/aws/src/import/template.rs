//! What a pool's nodes are launched from: their AMI, and the launch template.

use base64::prelude::{BASE64_STANDARD, Engine};
use keelyard_cloud::unless_empty;
use keelyard_redact::script_has_secret;
use keelyard_spec::eks::{AmiType, Family, Os};
use keelyard_spec::{Cluster, missing, overlay};
use serde_json::{Map, Value, json};

use super::Importer;
use super::observed::ObservedPool;
use crate::kinds::ec2::security_group::SecurityGroup;
use crate::kinds::pool::{
    BOTTLEROCKET_ROOT, DISK_SIZE, DISK_TYPE, Origin, TAGGED_BY_DEFAULT, TemplateVersion, device_in,
};
use crate::user_data::{self, JoinParams};

impl Importer<'_> {
    /// The pool's operating system, as far as it can be told if a launch template names the AMI.
    pub(super) fn family(&self, ObservedPool { group, parts, .. }: &ObservedPool) -> Family {
        let Some(template) = parts.template_version.as_ref().filter(|_| group.ami_type.is_none())
        else {
            return group.family();
        };
        let recorded =
            Family::ALL.into_iter().find(|it| template.hashes.get("os") == Some(&it.to_string()));
        let has = |device: &str, key: &str| {
            template.fields.contains_key(&format!("blockDevices.{device}.{key}"))
        };
        let is_for_windows =
            self.purpose_of(&group.role).is_some_and(|it| it.starts_with("windows-"))
                || String::from_utf8_lossy(&template.user_data).contains("<powershell>");
        let has_sizeless_root = has(BOTTLEROCKET_ROOT, "type") && !has(BOTTLEROCKET_ROOT, "size");
        match recorded {
            Some(family) => family,
            None if is_for_windows => Family::Windows,
            None if template.origin == Origin::Managed && has_sizeless_root => Family::Bottlerocket,
            None => Family::Custom,
        }
    }

    pub(super) fn launch_settings(&self, pool: &ObservedPool) -> Value {
        let mut settings = json!({"eks": self.image(pool)});
        let template = pool.parts.template_version.as_ref();
        let reason = self.reason_to_refer(pool);
        match (template.filter(|_| reason.is_none()), &pool.group.template) {
            (Some(template), _) => {
                for part in [
                    self.boot(pool, template),
                    self.disks(pool, template),
                    self.options(pool, template),
                ] {
                    overlay(&mut settings, part);
                }
            }
            (None, Some(named)) => {
                if let Some(reason) = reason {
                    self.note(format!(
                        "the launch template {} of the pool {} is only referred to, because {reason}",
                        named.id, pool.name
                    ));
                }
                let version = named.version.parse::<u32>().ok();
                settings["eks"]["launchTemplate"] = json!({"id": named.id, "version": version});
            }
            (None, None) => {}
        }
        if template.is_some_and(|it| it.origin == Origin::Foreign && it.ami_id.is_some()) {
            self.note(format!(
                "the pool {} has an AMI of its own, so an upgrade of the cluster leaves its nodes as they are until you name a newer AMI",
                pool.name
            ));
        }
        settings
    }

    fn image(&self, pool: &ObservedPool) -> Value {
        let (group, template) = (&pool.group, pool.parts.template_version.as_ref());
        let recorded = |key| template?.hashes.get(key);
        let Some(name) = group.ami_type.as_deref().or(recorded("amiType")) else {
            return json!({"os": Os::word_for(self.family(pool))});
        };
        let minor = if group.ami_type.is_some() {
            group.minor.map(|it| format!("1.{it}"))
        } else {
            recorded("kubernetes").map(str::to_owned)
        };
        // If only the launch template names the instance type, the AMI type is spelled out.
        let processor = self.live.instance_types.processor(&group.instance_types);
        let os = AmiType::new(name).and_then(|it| it.os_on(processor));
        json!({
            "os": os.filter(|it| Some(*it) != Os::word_for(Family::Al2023)),
            "amiType": os.is_none().then_some(name),
            "kubernetes": minor.filter(|it| *it != format!("1.{}", self.live.cluster.minor)),
        })
    }

    /// The settings that have given the user data, or else the user data itself.
    fn boot(&self, pool: &ObservedPool, template: &TemplateVersion) -> Value {
        let text = str::from_utf8(&template.user_data).ok();
        let is_looked_up = template.hashes.get("amiType").is_some();
        let join = template.ami_id.as_ref().and_then(|_| JoinParams::of(&self.live.cluster).ok());
        let max_pods = template.hashes.get("maxPods").and_then(|it| it.parse().ok());
        let readings =
            text.map(|it| user_data::readings(it, self.family(pool), max_pods, join.as_ref()));
        let is_right = |settings: &Value| {
            let mut file = self.head();
            file["pools"]["it"] = settings.clone();
            Cluster::of_settings(&file)
                .is_some_and(|file| file.pool("it").is_some_and(|it| template.hashes.are_of(it)))
        };
        let generated = readings
            .into_iter()
            .flatten()
            .find(|it| template.origin == Origin::Managed && is_right(it));
        let mut settings = match (generated, text) {
            (Some(mut settings), _) => {
                settings["eks"]["imageId"] =
                    json!(template.ami_id.as_ref().filter(|_| !is_looked_up));
                settings
            }
            (None, Some(""))
                if template.ami_id.is_none() && template.hashes.get("userData").is_none() =>
            {
                json!({"eks": {}})
            }
            (None, text) => {
                let encoded = || json!({"base64": BASE64_STANDARD.encode(&template.user_data)});
                json!({"eks": {"imageId": template.ami_id, "userData": text.map_or_else(encoded, Value::from)}})
            }
        };
        for key in ["beforeJoin", "afterJoin", "userData"] {
            let script = settings["eks"][key].as_str();
            if script.is_some_and(script_has_secret) {
                let source = format!("the launch template of the pool {}", pool.name);
                settings["eks"][key] =
                    missing::value(&source, "this text appears to hold a secret");
            }
        }
        settings
    }

    fn disks(&self, pool: &ObservedPool, template: &TemplateVersion) -> Value {
        let family = self.family(pool);
        let main = family.main_disk();
        let mut devices = Map::new();
        for (path, value) in &template.fields {
            let Some((device, key)) = device_in(path) else { continue };
            let is_root = family == Family::Bottlerocket && device == BOTTLEROCKET_ROOT;
            let has_own_size =
                is_root || template.fields.contains_key(&format!("blockDevices.{device}.snapshot"));
            let own_size = main.filter(|(main, _)| *main == device).map(|(_, size)| size);
            let is_default = match key {
                "size" => !has_own_size && *value == own_size.unwrap_or(DISK_SIZE),
                "type" => value == DISK_TYPE,
                "encrypted" | "deleteOnTermination" => *value == true,
                _ => false,
            };
            if !is_default {
                devices.entry(device).or_insert(json!({}))[key] = value.clone();
            } else if !is_root && own_size.is_none() {
                devices.entry(device).or_insert(json!({}));
            }
        }
        let is_plain = |device: &&str| {
            let keys = devices.get(*device).and_then(Value::as_object);
            keys.is_some_and(|it| it.keys().all(|key| key == "size" || key == "type"))
        };
        let disk =
            main.map(|(device, _)| device).filter(is_plain).and_then(|it| devices.shift_remove(it));
        json!({"disk": disk, "eks": {"blockDevices": devices}})
    }

    fn options(&self, pool: &ObservedPool, template: &TemplateVersion) -> Value {
        let mut eks = json!({});
        for (path, value) in template.fields.iter().filter(|(path, _)| device_in(path).is_none()) {
            *path.split('.').fold(&mut eks, |section, key| &mut section[key]) = value.clone();
        }
        let usual = keelyard_cloud::sorted(
            TAGGED_BY_DEFAULT.map(keelyard_spec::eks::TaggedResource::as_str),
        );
        let is_untagged = template.origin != Origin::Managed && eks["tagResources"] == json!([]);
        if is_untagged || eks["tagResources"] == json!(usual) {
            eks["tagResources"] = Value::Null;
        }
        let types = &self.live.instance_types;
        if pool.group.instance_types.iter().any(|it| types.lacks_ebs_optimization(it)) {
            eks["ebsOptimized"] = false.into();
        }
        if let Some(key) = eks["ssh"]["key"].as_str().and_then(|it| self.live.public_keys.get(it)) {
            // EC2 puts the key pair's name in place of the key's comment.
            let words: Vec<_> = key.split_whitespace().take(2).collect();
            eks["ssh"] = json!({"publicKey": words.join(" ")});
        }
        let own = self.live.security_group(&SecurityGroup::of_pool(&pool.name)).map(|it| &it.id);
        let (named, of_cluster) =
            (&template.security_groups, self.live.cluster.security_group.as_ref());
        let others: Vec<_> =
            named.iter().filter(|id| ![own, of_cluster].contains(&Some(id))).collect();
        if template.origin == Origin::Foreign {
            for id in &others {
                self.note(format!(
                    "the security group {id} is only referred to, so its rules are not in the file"
                ));
            }
        }
        eks["securityGroups"] = json!(unless_empty(others));
        eks["clusterSecurityGroup"] =
            (named.is_empty() || of_cluster.is_some_and(|it| named.contains(it))).into();
        json!({"eks": eks})
    }
}
