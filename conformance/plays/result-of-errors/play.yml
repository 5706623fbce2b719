- hosts: localhost
  gather_facts: false
  tasks:
    - {debug: {msg: "{{ absent }}"}, register: undefined_, failed_when: false, ignore_errors: true}
    - {set_fact: {}, register: empty, failed_when: false, ignore_errors: true}
    - {command: {unknown: 1, cmd: echo}, register: unsupported, failed_when: false}
    - {assert: {that: absent > 1}, register: asserted, failed_when: false, ignore_errors: true}
    - {debug: {}, changed_when: absent, register: judged, ignore_errors: true}
    - {copy: {src: absent, dest: "{{ tmp }}/x"}, register: missing, failed_when: false, ignore_errors: true}
    - {template: {src: absent, dest: "{{ tmp }}/x"}, register: no_template, failed_when: false, ignore_errors: true}
    - {template: {src: broken.j2, dest: "{{ tmp }}/x"}, register: broken, failed_when: false, ignore_errors: true}
    - set_fact:
        seen: "{{ seen | default([]) + [[undefined_, empty, unsupported, asserted, judged, missing, no_template, broken] | map(attribute='failed') | list] }}"
    - set_fact:
        seen: "{{ seen | default([]) + [undefined_.keys() | sort, judged.keys() | sort] }}"
    - block:
        - {name: "of {{ 1 }}", fail: {msg: [a, "{{ 2 }}"]}, tags: [t]}
      rescue:
        - set_fact:
            seen: "{{ seen | default([]) + [ansible_failed_task.name, ansible_failed_task.action, ansible_failed_task.args, ansible_failed_task.tags, ansible_failed_result.msg] }}"
    - {include_tasks: empty.yml, register: included}
    - {debug: {var: item}, with_items: [seen.0], register: shown}
    - {debug: {var: "{{ item }}"}, with_items: [inventory_hostname], register: named}
    - set_fact:
        seen: "{{ seen | default([]) + [included, shown.results.0.item, named.results.0.inventory_hostname] }}"
    - {set_stats: {data: {n: 1}}, register: stats}
    - {pause: {prompt: go on}, register: paused}
    - set_fact:
        seen: "{{ seen | default([]) + [stats, paused.keys() | sort, paused.user_input] }}"
    - copy:
        content: "{{ seen | to_json }}"
        dest: "{{ out }}"
