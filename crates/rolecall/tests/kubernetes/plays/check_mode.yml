- hosts: localhost
  gather_facts: false
  collections: [kubernetes.core, operator_sdk.util]
  tasks:
    - k8s: &map { kind: ConfigMap, name: a, namespace: "{{ ns }}", definition: { data: { k: "1" } } }
      register: real
    - check_mode: true
      block:
        - k8s: { <<: *map, name: b, wait: true }
          register: created
        - k8s: { <<: *map, definition: { data: { k: "2" } } }
          register: patched
        - k8s: { <<: *map, state: absent, wait: true, delete_options: { gracePeriodSeconds: 0 } }
          register: deleted
        - k8s_json_patch: { kind: ConfigMap, name: a, namespace: "{{ ns }}", patch: [{ op: remove, path: /data/k }] }
          register: json_patched
        - k8s_status: { api_version: "{{ group }}/v1", kind: Widget, name: w, namespace: "{{ ns }}", status: { a: 1 } }
          register: status
    - assert:
        that:
          - created.changed and patched.changed and patched.result.data.k == '2' and deleted.changed and json_patched.changed
          - status is skipped
          - query('k8s', kind='ConfigMap', namespace=ns) == [real.result]
