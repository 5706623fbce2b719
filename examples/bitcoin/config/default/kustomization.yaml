namespace: bitcoin-operator-system
namePrefix: bitcoin-operator-
resources:
  - ../crd
  - ../rbac
  - ../manager
