- hosts: localhost
  gather_facts: false
  collections: [kubernetes.core, operator_sdk.util]
  tasks:
    - k8s: &map { kind: configmaps, name: a, namespace: "{{ ns }}", definition: { data: { one: "1", two: "2" } } }
      register: created
    - k8s: *map
      register: again
    - k8s: { <<: *map, definition: { data: { one: null, three: "3" } } }
      register: patched
      diff: true
    - k8s: { <<: *map, force: true, definition: { data: { four: "4" } }, hidden_fields: [metadata.managedFields] }
      register: replaced
    - k8s: &gone { kind: ConfigMap, name: a, namespace: "{{ ns }}", state: absent, wait: true }
      register: deleted
    - k8s: *gone
      register: deleted_again
    - k8s: { <<: *map, state: patched }
      register: not_created
    - k8s: { kind: ConfigMap, generate_name: a-, namespace: "{{ ns }}" }
      register: generated
    - k8s: { kind: ConfigMap, name: h, namespace: "{{ ns }}", append_hash: true, definition: { data: { a: b } } }
      register: hashed
    - assert:
        that:
          - created.changed and created.method == 'create' and created.result.kind == 'ConfigMap'
          - created.result.metadata.managedFields[0].manager == 'OpenAPI-Generator'
          - not again.changed and again.method == 'update' and again.result == created.result
          - patched.changed and patched.result.data == dict(two='2', three='3')
          - patched.diff.before.data == dict(one='1') and patched.diff.after.data == dict(three='3')
          - replaced.changed and replaced.method == 'replace' and replaced.result.data == dict(four='4')
          - replaced.result.metadata.managedFields is undefined
          - deleted.changed and deleted.method == 'delete' and deleted.result.status == 'Success' and deleted.duration >= 0
          - not deleted_again.changed and deleted_again.result == {}
          - not not_created.changed and not_created.result == {} and not_created.method is undefined
          - generated.result.metadata.name is match('a-.....$')
          - hashed.result.metadata.name == 'h-tgm746dk2t'
          - "{'kind': 'ConfigMap', 'metadata': {'name': 'h'}, 'data': {'a': 'b'} } | k8s_config_resource_name == 'h-tgm746dk2t'"
