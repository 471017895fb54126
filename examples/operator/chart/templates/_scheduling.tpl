{{/* A pod's scheduling fields. Takes the root context and the pod's own tolerations. */}}
{{- define "example.scheduling" -}}
{{- with .root.Values.nodeSelector -}}
nodeSelector:
  {{- toYaml . | nindent 2 }}
{{ end -}}
tolerations:
  - key: components.gke.io/gke-managed-components
    operator: Exists
  {{- range .tolerations }}
  {{- if kindIs "string" . }}
  - key: {{ quote . }}
    operator: Exists
  {{- else }}
  {{- toYaml (list .) | nindent 2 }}
  {{- end }}
  {{- end }}
{{- end }}
