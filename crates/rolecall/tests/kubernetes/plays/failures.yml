- hosts: localhost
  gather_facts: false
  collections: [kubernetes.core, operator_sdk.util]
  tasks:
    - ignore_errors: true
      block:
        - k8s: { kind: ConfigMap, name: a }
          register: no_namespace
        - k8s: { kind: Nothing, api_version: no.example.com/v1, name: a, state: absent }
          register: no_kind
        - k8s: { kind: ConfigMap, name: a, namespace: "{{ ns }}", definition: { data: { n: 1 } } }
          register: refused
        - k8s: { kind: ConfigMap, name: a, namespace: "{{ ns }}", apply: true, merge_type: merge }
          register: exclusive
        - k8s: { kind: ConfigMap, name: a, namespace: "{{ ns }}", merge_type: json }
          register: json_merge
        - k8s: { definition: "a: [" }
          register: not_yaml
        - k8s: { kind: Widget, api_version: "{{ group }}/v1", name: w, namespace: "{{ ns }}", merge_type: strategic-merge }
          loop: [created, patched]
          register: strategic
    - k8s:
        namespace: "{{ ns }}"
        continue_on_error: true
        definition: [{ kind: ConfigMap, metadata: { name: Bad_Name } }, { kind: ConfigMap, metadata: { name: good } }]
      register: continued
    - assert:
        that:
          - "no_namespace.msg == 'Failed to create object: Namespace is required for v1.ConfigMap'"
          - no_kind.msg == 'Failed to find exact match for no.example.com/v1.Nothing by [kind, name, singularName, shortNames]'
          - "refused.msg is match('Failed to create object: (b.)?{\"kind\":\"Status\"') and refused.reason == 'Bad Request'"
          - "exclusive.msg == 'parameters are mutually exclusive: merge_type|apply'"
          - json_merge is failed
          - "not_yaml.msg is match('Failed to load resource definition: ')"
          - "strategic.results[1].msg is match('Failed to patch object: ') and strategic.results[1].reason == 'Unsupported Media Type'"
          - continued.changed and continued.result.results[0].error.reason == 'Unprocessable Entity'
          - continued.result.results[0].result == {} and continued.result.results[1].method == 'create'
