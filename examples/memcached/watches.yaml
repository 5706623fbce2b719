- group: cache.example.com
  version: v1alpha1
  kind: Memcached
  role: memcached
  # Run again as soon as one of the Pods that the role looked at changes.
  followReads: true
  # Keep a Ready condition that is True only while the Deployment's Pods are.
  readyCheck: auto
