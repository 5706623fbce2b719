full_name: "{{ ansible_operator_meta.name }}-{{ component.name }}"
component_labels:
  app: platform
  instance: "{{ ansible_operator_meta.name }}"
  component: "{{ component.name }}"
