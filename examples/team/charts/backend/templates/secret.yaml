apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-payments
data:
  token: {{ required "payments.token is required" .Values.payments.token | b64enc }}
