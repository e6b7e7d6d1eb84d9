{{- $services := dict }}
{{- with .Values.agones }}
{{- $services = dict "agones-allocator" .allocator.service "agones-ping-http-service" .ping.http "agones-ping-udp-service" .ping.udp }}
{{- end }}
{{- range $name, $service := $services }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  annotations: {{ $service.annotations | default dict | toJson }}
spec:
  type: {{ $service.serviceType }}
  {{- with $.Values.balancerClass }}
  loadBalancerClass: {{ . }}
  {{- end }}
  ports: [{port: 443}]
{{- end }}
