- hosts: localhost
  gather_facts: false
  tasks:
    - {set_fact: {last: "{{ item.n }}"}, loop: [{n: 1}, {}, {n: 3}], register: args_, ignore_errors: true}
    - set_fact:
        seen: "{{ seen | default([]) + [args_.keys() | sort, last | default('unset')] }}"
    - {debug: {}, when: item.n > 0, loop: [{n: 1}, {}], register: when_, ignore_errors: true}
    - set_fact:
        seen: "{{ seen | default([]) + [when_.keys() | sort] }}"
    - {set_fact: {"{{ item }}": 1}, loop: [not valid, valid], register: name_, ignore_errors: true}
    - set_fact:
        seen: "{{ seen | default([]) + [name_.results | map(attribute='failed') | list, valid | default('unset')] }}"
    - {fail: {}, loop: [1, 2], ignore_errors: "{{ item > 0 }}", register: each}
    - set_fact:
        seen: "{{ seen | default([]) + [each.keys() | sort] }}"
    - {command: "echo {{ item }}", loop: [1, 2], register: previous, when: previous is not defined or previous.stdout != '1'}
    - set_fact:
        seen: "{{ seen | default([]) + [previous.results | map(attribute='changed') | list] }}"
    - copy:
        content: "{{ seen | to_json }}"
        dest: "{{ out }}"
