- hosts: localhost
  gather_facts: false
  vars: {which: app}
  roles:
    - role: "{{ playbook_dir }}/kept/{{ which }}"
  tasks:
    - import_role: {name: "kept/{{ which }}", tasks_from: "{{ which }}"}
    - include_role: {name: "kept/{{ item }}", tasks_from: "{{ absent | default(omit) }}"}
      loop: [app]
    - copy:
        content: "{{ seen | to_json }}"
        dest: "{{ out }}"
