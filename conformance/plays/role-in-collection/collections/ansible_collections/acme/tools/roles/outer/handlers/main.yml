- name: restart
  set_fact:
    seen: "{{ seen + ['handler'] }}"
