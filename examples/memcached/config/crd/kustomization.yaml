resources:
  - bases/cache.example.com_memcacheds.yaml
