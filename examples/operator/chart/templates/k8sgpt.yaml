apiVersion: core.k8sgpt.ai/v1alpha1
kind: K8sGPT
metadata:
  name: {{ .Release.Name }}
spec:
  noCache: true
  {{- with .Values.nodeSelector }}
  nodeSelector:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- with .Values.k8sgpt.tolerations }}
  tolerations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
