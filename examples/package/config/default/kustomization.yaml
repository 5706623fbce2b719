namespace: site-operator-system
namePrefix: site-operator-
resources:
  - ../crd
  - ../rbac
  - ../manager
