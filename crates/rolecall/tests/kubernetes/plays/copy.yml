- hosts: localhost
  gather_facts: false
  collections: [kubernetes.core, operator_sdk.util]
  tasks:
    - k8s_cp: { <<: &pod { namespace: "{{ ns }}", pod: "{{ pod }}", container: main }, content: text, remote_path: note }
      register: content
    - k8s_cp: { <<: *pod, local_path: two.yml, remote_path: "{{ remote }}/", no_preserve: true }
    - k8s_cp: { <<: *pod, local_path: "{{ local }}/tree", remote_path: "{{ remote }}/copy" }
    - k8s_cp: { <<: *pod, state: from_pod, remote_path: "{{ remote }}/copy", local_path: "{{ local }}" }
    - k8s_cp: { <<: *pod, state: from_pod, remote_path: copy, local_path: "{{ local }}/new" }
    - k8s_cp: { <<: *pod, state: from_pod, remote_path: note, local_path: "{{ local }}/note" }
      register: fetched
    - k8s_cp: { <<: *pod, content: text, remote_path: unwritten }
      check_mode: true
    - ignore_errors: true
      block:
        - k8s_cp: { <<: *pod, state: from_pod, remote_path: unwritten, local_path: "{{ local }}" }
          register: missing
        - k8s_cp: { <<: *pod, content: text, remote_path: copy }
          register: onto_directory
        - k8s_cp: { namespace: "{{ ns }}", pod: "{{ pod }}", content: text, remote_path: note }
          register: which_container
    - assert:
        that:
          - content.changed and content.result == 'Content successfully copied into note on remote Pod'
          - fetched.result == 'note successfully copied locally into ' ~ local ~ '/note'
          - missing.msg == 'unwritten does not exist in remote pod filesystem'
          - onto_directory.msg == 'When content is specified, remote path should not be an existing directory'
          - which_container.msg == "Pod contains more than 1 container, option 'container' should be set"
