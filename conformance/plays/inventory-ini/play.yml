- hosts: web
  gather_facts: false
  tasks:
    - set_fact:
        seen: "{{ seen | default([]) + [group_names, groups, level, count, of_all, of_parent, of_dir, of_host, hostvars.localhost.level, inventory_file, inventory_dir] }}"
- hosts: all:!web:!db
  gather_facts: false
  tasks:
    - fail:
- hosts: "w*:&site"
  gather_facts: false
  tasks:
    - copy:
        content: "{{ seen | to_json }}"
        dest: "{{ out }}"
