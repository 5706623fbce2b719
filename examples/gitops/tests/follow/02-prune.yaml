# The cluster would put its ConfigMap back, but without this label.
apiVersion: v1
kind: ConfigMap
metadata:
  name: kube-root-ca.crt
  labels:
    original: "true"
---
apiVersion: gitops.example.com/v1alpha1
kind: ConfigSource
metadata:
  name: example
spec:
  prune: true
