- api:
    crdVersion: v1
    namespaced: true
  domain: @DOMAIN@
  group: "@SHORT_GROUP@"
  kind: @KIND@
  version: @VERSION@
