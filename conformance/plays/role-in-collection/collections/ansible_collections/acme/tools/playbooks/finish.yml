- hosts: localhost
  gather_facts: false
  tasks:
    - import_role: {name: inner}
    - copy:
        content: "{{ seen | to_json }}"
        dest: "{{ out }}"
