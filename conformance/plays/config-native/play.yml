- hosts: localhost
  gather_facts: false
  vars: {cfg: {size: 3}}
  tasks:
    - set_fact: {size: "{{ cfg.size }}", counted: "{{ '3' | int }}", word: "yes", nothing: "{{ none }}"}
    - set_fact:
        seen: "{{ seen | default([]) + [size, counted, word, nothing] }}"
    - set_fact:
        made: "{% set list = [] %}{% for n in [1, 2, 3] %}{% if n == 3 %}{% break %}{% endif %}{% do list.append(n) %}{% endfor %}{{ list }}"
    - set_fact:
        seen: "{{ seen | default([]) + [made] }}"
    - copy:
        content: "{{ seen | to_json }}"
        dest: "{{ out }}"
