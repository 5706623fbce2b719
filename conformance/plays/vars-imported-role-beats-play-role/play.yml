- hosts: localhost
  gather_facts: false
  roles: [outer]
  tasks:
    - copy:
        content: "{{ [owner, role_names] | to_json }}"
        dest: "{{ out }}"
