namespace: gitops-operator-system
namePrefix: gitops-operator-
resources:
  - ../crd
  - ../rbac
  - ../manager
