- hosts: localhost
  gather_facts: false
  collections: [kubernetes.core, operator_sdk.util]
  tasks:
    - k8s_exec: { namespace: "{{ ns }}", pod: "{{ pod }}", command: "printf '%s\\n' 'two words' $HOME '|' #x" }
      register: split
    - k8s_exec: { namespace: "{{ ns }}", pod: "{{ pod }}", command: pwd }
      register: first
    - ignore_errors: true
      block:
        - k8s_exec: { namespace: "{{ ns }}", pod: "{{ pod }}", container: side, command: sh -c 'pwd; echo bad >&2; exit 3' }
          register: exited
        - k8s_exec: { namespace: "{{ ns }}", pod: "{{ pod }}", command: no-such-program }
          register: not_run
        - k8s_exec: { namespace: "{{ ns }}", pod: missing, command: pwd }
          register: missing
    - assert:
        that:
          - split.changed and split.rc == 0 and split.stdout_lines == ['two words', '$HOME', '|', '#x']
          - first.stdout is search('/main\n$')
          - exited is failed and exited.rc == 3 and exited.return_code == 3 and exited.stderr_lines == ['bad']
          - exited.stdout is search('/side\n$')
          - not_run is failed and not_run.msg is search('error executing command in container')
          - "missing.msg is match('Failed to execute on pod missing due to : ')"
