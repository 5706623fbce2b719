- hosts: localhost
  gather_facts: false
  tasks:
    - add_host: {name: box, groups: [store], token: "{{ 'a' ~ 1 }}"}
    - set_fact:
        seen:
          - "{{ [hostvars.box.token, hostvars.box.inventory_hostname, hostvars.box.group_names] }}"
          - "{{ ['box' in hostvars, hostvars | list, groups.store | map('extract', hostvars, 'token')] }}"
          - "{{ [query('inventory_hostnames', 'store'), query('inventory_hostnames', 'all:!store'), ansible_host] }}"
    - copy:
        content: "{{ seen | to_json }}"
        dest: "{{ out }}"
