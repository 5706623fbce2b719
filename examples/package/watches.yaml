- group: web.example.com
  version: v1alpha1
  kind: Site
  keg: kegs/site
