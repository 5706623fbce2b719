- group: bench.example.com
  version: v1
  kind: Memcached
  role: memcached
  manageStatus: false
  followReads: true
