- hosts: all
  gather_facts: false
  tasks:
    - set_fact:
        seen: "{{ seen | default([]) + [group_names, groups, level, own] }}"
    - copy:
        content: "{{ seen | to_json }}"
        dest: "{{ out }}"
