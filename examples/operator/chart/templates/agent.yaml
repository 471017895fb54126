apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}-agent
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: {{ .Release.Name }}-agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: {{ .Release.Name }}-agent
    spec:
      containers:
        - name: agent
          image: {{ quote .Values.agent.image }}
      {{- include "example.scheduling" (dict "root" $ "tolerations" .Values.agent.pod.tolerations) | nindent 6 }}
