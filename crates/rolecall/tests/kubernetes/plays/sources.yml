- hosts: localhost
  gather_facts: false
  collections: [kubernetes.core, operator_sdk.util]
  tasks:
    - k8s: &two { src: two.yml, namespace: "{{ ns }}" }
      register: created
    - k8s: *two
      register: again
    - k8s: { <<: *two, label_selectors: [tier=db] }
      register: filtered
    - k8s:
        namespace: "{{ ns }}"
        template:
          - plain.yml.j2
          - { path: square.yml.j2, variable_start_string: "[[", variable_end_string: "]]", block_start_string: "[%", block_end_string: "%]" }
      vars: { names: [b, c] }
      register: rendered
    - k8s:
        namespace: "{{ ns }}"
        definition: ["{kind: ConfigMap, metadata: {name: text}, data: {8080: x}}", { kind: ConfigMap, metadata: { name: map } }]
      register: mixed
    - k8s: { kind: ConfigMap, namespace: "{{ ns }}", label_selectors: ["tier in (web, db)"], state: absent }
      register: by_label
    - k8s: { kind: ConfigMap, namespace: "{{ ns }}", label_selectors: [tier=none], state: absent }
      register: no_match
    - k8s: { kind: ConfigMap, namespace: "{{ ns }}", delete_all: true, state: absent, delete_options: { gracePeriodSeconds: 0 } }
      register: all_of_them
    - assert:
        that:
          - created.changed and created.result.results | map(attribute='result.metadata.name') == ['first', 'second']
          - created.result.results[0].result.data.text == '{' ~ '{ not_a_variable }' ~ '}'
          - not again.changed and again.result.results | map(attribute='method') == ['update', 'update']
          - filtered.result.results[0].msg == "resource 'kind=ConfigMap,name=first,namespace=" ~ ns ~ "' filtered by label_selectors."
          - filtered.result.results[1].method == 'update'
          - rendered.result.results | map(attribute='result.metadata.name') == ['plain-2', 'b', 'c']
          - mixed.result.results[0].result.data['8080'] == 'x' and mixed.result.results | length == 2
          - by_label.changed and by_label.result | map(attribute='details.name') == ['first', 'second']
          - not no_match.changed and no_match.result == {}
          - all_of_them.changed and all_of_them.result.results | length == 5
