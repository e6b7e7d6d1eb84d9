extends: ../base.yaml
name: prod
eks: {region: us-west-2, account: "123456789012", nat: per-zone, deletionProtection: true}
api: {public: true}

pools:
  games: {size: {min: 4, max: 200}}
