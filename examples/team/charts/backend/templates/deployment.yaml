apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
    spec:
      # keelyard creates this ServiceAccount and its IAM role before it installs the chart.
      serviceAccountName: backend
      containers:
        - name: backend
          image: {{ .Values.image | quote }}
          command: [httpd, -f, -p, "8080"]
          env:
            - {name: VPC_ID, value: {{ .Values.vpcId | quote }}}
            - {name: ROLE_ARN, value: {{ .Values.roleArn | quote }}}
            - name: DB_PASSWORD
              valueFrom:
                secretKeyRef: {name: db, key: password}
            - name: PAYMENTS_TOKEN
              valueFrom:
                secretKeyRef: {name: {{ .Release.Name }}-payments, key: token}
