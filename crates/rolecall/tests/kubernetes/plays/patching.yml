- hosts: localhost
  gather_facts: false
  collections: [kubernetes.core, operator_sdk.util]
  tasks:
    - k8s_service: &service { name: web, namespace: "{{ ns }}", ports: [{ port: 80 }], selector: { app: web } }
      register: service
    - k8s_service: *service
      register: service_again
    - k8s_json_patch: &patch
        { kind: Service, name: web, namespace: "{{ ns }}", patch: [{ op: replace, path: /spec/ports/0/port, value: 81 }] }
      register: patched
    - k8s_json_patch: *patch
      register: again
    - k8s_json_patch: { <<: *patch, patch: [{ op: test, path: /spec/type, value: NodePort }] }
      ignore_errors: true
      register: refused
    - k8s_json_patch: { <<: *patch, name: missing }
      ignore_errors: true
      register: missing
    - assert:
        that:
          - service.changed and service.result.spec.selector == dict(app='web') and not service_again.changed
          - patched.changed and patched.result.spec.ports[0].port == 81 and not again.changed
          - "refused.status == 422 and refused.msg is match('Failed to patch existing object: ')"
          - "missing.status == 404 and missing.msg is match('Service missing: Failed to retrieve requested object: ')"
