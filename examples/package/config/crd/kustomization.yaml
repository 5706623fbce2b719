resources:
  - bases/web.example.com_sites.yaml
