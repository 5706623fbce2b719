size: 1
overrides: {}
base:
  image: {repository: example/platform, tag: "2.4.1", pull_policy: IfNotPresent}
  port: 8080
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 512Mi}
  settings:
    log: {level: info, format: json, fields: [time, level, message]}
    http:
      timeouts: {read: 30, write: 30, idle: 120}
      tls: {enabled: false, versions: ["1.2", "1.3"]}
    database:
      pool: {min: 2, max: 20}
      retry: {attempts: 5, backoff: [1, 2, 4, 8]}
    features: {audit: true, export: false, search: true}
tiers:
  edge:
    settings: {http: {tls: {enabled: true}, timeouts: {read: 5}}}
  core:
    resources: {requests: {cpu: 500m}}
    settings: {database: {pool: {max: 100}}, log: {fields: [trace]}}
  batch:
    resources: {limits: {memory: 2Gi}}
    settings: {features: {export: true}, log: {level: warn}}
components:
  - {name: gateway, tier: edge, needs: [accounts, catalog]}
  - {name: web, tier: edge, needs: [gateway]}
  - {name: admin, tier: edge, needs: [gateway, reports]}
  - {name: accounts, tier: core, needs: []}
  - {name: catalog, tier: core, needs: [search]}
  - {name: search, tier: core, needs: []}
  - {name: orders, tier: core, needs: [accounts, catalog, billing]}
  - {name: billing, tier: core, needs: [accounts]}
  - {name: reports, tier: batch, needs: [orders, billing]}
  - {name: mailer, tier: batch, needs: [accounts]}
  - {name: indexer, tier: batch, needs: [catalog, search]}
  - {name: cleaner, tier: batch, needs: []}
