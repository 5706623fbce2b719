- name: Fetch the branch
  ansible.builtin.git:
    repo: "{{ url }}"
    version: "{{ branch }}"
    dest: checkout
    force: true
  register: checkout
  changed_when: false

- name: Find its manifests
  ansible.builtin.find:
    paths: checkout/{{ folder }}
    patterns: ["*.yaml", "*.yml"]
  register: manifests

- name: Refuse an empty folder, which would prune everything
  ansible.builtin.assert:
    that: manifests.matched > 0
    fail_msg: "{{ branch }} has no YAML files in {{ folder }}"
    quiet: true

- name: Read them
  ansible.builtin.slurp:
    src: "{{ item }}"
  loop: "{{ manifests.files | map(attribute='path') | sort }}"
  register: files

- name: Keep the ConfigMaps among them
  ansible.builtin.set_fact:
    wanted: >-
      {{ files.results
         | map(attribute='content') | map('b64decode') | map('from_yaml_all') | map('list') | flatten
         | selectattr('kind', 'defined') | selectattr('kind', 'equalto', 'ConfigMap')
         | rejectattr('metadata.name', 'in', made_by_the_cluster)
         | list }}

- name: Apply each to this namespace, whichever one it names
  kubernetes.core.k8s:
    apply: true
    definition: "{{ item | combine({'metadata': {'namespace': ansible_operator_meta.namespace}}, recursive=true) }}"
  loop: "{{ wanted }}"
  loop_control:
    label: "{{ item.metadata.name }}"

- name: Prune
  ansible.builtin.import_tasks: prune.yml
  when: prune

- name: Report the commit
  operator_sdk.util.k8s_status:
    api_version: gitops.example.com/v1alpha1
    kind: ConfigSource
    name: "{{ ansible_operator_meta.name }}"
    namespace: "{{ ansible_operator_meta.namespace }}"
    replace_lists: true
    status:
      branch: "{{ branch }}"
      commit: "{{ checkout.after[:10] }}"
      configMaps: "{{ wanted | map(attribute='metadata.name') | sort }}"
