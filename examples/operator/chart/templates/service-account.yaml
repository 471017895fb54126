apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}-controller-manager
{{- range list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}Binding
metadata:
  name: {{ $.Release.Name }}-manager-role
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ . }}
  name: {{ $.Release.Name }}-manager-role
subjects:
  - kind: ServiceAccount
    name: {{ $.Release.Name }}-controller-manager
    namespace: {{ quote $.Release.Namespace }}
{{- end }}
