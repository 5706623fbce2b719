---
---
kind: ConfigMap
metadata: { name: first, labels: { tier: web } }
data: { text: "{{ not_a_variable }}" }
---
kind: ConfigMapList
items:
  - metadata: { name: second, labels: { tier: db } }
