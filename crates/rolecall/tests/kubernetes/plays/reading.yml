- hosts: localhost
  gather_facts: false
  collections: [kubernetes.core, operator_sdk.util]
  tasks:
    - k8s: { src: two.yml, namespace: "{{ ns }}" }
    - k8s_info: { kind: ConfigMap, namespace: "{{ ns }}" }
      register: listed
    - k8s_info: { kind: cm, namespace: "{{ ns }}", name: first, hidden_fields: [metadata] }
      register: named
    - k8s_info: { kind: ConfigMap, namespace: "{{ ns }}", label_selectors: ["tier notin (web)", tier], field_selectors: [metadata.name!=x] }
      register: selected
    - k8s_info: { kind: ConfigMap, namespace: "{{ ns }}", name: missing }
      register: missing
    - k8s_info: { kind: ConfigMap, name: first }
      register: no_namespace
    - k8s_info: { kind: ConfigMap, namespace: "{{ ns }}", field_selectors: [no.such=field] }
      register: bad_request
    - k8s_info: { kind: Nothing, version: no.example.com/v1 }
      register: no_kind
    - k8s_info: { kind: ConfigMap, namespace: "{{ ns }}", name: missing, wait: true, wait_timeout: 1, wait_sleep: 1 }
      register: never_came
    - k8s_cluster_info:
      register: cluster
    - debug: { msg: "{{ lookup('k8s', kind='Nothing') }}" }
      ignore_errors: true
      register: no_kind_lookup
    - assert:
        that:
          - listed.api_found and not listed.changed and listed.resources | map(attribute='kind') == ['ConfigMap', 'ConfigMap']
          - named.resources[0].keys() | sort == ['apiVersion', 'data', 'kind']
          - named.resources[0].data.text == '{' ~ '{ not_a_variable }' ~ '}'
          - selected.resources | map(attribute='metadata.name') == ['second']
          - "[missing, no_namespace, bad_request, never_came] | map(attribute='resources') == [[], [], [], []]"
          - not no_kind.api_found and no_kind.resources == []
          - no_kind.msg == 'Failed to find API for resource with apiVersion "no.example.com/v1" and kind "Nothing"'
          - cluster.apis['apps/v1'].Deployment == dict(name='deployments', singular_name='deployment', namespaced=true, preferred=true, short_names=['deploy'], categories=['all'])
          - cluster.version.server.kubernetes.major == '1' and cluster.connection.host is match('https://127.0.0.1:')
          - lookup('k8s', kind='ConfigMap', namespace=ns, resource_name='first') == listed.resources[0]
          - lookup('kubernetes.core.k8s', kind='ConfigMap', namespace=ns) == listed.resources
          - lookup('k8s', kind='ConfigMap', namespace=ns, resource_name='missing') == []
          - query('k8s', kind='ConfigMap', namespace=ns, label_selector='tier=db') == selected.resources
          - query('k8s', resource_definition=selected.resources[0]) == selected.resources
          - lookup('k8s', cluster_info='version').kubernetes == cluster.version.server.kubernetes
          - "['', 'apps', group] is subset(lookup('k8s', cluster_info='api_groups'))"
          - no_kind_lookup is failed
