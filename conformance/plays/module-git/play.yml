- hosts: localhost
  gather_facts: false
  ignore_errors: true
  vars:
    varies: [exception, cmd, rc, stderr, stderr_lines, msg]
  tasks:
    - shell: sh repository.sh "{{ tmp }}/origin"
    - git: {repo: "{{ tmp }}/origin", clone: false, update: false}
      register: r_peek
    - git: {repo: "{{ tmp }}/origin", dest: "{{ tmp }}/c"}
      check_mode: true
      register: r_checked
    - git: {repo: "{{ tmp }}/origin", dest: "{{ tmp }}/c"}
      register: r_cloned
    - git: {repo: "{{ tmp }}/origin", dest: "{{ tmp }}/c"}
      register: r_again
    - git: {repo: "{{ tmp }}/origin", dest: "{{ tmp }}/c", version: next}
      register: r_branch
    - git: {repo: "{{ tmp }}/origin", dest: "{{ tmp }}/c", version: v1}
      check_mode: true
      register: r_tag_checked
    - git: {repo: "{{ tmp }}/origin", dest: "{{ tmp }}/c", version: v1}
      register: r_tag
    - git: {repo: "{{ tmp }}/origin", dest: "{{ tmp }}/c"}
      register: r_head
    - copy: {content: edited, dest: "{{ tmp }}/c/file"}
    - git: {repo: "{{ tmp }}/origin", dest: "{{ tmp }}/c"}
      register: r_edited
    - git: {repo: "{{ tmp }}/origin", dest: "{{ tmp }}/c", force: true}
      register: r_forced
    - git: {repo: "{{ tmp }}/origin", dest: "{{ tmp }}/c", version: next, update: false}
      register: r_frozen
    - git: {repo: "{{ tmp }}/origin", dest: "{{ tmp }}/s", version: next, depth: 1}
      register: r_shallow
    - git: {repo: "{{ tmp }}/origin", dest: "{{ tmp }}/s", version: main, depth: 1}
      register: r_shallow_switch
    - git: {repo: "{{ tmp }}/origin", dest: "{{ tmp }}/b", bare: true}
      register: r_bare
    - git: {repo: "{{ tmp }}/origin", dest: "{{ tmp }}/c", version: absent}
      register: r_no_version
    - git: {repo: "{{ tmp }}/absent", dest: "{{ tmp }}/n"}
      register: r_no_repository
    - copy:
        dest: "{{ out }}"
        content: >-
          {% set seen = {} %}{% for name in q('varnames', '^r_') | sort %}
          {%- set _ = seen.update({name: lookup('vars', name) | dict2items | rejectattr('key', 'in', varies) | items2dict}) %}
          {%- endfor %}{{ seen | to_json }}
