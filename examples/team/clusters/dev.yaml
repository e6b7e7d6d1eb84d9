extends: ../base.yaml
name: dev
eks: {region: us-east-1, account: "123456789012"}
api: {public: true}

# Maps merge by key, so each pool keeps its other settings. A single value or a list replaces.
pools:
  system: {size: 2}
  games:
    size: {max: 1}

addons:
  cluster-autoscaler: !reset          # This cluster goes without an add-on that base.yaml has.
