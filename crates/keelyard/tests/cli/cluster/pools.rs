//! Changes to pools that are running workloads.

use crate::support::HEAD;
use crate::support::eventually;
use crate::support::sandbox::{BUSYBOX, Sandbox};

fn deployment_with_pdb() -> String {
    format!(
        "apiVersion: apps/v1
kind: Deployment
metadata: {{name: match}}
spec:
  selector: {{matchLabels: {{app: match}}}}
  template:
    metadata: {{labels: {{app: match}}}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{{name: match, image: '{BUSYBOX}', command: [sleep, '9999']}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{name: keep-playing}}
spec: {{selector: {{matchLabels: {{app: match}}}}, maxUnavailable: 0}}
"
    )
}

#[test]
fn a_replacement_waits_for_pdbs_and_can_be_reverted() {
    let pool = "pools:\n  work:\n    maxPods: 30\n    rollout: {drainTimeout: 2s}\n";
    let sandbox = Sandbox::new(&format!("{HEAD}{pool}"));
    sandbox.apply();
    sandbox.load_busybox();
    sandbox.write("match.yaml", deployment_with_pdb());
    sandbox.kubectl("apply --filename match.yaml").ok();
    sandbox
        .kubectl("wait --for=jsonpath={.status.currentHealthy}=1 pdb/keep-playing --timeout=3m")
        .ok();
    let pod = || sandbox.get("pods", "{.items[*].metadata.name} {.items[*].spec.nodeName}");
    let playing = pod();

    sandbox.edit("keelyard.yaml", "30", "40");
    assert_eq!(sandbox.plan(), ["replace pool work; maxPods: 30 -> 40"]);
    sandbox.keelyard("apply --yes --cloud-only").exits(1, "add `--no-drain`");
    sandbox.keelyard("apply --yes").exits(5, "keep-playing");
    assert_eq!(sandbox.node_names(), "work-1-0 work-2-0");
    assert_eq!(sandbox.get("node work-1-0", "{.spec.unschedulable}"), "true");

    sandbox.edit("keelyard.yaml", "40", "30");
    assert_eq!(
        sandbox.plan(),
        ["update pool work; nodes.work-1-0: cordoned -> ready", "delete pool work"]
    );
    sandbox.apply();
    assert_eq!(sandbox.node_names(), "work-1-0");
    assert_eq!(sandbox.get("node work-1-0", "{.spec.unschedulable}"), "");
    assert_eq!(pod(), playing);

    sandbox.edit("keelyard.yaml", "30", "40");
    sandbox.keelyard("apply --yes").exits(5, "keep-playing");
    sandbox.kubectl(r#"patch pdb keep-playing -p '{"spec": {"maxUnavailable": 1}}'"#).ok();
    sandbox.edit("keelyard.yaml", "2s", "3m");
    sandbox.apply();
    assert_eq!(sandbox.node_names(), "work-2-0");
    eventually("the pod has moved", || pod().ends_with(" work-2-0"));

    sandbox.kubectl(r#"patch pdb keep-playing -p '{"spec": {"maxUnavailable": 0}}'"#).ok();
    sandbox.await_pods("default");
    sandbox.write("keelyard.yaml", HEAD);
    assert_eq!(
        sandbox.plan(),
        [
            "delete storage-class keelyard-local",
            "delete controller keelyard-controller",
            "delete pool work",
            "delete network dev"
        ]
    );
    sandbox.keelyard("apply --yes --no-drain --allow-outage").exits(0, "0 nodes");
    assert_eq!(sandbox.node_names(), "");
}

#[test]
fn kubelet_settings_arrive_and_bad_ones_leave_the_old_nodes_alone() {
    let kubelet = "{flags: {provider-id: 'a b; $(c)'}, config: {podPidsLimit: 321}}";
    let sandbox = Sandbox::new(&format!("{HEAD}pools: {{work: {{kubelet: {kubelet}}}}}"));
    sandbox.apply();
    let config = sandbox.kubectl("get --raw /api/v1/nodes/work-1-0/proxy/configz").json();
    assert_eq!(config["kubeletconfig"]["podPidsLimit"], 321);
    assert_eq!(config["kubeletconfig"]["providerID"], "a b; $(c)");
    let first = sandbox.process("nodes/work-1-0/kubelet");

    // Only the node can find out that this file does not exist.
    sandbox.edit("keelyard.yaml", "provider-id", "client-ca-file");
    sandbox.keelyard("apply --yes").exits(1, "unable to load client CA file");
    sandbox.keelyard("apply --yes").exits(1, "unable to load client CA file");
    assert_eq!(sandbox.get("node work-1-0", "{.spec.unschedulable}"), "");
    sandbox.edit("keelyard.yaml", "client-ca-file", "provider-id");
    sandbox.apply();
    assert_eq!(sandbox.node_names(), "work-1-0");
    assert_eq!(sandbox.process("nodes/work-1-0/kubelet"), first);
}

#[test]
fn size_labels_and_taints_change_in_place() {
    let file = |pool: &str| format!("{HEAD}pools: {{work: {pool}}}");
    let sandbox =
        Sandbox::new(&file("{labels: {a: 1, b: true}, taints: ['x=1:NoSchedule', 'y:NoExecute']}"));
    sandbox.apply();
    let first = sandbox.process("nodes/work-1-0/kubelet");
    sandbox.kubectl("label node work-1-0 a=edited theirs=kept --overwrite").ok();
    sandbox.kubectl("taint node work-1-0 y:NoExecute- theirs=kept:NoSchedule").ok();
    sandbox.kubectl("cordon work-1-0").ok();
    assert_eq!(
        sandbox.plan(),
        [
            "update pool work; labels.a: edited -> 1; taints: x=1:NoSchedule -> x=1:NoSchedule, y:NoExecute"
        ]
    );

    sandbox.write("keelyard.yaml", file("{size: 2, labels: {a: 2}, taints: ['x=2:NoSchedule']}"));
    sandbox.apply();
    let labels = "{range .items[*]}{.metadata.labels.a},{.metadata.labels.b},{.metadata.labels.theirs} {end}";
    assert_eq!(sandbox.get("nodes", labels), "2,,kept 2,, ");
    let taints = sandbox.get("node work-1-0", "{range .spec.taints[*]}{.key}={.value} {end}");
    let mut taints: Vec<_> =
        taints.split_whitespace().filter(|it| !it.starts_with("node.")).collect();
    taints.sort_unstable();
    assert_eq!(taints, ["theirs=kept", "x=2"]);
    assert_eq!(sandbox.get("node work-1-0", "{.spec.unschedulable}"), "true");

    sandbox.edit("keelyard.yaml", "size: 2", "size: 1");
    assert!(sandbox.apply().contains("removes nodes"));
    assert_eq!(sandbox.node_names(), "work-1-0");
    assert_eq!(sandbox.process("nodes/work-1-1/kubelet"), None);
    assert_eq!(sandbox.process("nodes/work-1-0/kubelet"), first);
}

#[test]
fn images_are_found_by_the_names_that_pods_use() {
    let sandbox = Sandbox::new(&format!("{HEAD}pools: {{work: {{}}}}"));
    sandbox.pack_busybox("tiny:1");
    sandbox.apply();
    sandbox.keelyard("load-image missing.tar").exits(1, "missing.tar");
    sandbox.shell("cp busybox.tar hollow.tar; tar --delete -f hollow.tar blobs");
    sandbox.keelyard("load-image hollow.tar").exits(1, "work-1-0 cannot import the archive");

    // This is the format that Docker saves before version 25.
    sandbox.shell(
        r#"mkdir old; tar -xf busybox.tar -C old; cd old; rm index.json oci-layout
           layer=$(ls -S blobs/sha256/* | head -1); config=$(grep -l diff_ids blobs/sha256/*)
           echo "[{\"Config\": \"$config\", \"Layers\": [\"$layer\"], \"RepoTags\": [\"old:1\"]}]" >manifest.json
           tar -cf ../old.tar ."#,
    );
    for (archive, name) in [("busybox", "tiny"), ("busybox", "tiny"), ("old", "old")] {
        let loaded = format!("docker.io/library/{name}:1 onto 1 node");
        sandbox.keelyard(&format!("load-image {archive}.tar")).exits(0, &loaded);
    }
    assert_eq!(sandbox.shell("ls state/local/dev/images/*.tar | wc -l"), "2\n");
    for name in ["tiny", "old"] {
        sandbox
            .kubectl(&format!(
                "run {name} --image={name}:1 --image-pull-policy=Never -- sleep 9999"
            ))
            .ok();
    }
    sandbox.await_pods("default");
}
