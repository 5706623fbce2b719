- hosts: localhost
  gather_facts: false
  roles: [outer, outer]
  tasks:
    -
    - copy:
        content: "{{ seen | to_json }}"
        dest: "{{ out }}"
