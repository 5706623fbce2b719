all:
  vars: {level: all, ansible_connection: local, ansible_python_interpreter: "{{ ansible_playbook_python }}"}
  children:
    zone:
      vars: {level: zone}
      children:
        app:
          vars: {level: app}
          hosts:
            localhost: {own: 1}
