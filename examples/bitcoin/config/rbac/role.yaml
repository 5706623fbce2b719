apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: manager-role
rules:
  - apiGroups: [bitcoin.example.com]
    resources: [bitcoinnodes, blockexplorers]
    verbs: [get, list, watch]
  - apiGroups: [bitcoin.example.com]
    resources: [bitcoinnodes/status, blockexplorers/status]
    verbs: [get, update, patch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, create, update, patch]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
