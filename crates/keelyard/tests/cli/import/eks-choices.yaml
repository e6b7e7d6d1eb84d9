# The parts of a random cluster file. Each line offers patches, of which a file takes one or none.
# `$name` stands for the id of something that exists in the account.
cluster:
  - [{tags: {team: games, Name: arena, kubernetes.io/role/elb: "1"}}, {tags: {cost center: "42"}}]
  - [{stack: main}, {eks: {clusterName: Arena_Prod}}]
  - - {eks: {zones: 3, nat: per-zone}, network: {nodes: 10.50.0.0/20}}
    - {eks: {zones: [us-east-1a, us-east-1c]}}
    - {eks: {vpc: {id: $vpc, privateSubnets: [$a, $c], publicSubnets: [$public]}}}
    - {eks: {vpc: {id: $vpc, privateSubnets: [$a], publicSubnets: [$public], controlPlaneSubnets: [$a, $c]}}}
  - [{network: {services: 192.168.0.0/20}}]
  - - {api: {public: true}}
    - {api: {allow: [1.2.3.0/24, 172.30.0.0/16]}}
    - {api: {allow: [0.0.0.0/0, 10.0.1.0/24]}}
    - {api: {public: false, allow: [1.2.3.4/32]}}
    - {api: {public: true, private: false}}
  - [{eks: {logs: [audit, controller-manager]}}, {eks: {logs: [api], logRetention: 0}}]
  - [{eks: {kmsKey: "arn:aws:kms:us-east-1:123456789012:key/1234abcd", deletionProtection: true}}]
  - [{eks: {role: {arn: $cluster-role}}}, {eks: {role: {policies: [$policy], permissionsBoundary: $policy}}}]
  - - {eks: {nodeRole: {arn: $node-role}}}
    - {eks: {nodeRole: {policies: [$policy], presets: [xray, ecr-push], cniPolicy: true}}}
  - - {eks: {admins: [$ops]}, access: {readers: {principals: [$dev], level: plan}}}
    - access:
        shop: {principals: [$dev, $ops], level: edit, namespaces: [default]}
        tools: {principals: [$dev], level: edit, namespaces: [kube-system]}
        all: {principals: [$ops], level: view, rbac: false}
  - - {addons: {vpc-cni: {prefixes: true, role: {identity: irsa}}}}
    - {addons: {vpc-cni: {useNodeRole: true, externalSnat: true}}}
    - {addons: {vpc-cni: {}}}
    - {eks: {selfManagedAddons: [vpc-cni, kube-proxy]}}
  - [{addons: {coredns: {values: {replicaCount: 3}}}}, {addons: {coredns: {pool: main}}}]
  - [{addons: {ebs-csi: {role: {policies: [$policy]}}}}, {addons: {ebs-csi: {useNodeRole: true}}}]
  - - addons:
        aws-efs-csi-driver: {serviceAccount: efs-csi-controller-sa, role: {presets: [efs]}}
        eks-metrics-server: {addonName: metrics-server}
    - {addons: {snapshot-controller: {}, eks-pod-identity-agent: {}}}
  - - {addons: {cluster-autoscaler: {}, fluent-bit: {logRetention: 7, role: {identity: irsa}}}}
    - {addons: {cloudwatch-metrics: {}, cluster-autoscaler: {role: {arn: $pod-role}}}}
  - - {pools: {games: {public: true, machine: m6i.2xlarge}}, addons: {agones: {}, ingress-nginx: {}}}
    - pools: {games: {public: true, machine: m6i.2xlarge}}
      addons:
        agones:
          pool: main
          gameServers: {pools: [games], ports: 7000-7029, allow: [1.2.0.0/16]}
          allocator: {balancer: none}
          ping: {balancer: none}
  - - namespaces:
        shop:
          serviceAccounts:
            web: {eks: {presets: [external-dns], inlinePolicy: {Statement: [{Effect: Allow, Action: "s3:*", Resource: "*"}]}}}
            api: {eks: {identity: irsa, policies: [$policy]}}
            job: {eks: {arn: $pod-role}}
            bare: {eks: {}}
  - - firewall:
        web: {ports: [80/tcp, 443/tcp, icmp], from: [10.0.0.0/8, "2001:db8::/32"], pools: [main]}
        hooks: {ports: [9443/tcp], from: [control-plane], pools: [main]}

pool:
  - [{size: 2}, {size: {min: 0, max: 4, initial: 1}}]
  - [{machine: [m6i.large, m5.large], capacity: spot}, {machine: t2.large, eks: {ebsOptimized: false}}, {machine: g4dn.xlarge}]
  - [{zones: [us-east-1a]}, {public: true}]
  - [{labels: {role: web}, taints: ["dedicated=web:NoSchedule", "spare:PreferNoSchedule"]}]
  - [{rollout: {maxUnavailable: 2}}, {rollout: {maxUnavailable: 25%}, eks: {repair: true}}]
  - [{eks: {tags: {team: web, Name: mine, tier: "1"}}}]
  - [{eks: {role: {cniPolicy: true}}}, {eks: {role: {policies: [$policy]}}}, {eks: {role: {arn: $other-node-role}}}]
  - - {disk: {size: 100, type: gp2}}
    - eks:
        blockDevices:
          /dev/sdf: {}
          /dev/sdg: {size: 50, iops: 4000, throughput: 200, encrypted: false, deleteOnTermination: false}
          /dev/sdh: {noDevice: true}
  - - {eks: {ssh: {key: ops, from: [10.0.0.0/8]}}}
    - {eks: {ssh: {publicKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIE5nzdwC1uBSyoJzALNdniPsiMJTmyFogWMhfBwJtndK}}}
  - - {eks: {metadata: {hopLimit: 2, requireTokens: false}, detailedMonitoring: true, tagResources: [instance]}}
    - {eks: {placement: {tenancy: dedicated}, tagResources: []}}
  - - {maxPods: 30, kubelet: {flags: {v: "4"}, config: {shutdownGracePeriod: 30s}}, eks: {beforeJoin: "echo 'é'\n"}}
    - {eks: {beforeJoin: "#!/bin/bash\necho one\necho two\n", imageId: $image}}
    - {maxPods: 20, eks: {os: bottlerocket, bottlerocket: {kubernetes: {log-level: 4}, motd: hello}}}
    - {eks: {os: bottlerocket, imageId: $image, userData: "[settings]\nmotd = \"hello\"\n"}}
    - {maxPods: 20, eks: {os: al2, beforeJoin: echo before, afterJoin: "echo after\n", bootstrapFlags: {use-max-pods: "false"}}}
    - {kubelet: {flags: {v: "2"}}, eks: {os: windows-2022-core, beforeJoin: "Write-Host 'it''s'\n", afterJoin: echo <b>}}
    - {disk: null, eks: {os: custom, imageId: $image, userData: {base64: /wAB}}}
    - {eks: {amiType: BOTTLEROCKET_x86_64_FIPS}}
