- hosts: all
  tasks:
    - fail:
- hosts: localhost
  gather_facts: false
  tasks:
    - set_fact:
        seen: "{{ seen | default([]) + [groups] }}"
    - {add_host: {name: pod-a, groups: [pods], port: 80}, register: first}
    - {add_host: {name: pod-a, groups: [pods], port: 80}, register: second}
    - set_fact:
        seen: "{{ seen | default([]) + [first.changed, second.changed, first.add_host, groups.pods] }}"
    - {group_by: {key: in a group}, register: grouped}
    - set_fact:
        seen: "{{ seen | default([]) + [grouped.changed, grouped.add_group, group_names] }}"
- hosts: in-a-group
  gather_facts: false
  tasks:
    - copy:
        content: "{{ seen | to_json }}"
        dest: "{{ out }}"
