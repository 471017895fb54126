apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-controller-manager
spec:
  replicas: {{ .Values.controllerManager.replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/name: {{ .Release.Name }}-controller-manager
  template:
    metadata:
      labels:
        app.kubernetes.io/name: {{ .Release.Name }}-controller-manager
    spec:
      serviceAccountName: {{ .Release.Name }}-controller-manager
      containers:
        - name: manager
          image: {{ quote .Values.controllerManager.image }}
      {{- include "example.scheduling" (dict "root" $ "tolerations" .Values.controllerManager.tolerations) | nindent 6 }}
