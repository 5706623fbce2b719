- hosts: localhost
  gather_facts: false
  ignore_errors: true
  vars:
    varies: [changed]
  tasks:
    - set_fact: {r_password: {seeded: "{{ lookup('password', '/dev/null', seed='a', length=12) }}", classes: "{{ lookup('password', '/dev/null seed=b chars=hexdigits,,,punctuation') }}"}}
    - set_fact: {r_hashed: {crypt: "{{ lookup('password', 'files/stored encrypt=sha512_crypt') is match('.6.(rounds=[0-9]+.)?abcdefgh') }}"}}
    - set_fact: {r_lines: {lines: "{{ q('lines', 'printf \"a\\nb\\n\"') }}", here: "{{ lookup('pipe', 'ls files | head -1') }}"}}
    - set_fact: {r_env: {task: "{{ lookup('env', 'ONLY_FOR_TASKS') }}", pipe: "{{ lookup('pipe', 'echo $ONLY_FOR_TASKS') }}"}}
      environment: {ONLY_FOR_TASKS: set}
    - set_fact: {r_glob: {bare: "{{ q('fileglob', '*.ini') }}", below: "{{ q('fileglob', 'files/*.csv') }}"}}
    - set_fact: {r_ini: {inline: "{{ lookup('ini', 'url section=db file=app.ini') }}", folded: "{{ lookup('ini', 'Long', section='db', file='app.ini') }}", matched: "{{ q('ini', '[hu].*', section='db', file='app.ini', re=true) }}"}}
    - set_fact: {r_csv: {quoted: "{{ lookup('csvfile', 'b file=t.csv delimiter=,') }}", missing: "{{ lookup('csvfile', 'z', file='t.csv', delimiter=',', default='d') }}"}}
    - set_fact: {r_lists: {flat: "{{ q('flattened', [1, [2, [3]]], 4) }}", product: "{{ q('cartesian', [1, 2], ['a']) }}", nested: "{{ q('nested', ['ab', 'c']) }}", one: "{{ lookup('random_choice', 'a') }}"}}
    - set_fact: {r_sequence: {hex: "{{ q('sequence', 'start=15 count=2 format=%x') }}", down: "{{ q('sequence', 'start=9 count=2 stride=-2') }}"}}
    - set_fact: {never: "{{ lookup('file', 'absent') }}"}
      register: r_file_missing
    - set_fact: {never: "{{ lookup('first_found', ['absent']) }}"}
      register: r_nothing_found
    - copy:
        dest: "{{ out }}"
        content: >-
          {% set seen = {} %}{% for name in q('varnames', '^r_') | sort %}
          {%- set _ = seen.update({name: lookup('vars', name) | dict2items | rejectattr('key', 'in', varies) | items2dict}) %}
          {%- endfor %}{{ seen | to_json }}
