apiVersion: gitops.example.com/v1alpha1
kind: ConfigSource
metadata:
  name: example
spec:
  url: https://git.example.com/shop/settings.git
  branch: main
  folder: configmaps
  prune: true
