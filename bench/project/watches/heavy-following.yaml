- group: bench.example.com
  version: v1
  kind: Platform
  role: platform
  manageStatus: false
  followReads: true
