- name: restart
  copy: {content: '"of the imported role"', dest: "{{ out }}"}
