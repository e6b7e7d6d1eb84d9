image: busybox:1
replicas: 1
vpcId: ""
roleArn: ""
payments:
  token: ""
