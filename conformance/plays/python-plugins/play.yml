- hosts: localhost
  gather_facts: false
  ignore_errors: true
  vars:
    varies: [exception]
  tasks:
    - set_fact: {r_filter: {doubled: "{{ [2 | twice, 'a' | twice, [1] | twice(times=3)] }}", shadowed: "{{ 'a' | to_uuid }}"}}
    - set_fact: {r_types: {shown: "{{ {1: (2, 3), 'a': none, 'b': 1.5} | shown }}", back: "{{ 3 | counted | list }}"}}
    - set_fact: {r_test: {found: "{{ ['ab', 'aba'] | select('palindrome') | list }}", direct: "{{ 'x' is palindrome }}"}}
    - set_fact: {r_mapped: {all: "{{ [1, 2] | map('twice') | list }}"}}
    - set_fact: {r_lookup: {plain: "{{ lookup('greeting', 'you') }}", option: "{{ q('greeting', 'a', 'b', word='bye') }}"}}
      vars: {mark: "!"}
    - set_fact: {r_collection: {filter: "{{ 'a' | acme.tools.shout }}"}}
    - set_fact: {never: "{{ 1 | refuse }}"}
      register: refused
    - set_fact: {r_refused: {said: "{{ 'not this one' in refused.msg }}"}}
    - copy:
        dest: "{{ out }}"
        content: >-
          {% set seen = {} %}{% for name in q('varnames', '^r_') | sort %}
          {%- set _ = seen.update({name: lookup('vars', name) | dict2items | rejectattr('key', 'in', varies) | items2dict}) %}
          {%- endfor %}{{ seen | to_json }}
