- hosts: localhost
  gather_facts: false
  collections: [kubernetes.core, operator_sdk.util]
  tasks:
    - k8s: &app
        api_version: apps/v1
        kind: Deployment
        name: app
        namespace: "{{ ns }}"
        wait: true
        wait_sleep: "{{ sleep }}"
        definition:
          metadata: { labels: { app: a } }
          spec:
            replicas: 2
            selector: { matchLabels: { app: a } }
            template: { metadata: { labels: { app: a } }, spec: { containers: [{ name: app, image: one }] } }
      register: created
    - k8s: { <<: *app, definition: { spec: { template: { spec: { containers: [{ name: app, image: two }] } } } } }
      register: edited
    - k8s_scale: &scale
        { api_version: apps/v1, kind: Deployment, name: app, namespace: "{{ ns }}", replicas: 0, wait_sleep: "{{ sleep }}", wait_timeout: 120 }
      register: scaled
    - k8s_scale: *scale
      register: at_size
    - k8s_scale: { <<: *scale, replicas: 5, current_replicas: 4 }
      register: guarded
    - k8s: { <<: *app, name: other, wait: false, definition: { metadata: { labels: { app: a } }, spec: "{{ created.result.spec | combine(other, recursive=true) }}" } }
      vars: { other: { selector: { matchLabels: { app: b } }, template: { metadata: { labels: { app: b } } } } }
    - k8s_info: { kind: Pod, namespace: "{{ ns }}", label_selectors: [app=b], wait: true, wait_sleep: "{{ sleep }}" }
      register: pods
    - k8s_scale: { api_version: apps/v1, kind: Deployment, namespace: "{{ ns }}", label_selectors: [app=a], replicas: 1, wait: false }
      register: several
    - k8s: { <<: *app, definition: {}, wait_condition: { type: Available, reason: MinimumReplicasAvailable } }
      register: by_condition
    - k8s: { <<: *app, definition: {}, wait_condition: { type: Available, status: false, reason: Never }, wait_timeout: 1, wait_sleep: 1 }
      ignore_errors: true
      register: timed_out
    - k8s: { <<: *app, definition: {}, state: absent, delete_options: { propagationPolicy: Foreground } }
    - assert:
        that:
          - created.result.status.availableReplicas == 2 and created.duration >= 0
          - edited.result.status.observedGeneration == 2 and edited.result.status.updatedReplicas == 2
          - scaled.changed and scaled.result.status.replicas is undefined
          - not at_size.changed and at_size.duration == 0
          - not guarded.changed and guarded.warning is match('current replicas 4 does not match with actual 0')
          - pods.resources[0].status.containerStatuses[0].ready
          - several.changed and several.results | map(attribute='result.spec.replicas') == [1, 1]
          - "timed_out.msg == '\"Deployment\" \"app\": Timed out waiting on resource'"
          - timed_out.method == 'update' and timed_out.result.kind == 'Deployment' and timed_out.duration >= 1
          - query('k8s', api_version='apps/v1', kind='Deployment', namespace=ns, resource_name='app') == []
