- hosts: localhost
  gather_facts: false
  ignore_errors: true
  vars:
    varies: [uid, gid, owner, group, exception, size]
  tasks:
    - file: {path: "{{ tmp }}/a/b", state: directory, mode: "0750"}
      register: r_directory
    - file: {path: "{{ tmp }}/a/b", state: directory}
      register: r_directory_again
    - file: {path: "{{ tmp }}/c", state: directory}
      check_mode: true
      register: r_checked
    - file: {path: "{{ tmp }}/absent"}
      register: r_missing
    - file: {path: "{{ tmp }}/a/f", state: touch}
    - file: {path: "{{ tmp }}/a/f", state: touch, access_time: preserve, modification_time: preserve}
      register: r_touch_preserved
    - file: {path: "{{ tmp }}/a/f", mode: "u=rwx,g=u-w,o="}
      register: r_symbolic
    - file: {path: "{{ tmp }}/a/b", mode: "+t,g+s,a+X"}
      register: r_sticky
    - file: {path: "{{ tmp }}/a/f", mode: 0600}
      register: r_number
    - file: {path: "{{ tmp }}/a/f", mode: "u+q"}
      register: r_bad_mode
    - file: {path: "{{ tmp }}/a/f", owner: no-such-user}
      register: r_bad_owner
    - file: {path: "{{ tmp }}/a/f", state: directory}
      register: r_not_directory
    - file: {path: "{{ tmp }}/a/f/g", state: directory}
      register: r_below_file
    - file: {src: f, dest: "{{ tmp }}/a/l", state: link}
      register: r_link
    - file: {src: f, dest: "{{ tmp }}/a/l", state: link}
      register: r_link_again
    - file: {src: b, dest: "{{ tmp }}/a/l", state: link}
      register: r_link_moved
    - file: {src: absent, dest: "{{ tmp }}/a/m", state: link}
      register: r_link_dangling
    - file: {src: b, dest: "{{ tmp }}/a/f", state: link}
      register: r_link_over_file
    - file: {src: "{{ tmp }}/a/f", dest: "{{ tmp }}/a/h", state: hard}
      register: r_hard
    - file: {src: "{{ tmp }}/a/f", dest: "{{ tmp }}/a/h", state: hard}
      register: r_hard_again
    - file: {path: "{{ tmp }}/a/f", state: file, recurse: true}
      register: r_recurse_file
    - file: {path: "{{ tmp }}/a", mode: "go-rwx", recurse: true}
      register: r_recurse
    - file: {path: "{{ tmp }}/a/h", state: absent}
      register: r_absent_file
    - file: {path: "{{ tmp }}/a/h", state: absent}
      register: r_absent_again
    - slurp: {src: "{{ tmp }}/absent"}
      register: r_slurp_missing
    - slurp: {src: "{{ tmp }}"}
      register: r_slurp_directory
    - find: {paths: "{{ tmp }}/absent"}
      register: r_find_missing
    - find: {paths: "{{ tmp }}", age: soon}
      register: r_find_bad_age
    - wait_for: {path: files/log.txt, search_regex: 'port (?P<port>\d+)'}
      register: r_wait_path
    - wait_for: {path: "{{ tmp }}/absent", state: absent}
      register: r_wait_absent
    - wait_for: {path: "{{ tmp }}/absent", timeout: 0}
      register: r_wait_timeout
    - wait_for: {timeout: 0}
      register: r_wait_sleep
    - copy:
        dest: "{{ out }}"
        content: >-
          {% set seen = {} %}{% for name in q('varnames', '^r_') | sort %}
          {%- set _ = seen.update({name: lookup('vars', name) | dict2items | rejectattr('key', 'in', varies) | items2dict}) %}
          {%- endfor %}{{ seen | to_json }}
