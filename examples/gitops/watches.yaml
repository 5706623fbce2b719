- group: gitops.example.com
  version: v1alpha1
  kind: ConfigSource
  role: configsource
  # How often the branch is fetched.
  reconcilePeriod: 30s
  # Run again as soon as a ConfigMap appears that pruning should remove.
  followReads: true
