description: A web server with a cache
properties:
  replicas:
    type: integer
    default: 1
  cacheMegabytes:
    type: integer
    default: 64
  url:
    type: string
    read-only: true
lifecycle:
  Create: {}
  Delete: {}
