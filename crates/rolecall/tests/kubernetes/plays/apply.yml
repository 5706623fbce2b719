- hosts: localhost
  gather_facts: false
  collections: [kubernetes.core, operator_sdk.util]
  tasks:
    - k8s: &apply
        apply: true
        namespace: "{{ ns }}"
        definition:
          apiVersion: apps/v1
          kind: Deployment
          metadata: { name: app, annotations: { note: é } }
          spec:
            selector: { matchLabels: { app: a } }
            template: { metadata: { labels: { app: a } }, spec: { containers: [{ name: app, image: i, env: "{{ env }}" }] } }
      vars: { env: [{ name: A }, { name: B }] }
      register: created
    - k8s: *apply
      vars: { env: [{ name: A }, { name: B }] }
      register: again
    - k8s:
        api_version: apps/v1
        kind: Deployment
        name: app
        namespace: "{{ ns }}"
        definition: { spec: { replicas: 3, template: { spec: { containers: [{ name: injected, image: i }] } } } }
    - k8s: *apply
      vars: { env: [{ name: B }] }
      register: edited
    - k8s: &server
        { kind: ConfigMap, name: a, namespace: "{{ ns }}", apply: true, server_side_apply: { field_manager: one }, definition: { data: { k: "1" } } }
      check_mode: true
      register: dry
    - k8s: *server
      register: applied
    - k8s: &rival { <<: *server, server_side_apply: { field_manager: two }, definition: { data: { k: "2" } } }
      ignore_errors: true
      register: conflict
    - k8s: { <<: *rival, server_side_apply: { field_manager: two, force_conflicts: true } }
      register: forced
    - vars:
        annotation: >-
          {"apiVersion":"apps/v1","kind":"Deployment","metadata":{"annotations":{"note":"\u00e9"},"name":"app","namespace":"NS"},
          "spec":{"selector":{"matchLabels":{"app":"a"}},"template":{"metadata":{"labels":{"app":"a"}},
          "spec":{"containers":[{"env":[{"name":"A"},{"name":"B"}],"image":"i","name":"app"}]}}}}
        containers: "{{ edited.result.spec.template.spec.containers }}"
      assert:
        that:
          - created.changed and created.method == 'apply'
          - created.result.metadata.annotations['kubectl.kubernetes.io/last-applied-configuration'] == annotation | replace(' ', '') | replace('NS', ns)
          - not again.changed
          - edited.changed and edited.result.spec.replicas == 3
          - containers | map(attribute='name') == ['app', 'injected'] and containers[0].env == [dict(name='B')]
          - dry.changed and applied.changed and applied.result.metadata.managedFields[0].manager == 'one'
          - applied.result.metadata.annotations is undefined
          - "conflict.reason == 'Conflict' and conflict.msg is match('Failed to apply object: ')"
          - forced.changed and forced.result.data.k == '2'
