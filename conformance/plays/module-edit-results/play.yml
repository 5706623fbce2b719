- hosts: localhost
  gather_facts: false
  ignore_errors: true
  vars:
    varies: [uid, gid, owner, group, exception]
  tasks:
    - lineinfile: {path: "{{ tmp }}/f", line: a}
      register: r_missing
    - lineinfile: {path: "{{ tmp }}/f", line: port=80, create: true, mode: "0600"}
      register: r_created
    - lineinfile: {path: "{{ tmp }}/f", line: "# top", insertbefore: BOF}
      register: r_first
    - lineinfile: {path: "{{ tmp }}/f", line: host=a, insertafter: '^# top'}
      register: r_after
    - lineinfile: {path: "{{ tmp }}/f", regexp: '^port=(\d+)$', line: 'port=\g<1>80', backrefs: true}
      register: r_backrefs
    - lineinfile: {path: "{{ tmp }}/f", search_string: host, line: host=b}
      diff: true
      register: r_searched
    - lineinfile: {path: "{{ tmp }}/f", regexp: top, state: absent}
      register: r_removed
    - lineinfile: {path: "{{ tmp }}/f", line: x, validate: "false %s"}
      register: r_invalid
    - blockinfile: {path: "{{ tmp }}/f", block: "a\nb", insertbefore: ^port, append_newline: true}
      register: r_block
    - blockinfile: {path: "{{ tmp }}/f", block: "a\nb", insertbefore: ^port, append_newline: true}
      register: r_block_again
    - blockinfile: {path: "{{ tmp }}/f", block: c}
      diff: true
      register: r_block_changed
    - blockinfile: {path: "{{ tmp }}/g", block: c, create: true, marker: "<!-- {mark} -->"}
      register: r_block_new
    - blockinfile: {path: "{{ tmp }}/g", state: absent, marker: "<!-- {mark} -->"}
      register: r_block_gone
    - replace: {path: "{{ tmp }}/f", regexp: '^(\w+)=', replace: '\1: '}
      diff: true
      register: r_replaced
    - replace: {path: "{{ tmp }}/f", regexp: '^c$', replace: d, after: BEGIN, before: END}
      register: r_section
    - replace: {path: "{{ tmp }}/f", regexp: a, after: nowhere}
      register: r_no_section
    - replace: {path: "{{ tmp }}/f", regexp: nowhere}
      register: r_no_match
    - replace: {path: "{{ tmp }}/absent", regexp: a}
      register: r_no_file
    - set_fact: {r_text: {text: "{{ lookup('file', tmp ~ '/f') }}"}}
    - copy:
        dest: "{{ out }}"
        content: >-
          {% set seen = {} %}{% for name in q('varnames', '^r_') | sort %}
          {%- set _ = seen.update({name: lookup('vars', name) | dict2items | rejectattr('key', 'in', varies) | items2dict}) %}
          {%- endfor %}{{ seen | to_json }}
