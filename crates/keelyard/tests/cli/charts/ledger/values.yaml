replicas: 1
# If this is empty, the PVCs get the cluster's default class.
storageClass: ""
spreadOverZones: false
nodeSelector: {}
