resources:
  - gitops_v1alpha1_configsource.yaml
