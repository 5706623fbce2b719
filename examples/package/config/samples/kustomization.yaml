resources:
  - web_v1alpha1_site.yaml
