- copy:
    content: "{{ seen | to_json }}"
    dest: "{{ out }}"
