- hosts: localhost
  gather_facts: false
  tasks:
    - {command: echo polled, async: 30, poll: 1, register: polled}
    - set_fact:
        seen: "{{ seen | default([]) + [polled.stdout, polled.finished, polled.started, polled.changed, polled.failed] }}"
    - {shell: echo later; exit 3, async: 30, poll: 0, register: job}
    - set_fact:
        seen: "{{ seen | default([]) + [job.finished, job.started, job.changed, job.failed, job.keys() | sort] }}"
    - async_status: {jid: "{{ job.ansible_job_id }}"}
      register: status
      until: status.finished
      retries: 60
      delay: 1
      ignore_errors: true
    - set_fact:
        seen: "{{ seen | default([]) + [status.stdout_lines, status.rc, status.failed, status.msg, status is finished] }}"
    - async_status: {jid: "{{ job.ansible_job_id }}", mode: cleanup}
    - {async_status: {jid: "{{ job.ansible_job_id }}"}, register: gone, ignore_errors: true}
    - set_fact:
        seen: "{{ seen | default([]) + [gone.msg, gone.finished] }}"
    - {command: sleep 20, async: 1, poll: 1, register: slow, ignore_errors: true}
    - set_fact:
        seen: "{{ seen | default([]) + [slow.failed] }}"
    - {command: sleep 20, timeout: 1, register: slow, ignore_errors: true}
    - set_fact:
        seen: "{{ seen | default([]) + [slow.msg, slow.timedout.period] }}"
    - copy:
        content: "{{ seen | to_json }}"
        dest: "{{ out }}"
