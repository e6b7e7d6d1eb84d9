# A GKE cluster with read-only access for one person, a Secret from Secret Manager, and a
# ServiceAccount whose pods can read Cloud Storage.
apiVersion: keelyard/v1
name: research
kubernetes: "1.35"
gke: {project: demo-project, location: us-west1, deletionProtection: true}
api: {public: true}

pools:
  main: {machine: e2-standard-4, size: 3}

access:
  analysts: {principals: ["user:analyst@example.com"], level: view}

namespaces:
  jobs:
    secrets:
      api:
        token: {gcpSecret: jobs-token}              # keelyard reads the secret's latest version.
    serviceAccounts:
      trainer:
        gke: {roles: [roles/storage.objectViewer]}
