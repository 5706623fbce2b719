- name: Keep the shared key
  kubernetes.core.k8s:
    definition:
      apiVersion: v1
      kind: Secret
      metadata:
        name: "{{ ansible_operator_meta.name }}"
        namespace: "{{ ansible_operator_meta.namespace }}"
      data:
        key: "{{ ansible_operator_meta.name | hash('sha256') | b64encode }}"

- name: Look at the Pods
  kubernetes.core.k8s_info:
    kind: Pod
    namespace: "{{ ansible_operator_meta.namespace }}"
    label_selectors: [app=memcached]
  register: caches

- name: Deploy each component
  ansible.builtin.include_tasks: component.yml
  loop: "{{ components }}"
  loop_control:
    loop_var: component

- name: Report what was deployed
  operator_sdk.util.k8s_status:
    api_version: bench.example.com/v1
    kind: Platform
    name: "{{ ansible_operator_meta.name }}"
    namespace: "{{ ansible_operator_meta.namespace }}"
    force: true
    status:
      pods: "{{ caches.resources | length }}/{{ size }}"
      checksums: "{{ checksums }}"
