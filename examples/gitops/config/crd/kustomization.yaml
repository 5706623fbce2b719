resources:
  - bases/gitops.example.com_configsources.yaml
