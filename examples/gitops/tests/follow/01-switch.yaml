apiVersion: gitops.example.com/v1alpha1
kind: ConfigSource
metadata:
  name: example
spec:
  branch: next
