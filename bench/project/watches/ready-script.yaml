- group: bench.example.com
  version: v1
  kind: Memcached
  role: memcached
  readyCheck:
    script: ready.script
    maxAttempts: 1000
    timeoutSeconds: 3600
