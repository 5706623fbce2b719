- name: List the namespace's ConfigMaps
  kubernetes.core.k8s_info:
    kind: ConfigMap
    namespace: "{{ ansible_operator_meta.namespace }}"
  register: present

- name: Delete those that git lacks, unless the cluster made them or something else owns them
  kubernetes.core.k8s:
    state: absent
    kind: ConfigMap
    name: "{{ item.metadata.name }}"
    namespace: "{{ ansible_operator_meta.namespace }}"
  loop: "{{ present.resources | default([]) }}"
  loop_control:
    label: "{{ item.metadata.name }}"
  when:
    - item.metadata.name not in wanted | map(attribute='metadata.name')
    - item.metadata.name not in made_by_the_cluster
    - other_owners | length == 0
  vars:
    other_owners: >-
      {{ item.metadata.ownerReferences | default([])
         | rejectattr('uid', 'equalto', _gitops_example_com_configsource.metadata.uid) | list }}
