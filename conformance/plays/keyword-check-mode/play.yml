- hosts: localhost
  gather_facts: false
  tasks:
    - {command: echo, register: skipped}
    - {command: echo ran, register: forced, check_mode: false}
    - {copy: {content: x, dest: "{{ tmp }}/file"}, register: copied}
    - set_fact:
        seen: "{{ seen | default([]) + [ansible_check_mode, skipped is skipped, forced.stdout, copied.changed, (tmp ~ '/file') is exists] }}"
    - check_mode: false
      block:
        - copy:
            content: "{{ seen | to_json }}"
            dest: "{{ out }}"
