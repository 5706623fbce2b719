namespace: memcached-operator-system
namePrefix: memcached-operator-
resources:
  - ../crd
  - ../rbac
  - ../manager
