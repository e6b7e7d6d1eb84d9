//! `import eksctl`, from the environment to a running cluster.

use crate::eks::SMALL;
use crate::support::aws::OnAws;

const CONFIG: &str = "
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata:
  name: ${CLUSTER}
  region: ${REGION}
  version: '1.34'
iam: {withOIDC: true}
managedNodeGroups:
  - {name: web, instanceType: m6i.large, desiredCapacity: 3}
karpenter: {version: 1.2.0}
";

#[test]
fn a_config_file_becomes_a_cluster() {
    let project = OnAws::new(SMALL);
    project.write("cluster.yaml", CONFIG);
    let mut command = project.keelyard_command("import eksctl cluster.yaml --var REGION=us-east-1");
    let ran = project.run(command.env("CLUSTER", "dev"));
    let unsupported = "cluster.yaml:11: `karpenter` is not imported";
    assert!(
        ran.stderr.contains(unsupported) && ran.stderr.contains("import eks`"),
        "{}",
        ran.stderr
    );
    project.write("keelyard.yaml", ran.ok());
    project.apply();
    assert_eq!(project.group("web-1")["scalingConfig"]["desiredSize"], 3);
    assert_eq!(project.template("web-1")["BlockDeviceMappings"][0]["Ebs"]["VolumeSize"], "80");
}
