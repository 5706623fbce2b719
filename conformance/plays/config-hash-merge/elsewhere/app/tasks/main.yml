- set_fact:
    seen: "{{ seen | default([]) + [settings] }}"
