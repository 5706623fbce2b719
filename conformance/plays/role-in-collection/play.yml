- hosts: localhost
  gather_facts: false
  collections: [acme.tools]
  roles: [acme.tools.outer, inner]
  tasks:
    - include_role: {name: inner}
- import_playbook: acme.tools.finish
