- hosts: localhost
  gather_facts: false
  vars_files: [locked.yml, values.yml]
  tasks:
    - {template: {src: locked.j2, dest: "{{ tmp }}/rendered"}}
    - {copy: {src: locked.j2, dest: "{{ tmp }}/copied"}}
    - set_fact:
        seen: "{{ seen | default([]) + [whole, inline | upper, lookup('file', tmp ~ '/rendered'), lookup('file', tmp ~ '/copied'), lookup('file', 'locked.j2')] }}"
    - copy:
        content: "{{ seen | to_json }}"
        dest: "{{ out }}"
