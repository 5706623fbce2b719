# Each field of the resource's spec is a variable here, with its name in snake_case.
- name: Keep the message in a ConfigMap
  kubernetes.core.k8s:
    definition:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: "{{ ansible_operator_meta.name }}"
        namespace: "{{ ansible_operator_meta.namespace }}"
      data:
        message: "{{ message }}"
