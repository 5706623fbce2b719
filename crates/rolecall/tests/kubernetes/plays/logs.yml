- hosts: localhost
  gather_facts: false
  collections: [kubernetes.core, operator_sdk.util]
  tasks:
    - k8s_log: { name: "{{ pod }}", namespace: "{{ ns }}", container: side }
      register: named
    - k8s_log: { label_selectors: [app=live], namespace: "{{ ns }}", all_containers: true, tail_lines: 1 }
      register: tails
    - k8s_service: { name: web, namespace: "{{ ns }}", ports: [{ port: 80 }], selector: { app: live } }
    - k8s_log: { kind: Service, name: web, namespace: "{{ ns }}", container: main, previous: true }
      register: through_selector
    - ignore_errors: true
      block:
        - k8s_log: { label_selectors: [app=none], namespace: "{{ ns }}" }
          register: no_match
        - k8s_log: { name: missing, namespace: "{{ ns }}" }
          register: missing
        - k8s_log: { name: "{{ pod }}", namespace: "{{ ns }}" }
          register: which_container
    - assert:
        that:
          - not named.changed and named.log_lines == ['{' ~ '{ 7*7 }' ~ '}', '']
          - tails.log_lines == ['two', named.log_lines[0], '']
          - through_selector.log == 'crashed'
          - no_match.msg == 'No pods in namespace ' ~ ns ~ ' matched selector app=none'
          - missing.msg == 'Pod ' ~ ns ~ '/missing not found.'
          - "which_container.msg is match('Unable to retrieve log from Pod due to: a container name must be specified')"
