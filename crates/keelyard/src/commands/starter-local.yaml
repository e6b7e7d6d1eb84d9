# A real Kubernetes cluster on this Linux computer. `keelyard schema` describes every key.
apiVersion: keelyard/v1
name: dev
kubernetes: "1.34"

local:
  egress: true            # Set this to false to keep pods and image pulls from reaching outside the cluster.
  # To pull images through a mirror, add `registryMirrors: {docker.io: ["http://localhost:5000"]}`.

# Each pool is a group of identically configured nodes.
# Nodes need root, which keelyard gets through sudo. A cluster with no pools does not need root.
pools:
  system:
    size: 1
  # games:
  #   size: 2
  #   labels: {role: game}
  #   taints: ["dedicated=game:NoSchedule"]

# namespaces:
#   shop:
#     labels: {tier: web}
#     secrets:
#       db:
#         user: shop
#         password: {env: DB_PASSWORD}    # You can also write {file: db-password.txt}.

# manifests: [deploy/]    # List files or directories of Kubernetes objects.

# addons:
#   metrics-server: {}
