- group: bench.example.com
  version: v1
  kind: Memcached
  role: memcached
  readyCheck: auto
