# The settings that all of a game studio's clusters share. This file describes no cluster by itself.
# Each file in clusters/ extends it. docs/teams.md explains the layout.
apiVersion: keelyard/v1
kubernetes: "1.35"
tags: {team: games}

# keelyard ignores a top-level key that starts with `x-`, so such a key can hold a YAML anchor.
x-workers: &workers
  machine: m6i.large
  disk: {size: 80}

pools:
  system: {<<: *workers, size: {min: 2, max: 4}}
  games:
    <<: *workers
    size: {min: 1, max: 10}
    public: true

access:
  deploy:
    principals: ["arn:aws:iam::123456789012:role/deploy"]
    level: admin
  developers:
    principals: ["arn:aws:iam::123456789012:role/developer"]
    level: edit
    namespaces: [shop]
  ci:
    principals: ["arn:aws:iam::123456789012:role/pull-requests"]
    level: plan                       # This level can run `keelyard plan`, and change nothing.

namespaces:
  shop:
    secrets:
      db:
        # The secret shop/db in Secrets Manager is a JSON object, and `key` picks one of its members.
        password: {awsSecret: shop/db, key: password}
    serviceAccounts:
      backend:
        eks:
          inlinePolicy:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: ["s3:GetObject"], Resource: "arn:aws:s3:::shop-assets/*"}
  dns:
    serviceAccounts:
      external-dns:
        eks: {presets: [external-dns]}

addons:
  cluster-autoscaler: {}
  agones: {pool: system}

charts:
  backend:
    chart: charts/backend             # A path is relative to the file that states it.
    namespace: shop
    values: {replicas: 2}
    valuesFrom:
      vpcId: {output: vpc}
      roleArn: {output: serviceAccounts.shop/backend.roleArn}
      payments.token: {env: PAYMENTS_TOKEN}
