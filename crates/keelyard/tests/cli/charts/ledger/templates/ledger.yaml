apiVersion: apps/v1
kind: StatefulSet
metadata: {name: {{ .Release.Name }}}
spec:
  replicas: {{ .Values.replicas }}
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: {{ .Release.Name }}}}
  template:
    metadata: {labels: {app: {{ .Release.Name }}}}
    spec:
      securityContext: {runAsUser: 1000, fsGroup: 2000}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      {{- if .Values.spreadOverZones }}
      topologySpreadConstraints:
      - topologyKey: topology.kubernetes.io/zone
        maxSkew: 1
        minDomains: {{ .Values.replicas }}
        whenUnsatisfiable: DoNotSchedule
        labelSelector: {matchLabels: {app: {{ .Release.Name }}}}
      {{- end }}
      containers:
      - name: ledger
        image: keelyard.invalid/busybox:1
        # A request for /cgi-bin/write?TEXT stores the text, and one for /entry returns it.
        command:
        - sh
        - -ec
        - |
          mkdir -p /data/cgi-bin
          printf '#!/bin/sh\necho "$QUERY_STRING" >/data/entry; echo; echo stored\n' >/data/cgi-bin/write
          chmod +x /data/cgi-bin/write
          trap 'echo clean >>/data/shutdowns; exit' TERM
          httpd -f -p 8080 -h /data &
          wait
        readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
        volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
  - metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce]
      resources: {requests: {storage: 1Gi}}
      {{- with .Values.storageClass }}
      storageClassName: {{ . }}
      {{- end }}
---
apiVersion: v1
kind: Service
metadata: {name: {{ .Release.Name }}}
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  selector: {app: {{ .Release.Name }}}
  ports: [{port: 80, targetPort: 8080}]
