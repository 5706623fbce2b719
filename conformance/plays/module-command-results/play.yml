- hosts: localhost
  gather_facts: false
  ignore_errors: true
  vars:
    varies: [start, end, delta, exception]
  tasks:
    - command: echo "a b" 'c'
      register: r_plain
    - command: no-such-program --flag
      register: r_missing
    - command: {cmd: " "}
      register: r_empty
    - command: {cmd: echo, argv: [echo]}
      register: r_both
    - command: {cmd: pwd, chdir: "{{ tmp }}/absent"}
      register: r_bad_dir
    - command: {cmd: ls, chdir: files}
      register: r_relative_dir
    - command: {cmd: "false", creates: "files/*.sh"}
      register: r_creates
    - command: {cmd: "false", removes: absent}
      register: r_removes
    - command: echo $WORD ${WORD} $UNSET_NAME # kept
      environment: {WORD: hello}
      register: r_expanded
    - command: {cmd: "echo #not-a-comment a\\ b \"c\\d\""}
      register: r_hash
    - command: {argv: [echo, $HOME, 1], expand_argument_vars: false}
      register: r_unexpanded
    - command: {cmd: wc -c, stdin: abc}
      register: r_stdin
    - command: {cmd: wc -c, stdin: abc, stdin_add_newline: false}
      register: r_stdin_bare
    - shell: {cmd: "printf 'a\\n\\n'", strip_empty_ends: false}
      register: r_kept_ends
    - shell: echo out; echo err >&2; exit 4
      register: r_failing
    - shell: kill -9 $$
      register: r_signal
    - command: echo
      check_mode: true
      register: r_checked
    - command: {cmd: echo, creates: absent}
      check_mode: true
      register: r_checked_creates
    - shell: (sleep 3 &) ; echo started
      register: r_background
    - script: greet.sh "big world"
      register: r_script
    - script: {cmd: greet.sh, executable: sh, chdir: "{{ tmp }}"}
      register: r_script_executable
    - script: greet.sh fail
      register: r_script_failing
    - script: {cmd: greet.sh, creates: "{{ tmp }}"}
      register: r_script_creates
    - script: greet.sh
      check_mode: true
      register: r_script_checked
    - raw: echo raw
      register: r_raw
    - ping: {data: hello}
      register: r_ping
    - copy:
        dest: "{{ out }}"
        content: >-
          {% set seen = {} %}{% for name in q('varnames', '^r_') | sort %}
          {%- set _ = seen.update({name: lookup('vars', name) | dict2items | rejectattr('key', 'in', varies) | items2dict}) %}
          {%- endfor %}{{ seen | to_json }}
