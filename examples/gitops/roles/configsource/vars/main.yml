# The cluster puts these into every namespace. Git may neither replace nor prune them.
made_by_the_cluster:
  - kube-root-ca.crt
  - openshift-service-ca.crt
  - istio-ca-root-cert
