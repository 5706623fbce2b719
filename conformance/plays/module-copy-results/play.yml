- hosts: localhost
  gather_facts: false
  ignore_errors: true
  vars:
    varies: [uid, gid, owner, group, exception, src, invocation]
  tasks:
    - copy: {content: one, dest: "{{ tmp }}/f"}
      register: r_content
    - copy: {content: one, dest: "{{ tmp }}/f"}
      register: r_same
    - copy: {content: one, dest: "{{ tmp }}/f", mode: "0600"}
      register: r_mode_only
    - copy: {content: two, dest: "{{ tmp }}/f"}
      register: r_replaced
    - copy: {content: three, dest: "{{ tmp }}/f", force: false}
      register: r_not_forced
    - copy: {content: three, dest: "{{ tmp }}/f"}
      check_mode: true
      register: r_checked
    - copy: {content: {a: [1, é]}, dest: "{{ tmp }}/json"}
      register: r_mapping
    - copy: {content: "", dest: "{{ tmp }}/empty"}
      register: r_empty
    - copy: {content: x, dest: "{{ tmp }}/absent/f"}
      register: r_no_parent
    - copy: {content: x, dest: "{{ tmp }}/"}
      register: r_into_directory
    - copy: {dest: "{{ tmp }}/x"}
      register: r_neither
    - copy: {src: a.txt, dest: "{{ tmp }}/new/dir/", directory_mode: "0700"}
      register: r_new_directory
    - copy: {content: x, dest: "{{ tmp }}/v", validate: "grep -q y %s"}
      register: r_invalid
    - copy: {content: y, dest: "{{ tmp }}/v", validate: "grep -q y %s"}
      register: r_valid
    - copy: {src: "{{ tmp }}/f", dest: "{{ tmp }}/g", remote_src: true}
      register: r_remote
    - copy: {src: "{{ tmp }}/f", dest: "{{ tmp }}/g", remote_src: true}
      register: r_remote_again
    - copy: {src: "{{ tmp }}/absent", dest: "{{ tmp }}/g", remote_src: true}
      register: r_remote_missing
    - copy: {src: tree, dest: "{{ tmp }}/t"}
      register: r_tree
    - copy: {src: tree, dest: "{{ tmp }}/t"}
      register: r_tree_again
    - copy: {src: "{{ tmp }}/t/tree/", dest: "{{ tmp }}/u", remote_src: true}
      register: r_remote_tree
    - template: {src: t.j2, dest: "{{ tmp }}/new/", newline_sequence: '\r\n'}
      register: r_template
    - shell: cd {{ tmp }}; find . -type f | sort | xargs wc -c | sed 's/^ *//'
      register: listing
    - set_fact: {r_listing: {lines: "{{ listing.stdout_lines }}"}}
    - copy:
        dest: "{{ out }}"
        content: >-
          {% set seen = {} %}{% for name in q('varnames', '^r_') | sort %}
          {%- set _ = seen.update({name: lookup('vars', name) | dict2items | rejectattr('key', 'in', varies) | items2dict}) %}
          {%- endfor %}{{ seen | to_json }}
