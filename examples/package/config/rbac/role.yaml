apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: manager-role
rules:
  - apiGroups: [web.example.com]
    resources: [sites]
    verbs: [get, list, watch, update]
  - apiGroups: [web.example.com]
    resources: [sites/status]
    verbs: [get, update, patch]
  # The keg's record is a ConfigMap, and Helm keeps its own in Secrets.
  - apiGroups: [""]
    resources: [configmaps, secrets, services]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
